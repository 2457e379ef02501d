//! Gives each barrier's losses to the pieces of its interval, and makes constructs of the loops that GCC divides itself.

mod evidence;

use omprun_format::record::Barrier;
use omprun_format::vocabulary::NodeKind;
use rustc_hash::FxHashMap;

use self::evidence::Evidence;
use super::by_node::ByNode;
use super::constructs::Teams;
use super::intervals;
use super::loads::{Comparison, Part};
use super::pieces::{Piece, Pieces};
use super::sites::{Sites, site};
use super::time::Times;
use crate::construct::add_all;
use crate::{
    BarrierLosses, Construct, ConstructKind, ConstructStats, Culprit, Durations, Frame, FrameKind, NodeId, Place,
    Schedule, Site, ratio,
};

/// A loop's first line is at most this far below its pragma.
const BELOW_PRAGMA: u32 = 3;

/// Fills in the barriers' culprits, and returns the loops that only samples show.
pub fn add(
    sites: &Sites,
    times: &Times,
    teams: &Teams,
    others: &mut ByNode<ConstructStats>,
) -> Vec<(Construct, ConstructStats)> {
    let Sites { profile, layout, .. } = *sites;
    let mut reported = FxHashMap::<u32, Vec<(Site, bool)>>::default();
    for (node, stats) in others.iter().filter(|(node, _)| profile.nodes[*node as usize].kind == NodeKind::Loop) {
        let loops = reported.entry(layout.slots[node as usize].region.unwrap_or(node)).or_default();
        loops.extend(sites.written_loop(node).map(|site| (site, adapts(stats))));
    }
    let with_loop = |it: &Barrier| Some((layout.barrier_of(it.node as u32), it.worksharing.checked_sub(1)? as u32));
    let only_loops: FxHashMap<_, _> = profile.barriers.iter().filter_map(with_loop).collect();
    let (mut sampled, loads) = intervals::of(sites, times);
    intervals::fit_to_timestamps(&mut sampled, teams, others);
    let pieces = Pieces::new(sites, &sampled, loads.sums, teams);
    let intervals = sampled.iter().filter_map(|(&(region, barrier), samples)| {
        let stats = &teams.get(region)?.stats;
        let reported = reported.get(&region).map_or(&[][..], Vec::as_slice);
        let only_loop = barrier.and_then(|barrier| sites.written_loop(*only_loops.get(&barrier)?));
        let only_loop = reported.iter().find(|(site, _)| Some(site) == only_loop.as_ref());
        let is_gccs = sites.is_gccs(Some(region));
        let mut interval = Interval { sites, region, stats, barrier, reported, only_loop, is_gccs, pieces: Vec::new() };
        interval.pieces = pieces.of(samples, |node, sole| interval.may_be_serial(node, sole, times));
        Some(interval)
    });
    let intervals = Vec::from_iter(intervals);
    let shared = (0..).zip(&intervals).flat_map(|(position, interval)| {
        interval.shared().flat_map(move |piece| {
            let part = Part { interval: position, is_fixed: interval.is_fixed_share(piece) };
            piece.samples.iter().map(move |sampled| (*sampled, part))
        })
    });
    let threads = &loads.compare(intervals.len(), shared);
    let (mut found, mut taken_back) = (Vec::new(), Vec::new());
    for (interval, &slowest) in intervals.iter().zip(&threads.slowest) {
        let mut unlinked = ConstructStats::default();
        let barrier = interval.barrier.and_then(|barrier| others.get_mut(barrier)).unwrap_or(&mut unlinked);
        let shares = interval.shares_of_wait(barrier, threads);
        for (piece, share) in interval.pieces.iter().zip(shares) {
            let culprit = interval.culprit(piece);
            let wait = (barrier.losses.uneven * share).round();
            if let Culprit::Worksharing(site) = &culprit
                && interval.reported_loop(piece.node).is_none()
            {
                add_all(&mut barrier.loops, [(site.clone(), wait)]);
                let construct = Construct { region: sites.site(interval.region), site: site.clone() };
                // The runtime's only loop in the interval was given all of the barrier's losses.
                if let Some(&only) = interval.barrier.and_then(|barrier| only_loops.get(&barrier)) {
                    add_all(&mut barrier.loops, sites.site(only).map(|site| (site, -wait)));
                    taken_back.push((only, BarrierLosses { intervals: 0.0, ..barrier.losses.part(-share) }));
                }
                found.push((construct, interval.sampled_loop(piece, barrier, share)));
            }
            if wait > 0.0 {
                let evidence = Evidence { interval, piece, threads, times };
                let stats = evidence.stats(barrier, wait, slowest);
                barrier.culprits.entry(culprit).or_default().merge(stats, |node| node);
            }
        }
    }
    for (node, losses) in taken_back {
        others.get_mut(node).into_iter().for_each(|stats| stats.losses += losses);
    }
    found
}

