//! One summary of repeated runs: each figure's median, and how often each finding was seen.

use std::collections::BTreeMap;

use omprun_cct::{Activity, Measurement, Part, TimeSplit, Warning};

use crate::{Breakdown, Checks, ConstructRow, Efficiency, Finding, FindingKind, Prediction, Ranges, Summary};

/// 0 of no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => 0.0,
        length => f64::midpoint(values[(length - 1) / 2], values[length / 2]),
    }
}

pub(crate) fn range(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values.into_iter().fold([f64::MAX, f64::MIN], |[least, most], value| [least.min(value), most.max(value)])
}

/// The position of the run whose elapsed time is in the middle. What has no median is taken from that run.
pub fn typical_run(runs: &[&Measurement]) -> usize {
    let mut positions: Vec<_> = (0..runs.len()).collect();
    positions.sort_by(|&a, &b| runs[a].elapsed().total_cmp(&runs[b].elapsed()));
    positions[(runs.len() - 1) / 2]
}

/// Medians mean nothing unless the runs are of one job.
pub fn unlike_runs(runs: &[&Measurement]) -> Option<Warning> {
    let job = |run: &Measurement| run.main_process().map(|it| (it.command.clone(), it.peak_threads));
    let cure = "Medians and ranges hold only for repeats of one job: name one run, or use `ompanalyze scaling`.";
    let differ = runs.windows(2).any(|pair| job(pair[0]) != job(pair[1]));
    differ.then(|| Warning::new("unlike-runs", "the runs have different commands or thread counts", cure))
}

impl Prediction {
    /// That of the middle run, with the median time, if all runs have one.
    pub fn of_repeats(runs: &[&Measurement]) -> Option<(Self, [f64; 2])> {
        let mut all = runs.iter().map(|run| Self::of(run)).collect::<Option<Vec<_>>>()?;
        all.sort_by(|a, b| a.elapsed_s.total_cmp(&b.elapsed_s));
        let (elapsed_s, range) =
            (median(all.iter().map(|it| it.elapsed_s)), [all.first()?.elapsed_s, all.last()?.elapsed_s]);
        Some((Self { elapsed_s, ..all.swap_remove((runs.len() - 1) / 2) }, range))
    }
}

impl Breakdown {
    /// The total is the sum of the parts' medians.
    pub(crate) fn median(runs: impl Iterator<Item = Self> + Clone) -> Self {
        let mut split = TimeSplit::default();
        for part in Part::ALL {
            let first = Activity::ALL.into_iter().find(|activity| activity.part() == part);
            first.into_iter().for_each(|it| split[it] = median(runs.clone().map(|run| run.0.part(part))));
        }
        Self(split)
    }
}

impl Efficiency {
    /// `parallel` is the product of the factors' medians.
    pub(crate) fn median(runs: impl Iterator<Item = Self> + Clone) -> Self {
        let of = |field: fn(Self) -> Option<f64>| runs.clone().map(field).collect::<Option<Vec<_>>>().map(median);
        let factors = [of(|it| it.serialization), of(|it| it.load_balance), of(|it| it.scheduling)];
        Self {
            parallel: factors.into_iter().product(),
            serialization: factors[0],
            load_balance: factors[1],
            scheduling: factors[2],
            imbalance_s: of(|it| it.imbalance_s),
            scheduling_s: of(|it| it.scheduling_s),
            mpi: crate::MpiEfficiency::with_factors([
                of(|it| it.mpi.mpi_load_balance),
                of(|it| it.mpi.mpi_communication),
                of(|it| it.mpi.openmp_outside_mpi),
            ]),
            estimated: runs.clone().any(|it| it.estimated),
        }
    }
}

