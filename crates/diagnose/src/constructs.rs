//! The table of regions, each with the loops, barriers, tasks and locks in it.

use std::collections::BTreeMap;

use omprun_cct::{Activity, Construct, ConstructKind, ConstructStats, Measurement, Schedule, Site, ratio};
use serde::Serialize;

use crate::estimates;
use crate::gain::{Gains, lock_loss};
use crate::units::seconds;
use crate::users_site::UsersSite;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ConstructRow {
    #[serde(skip)]
    pub site: Site,
    pub kind: &'static str,
    pub function: String,
    pub file: String,
    pub line: u32,
    /// 1 for a construct in the region above it, else 0.
    pub depth: usize,
    /// A region's or loop's instances, a barrier's intervals, tasks, or the times that a lock was taken.
    pub instances: u64,
    pub team_size: Option<f64>,
    /// Wall time, averaged over the team and over ranks.
    pub elapsed_s: f64,
    /// Of an instance. For a loop: one thread's share. For a task: its own time. For a lock or `taskwait`: a wait.
    pub mean_s: f64,
    pub deviation_s: Option<f64>,
    pub longest_s: Option<f64>,
    /// Thread time spent waiting.
    pub wait_s: f64,
    /// The share of the team's time that was lost to imbalance.
    pub imbalance: Option<f64>,
    pub tasks: u64,
    /// A task's mean own time.
    pub task_grain_s: Option<f64>,
    /// The wall time saved if no thread waited here and the runtime cost nothing.
    pub potential_gain_s: f64,
    /// `function`, `file` and `line` say where the construct is written, which may be in a library.
    #[serde(rename = "site")]
    pub users_site: UsersSite,
    /// For a barrier: the loop that it waits for most.
    pub after: Option<UsersSite>,
    /// For a lock: the times that a thread had to wait, which `mean_s` is of.
    pub waits: Option<u64>,
    /// For a loop, where the runtime tells.
    pub schedule: Option<&'static str>,
    pub iterations: Option<u64>,
    /// For a loop: its time comes from samples, and its count is that of its barrier. For a task or a wait for tasks:
    /// only some instances were timed.
    pub is_estimate: bool,
    /// For such a task or wait: the error of `elapsed_s`.
    pub elapsed_error_s: Option<f64>,
    /// The error of `imbalance`, if the threads were compared in only some intervals.
    pub imbalance_error: Option<f64>,
}

impl ConstructRow {
    /// Unless it would show as 0.0%.
    pub fn shown_imbalance_error(&self) -> Option<f64> {
        self.imbalance_error.filter(|&error| error >= crate::estimates::LEAST_ERROR)
    }
}

/// Regions come by elapsed time, each followed by what is in it. Constructs outside any region come last.
pub fn constructs(measurement: &Measurement) -> Vec<ConstructRow> {
    let gains = Gains::of(measurement);
    let mut table = Table { gains: &gains, acquisitions: measurement.acquisitions.clone(), rows: Vec::new() };
    let mut regions: Vec<_> = gains.regions().collect();
    regions.sort_by(|a, b| b.1.durations.sum.total_cmp(&a.1.durations.sum));
    regions.into_iter().for_each(|(site, stats)| table.add_region(site, stats));
    gains.inside(None).into_iter().for_each(|(site, stats)| table.add_inner(site, stats, None));
    for site in table.acquisitions.clone().keys() {
        table.add_inner(site, &ConstructStats::default(), None);
    }
    table.rows
}

struct Table<'a> {
    gains: &'a Gains<'a>,
    /// Those that no row has taken yet. They are not recorded by region.
    acquisitions: BTreeMap<Site, f64>,
    rows: Vec<ConstructRow>,
}

