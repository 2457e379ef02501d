//! From a measurement to one run's costs, by context and cause.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use omprun_cct::views::View;
use omprun_cct::{Frame, FrameKind, Location, Measurement, Metric, NodeId, Place, Tree, base_name, ratio};
use omprun_diagnose::Efficiency;
use omprun_diagnose::units::seconds;

use crate::preemption::Credible;
use crate::runs::{Context, Cost, PARALLEL, Run, Setup, TARGET, TASK, TEAMS, is_construct};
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

/// Where a node of the tree belongs.
#[derive(Clone, Copy)]
struct Spot {
    path: usize,
    /// The nearest node of the user's own code.
    own: NodeId,
    in_region: bool,
    in_mpi: bool,
    /// Below `<thread root>` and in no region: such a thread may sleep for the whole run without delaying it.
    is_helper: bool,
}

/// The tree's paths without what changes from build to build: lines, addresses and the depth of recursion.
#[derive(Default)]
struct Names {
    /// By node.
    spots: Vec<Spot>,
    paths: Vec<Vec<String>>,
    numbers: HashMap<Vec<String>, usize>,
    steps: HashMap<(Option<usize>, String), usize>,
    library: BTreeSet<String>,
}

const SYSTEM_FOLDERS: [&str; 5] = ["/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/include/"];

impl Names {
    fn of(measurement: &Measurement) -> Self {
        let is_system = |path: &str| SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
        let libraries = measurement.modules.iter().filter(|(_, used)| !used.is_program && !used.has_constructs);
        let libraries: BTreeSet<_> =
            libraries.filter_map(|(id, _)| id.path.to_str()).filter(|path| is_system(path)).map(base_name).collect();
        let (tree, mut names, mut own) = (&measurement.tree, Self::default(), BTreeSet::new());
        for node in tree.nodes() {
            let Location { frame, .. } = tree.location(node);
            let Some(parent) = tree.parent(node) else {
                let (path, is_helper) = (names.step(None, &frame.name), frame.name == "<thread root>");
                names.spots.push(Spot { path, own: node, in_region: false, in_mpi: false, is_helper });
                continue;
            };
            let mut spot = names.spots[parent.index()];
            if frame.kind.is_construct() {
                spot = Spot { path: names.construct(spot.path, frame), own: node, ..spot };
                if frame.kind.is_region() {
                    (spot.in_region, spot.is_helper) = (true, false);
                }
            } else if matches!(frame.kind, FrameKind::Function | FrameKind::Unknown) {
                let name = without_address(&frame.name);
                spot.path = names.step(Some(spot.path), &name);
                spot.in_mpi |= frame.module.starts_with("libmpi");
                let in_header = frame.file.as_ref().is_some_and(|file| is_system(file));
                if in_header || libraries.contains(frame.module.as_str()) || name.ends_with("@plt") {
                    names.library.insert(name);
                } else {
                    spot.own = node;
                    own.insert(name);
                }
            }
            names.spots.push(spot);
        }
        names.library.retain(|name| !own.contains(name));
        names
    }

    fn construct(&mut self, mut path: usize, frame: &Frame) -> usize {
        let function = without_address(&frame.function);
        if self.paths[path].iter().rfind(|step| !is_construct(step)) != Some(&function) {
            path = self.step(Some(path), &function);
        }
        let name = match frame.kind {
            FrameKind::Task => TASK,
            FrameKind::Teams => TEAMS,
            FrameKind::Target => TARGET,
            _ => PARALLEL,
        };
        self.step(Some(path), name)
    }

    fn step(&mut self, from: Option<usize>, name: &str) -> usize {
        *self.steps.entry((from, name.to_owned())).or_insert_with(|| {
            let before = from.iter().flat_map(|&from| &self.paths[from]).filter(|step| *step != name);
            let path: Vec<_> = before.cloned().chain([name.to_owned()]).collect();
            *self.numbers.entry(path).or_insert_with_key(|path| {
                self.paths.push(path.clone());
                self.paths.len() - 1
            })
        })
    }
}

/// `libfoo.so+0x1a40` is at another address in the next build.
pub(crate) fn without_address(name: &str) -> String {
    match name.rsplit_once("+0x") {
        Some((module, address)) if address.bytes().all(|it| it.is_ascii_hexdigit()) => format!("<code in {module}>"),
        _ => name.to_owned(),
    }
}

/// Thread time, with all waiting moved to the code that caused it.
#[derive(Default)]
struct Charges {
    kept: Vec<(NodeId, Cause, f64)>,
    dropped: f64,
}

impl Charges {
    fn of(measurement: &Measurement, names: &Names, team: f64) -> Self {
        let (tree, credible) = (&measurement.tree, Credible::of(measurement));
        let [time, idle, serial, mutex] =
            [Metric::Time, Metric::IdleBlame, Metric::SerialBlame, Metric::MutexBlame].map(|it| tree.exclusive(it));
        let mut charges = Self::default();
        for node in tree.nodes() {
            let (at, spot) = (node.index(), names.spots[node.index()]);
            let mut charge = |cause, time: f64, credible: f64| {
                charges.dropped += time * (1.0 - credible);
                charges.kept.extend((time * credible > 0.0).then_some((node, cause, time * credible)));
            };
            charge(Cause::Imbalance, (idle[at] - serial[at]).max(0.0), credible.waits);
            charge(Cause::Contention, mutex[at], credible.waits);
            // The measured idle time also holds the delay of a primary thread that wakes up late.
            let is_serial = !spot.in_region && serial[at] > 0.0;
            let with_idle = if is_serial { time[at] * team } else { time[at] + serial[at] };
            match tree.location(node).frame.kind {
                FrameKind::OffCpu if spot.is_helper => {}
                FrameKind::OffCpu => charge(Cause::OffCpu, with_idle, credible.off_cpu),
                FrameKind::Overhead => charge(Cause::Overhead, with_idle, credible.waits),
                FrameKind::DeviceWait => charge(Cause::Device, with_idle, 1.0),
                kind if !kind.is_work() => {}
                _ if spot.in_mpi => charge(Cause::Mpi, with_idle, 1.0),
                _ if is_serial => charge(Cause::Serial, with_idle, 1.0),
                _ => {
                    charge(Cause::Work, time[at], 1.0);
                    charge(Cause::Serial, serial[at], 1.0);
                }
            }
        }
        charges
    }
}
