//! What a job spent in MPI, by call site. `docs/mpi.md` explains the model.

mod fold;

use std::collections::BTreeMap;

use omprun_symbols::mpi_call_of_symbol;
use serde::{Deserialize, Serialize};

use crate::construct::add_all;
use crate::spread::Tally;
use crate::{Frame, Location, NodeId, Place, Shared, Spread};

/// Stands for a call whose name is not known.
pub(crate) const UNKNOWN_CALL: &str = "<mpi call>";

/// One process's wall time in nanoseconds, by its part in the job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankTime {
    /// Outside MPI.
    pub computing: f64,
    /// In calls other than `MPI_Init` and `MPI_Finalize`.
    pub in_calls: f64,
    /// In those two.
    pub in_setup: f64,
    /// Off the CPU outside regions, where no sample says in what.
    pub unplaced: f64,
    /// The OpenMP threads' useful time during `computing`.
    pub useful_thread_time: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MpiSite {
    /// As in C.
    pub call: String,
    /// In the user's own code.
    pub place: Place,
}

impl MpiSite {
    pub fn is_setup(&self) -> bool {
        let calls = ["MPI_Init", "MPI_Init_thread", "MPI_Finalize", "MPI_Session_init", "MPI_Session_finalize"];
        calls.contains(&self.call.as_str())
    }
}

/// Nanoseconds, summed over the processes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MpiSiteStats {
    pub(crate) time: Tally,
    /// What other threads idled or waited meanwhile.
    pub idle: f64,
    /// The wall time that it cost.
    pub wall: f64,
    /// The callers' nodes, with the time of the calls.
    pub contexts: BTreeMap<NodeId, f64>,
}

impl MpiSiteStats {
    /// Of the threads that made the call.
    pub fn time(&self) -> f64 {
        self.time.sum()
    }
}

/// The process that computed longest. What it did beyond the mean is all of the imbalance, so no other's costs are kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LatestRank {
    pub rank: u32,
    pub computing: f64,
    pub threads: f64,
    /// Its `time` and `idle-blame`. Entries for the same node add up.
    pub thread_time: Vec<(NodeId, f64)>,
    /// As [`MpiSiteStats::wall`].
    pub walls: BTreeMap<MpiSite, f64>,
}

/// The caller's file and line, and the outermost frame of MPI's.
pub(crate) type Entrance = (Option<Shared<String>>, u32, Shared<Frame>);

pub(crate) fn entrance(caller: &Location, entered: &Location) -> Entrance {
    (caller.file.clone(), caller.line, entered.frame.clone())
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MpiUse {
    pub sites: BTreeMap<MpiSite, MpiSiteStats>,
    pub latest: Option<LatestRank>,
    /// The time for which MPI's own threads ran.
    pub progress_threads: f64,
    /// The calls whose frames do not have their names.
    pub(crate) tail_called: BTreeMap<Entrance, String>,
    /// Whether [`crate::Measurement::fold_mpi_calls`] has changed the tree.
    #[serde(skip)]
    pub(crate) is_folded: bool,
}

impl MpiUse {
    pub(crate) fn call(&self, caller: &Location, entered: &Location) -> Option<String> {
        mpi_call_of_symbol(&entered.frame.name).or_else(|| self.tail_called.get(&entrance(caller, entered)).cloned())
    }

    /// Of equal ones, the lowest rank is the latest.
    pub(crate) fn is_latest(&self, rank: u32, computing: f64) -> bool {
        self.latest.as_ref().is_none_or(|it| (computing, it.rank) > (it.computing, rank))
    }

    /// `moved` says where the nodes of the other's tree are in this one's.
    pub(crate) fn merge(&mut self, other: Self, moved: &[NodeId]) {
        for (site, more) in other.sites {
            let stats = self.sites.entry(site).or_default();
            stats.time.merge(more.time);
            stats.idle += more.idle;
            stats.wall += more.wall;
            add_all(&mut stats.contexts, more.contexts.into_iter().map(|(node, time)| (moved[node.index()], time)));
        }
        if let Some(mut latest) = other.latest.filter(|it| self.is_latest(it.rank, it.computing)) {
            latest.thread_time.iter_mut().for_each(|(node, _)| *node = moved[node.index()]);
            self.latest = Some(latest);
        }
        self.progress_threads += other.progress_threads;
        other.tail_called.into_iter().for_each(|(entrance, call)| self.note_tail_call(entrance, call));
    }

    /// Two can share an entrance only in code without lines. The order of the processes must not decide between them.
    pub(crate) fn note_tail_call(&mut self, entrance: Entrance, call: String) {
        let known = self.tail_called.entry(entrance).or_insert_with(|| call.clone());
        *known = call.min(known.clone());
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = &NodeId> {
        let latest = self.latest.iter().flat_map(|it| &it.thread_time).map(|(node, _)| node);
        self.sites.values().flat_map(|stats| stats.contexts.keys()).chain(latest)
    }

    /// Of the calls with this name at this line, if they are one site.
    pub(crate) fn spread_at(&self, call: &Location, job_size: usize) -> Option<Spread> {
        let is_here = |site: &MpiSite| {
            (&site.call, &site.place.file, site.place.line) == (&call.frame.name, &call.file, call.line)
        };
        self.sites.iter().find(|(site, _)| is_here(site))?.1.time.spread(job_size)
    }
}
