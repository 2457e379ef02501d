//! From a measurement to one run's costs, by context and cause.

use std::collections::BTreeMap;

use omprun_cct::views::View;
use omprun_cct::{Frame, Measurement, Metric, Place, Tree, ratio};
use omprun_diagnose::Efficiency;
use omprun_diagnose::units::seconds;

use crate::attribution::{self, Attribution, Charge};
use crate::paths::NamedPaths;
use crate::runs::{Context, Cost, ELSEWHERE, Run};
use crate::setup::Setup;
use crate::{Cause, Error, Line, Runs, counts};

impl Runs {
    /// Load the measurement with each process's costs kept apart.
    pub fn of(measurement: &Measurement) -> Result<Self, Error> {
        let main = usable(measurement)?;
        let (tree, processes) = (&measurement.tree, &measurement.processes);
        let thread_time = processes.iter().map(|process| process.peak_threads * process.elapsed).sum();
        let threads = ratio(thread_time, measurement.elapsed()).max(1.0);
        let names = NamedPaths::of(measurement);
        let Attribution { charges, elapsed, left_out } = Attribution::of(measurement, &names);

        let mut costs = BTreeMap::<(Option<usize>, Cause), Cost>::new();
        let mut by_node = vec![0.0; tree.nodes().len()];
        for Charge { node, cause, wall, thread_time } in charges {
            let named = node.map(|node| &names.nodes[node.index()]);
            let mut cost = Cost::at(&named.map(|it| tree.location(it.own).place()).unwrap_or_default(), seconds(wall));
            cost.thread_time = if cause.is_computing() { seconds(thread_time) } else { 0.0 };
            costs.entry((named.map(|named| named.path), cause)).or_default().add(&cost, 0);
            node.into_iter().for_each(|node| by_node[node.index()] += seconds(wall));
        }
        let path = |path: Option<usize>| path.map_or_else(|| vec![ELSEWHERE.into()], |path| names.paths[path].clone());
        let run = Run {
            id: Some((main.run, main.start_unix_ns)),
            efficiency: Efficiency::of(processes).parallel,
            elapsed: seconds(elapsed),
            around: seconds(elapsed - measurement.elapsed()).max(0.0),
            left_out: seconds(left_out),
            unexplained: 0.0,
            sample: seconds(ratio(tree.total(Metric::Cpu), measurement.samples())) / threads,
        };
        Ok(Self {
            setup: Setup::of(main, threads.round() as u32),
            runs: vec![run],
            contexts: costs.into_iter().map(|((at, cause), cost)| (Context { path: path(at), cause }, cost)).collect(),
            counts: counts::of(measurement),
            attribution: attribution::VERSION,
            regions: regions(tree, by_node),
            library: names.library,
        })
    }
}

fn usable(measurement: &Measurement) -> Result<&omprun_cct::ProcessSummary, Error> {
    if let Some(ranks) = measurement.missing_ranks.message() {
        return Err(Error::MissingRanks(ranks));
    }
    let warnings = measurement.warnings();
    if warnings.iter().any(|warning| warning.code == omprun_cct::Warning::STRETCH) {
        return Err(Error::Stretch);
    }
    if !measurement.is_complete() || !measurement.has_exited() {
        return Err(Error::Incomplete);
    }
    let main = measurement.main_process().filter(|_| measurement.samples() > 0.0).ok_or(Error::Empty)?;
    if measurement.processes.iter().any(|process| process.run != main.run) {
        return Err(Error::Mixed);
    }
    let lost = || warnings.iter().filter(|it| ["missing-binary", "rebuilt-binary"].contains(&it.code));
    let own = measurement.modules.iter().filter(|(_, used)| used.is_surely_users());
    let mut paths = own.map(|(id, _)| id.path.display().to_string());
    match paths.find(|path| lost().any(|warning| warning.message.starts_with(&format!("{path} ")))) {
        Some(path) => Err(Error::Nameless(path)),
        None => Ok(main),
    }
}

fn pragma(frame: &Frame) -> Place {
    Place { function: frame.function.clone(), file: frame.file.clone(), line: frame.line }
}

fn regions(tree: &Tree, by_node: Vec<f64>) -> BTreeMap<(String, Line), Cost> {
    let sums = View::of_costs(tree, by_node).sums(|at| at.frame.kind.is_region().then_some(&at.frame));
    let mut regions = BTreeMap::<_, Cost>::new();
    for (frame, sum) in sums {
        let place = pragma(frame);
        let key = (frame.function.clone(), Line { file: place.path().to_owned(), line: place.line });
        regions.entry(key).or_default().add(&Cost::at(&place, sum.inclusive), 0);
    }
    regions
}
