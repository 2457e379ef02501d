//! One process's time in MPI, by call site, and its time outside.

use std::collections::BTreeMap;

use omprun_format::read::Profile;
use omprun_format::vocabulary::NodeKind;
use rustc_hash::FxHashMap;

use super::constructs::Teams;
use super::layout::Layout;
use super::modules::Modules;
use super::time::Times;
use crate::construct::add_all;
use crate::marks::MARKS;
use crate::mpi::{UNKNOWN_CALL, entrance};
use crate::spread::Tally;
use crate::{Costs, FrameKind, LatestRank, Measurement, Metric, MpiSite, NodeId, Owner, RankTime, Tree};

pub struct Process<'a> {
    pub profile: &'a Profile,
    pub modules: &'a Modules,
    pub layout: &'a Layout,
    pub times: &'a Times,
    pub teams: &'a Teams,
    /// With the blame.
    pub costs: &'a Costs,
    pub usable_threads: f64,
}

/// One call in one context. Nanoseconds of thread time.
struct Call {
    /// `None` on one of MPI's own threads.
    site: Option<MpiSite>,
    caller: NodeId,
    is_in_region: bool,
    chosen_time: f64,
    openmp_time: f64,
    idle: f64,
}

impl Call {
    /// In a region it costs the team the callers' time and that of those who wait for them. So a call that all make
    /// together counts once, and one that is overlapped with work counts only as one thread's share.
    fn wall(&self, threads: f64) -> f64 {
        if self.is_in_region { ((self.openmp_time + self.idle) / threads).round() } else { self.openmp_time }
    }
}

