//! The table of MPI's call sites.

use omprun_cct::{Measurement, MpiSite, MpiSiteStats, Place, Spread};
use serde::Serialize;

use super::Ranks;
use crate::UsersSite;
use crate::units::{duration, seconds};

/// Less would not show beside the calls.
const LEAST_SECONDS: f64 = 0.01;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MpiRow {
    pub call: String,
    #[serde(skip)]
    pub place: Place,
    #[serde(flatten)]
    pub site: UsersSite,
    /// Of the threads that made the call, over all ranks.
    pub time_s: f64,
    /// What their workers and teammates idled meanwhile.
    pub idle_s: f64,
    /// `MPI_Init`, `MPI_Finalize` and their kin.
    pub is_setup: bool,
    /// Of `time_s`, in seconds.
    pub rank_spread: Option<Spread>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct MpiSummary {
    /// The costliest first, and the set-up last.
    pub rows: Vec<MpiRow>,
    /// The time for which MPI's own threads ran.
    pub progress_threads_s: f64,
    /// A rank's mean time off the CPU outside regions that no sample places in a call or outside one.
    pub unplaced_s: f64,
    /// What the rows leave out, as sentences.
    pub notes: Vec<String>,
}

impl MpiSummary {
    /// `None` if no sample fell in a call.
    pub fn of(measurement: &Measurement) -> Option<Self> {
        let row = |(site, stats): (&MpiSite, &MpiSiteStats)| MpiRow {
            call: site.call.clone(),
            place: site.place.clone(),
            site: (&site.place).into(),
            time_s: seconds(stats.time()),
            idle_s: seconds(stats.idle),
            is_setup: site.is_setup(),
            rank_spread: measurement.mpi_spread(stats).map(|it| {
                let [least, mean, deviation, most] = [it.least, it.mean, it.deviation, it.most].map(seconds);
                Spread { least, mean, deviation, most, ..it }
            }),
        };
        let mut rows = Vec::from_iter(measurement.mpi.sites.iter().map(row));
        rows.sort_by(|a, b| a.is_setup.cmp(&b.is_setup).then(b.time_s.total_cmp(&a.time_s)));
        let progress_threads_s = seconds(measurement.mpi.progress_threads);
        let unplaced_s = Ranks::of(&measurement.processes).map_or(0.0, |it| seconds(it.mean(|rank| rank.unplaced)));
        let mut notes = Vec::new();
        if progress_threads_s >= LEAST_SECONDS {
            notes.push(format!("MPI's own threads ran for {}, which is in no call.", duration(progress_threads_s)));
        }
        if unplaced_s >= LEAST_SECONDS {
            notes.push(format!(
                "A rank spent a mean of {} off the CPU outside regions, which no call and no MPI efficiency counts. MPI \
                 sleeps as it starts and ends; `omprun -e realtime` shows where.",
                duration(unplaced_s)
            ));
        }
        (!rows.is_empty()).then_some(Self { rows, progress_threads_s, unplaced_s, notes })
    }
}
