//! What a thread's samples and accounts suggest about a stretch of its time.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{ByPart, add, only, shares_of, sum};
use crate::timeline::{ThreadDetails, TimedSample};
use crate::{Activity, NodeId, Part, ThreadState, ratio};

/// The weight of an account's own shares in a guess. It leaves the fitting a place for what no sample saw.
const DOUBT: f64 = 0.001;

/// The position of work in [`ThreadState::ON_TIMELINE`].
pub const AT_WORK: usize = 0;

pub struct Evidence<'a> {
    pub samples: &'a [TimedSample],
    /// The mean CPU time that a sample stands for.
    pub period: f64,
    /// The breakdown's times, by the position of their state on the timeline.
    pub totals: [ByPart; ThreadState::ON_TIMELINE.len()],
    /// By node and that position: the part unless a sample says more, and the breakdown's times.
    accounts: FxHashMap<(NodeId, usize), (Part, ByPart)>,
}

impl<'a> Evidence<'a> {
    pub fn of(details: &'a ThreadDetails) -> Self {
        let samples = &details.timed_samples[..];
        let period = ratio(samples.iter().map(|sample| sample.cpu as f64).sum(), samples.len() as f64);
        let mut evidence = Self { samples, period, totals: Default::default(), accounts: FxHashMap::default() };
        for account in &details.accounts {
            let (state, times) = (account.state.timeline_position(), Part::ALL.map(|part| account.time.part(part)));
            let unseen = (account.activity.part(), ByPart::default());
            add(&mut evidence.accounts.entry((account.node, state)).or_insert(unseen).1, &times, 1.0);
            add(&mut evidence.totals[state], &times, 1.0);
        }
        evidence
    }

    /// The positions of the samples after `start`, up to `end`.
    pub fn samples_in(&self, start: u64, end: u64) -> Range<usize> {
        let [first, last] = [start, end].map(|time| self.samples.partition_point(|sample| sample.time <= time));
        first..last.max(first)
    }

    /// The stretch, cut at its samples. Each piece has the position of the first sample at or after its end.
    pub fn pieces(&self, start: u64, end: u64) -> impl Iterator<Item = (Range<u64>, usize)> {
        let (inside, mut from) = (self.samples_in(start, end), start);
        (inside.start..=inside.end).filter_map(move |next| {
            let to = self.samples.get(next).map_or(end, |sample| sample.time.clamp(from, end));
            Some((std::mem::replace(&mut from, to)..to, next)).filter(|(piece, _)| !piece.is_empty())
        })
    }

    /// The part that the sample saw, unless it fell into a wait that timestamps measure.
    pub fn part_seen(&self, position: usize) -> Option<Part> {
        let sample = self.samples.get(position)?;
        (sample.wall > 0 || sample.activity == Activity::DeviceWait).then(|| sample.activity.part())
    }

    /// The same for a piece of one stay, which has the samples `inside`. Its last piece goes on as it was last seen.
    pub fn part_seen_in_stay(&self, inside: &Range<usize>, next: usize) -> Option<Part> {
        self.part_seen(inside.clone().next_back()?.min(next))
    }

    /// How much of `working`, the time at work since the sample before, can have been on a CPU.
    pub fn share_on_cpu(&self, next: usize, working: f64) -> f64 {
        ratio(self.samples.get(next).map_or(self.period, |sample| sample.cpu as f64), working).min(1.0)
    }

    /// The shares of the time in a state, at the node if it is known, where samples say nothing.
    pub fn usual(&self, node: Option<NodeId>, state: usize) -> ByPart {
        let in_account = node.and_then(|node| self.accounts.get(&(node, state))).map(|(_, times)| times);
        let known = [in_account, Some(&self.totals[state])].into_iter().flatten().find(|times| sum(times) > 0.0);
        known.map_or_else(|| only(ThreadState::ON_TIMELINE[state].activity().part()), shares_of)
    }

    /// The shares of time at work, from the weights of the parts that were `seen` in it. A part that the account lacks
    /// was seen in a neighbour.
    pub fn guess(&self, node: Option<NodeId>, seen: &ByPart, share_on_cpu: f64) -> ByPart {
        let usual = self.usual(node, AT_WORK);
        if self.samples.is_empty() {
            return usual;
        }
        let possible = |weights: &ByPart| std::array::from_fn(|it| if usual[it] > 0.0 { weights[it] } else { 0.0 });
        let unseen = node.and_then(|node| self.accounts.get(&(node, AT_WORK))).map_or(Part::Work, |(part, _)| *part);
        let running = Some(possible(seen)).filter(|seen| sum(seen) > 0.0).unwrap_or_else(|| possible(&only(unseen)));
        let mut guess = usual.map(|share| share * DOUBT);
        add(&mut guess, &shares_of(&running), share_on_cpu);
        add(&mut guess, &possible(&only(Part::OffCpu)), 1.0 - share_on_cpu);
        shares_of(&guess)
    }
}
