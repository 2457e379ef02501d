//! The job launcher nearest above this process, found among its ancestors.
//!
//! A launcher passes on the variables of the one that it runs under, so the environment alone cannot say which is inner.

use std::env;

/// How the name of the process that starts a launcher's ranks ends, and the variables that it may set for them.
/// Open MPI needs no row, as its variables count first.
const STARTERS: [(&str, &[&str]); 4] = [
    (HYDRA, &["PMI_RANK", "PMI_ID", "I_MPI_HYDRA_UUID"]),
    ("flux-shell", &["FLUX_TASK_RANK", "FLUX_JOB_ID"]),
    ("palsd", &["PALS_RANKID", "PALS_APID"]),
    ("slurmstepd", &["SLURM_PROCID", "SLURM_STEP_ID", "SLURM_STEPID", "PMIX_RANK", "PMI_RANK"]),
];
const HYDRA: &str = "pmi_proxy";

pub struct Starter {
    own: &'static [&'static str],
    /// `NAME=value`, as the process that it started got them.
    environment: Vec<String>,
    pub hydra: Option<HydraProxy>,
}

/// MPICH's launcher puts no name of the job in the environment, but tells its proxy on each host where to find it.
#[derive(Clone)]
pub struct HydraProxy {
    pub control_port: String,
    pub start: String,
}

impl Starter {
    /// Wrapper scripts can stand between it and us.
    pub fn above_this_process() -> Option<Self> {
        // Fields of /proc/PID/stat, counted from the one after the command's name.
        const PARENT: usize = 1;
        const START_TIME: usize = 19;
        let read = |pid: &str, file| omprun_io::read_text(format!("/proc/{pid}/{file}")).ok();
        let (mut child, mut pid) = (None::<String>, std::os::unix::process::parent_id().to_string());
        loop {
            let (stat, command) = (read(&pid, "stat")?, read(&pid, "cmdline")?);
            let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
            // Slurm's has a title such as `slurmstepd: [77.0]`.
            let name = command.split('\0').next()?.split(": ").next()?;
            if let Some(&(ending, own)) = STARTERS.iter().find(|(ending, _)| name.ends_with(ending)) {
                let environment = match child.and_then(|child| read(&child, "environ")) {
                    Some(entries) => entries.split('\0').map(str::to_owned).collect(),
                    None => {
                        env::vars_os().map(|(name, value)| format!("{}={}", name.display(), value.display())).collect()
                    }
                };
                let port = command.split('\0').skip_while(|word| *word != "--control-port").nth(1);
                let start = format!("{pid}@{}", fields.get(START_TIME)?);
                let hydra =
                    port.filter(|_| ending == HYDRA).map(|port| HydraProxy { control_port: port.into(), start });
                return Some(Self { own, environment, hydra });
            }
            child = Some(std::mem::replace(&mut pid, fields.get(PARENT)?.to_string()));
        }
    }

    /// Whether another launcher's variable came from outside this one. One that was set further in did not.
    pub fn only_passed_on(&self, name: &str, value: &str) -> bool {
        let given = |name: &str| self.environment.iter().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='));
        !self.own.contains(&name) && given(name) == Some(value) && self.own.iter().any(|own| given(own).is_some())
    }

    #[cfg(test)]
    pub fn named(name: &str, environment: &str, hydra: Option<HydraProxy>) -> Option<Self> {
        let own = STARTERS.iter().find(|(ending, _)| name.ends_with(ending))?.1;
        Some(Self { own, environment: environment.split(' ').map(str::to_owned).collect(), hydra })
    }
}