/// From the call that starts a loop to the loop, in lines or else in bytes, if the two can belong together.
fn distance(call: &Site, found: &Frame) -> Option<u64> {
    match found.line {
        0 => found.address.checked_sub(call.address),
        line => line.checked_sub(call.place.line).filter(|lines| *lines <= BELOW_PRAGMA).map(u64::from),
    }
}

/// Whether a slow thread gets less of it.
fn adapts(stats: &ConstructStats) -> bool {
    stats.schedule.is_some_and(|schedule| schedule != Schedule::Static)
}

struct Interval<'a> {
    sites: &'a Sites<'a>,
    region: u32,
    stats: &'a ConstructStats,
    barrier: Option<u32>,
    /// The region's loops that the runtime heard of, where they are written, and whether each adapts to its threads.
    reported: &'a [(Site, bool)],
    /// The one of those that the runtime says this interval had.
    only_loop: Option<&'a (Site, bool)>,
    is_gccs: bool,
    pieces: Vec<Piece<'a>>,
}

impl<'a> Interval<'a> {
    fn reported_loop(&self, node: Option<NodeId>) -> Option<&(Site, bool)> {
        let frame = &self.sites.tree.location(node?).frame;
        let in_function = self.reported.iter().filter(|(site, _)| site.place.function == frame.function);
        let distance_to = |site: &Site, node| distance(site, &self.sites.tree.location(node).frame);
        let distance = |(site, _): &&(Site, bool)| distance_to(site, node?);
        let near = in_function.filter(|it| distance(it).is_some()).min_by_key(distance);
        let has_nearer_loop = |it: &&(Site, bool)| {
            let others = self
                .sites
                .loops
                .iter()
                .filter(|(other, facts)| other.function == frame.function && facts.end_line < frame.line);
            others.filter_map(|(other, _)| self::distance(&it.0, other)).any(|other| Some(other) < distance(it))
        };
        let near = near.filter(|it| !has_nearer_loop(it));
        // GCC may give the call any line. The barrier knows its interval's only loop, which is then the costliest.
        let costliest = || self.shared().max_by(|a, b| a.sum(|it| it.cpu).total_cmp(&b.sum(|it| it.cpu)))?.node;
        let is_unmatched = |it: &&(Site, bool)| {
            !self.shared().filter_map(|piece| piece.node).any(|other| distance_to(&it.0, other).is_some())
        };
        near.or_else(|| {
            self.only_loop
                .filter(|it| (!self.is_gccs || it.0.place.function == frame.function) && costliest() == node)
                .filter(is_unmatched)
        })
    }

    fn is_only_interval(&self) -> bool {
        self.stats.losses.intervals <= self.stats.durations.count
    }

    /// Whether it can be a worksharing loop that the runtime was not told of.
    fn may_be_divided(&self, node: NodeId) -> bool {
        let facts = self.sites.loops.get(&self.sites.tree.location(node).frame);
        self.is_gccs && (self.stats.schedule.is_some() || facts.is_some_and(|facts| facts.asks_team_size))
    }

    /// Under GCC, a static loop whose work is all in one thread's part looks like a loop under `masked`. It is taken
    /// for that if it is the primary's, in a region with barriers.
    fn may_be_serial(&self, node: NodeId, sole_thread: Option<u32>, times: &Times) -> bool {
        let is_primary = |thread: u32| times.threads[thread as usize].team_index == 0;
        self.reported_loop(Some(node)).is_none()
            && (!self.may_be_divided(node) || (sole_thread.is_none_or(is_primary) && !self.is_only_interval()))
    }