impl Process<'_> {
    pub fn add(&self, into: &mut Measurement) -> RankTime {
        let (rank, calls) = (self.profile.rank(), self.calls(into));
        if rank.is_none() && calls.is_empty() {
            return RankTime::default();
        }
        let mut sites = BTreeMap::<&MpiSite, Vec<&Call>>::new();
        for call in &calls {
            match &call.site {
                Some(site) => sites.entry(site).or_default().push(call),
                None => into.mpi.progress_threads += call.chosen_time,
            }
        }
        let (mut time, mut walls) = (RankTime::default(), Vec::new());
        for (&site, calls) in &sites {
            let sum = |of: &dyn Fn(&Call) -> f64| calls.iter().map(|call| of(call)).sum::<f64>();
            let (wall, spent) = (sum(&|call| call.wall(self.usable_threads)), sum(&|call| call.chosen_time));
            *if site.is_setup() { &mut time.in_setup } else { &mut time.in_calls } += wall;
            if spent > 0.0 {
                let stats = into.mpi.sites.entry(site.clone()).or_default();
                stats.time.merge(Tally::of(spent as u64, rank.unwrap_or(0)));
                stats.idle += sum(&|call| call.idle);
                stats.wall += wall;
                add_all(&mut stats.contexts, calls.iter().map(|call| (call.caller, call.chosen_time)));
                walls.push((site, wall));
            }
        }
        let time = self.with_computing(time, calls.iter().map(|call| call.openmp_time).sum());
        if let Some(rank) = rank.filter(|&rank| into.mpi.is_latest(rank, time.computing)) {
            let spent = self.costs.iter().filter(|(metric, _)| matches!(metric, Metric::Time | Metric::IdleBlame));
            into.mpi.latest = Some(LatestRank {
                rank,
                computing: time.computing,
                threads: self.usable_threads,
                thread_time: spent.flat_map(|(_, list)| list).copied().collect(),
                walls: walls.into_iter().map(|(site, wall)| (site.clone(), wall)).collect(),
            });
        }
        time
    }

    fn with_computing(&self, time: RankTime, thread_time_in_mpi: f64) -> RankTime {
        let roots = self.profile.nodes.iter().zip(&self.times.all).filter(|(node, _)| node.parent.is_none());
        let (serial, unplaced) = (self.times.serial, roots.fold(0.0, |sum, (_, cost)| sum + cost.serial.off_cpu));
        let outermost = self.teams.iter().filter(|(node, team)| *node == team.outermost);
        let in_regions: f64 = outermost.map(|(_, team)| team.stats.durations.sum).sum();
        let placed = (serial - unplaced + in_regions).min(self.profile.process.end as f64);
        let useful: f64 = self.times.threads.iter().filter(|it| it.is_openmp).map(|it| it.time.useful()).sum();
        RankTime {
            computing: (placed - time.in_calls - time.in_setup).max(0.0),
            unplaced: unplaced.min(self.profile.process.end as f64 - placed),
            useful_thread_time: (useful - unplaced - thread_time_in_mpi).max(0.0),
            ..time
        }
    }

    fn calls(&self, into: &mut Measurement) -> Vec<Call> {
        let (slots, mut calls) = (&self.layout.slots, Vec::<Call>::new());
        let in_mpi = slots.iter().filter(|slot| slot.in_mpi).count();
        if in_mpi == 0 {
            return calls;
        }
        // The position in `calls`, by recorded node and by node of the tree.
        let mut of_recorded = vec![None; slots.len()];
        let mut of_shown = FxHashMap::with_capacity_and_hasher(in_mpi, Default::default());
        for (position, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.in_mpi) {
            let Some(parent) = self.profile.nodes[position].parent.map(|parent| parent as usize) else { continue };
            let call = of_recorded[parent].or_else(|| of_shown.get(&slot.leaf).copied()).unwrap_or_else(|| {
                calls.push(self.entered(into, [parent, position]));
                calls.len() - 1
            });
            of_recorded[position] = Some(call);
            of_shown.insert(slot.leaf, call);
            let cost = &self.times.all[position];
            calls[call].openmp_time += if slot.region.is_some() { cost.time } else { cost.serial }.total();
            if cost.time.off_cpu > 0.0 && calls[call].site.is_some() {
                of_shown.insert(slot.off_cpu_leaf(&mut into.tree), call);
            }
        }
        for (metric, list) in self.costs.iter().filter(|(metric, _)| matches!(metric, Metric::Time | Metric::IdleBlame))
        {
            for (&call, cost) in list.iter().filter_map(|(node, cost)| Some((of_shown.get(node)?, cost))) {
                *if *metric == Metric::Time { &mut calls[call].chosen_time } else { &mut calls[call].idle } += cost;
            }
        }
        calls
    }

    /// The call that the first of these recorded nodes makes to the second.
    fn entered(&self, into: &mut Measurement, nodes: [usize; 2]) -> Call {
        let (tree, [above, slot]) = (&into.tree, nodes.map(|node| &self.layout.slots[node]));
        // The program's own frame may hold MPI's code inline.
        let inner = tree.ancestry(slot.cursor).take_while(|&node| node != above.cursor);
        let entered = inner.filter(|&node| Owner::is_mpi(&tree.location(node).frame)).last().unwrap_or(slot.cursor);
        let caller = tree.parent(entered).unwrap_or(entered);
        let (from, to) = (tree.location(caller), tree.location(entered));
        let mut call = omprun_symbols::mpi_call_of_symbol(&to.frame.name);
        if call.is_none() {
            let info = Some(&self.profile.nodes[nodes[0]]).filter(|info| info.kind == NodeKind::Frame);
            call = info.and_then(|info| self.modules.get(info.module)?.binary.mpi_callee(info.address));
            call.iter().for_each(|call| into.mpi.note_tail_call(entrance(from, to), call.clone()));
        }
        let user = tree.location(self.nearest_user(tree, caller));
        let call = call.or_else(|| (*user != MARKS.thread_root).then(|| UNKNOWN_CALL.into()));
        Call {
            site: call.map(|call| MpiSite { call, place: user.place() }),
            caller,
            is_in_region: slot.region.is_some(),
            chosen_time: 0.0,
            openmp_time: 0.0,
            idle: 0.0,
        }
    }

    fn nearest_user(&self, tree: &Tree, node: NodeId) -> NodeId {
        let is_found = |node: &NodeId| {
            let frame = &tree.location(*node).frame;
            frame.kind != FrameKind::Function || self.modules.is_users_frame(frame)
        };
        tree.ancestry(node).find(is_found).unwrap_or(node)
    }
}
