//! What tells why a team waited for a piece of code.

use rustc_hash::FxHashMap;

use super::Interval;
use crate::attribution::loads::Comparison;
use crate::attribution::pieces::Piece;
use crate::attribution::time::Times;
use crate::{ConstructStats, CulpritStats, FrameKind, ratio};

pub struct Evidence<'a> {
    pub interval: &'a Interval<'a>,
    pub piece: &'a Piece<'a>,
    pub threads: &'a Comparison,
    pub times: &'a Times,
}

/// The samples in a frame, and in what it calls.
#[derive(Default)]
struct Inside {
    depth: usize,
    /// The last of the piece's sums to be counted, since a frame of a recursion is on its path more than once.
    counted: Option<usize>,
    own_count: f64,
    own: f64,
    others: f64,
}

impl Evidence<'_> {
    pub fn stats(&self, barrier: &ConstructStats, wait: f64, slowest: Option<u32>) -> CulpritStats {
        let Self { interval, piece, .. } = *self;
        let node = piece.node.unwrap_or(interval.sites.layout.slots[interval.region as usize].user);
        let ran = piece.sum(|it| it.wall).round();
        let mut stats = CulpritStats { wait, ran, contexts: [(node, wait)].into(), ..CulpritStats::default() };
        let Some(slowest) = slowest.filter(|_| !piece.is_serial) else { return stats };
        let team = interval.stats.team_size();
        let (own, others) = self.threads.against_others(&piece.samples, team);
        // Timestamps are exact, but cannot tell serial code from the rest.
        stats.steady_wait = match interval.pieces.iter().any(|piece| piece.is_serial) {
            true => [(self.times.threads[slowest as usize].team_index, (own - others).max(0.0) * (team - 1.0))].into(),
            false => {
                barrier.steady_wait.iter().map(|(&index, all)| (index, all * wait / barrier.losses.uneven)).collect()
            }
        };
        stats.steady_wait.values_mut().for_each(|steady| *steady = steady.min(wait).round());
        let (all_own, all_others) = self.threads.in_fixed_shares(slowest, team);
        let (elsewhere, others_elsewhere) = (all_own - own, all_others - others);
        // A slow core shows in other work too, to at least a third of the degree.
        let error = ((own + others) * ratio(piece.sum(|it| it.cpu), piece.sum(|it| it.count))).sqrt();
        if others_elsewhere >= others / 2.0 {
            let keeps_up = own - others > 2.0 * error
                && 3.0 * (ratio(elsewhere, others_elsewhere) - 1.0) < ratio(own, others) - 1.0;
            let steady = stats.steady_wait.values().sum();
            *if keeps_up { &mut stats.slow_only_here } else { &mut stats.slow_everywhere } = steady;
        }
        stats.extra_code.extend(self.extra_code(own, others).map(|name| (name, wait)));
        stats
    }

    /// The outermost frame that has most of the slowest thread's lead, and that takes under a third as much of the
    /// others' time as of its own. Equal speeds are not assumed, only the mix is compared.
    fn extra_code(&self, own: f64, others: f64) -> Option<String> {
        const LEAST_SAMPLES: f64 = 8.0;
        // Without different frames there is no mix.
        if self.piece.samples.len() < 2 || others <= 0.0 {
            return None;
        }
        let Interval { sites, region, stats, .. } = *self.interval;
        let (mut frames, mut path) = (FxHashMap::<_, Inside>::default(), Vec::new());
        for (position, sampled) in self.piece.samples.iter().enumerate() {
            let (own, others) = self.threads.against_others(&[sampled], stats.team_size());
            let count = self.threads.own_count(sampled);
            let above = sites.below(region, sampled.leaf).map(|node| &sites.tree.location(node).frame);
            path.extend(above.filter(|frame| matches!(frame.kind, FrameKind::Function | FrameKind::Loop)));
            for (depth, frame) in path.drain(..).rev().enumerate() {
                let inside = frames.entry(frame).or_insert(Inside { depth, ..Inside::default() });
                if inside.counted.replace(position) != Some(position) {
                    inside.own_count += count;
                    inside.own += own;
                    inside.others += others;
                }
            }
        }
        let extra = frames.into_iter().filter(|(_, inside)| {
            inside.own_count >= LEAST_SAMPLES
                && inside.own - inside.others >= (own - others) / 2.0
                && 3.0 * inside.others / others < inside.own / own
        });
        extra.min_by_key(|(frame, inside)| (inside.depth, *frame)).map(|(frame, _)| frame.name.clone())
    }
}
