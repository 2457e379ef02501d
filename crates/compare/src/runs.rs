//! A set of runs of one build, with code known by name alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use omprun_cct::{Place, Warning, base_name, ratio};
use serde::{Deserialize, Serialize};

use crate::setup::Setup;
use crate::statistics::mean;
use crate::{Cause, Error};

/// The file is empty and the line 0 where they are unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Line {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line > 0 { write!(out, "{}:{}", base_name(&self.file), self.line) } else { Ok(()) }
    }
}

pub(crate) const PARALLEL: &str = "<omp parallel>";
pub(crate) const TEAMS: &str = "<omp teams>";
pub(crate) const TASK: &str = "<omp task>";
pub(crate) const TARGET: &str = "<omp target>";
/// The path of time that no measured code explains.
pub(crate) const ELSEWHERE: &str = "<outside measured code>";
const OTHER_CALLERS: &str = "<other callers>";

pub(crate) fn is_construct(step: &str) -> bool {
    [PARALLEL, TEAMS, TASK, TARGET].contains(&step)
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Context {
    /// A root, then functions and constructs without lines. A name that recurs is kept only where it comes last.
    pub path: Vec<String>,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CountKind {
    Regions,
    Tasks,
    Launches,
    /// Copied to, from and between devices.
    Bytes,
}

impl CountKind {
    pub const ALL: [Self; 4] = [Self::Regions, Self::Tasks, Self::Launches, Self::Bytes];

    pub fn name(self) -> &'static str {
        match self {
            Self::Regions => "region instances",
            Self::Tasks => "tasks",
            Self::Launches => "kernel launches",
            Self::Bytes => "bytes moved",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Cost {
    pub by_run: Vec<f64>,
    /// Summed over the runs.
    pub by_line: BTreeMap<Line, f64>,
    /// Of computing: the time of all threads that shared it, summed over the runs. 0 if unknown.
    pub thread_time: f64,
}

impl Cost {
    /// Of one run.
    pub fn at(place: &Place, amount: f64) -> Self {
        let line = place.has_line().then(|| (Line { file: place.path().to_owned(), line: place.line }, amount));
        Self { by_run: vec![amount], by_line: line.into_iter().collect(), thread_time: 0.0 }
    }

    /// The other's runs start at `first_run`.
    pub fn add(&mut self, other: &Self, first_run: usize) {
        self.by_run.resize(self.by_run.len().max(first_run + other.by_run.len()), 0.0);
        self.by_run[first_run..].iter_mut().zip(&other.by_run).for_each(|(sum, more)| *sum += more);
        other.by_line.iter().for_each(|(line, more)| *self.by_line.entry(line.clone()).or_default() += more);
        self.thread_time += other.thread_time;
    }

    pub fn mean_thread_time(&self) -> f64 {
        self.thread_time / self.by_run.len() as f64
    }

    pub fn scale(&mut self, factors: &[f64]) {
        self.change(|by_run| by_run.iter_mut().zip(factors).for_each(|(cost, factor)| *cost *= factor));
    }

    /// Changes the runs' costs. What is summed over the runs follows in proportion.
    pub fn change(&mut self, change: impl FnOnce(&mut Vec<f64>)) {
        let before: f64 = self.by_run.iter().sum();
        change(&mut self.by_run);
        let factor = ratio(self.by_run.iter().sum(), before);
        self.by_line.values_mut().chain([&mut self.thread_time]).for_each(|sum| *sum *= factor);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Run {
    /// Unknown in a baseline, as is the efficiency.
    pub id: Option<(u64, u64)>,
    pub efficiency: Option<f64>,
    /// The sum of the contexts' costs and `left_out`.
    pub elapsed: f64,
    /// The part of it before the first measured process and after the last.
    pub around: f64,
    /// What other jobs took.
    pub left_out: f64,
    /// Under attribution 1: the part of the costs that was spent waiting for a CPU, whoever had it.
    pub unexplained: f64,
    /// The cost that one sample of parallel work stands for.
    pub sample: f64,
}

/// One run or more. Every [`Cost`] has a value for each.
#[derive(Clone, Debug, PartialEq)]
pub struct Runs {
    pub(crate) setup: Setup,
    pub(crate) runs: Vec<Run>,
    pub(crate) contexts: BTreeMap<Context, Cost>,
    /// By kind and function.
    pub(crate) counts: BTreeMap<(CountKind, String), Cost>,
    /// See [`crate::attribution::VERSION`].
    pub(crate) attribution: u32,
    /// The functions that are not the user's, whose cost is their caller's.
    pub(crate) library: BTreeSet<String>,
    /// Each parallel region's inclusive cost, by function and line. A baseline has none.
    pub(crate) regions: BTreeMap<(String, Line), Cost>,
}

/// Below these shares of the run, a function becomes part of its caller, and a context loses its outer callers.
pub(crate) const LEAST_FUNCTION: f64 = 0.001;
const LEAST_CONTEXT: f64 = 0.0005;

impl Runs {
    pub fn count(&self) -> usize {
        self.runs.len()
    }

    /// Adds more runs of the same build, and says how their set-up differs.
    pub fn extend(&mut self, other: Self) -> Result<Vec<Warning>, Error> {
        fn append<Key: Ord>(all: &mut BTreeMap<Key, Cost>, more: BTreeMap<Key, Cost>, first: usize, runs: usize) {
            more.into_iter().for_each(|(key, cost)| all.entry(key).or_default().add(&cost, first));
            all.values_mut().for_each(|cost| cost.by_run.resize(runs, 0.0));
        }
        if other.runs.iter().any(|run| self.holds(run)) {
            return Err(Error::Repeated);
        }
        let (first, runs) = (self.count(), self.count() + other.count());
        append(&mut self.contexts, other.contexts, first, runs);
        append(&mut self.counts, other.counts, first, runs);
        append(&mut self.regions, other.regions, first, runs);
        self.runs.extend(other.runs);
        self.library.extend(other.library);
        Ok(self.setup.differences(&other.setup))
    }

    fn holds(&self, run: &Run) -> bool {
        run.id.is_some() && self.runs.iter().any(|known| known.id == run.id)
    }

    /// The cost in each run of the contexts that `wanted` accepts.
    pub(crate) fn sum(&self, wanted: impl Fn(&Context) -> bool) -> Vec<f64> {
        let mut sums = vec![0.0; self.count()];
        for (_, cost) in self.contexts.iter().filter(|(context, _)| wanted(context)) {
            sums.iter_mut().zip(&cost.by_run).for_each(|(sum, more)| *sum += more);
        }
        sums
    }

    pub(crate) fn mean_cost(&self) -> f64 {
        mean(&self.sum(|_| true))
    }

    pub(crate) fn mean_of(&self, value: impl Fn(&Run) -> f64) -> f64 {
        self.runs.iter().map(value).sum::<f64>() / self.count() as f64
    }

    pub(crate) fn functions(&self) -> BTreeSet<&str> {
        self.contexts
            .keys()
            .flat_map(|context| &context.path)
            .map(String::as_str)
            .filter(|it| !is_construct(it))
            .collect()
    }

    /// The same total in few contexts, so that a baseline's size does not follow the program's.
    pub(crate) fn condensed(&self) -> Self {
        let total = self.mean_cost();
        let mut inclusive = BTreeMap::<&String, f64>::new();
        for (context, cost) in &self.contexts {
            context.path.iter().for_each(|step| *inclusive.entry(step).or_default() += mean(&cost.by_run));
        }
        let matters = |step: &&String| is_construct(step) || inclusive[step] >= LEAST_FUNCTION * total;
        let fewer =
            self.with_paths(|path, _| path[..1].iter().chain(path[1..].iter().filter(matters)).cloned().collect());
        fewer.with_paths(|path, cost| {
            let own = (1..path.len()).rev().filter(|&at| !is_construct(&path[at]) && !self.library.contains(&path[at]));
            match own.into_iter().nth(1) {
                Some(caller) if caller > 1 && mean(&cost.by_run) < LEAST_CONTEXT * total => {
                    [&[OTHER_CALLERS.to_owned()], &path[caller..]].concat()
                }
                _ => path.to_vec(),
            }
        })
    }

    /// Multiplies each run's costs by its factor.
    pub(crate) fn scale(&mut self, factors: &[f64]) {
        self.contexts.values_mut().for_each(|cost| cost.scale(factors));
    }

    fn with_paths(&self, path: impl Fn(&[String], &Cost) -> Vec<String>) -> Self {
        self.regrouped(|context, cost| Context { path: path(&context.path, cost), cause: context.cause })
    }

    pub(crate) fn regrouped(&self, group: impl Fn(&Context, &Cost) -> Context) -> Self {
        let mut contexts = BTreeMap::<Context, Cost>::new();
        for (context, cost) in &self.contexts {
            contexts.entry(group(context, cost)).or_default().add(cost, 0);
        }
        Self { contexts, ..self.clone() }
    }
}
