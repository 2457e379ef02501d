//! The breakdown of thread time, and the efficiencies of the POP model.

use std::collections::BTreeMap;

use omprun_cct::{Activity, Measurement, Part, ProcessSummary, TimeSplit, ratio};
use serde::{Serialize, Serializer};

use crate::MpiEfficiency;
use crate::units::seconds;

/// Seconds of thread time. The parts add up to the total.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Breakdown(pub TimeSplit);

impl Breakdown {
    pub fn total(&self) -> f64 {
        seconds(self.0.total())
    }

    pub fn part(&self, part: Part) -> f64 {
        seconds(self.0.part(part))
    }

    /// In JSON and CSV.
    pub fn fields() -> impl Iterator<Item = &'static str> {
        ["total"].into_iter().chain(Part::ALL.map(Part::field))
    }
}

impl Serialize for Breakdown {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(Self::fields().zip([self.total()].into_iter().chain(Part::ALL.map(|part| self.part(part)))))
    }
}

/// `parallel` is the product of the other three. All are `None` where the threads' waits are unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Efficiency {
    pub parallel: Option<f64>,
    pub serialization: Option<f64>,
    pub load_balance: Option<f64>,
    pub scheduling: Option<f64>,
    /// Non-useful time beyond the least of any teammate, summed over barrier intervals, but for waits for serial code.
    pub imbalance_s: Option<f64>,
    /// The rest of the time that was neither useful nor idle, such as the runtime's, in regions or not.
    pub scheduling_s: Option<f64>,
    /// Some of the waiting is spinning, which only samples show, or is [`crate::Estimated`].
    pub estimated: bool,
    #[serde(flatten)]
    pub mpi: MpiEfficiency,
}

impl Efficiency {
    /// Useful time comes from the threads' own accounts, so a nested team's losses are counted once.
    pub fn of<'a>(processes: impl IntoIterator<Item = &'a ProcessSummary>) -> Self {
        let (mut useful, mut serial, mut imbalance, mut scheduling) = (0.0, 0.0, 0.0, 0.0);
        let mut estimated = false;
        let processes = Vec::from_iter(processes);
        let mpi = MpiEfficiency::of(&processes);
        for process in processes {
            if process.unfollowed || !process.has_all_threads {
                return Self { mpi, ..Self::default() };
            }
            estimated |= process.spinning > 0.0;
            let time = process.time();
            let lost = time.total() - time[Activity::Idle] - time.useful();
            // A serial step without OpenMP has no thread in the breakdown, and is the job's one working thread.
            useful += time.useful() + if process.is_openmp() { 0.0 } else { process.serial_step.alone };
            let alone = process.serial_in_regions.min(process.imbalance).min(lost);
            serial += time[Activity::Idle] + alone;
            imbalance += process.imbalance.min(lost) - alone;
            scheduling += lost - process.imbalance.min(lost);
        }
        let kept = |kept: f64, lost: f64| Some(1.0 - ratio(lost, kept + lost));
        Self {
            parallel: kept(useful, serial + imbalance + scheduling),
            serialization: kept(useful, serial),
            load_balance: kept(useful + serial, imbalance),
            scheduling: kept(useful + serial + imbalance, scheduling),
            imbalance_s: Some(seconds(imbalance)),
            scheduling_s: Some(seconds(scheduling)),
            estimated,
            mpi,
        }
    }
}

/// How one quantity differs between the ranks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RankSpread {
    /// `work_s`, `mpi_s` or `parallel_efficiency`.
    pub quantity: &'static str,
    pub least: f64,
    pub least_rank: u32,
    pub mean: f64,
    pub most: f64,
    pub most_rank: u32,
}

impl RankSpread {
    /// Empty unless there are several ranks.
    pub fn of(measurement: &Measurement) -> Vec<Self> {
        let mut ranks = BTreeMap::<u32, Vec<&ProcessSummary>>::new();
        for (rank, process) in measurement.processes.iter().filter_map(|it| Some((it.rank?, it))) {
            ranks.entry(rank).or_default().push(process);
        }
        let spread = |quantity, value: &dyn Fn(&[&ProcessSummary]) -> Option<f64>| {
            let values: Vec<_> = ranks.iter().map(|(rank, all)| Some((*rank, value(all)?))).collect::<Option<_>>()?;
            let &(least_rank, least) = values.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
            let &(most_rank, most) = values.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
            let mean = values.iter().map(|(_, value)| value).sum::<f64>() / values.len() as f64;
            (values.len() > 1).then_some(Self { quantity, least, least_rank, mean, most, most_rank })
        };
        let time = |all: &[&ProcessSummary], activity| Some(seconds(all.iter().map(|it| it.time()[activity]).sum()));
        let spreads = [
            spread("work_s", &|all| time(all, Activity::Work)),
            spread("mpi_s", &|all| time(all, Activity::Mpi)),
            spread("parallel_efficiency", &|all| Efficiency::of(all.iter().copied()).parallel),
        ];
        spreads.into_iter().flatten().collect()
    }
}