impl Table<'_> {
    fn add_region(&mut self, site: &Site, stats: &ConstructStats) {
        let mut inside = self.gains.inside(Some(site));
        let tasks = inside.iter().filter(|(site, _)| site.kind == ConstructKind::Task);
        let (count, own_time) =
            tasks.fold((0.0, 0.0), |sum, (_, it)| (sum.0 + it.durations.count, sum.1 + it.durations.sum));
        let lost = stats.time.total() - stats.time.useful() - stats.time[Activity::Profiler];
        let of_barriers =
            self.gains.measurement.estimates.imbalances.iter().filter(|(at, _)| at.region.as_ref() == Some(site));
        let imbalance = Some(estimates::sum(of_barriers.map(|(_, estimate)| estimate))).filter(|it| !it.is_empty());
        self.rows.push(ConstructRow {
            imbalance_error: imbalance.map(|it| ratio(it.error(), stats.team_time)),
            team_size: Some(stats.usual_team()),
            elapsed_s: self.gains.in_region(stats.nest_time.min(stats.team_time), Some(stats)),
            imbalance: Some(ratio(stats.losses.imbalance, stats.team_time).min(1.0)),
            tasks: count as u64,
            task_grain_s: (count > 0.0).then(|| seconds(own_time / count)),
            potential_gain_s: self.gains.in_region(lost, Some(stats)),
            ..row(site, stats)
        });
        let region = site;
        inside.sort_by_key(|(site, inner)| {
            let after = loop_before(site, inner);
            let place = &after.unwrap_or(site).place;
            (site.kind == ConstructKind::ClosingBarrier, &place.file, place.line, after.is_some())
        });
        for &(site, inner) in &inside {
            self.add_inner(site, inner, Some((region, stats)));
            // A sampled loop knows only the contexts in which a sample met it. Its barriers know all.
            let barriers = inside.iter().filter(|(_, barrier)| inner.is_sampled && barrier.loops.contains_key(site));
            // A barrier that ends a function is counted with the closing one.
            let most =
                |site: &Site| if site.kind == ConstructKind::ClosingBarrier { stats.durations.count } else { f64::MAX };
            let passes: f64 = barriers.map(|(site, barrier)| barrier.losses.intervals.min(most(site))).sum();
            if let Some(row) = self.rows.last_mut().filter(|_| passes > 0.0) {
                (row.instances, row.mean_s) =
                    (passes as u64, seconds(inner.durations.sum / (passes * stats.team_size())));
            }
        }
    }

    fn add_inner(&mut self, site: &Site, stats: &ConstructStats, region: Option<(&Site, &ConstructStats)>) {
        let (around, region) = region.unzip();
        let (construct, estimates) =
            (Construct { region: around.cloned(), site: site.clone() }, &self.gains.measurement.estimates);
        let team = region.map_or(1.0, ConstructStats::team_size);
        let wall = |thread_time| self.gains.in_region(thread_time, region);
        let mut row =
            ConstructRow { depth: region.iter().count(), elapsed_s: wall(stats.durations.sum), ..row(site, stats) };
        let at_barrier = stats.losses.imbalance + stats.losses.scheduling;
        match site.kind {
            ConstructKind::Loop => {
                row.instances = (stats.durations.count / team).round() as u64;
                row.team_size = Some(region.map_or(1.0, ConstructStats::usual_team));
                row.wait_s = seconds(at_barrier);
                let whole = stats.durations.sum + at_barrier;
                row.imbalance = (stats.losses.intervals > 0.0).then(|| ratio(stats.losses.imbalance, whole));
                row.potential_gain_s = wall(stats.losses.imbalance);
            }
            ConstructKind::Barrier | ConstructKind::ClosingBarrier => {
                row.team_size = Some(region.map_or(1.0, ConstructStats::usual_team));
                row.elapsed_s = wall(stats.durations.sum * team);
                row.imbalance = Some(ratio(stats.losses.imbalance, stats.durations.sum * team).min(1.0));
                row.imbalance_error =
                    estimates.imbalances.get(&construct).map(|it| ratio(it.error(), stats.durations.sum * team));
                row.potential_gain_s = wall(stats.time.total());
            }
            ConstructKind::Task => {
                (row.tasks, row.task_grain_s) = (row.instances, Some(row.mean_s));
                row.potential_gain_s = wall(stats.time[Activity::Runtime]);
            }
            ConstructKind::Mutex(_) => {
                row.waits = Some(row.instances);
                row.instances = row.instances.max(self.acquisitions.remove(site).unwrap_or(0.0) as u64);
                row.potential_gain_s = wall(lock_loss(stats, region));
            }
            _ => row.potential_gain_s = wall(stats.time.total()),
        }
        if let Some(estimate) = estimates.times.get(&construct).filter(|_| !site.kind.is_barrier()) {
            // The squares are only those of the instances that were timed whole.
            (row.is_estimate, row.elapsed_error_s, row.deviation_s) = (true, Some(wall(estimate.error())), None);
        }
        self.rows.push(row);
    }
}

fn row(site: &Site, stats: &ConstructStats) -> ConstructRow {
    let (durations, written) = (&stats.durations, stats.written_at.as_ref().unwrap_or(&site.place));
    ConstructRow {
        site: site.clone(),
        kind: site.kind.name(),
        function: written.function.clone(),
        file: written.path().to_owned(),
        line: written.line,
        depth: 0,
        instances: durations.count as u64,
        team_size: None,
        elapsed_s: 0.0,
        mean_s: seconds(durations.mean()),
        deviation_s: durations.deviation().map(seconds),
        longest_s: (durations.longest > 0.0).then(|| seconds(durations.longest)),
        wait_s: seconds(stats.time.team_wait() + stats.time[Activity::MutexWait] + stats.time[Activity::ForkWait]),
        imbalance: None,
        tasks: 0,
        task_grain_s: None,
        potential_gain_s: 0.0,
        users_site: (&site.place).into(),
        after: loop_before(site, stats).map(|site| (&site.place).into()),
        waits: None,
        schedule: stats.schedule.map(schedule_name),
        iterations: (stats.iterations > 0).then_some(stats.iterations),
        is_estimate: stats.is_sampled,
        elapsed_error_s: None,
        imbalance_error: None,
    }
}

fn loop_before<'a>(site: &Site, barrier: &'a ConstructStats) -> Option<&'a Site> {
    let loops = barrier.loops.iter().filter(|_| site.kind == ConstructKind::Barrier);
    loops.max_by(|a, b| a.1.total_cmp(b.1)).map(|(site, _)| site)
}

pub(crate) fn schedule_name(schedule: Schedule) -> &'static str {
    match schedule {
        Schedule::Static => "static",
        Schedule::Dynamic => "dynamic",
        Schedule::Guided => "guided",
        Schedule::Runtime => "runtime",
        Schedule::Sections => "sections",
    }
}
