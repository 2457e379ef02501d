//! From thread time lost to wall time that could be saved.

use omprun_cct::{Construct, ConstructStats, Measurement, Site, ratio};

use crate::units::seconds;

pub struct Gains<'a> {
    pub measurement: &'a Measurement,
    /// Nanoseconds.
    pub elapsed: f64,
    /// How many processes ran side by side. Their gains overlap.
    concurrency: f64,
    /// The mean of the processes' thread counts.
    pub threads: f64,
}

impl<'a> Gains<'a> {
    pub fn of(measurement: &'a Measurement) -> Self {
        let elapsed = measurement.elapsed();
        let any_team = measurement.processes.iter().any(|process| process.peak_threads > 1.0);
        let teams = measurement.processes.iter().filter(|process| process.peak_threads > 1.0 || !any_team);
        let (lives, thread_time) = teams.fold((0.0, 0.0), |sums, process| {
            (sums.0 + process.elapsed, sums.1 + process.elapsed * process.peak_threads)
        });
        Self {
            measurement,
            elapsed,
            concurrency: ratio(lives, elapsed).max(1.0),
            threads: ratio(thread_time, lives).max(1.0),
        }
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