    fn shared(&self) -> impl Iterator<Item = &Piece<'a>> {
        self.pieces.iter().filter(|piece| !piece.is_serial)
    }

    /// Whether each thread gets the same part of it, however fast it is.
    fn is_fixed_share(&self, piece: &Piece) -> bool {
        !adapts(self.stats) && self.reported_loop(piece.node).is_none_or(|it| !it.1)
    }

    /// Serial code gets the waiting that its samples saw. Where one thread is the slowest throughout, the rest goes to
    /// the pieces in which it fell behind, and otherwise to those that the others were seen to wait for.
    fn shares_of_wait(&self, barrier: &ConstructStats, threads: &Comparison) -> Vec<f64> {
        let team = self.stats.team_size();
        let idle = |piece: &Piece| piece.sum(|it| it.idle);
        let lead = |piece: &Piece| {
            let (own, others) = threads.against_others(&piece.samples, team);
            (own - others).max(0.0) * (team - 1.0)
        };
        let seen: f64 = self.pieces.iter().map(idle).sum();
        let shared = if seen > 0.0 { self.shared().map(idle).sum::<f64>() / seen } else { 1.0 };
        let weights: [&dyn Fn(&Piece) -> f64; 3] = [&lead, &idle, &|piece| piece.sum(|it| it.cpu)];
        let least = [shared * barrier.losses.uneven / 2.0, 0.0, 0.0];
        let totals = weights.into_iter().map(|weight| (weight, self.shared().map(weight).sum::<f64>()));
        let chosen = totals.zip(least).find(|((_, total), least)| total > least).map(|(chosen, _)| chosen);
        let share = |piece: &Piece| match piece.is_serial {
            true => ratio(idle(piece), seen),
            false => chosen.map_or(0.0, |(weight, total)| shared * weight(piece) / total),
        };
        self.pieces.iter().map(share).collect()
    }

    fn culprit(&self, piece: &Piece) -> Culprit {
        let Sites { tree, modules, .. } = *self.sites;
        let Some(node) = piece.node else { return Culprit::Other };
        let (at, region) = (tree.location(node), Some(self.region));
        if piece.is_serial {
            let users =
                tree.ancestry(node).map(|node| tree.location(node)).find(|at| modules.is_users_frame(&at.frame));
            let place = match users.unwrap_or(at) {
                users if users.frame.kind == FrameKind::Loop && users == at => users.frame.place(),
                users => users.place(),
            };
            return Culprit::Serial(self.sites.users_place(region, place), at.frame.name.clone());
        }
        if let Some((written, _)) = self.reported_loop(piece.node) {
            return Culprit::Worksharing(Site {
                place: self.sites.users_place(region, written.place.clone()),
                ..written.clone()
            });
        }
        // A wrapper's loop and the kernel's first one are hard to tell apart once they are inlined.
        let place = self.sites.on_behalf.get(&self.region).cloned().unwrap_or_else(|| self.at_pragma(at.frame.place()));
        match () {
            () if !modules.is_users_frame(&at.frame) && !self.sites.on_behalf.contains_key(&self.region) => {
                Culprit::Other
            }
            () if self.may_be_divided(node) => Culprit::Worksharing(site(ConstructKind::Loop, place, at.frame.address)),
            () => Culprit::Loop(place),
        }
    }

    /// The loop of a `parallel for` is where its region is.
    fn at_pragma(&self, place: Place) -> Place {
        let region = self.sites.tree.location(self.sites.layout.slots[self.region as usize].user).frame.place();
        let follows = place.file == region.file && (region.line..region.line + BELOW_PRAGMA).contains(&place.line);
        if follows && place.has_line() && self.is_only_interval() { region } else { place }
    }

    fn sampled_loop(&self, piece: &Piece, barrier: &ConstructStats, share: f64) -> ConstructStats {
        let passes = if self.barrier.is_some() { barrier.losses.intervals } else { 0.0 };
        let passes = if self.is_only_interval() { self.stats.durations.count } else { passes };
        let sum = piece.sum(|it| it.wall).round();
        let mut stats = ConstructStats {
            durations: Durations { count: (passes * self.stats.team_size()).round(), sum, ..Durations::default() },
            losses: barrier.losses.part(share),
            contexts: piece.node.map(|node| (node, sum)).into_iter().collect(),
            is_sampled: true,
            ..ConstructStats::default()
        };
        stats.add_plan(self.stats.schedule, self.stats.iterations);
        stats
    }
}
