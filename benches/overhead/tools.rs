//! The floors under any profiler, and the peers that are installed. All sample 250 times a second, as omprun does.

use std::env;
use std::path::PathBuf;

use omprun_tests::{Job, Toolchain};

use crate::source;

const GPERFTOOLS: &str = "libprofiler.so.0";

#[derive(Clone, Default)]
pub struct Tool {
    pub name: &'static str,
    wrapper: Vec<&'static str>,
    variables: Vec<(&'static str, PathBuf)>,
    needs_ompt: bool,
}

impl Tool {
    pub fn on(&self, job: &Job, has_ompt: bool) -> Option<Job> {
        let job = self.variables.iter().fold(job.clone(), |job, (name, value)| job.env(name, value));
        (has_ompt || !self.needs_ompt).then(|| job.under(&self.wrapper))
    }
}

pub struct Tools {
    empty_tool: Tool,
    empty_handler: Tool,
    samplers: Vec<Tool>,
    hpcrun: Option<Tool>,
}

fn if_it_works(tool: Tool) -> Option<Tool> {
    let on_path = |name| env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|it| it.join(name).exists());
    let trial = tool.on(&Job::new("/bin/true"), true).filter(|_| tool.wrapper.first().is_none_or(on_path));
    let works = trial.map(|job| job.bare()).is_some_and(|it| it.status.success() && !it.stderr.contains("preloaded"));
    if !works {
        eprintln!("{} is not installed, or does not work here", tool.name);
    }
    works.then_some(tool)
}

impl Tools {
    pub fn find() -> Self {
        let wrapping = |name, command: &'static str| {
            if_it_works(Tool { name, wrapper: command.split(' ').collect(), ..Tool::default() })
        };
        let setting = |name, variables| Tool { name, variables, ..Tool::default() };
        let empty_tool = source("empty_tool.c").flags(&["-w"]).shared().build(Toolchain::Clang).path;
        let empty_handler = source("empty_handler.c").without_openmp().shared().build(Toolchain::Gcc).path;
        let gperftools = [("LD_PRELOAD", GPERFTOOLS), ("CPUPROFILE", "profile"), ("CPUPROFILE_FREQUENCY", "250")];
        let samplers = [
            wrapping("perf", "perf record --quiet -e task-clock -F 250 --call-graph dwarf --"),
            if_it_works(setting("gperftools", gperftools.map(|(name, value)| (name, value.into())).into())),
        ];
        Self {
            empty_tool: Tool {
                needs_ompt: true,
                ..setting("empty OMPT tool", vec![("OMP_TOOL_LIBRARIES", empty_tool)])
            },
            empty_handler: setting("empty handler", vec![("LD_PRELOAD", empty_handler)]),
            samplers: samplers.into_iter().flatten().collect(),
            hpcrun: wrapping("hpcrun", "hpcrun -e CPUTIME@4000"),
        }
    }

    /// The others do nothing at a construct.
    pub fn for_constructs(&self) -> Vec<Tool> {
        [&self.empty_tool].into_iter().chain(&self.hpcrun).cloned().collect()
    }

    pub fn for_programs(&self) -> Vec<Tool> {
        [&self.empty_handler].into_iter().chain(&self.samplers).chain(&self.hpcrun).cloned().collect()
    }
}
