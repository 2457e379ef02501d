//! From a measurement to one run's costs, by context and cause.

use std::collections::BTreeMap;

use omprun_cct::views::View;
use omprun_cct::{Frame, Measurement, Metric, Place, Tree, base_name, ratio};
use omprun_diagnose::Efficiency;
use omprun_diagnose::units::seconds;

use crate::charges::Charges;
use crate::names::Names;
use crate::runs::{Context, Cost, Run, Setup};
use crate::{Cause, Error, Line, Runs, counts};

impl Runs {
    pub fn of(measurement: &Measurement) -> Result<Self, Error> {
        let main = usable(measurement)?;
        let (tree, processes) = (&measurement.tree, &measurement.processes);
        let thread_time = processes.iter().map(|process| process.peak_threads * process.elapsed).sum();
        let threads = ratio(thread_time, measurement.elapsed()).max(1.0);
        let wall = |thread_time: f64| seconds(thread_time) / threads;
        let names = Names::of(measurement);
        let charges = Charges::of(measurement, &names, ratio(thread_time, processes.iter().map(|it| it.elapsed).sum()));

        let mut costs = BTreeMap::<(usize, Cause), Cost>::new();
        let mut by_node = vec![0.0; tree.nodes().len()];
        for &(node, cause, time) in &charges.kept {
            let spot = &names.spots[node.index()];
            costs.entry((spot.path, cause)).or_default().add(&cost_at(&tree.location(spot.own).place(), wall(time)), 0);
            by_node[node.index()] += wall(time);
        }
        let context = |(path, cause): (usize, Cause)| Context { path: names.paths[path].clone(), cause };
        let mut command = main.command.clone();
        command.iter_mut().take(1).for_each(|program| *program = base_name(program).to_owned());
        let run = Run {
            id: Some((main.run, main.start_unix_ns)),
            efficiency: Efficiency::of(processes).parallel,
            elapsed: seconds(measurement.elapsed()),
            preempted: wall(charges.dropped),
            sample: wall(ratio(tree.total(Metric::Cpu), measurement.samples())),
        };
        Ok(Self {
            setup: Setup { command, cpu_model: main.cpu_model.clone(), threads: threads.round() as u32 },
            runs: vec![run],
            contexts: costs.into_iter().map(|(key, cost)| (context(key), cost)).collect(),
            counts: counts::of(measurement),
            counts_devices: true,
            regions: regions(tree, by_node),
            library: names.library,
        })
    }
}

fn usable(measurement: &Measurement) -> Result<&omprun_cct::ProcessSummary, Error> {
    if !measurement.is_complete() {
        return Err(Error::Incomplete);
    }
    let main = measurement.main_process().filter(|_| measurement.samples() > 0.0).ok_or(Error::Empty)?;
    if measurement.processes.iter().any(|process| process.run != main.run) {
        return Err(Error::Mixed);
    }
    let warnings = measurement.warnings();
    let lost = || warnings.iter().filter(|it| ["missing-binary", "rebuilt-binary"].contains(&it.code));
    let own = measurement.modules.iter().filter(|(_, used)| used.is_program || used.has_constructs);
    let mut paths = own.map(|(id, _)| id.path.display().to_string());
    match paths.find(|path| lost().any(|warning| warning.message.starts_with(&format!("{path} ")))) {
        Some(path) => Err(Error::Nameless(path)),
        None => Ok(main),
    }
}

pub(crate) fn cost_at(place: &Place, amount: f64) -> Cost {
    let line = place.has_line().then(|| (Line { file: place.path().to_owned(), line: place.line }, amount));
    Cost { by_run: vec![amount], by_line: line.into_iter().collect() }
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
        regions.entry(key).or_default().add(&cost_at(&place, sum.inclusive), 0);
    }
    regions
}