impl Summary {
    /// Of at least one run.
    pub fn of_repeats(measurements: &[&Measurement]) -> Self {
        let runs: Vec<_> = measurements.iter().map(|measurement| Self::of(measurement)).collect();
        let typical = runs[typical_run(measurements)].clone();
        if runs.len() == 1 {
            return typical;
        }
        let middle = |figure: fn(&Self) -> f64| median(runs.iter().map(figure));
        let elapsed_s = middle(|run| run.elapsed_s);
        let worst = runs.iter().filter_map(|run| run.exit_status).max();
        let mut missing_ranks: Vec<_> = runs.iter().flat_map(|run| run.missing_ranks.clone()).collect();
        missing_ranks.sort_unstable();
        missing_ranks.dedup();
        let mut regions: Vec<_> = typical.regions.iter().map(|row| median_region(row, &runs)).collect();
        regions.sort_by(|a, b| b.elapsed_s.total_cmp(&a.elapsed_s));
        let thread_time_s = Breakdown::median(runs.iter().map(|run| run.thread_time_s));
        let findings = findings(&runs, elapsed_s);
        Self {
            checks: Checks::of(measurements[typical_run(measurements)], &thread_time_s, &findings),
            runs: runs.len(),
            ranges: Some(ranges(&runs)),
            complete: runs.iter().all(|run| run.complete),
            exit_status: worst.filter(|&worst| worst > 0 || runs.iter().all(|run| run.exit_status.is_some())),
            missing_ranks,
            predicted: runs.iter().any(|run| run.predicted),
            prediction: Prediction::of_repeats(measurements).map(|(prediction, _)| prediction),
            elapsed_s,
            samples: middle(|run| run.samples as f64) as u64,
            thread_time_s,
            other_thread_time_s: middle(|run| run.other_thread_time_s),
            efficiency: Efficiency::median(runs.iter().map(|run| run.efficiency)),
            regions,
            findings,
            ..typical
        }
    }
}

fn ranges(runs: &[Summary]) -> Ranges {
    let parts = Part::ALL.map(|part| (part.field(), range(runs.iter().map(|run| run.thread_time_s.part(part)))));
    let total = ("total", range(runs.iter().map(|run| run.thread_time_s.total())));
    Ranges {
        elapsed_s: range(runs.iter().map(|run| run.elapsed_s)),
        parallel_efficiency: runs.iter().map(|run| run.efficiency.parallel).collect::<Option<Vec<_>>>().map(range),
        thread_time_s: parts.into_iter().chain([total]).collect(),
    }
}

fn median_region(row: &ConstructRow, runs: &[Summary]) -> ConstructRow {
    let rows = || runs.iter().map(|run| run.regions.iter().find(|other| other.site == row.site));
    let middle = |figure: fn(&ConstructRow) -> f64| median(rows().map(|row| row.map_or(0.0, figure)));
    ConstructRow {
        elapsed_s: middle(|row| row.elapsed_s),
        wait_s: middle(|row| row.wait_s),
        potential_gain_s: middle(|row| row.potential_gain_s),
        imbalance: row.imbalance.and(Some(middle(|row| row.imbalance.unwrap_or(0.0)))),
        ..row.clone()
    }
}

/// By the number of runs that have them, and then by gain. Each is as the run with its middle gain has it.
fn findings(runs: &[Summary], elapsed_s: f64) -> Vec<Finding> {
    let mut sightings = BTreeMap::<_, Vec<&Finding>>::new();
    for run in runs {
        let mut earlier = BTreeMap::<_, usize>::new();
        for finding in &run.findings {
            // These are shown at their costliest line, which sampling can change.
            let (function, file) = (finding.site.function.as_str(), finding.site.file.as_str());
            let place = match finding.kind {
                kind @ FindingKind::PageFaults => (kind, "", "", 0),
                kind @ FindingKind::Serial => (kind, function, file, 0),
                kind => (kind, function, file, finding.site.line),
            };
            let nth = earlier.entry(place).and_modify(|count| *count += 1).or_default();
            sightings.entry((place, *nth)).or_default().push(finding);
        }
    }
    let merged = |mut seen: Vec<&Finding>| {
        seen.sort_by(|a, b| a.gain_s.total_cmp(&b.gain_s));
        let gains = || seen.iter().map(|finding| finding.gain_s);
        let middle = seen[(seen.len() - 1) / 2].clone().with_gain(median(gains()), elapsed_s);
        Finding { seen_in: seen.len(), gain_range_s: Some(range(gains())), ..middle }
    };
    let mut findings: Vec<_> = sightings.into_values().map(merged).collect();
    findings.sort_by(|a, b| b.seen_in.cmp(&a.seen_in).then(a.rank(b)));
    findings
}
