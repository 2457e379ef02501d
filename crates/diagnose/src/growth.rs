//! Work that grows with the threads, as against work that only moves to another context.

use std::collections::BTreeMap;

use omprun_cct::views::Paths;
use omprun_cct::{Measurement, Metric, Place, ratio};
use serde::Serialize;

use crate::median;
use crate::units::seconds;

/// A context in which the same job takes more work on more threads.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Growth {
    #[serde(skip)]
    pub place: Place,
    pub context: Vec<String>,
    pub function: String,
    pub file: String,
    pub line: u32,
    /// Its own work in each run, with that of the functions inlined into it.
    pub work_s: Vec<f64>,
    /// The part of the rise from the first run to the last that other contexts did in the first.
    pub moved_s: f64,
    /// The rest of that rise.
    pub growth_s: f64,
}

/// Growth counts from this share of the first run's work, and of the context's own.
const LEAST_GROWTH: (f64, f64) = (0.01, 0.1);
const SIGMAS: f64 = 3.0;

/// By growth. `series` has the repeats at each thread count, the fewest threads first.
pub fn of(series: &[&[&Measurement]]) -> Vec<Growth> {
    let (Some(first), Some(last)) = (series.first(), series.last()) else { return Vec::new() };
    let (paths, contexts) = contexts(series);
    let ends: Vec<_> = contexts.iter().map(|(work, _)| [work[0], work[series.len() - 1]]).collect();
    let moved = moved(&ends, |path| paths.names(path).last().copied().unwrap_or_default());
    let period = |runs: &[&Measurement]| seconds(ratio(runs[0].tree.total(Metric::Cpu), runs[0].samples()));
    let (periods, all_work) = ((period(first), period(last)), ends.iter().map(|[before, _]| before).sum::<f64>());
    let growth = |(path, (work_s, place)): (usize, (Vec<f64>, Place))| {
        let (before, after) = (ends[path][0] + moved[path], ends[path][1]);
        let error = (before * periods.0 + after * periods.1).sqrt();
        let least = (LEAST_GROWTH.0 * all_work).max(LEAST_GROWTH.1 * before).max(SIGMAS * error);
        (after - before > least).then(|| Growth {
            context: paths.names(path).into_iter().map(str::to_owned).collect(),
            function: place.function.clone(),
            file: place.path().to_owned(),
            line: place.line,
            place,
            work_s,
            moved_s: moved[path],
            growth_s: after - before,
        })
    };
    let mut growing: Vec<_> = contexts.into_iter().enumerate().filter_map(growth).collect();
    growing.sort_by(|a, b| b.growth_s.total_cmp(&a.growth_s).then_with(|| a.context.cmp(&b.context)));
    growing
}

/// By path: its median work at each thread count, and its costliest line in the latest run that has it.
fn contexts(series: &[&[&Measurement]]) -> (Paths, Vec<(Vec<f64>, Place)>) {
    let (mut paths, mut places, mut works) = (Paths::default(), Vec::new(), Vec::new());
    for runs in series {
        let mut of_runs = Vec::new();
        for run in *runs {
            let (tree, ownership) = (&run.tree, run.ownership());
            let numbers = paths.add(tree, |location| (!location.inlined).then(|| location.frame.name.clone()));
            let (mut work, mut hottest) = (vec![0.0; paths.count()], vec![0.0; paths.count()]);
            places.resize(paths.count(), Place::default());
            for ((node, path), cost) in tree.nodes().zip(numbers).zip(tree.exclusive(Metric::Time)) {
                if tree.location(node).frame.kind.is_work() && !ownership[node.index()].in_mpi {
                    work[path] += seconds(cost);
                    if cost > hottest[path] {
                        (hottest[path], places[path]) = (cost, tree.location(node).place());
                    }
                }
            }
            of_runs.push(work);
        }
        works.push(of_runs);
    }
    let work = |path: usize, runs: &Vec<Vec<f64>>| median(runs.iter().map(|it| it.get(path).copied().unwrap_or(0.0)));
    let context = |(path, place)| (works.iter().map(|runs| work(path, runs)).collect(), place);
    (paths, places.into_iter().enumerate().map(context).collect())
}

/// For each context with its work before and after, how much of that has come from others.
///
/// What a function lost under one caller goes to the callers under which it gained. What is still lost then, by contexts
/// that lost most of their work, goes to those that are mostly new: a library has chosen another routine. A context
/// that merely got faster thus hides no growth elsewhere.
fn moved<'a>(ends: &[[f64; 2]], function: impl Fn(usize) -> &'a str) -> Vec<f64> {
    let mut rises: Vec<_> = ends.iter().map(|[before, after]| after - before).collect();
    let mut functions = BTreeMap::<_, Vec<usize>>::new();
    (0..ends.len()).for_each(|path| functions.entry(function(path)).or_default().push(path));
    functions.values().for_each(|paths| set_off(&mut rises, paths));
    let is_swapped = |&path: &usize| rises[path].abs() > ends[path][0].max(ends[path][1]) / 2.0;
    let swapped: Vec<_> = (0..ends.len()).filter(is_swapped).collect();
    set_off(&mut rises, &swapped);
    ends.iter().zip(rises).map(|([before, after], rise)| (after - before - rise).max(0.0)).collect()
}

/// Sets these contexts' falls against their rises, in proportion.
fn set_off(rises: &mut [f64], paths: &[usize]) {
    let [up, down] = [1.0, -1.0].map(|sign| paths.iter().map(|&path| (sign * rises[path]).max(0.0)).sum::<f64>());
    for &path in paths {
        rises[path] *= 1.0 - ratio(up.min(down), if rises[path] > 0.0 { up } else { down });
    }
}
