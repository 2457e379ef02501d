//! From thread time lost to wall time that could be saved.

use std::collections::BTreeMap;

use omprun_cct::{Construct, ConstructStats, Measurement, NodeId, Ownership, ProcessSummary, Site, Tree, ratio};

use crate::units::seconds;

pub struct Gains<'a> {
    pub measurement: &'a Measurement,
    /// The measurement's, without loops. Findings name functions and lines, however the tree is shown.
    pub tree: Tree,
    /// Where the measurement's nodes are in that.
    pub moved: Vec<NodeId>,
    pub ownership: Vec<Ownership>,
    /// Nanoseconds.
    pub elapsed: f64,
    /// How many processes ran side by side. Their gains overlap.
    concurrency: f64,
    /// The mean number of threads that the processes' CPUs could keep at work.
    pub threads: f64,
    /// The mean number that they had.
    pub peak_threads: f64,
}

impl<'a> Gains<'a> {
    pub fn of(measurement: &'a Measurement) -> Self {
        let elapsed = measurement.elapsed();
        let any_team = measurement.processes.iter().any(|process| process.peak_threads > 1.0);
        let teams = measurement.processes.iter().filter(|process| process.peak_threads > 1.0 || !any_team);
        let sum = |weight: fn(&ProcessSummary) -> f64| teams.clone().map(|it| it.elapsed * weight(it)).sum();
        let lives = sum(|_| 1.0);
        let (tree, moved) = measurement.tree.without_loops();
        Self {
            measurement,
            ownership: measurement.ownership_in(&tree),
            tree,
            moved,
            elapsed,
            concurrency: ratio(lives, elapsed).max(1.0),
            threads: ratio(sum(|it| it.usable_threads), lives).max(1.0),
            peak_threads: ratio(sum(|it| it.peak_threads), lives).max(1.0),
        }
    }

    /// Weights of the measurement's nodes, as weights in [`Self::tree`].
    pub fn plain<'b>(&self, contexts: impl IntoIterator<Item = (&'b NodeId, &'b f64)>) -> BTreeMap<NodeId, f64> {
        let mut plain = BTreeMap::new();
        contexts.into_iter().for_each(|(node, weight)| *plain.entry(self.moved[node.index()]).or_default() += weight);
        plain
    }

    /// Seconds of wall time, from nanoseconds that this many threads of each process lost together.
    pub fn wall(&self, lost: f64, threads: f64) -> f64 {
        seconds((lost / threads / self.concurrency).clamp(0.0, self.elapsed))
    }

    /// As [`Self::wall`], for time lost in a region, or outside any.
    pub fn in_region(&self, lost: f64, region: Option<&ConstructStats>) -> f64 {
        self.wall(lost, region.map_or(self.threads, |region| ratio(region.nest_time, region.durations.sum).max(1.0)))
    }

    pub fn region(&self, site: Option<&Site>) -> Option<&'a ConstructStats> {
        self.measurement.constructs.get(&Construct { region: None, site: site?.clone() })
    }

    pub fn regions(&self) -> impl Iterator<Item = (&'a Site, &'a ConstructStats)> + use<'a> {
        let regions = self.measurement.constructs.iter().filter(|(construct, _)| construct.site.kind.is_region());
        regions.map(|(construct, stats)| (&construct.site, stats))
    }

    /// The constructs in a region, or those outside any, other than regions.
    pub fn inside(&self, region: Option<&Site>) -> Vec<(&'a Site, &'a ConstructStats)> {
        let first = Construct { region: region.cloned(), site: Site::FIRST };
        let from_first = self.measurement.constructs.range(first..);
        let inside = from_first.take_while(|(construct, _)| construct.region.as_ref() == region);
        inside.map(|(construct, stats)| (&construct.site, stats)).filter(|(site, _)| !site.kind.is_region()).collect()
    }
}

/// A lock's waits, and its share of the barrier wait that the region's locks caused.
pub fn lock_loss(lock: &ConstructStats, region: Option<&ConstructStats>) -> f64 {
    let caused = |region: &ConstructStats| {
        region.losses.caused_by_locks * ratio(lock.blame, region.time[omprun_cct::Activity::MutexWait]).min(1.0)
    };
    lock.blame + region.map_or(0.0, caused)
}
