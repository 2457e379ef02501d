//! The parts of single stays.
//!
//! Most stays are far shorter than the time between two samples, so like stays share their samples. Stays are alike if
//! they are at one node, lead to one node and are about as long: the serial code between two regions is then told from
//! the MPI call between two others.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::evidence::{AT_WORK, Evidence};
use super::fitting::{Row, fit};
use super::{ByPart, Stretch, add, only, sum};
use crate::timeline::{Stay, ThreadDetails};
use crate::{NodeId, Part, ThreadState, ratio};

/// The shares on the CPU that are told apart in the pieces of long stays.
const CPU_STEPS: f64 = 16.0;

/// Losing the CPU and getting it back takes about this long, so a far shorter stay was on it.
const SHORT_ABSENCE_NS: f64 = 100_000.0;

/// What a stay's time consists of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mix {
    /// Timestamps tell.
    Measured(Part),
    /// A position in [`StayMixes::shares`].
    Sampled(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Class {
    /// `magnitude` is the logarithm of the length.
    Short { next: Option<NodeId>, magnitude: u32 },
    /// Of a stay that is long enough for samples of its own. `seen` is a position in [`Part::ALL`].
    Piece { seen: Option<usize>, steps_on_cpu: u8 },
}

/// The stays of one class together.
#[derive(Default)]
struct Sums {
    count: f64,
    time: f64,
    sampled_cpu: ByPart,
}

pub struct StayMixes<'a> {
    details: &'a ThreadDetails,
    evidence: Evidence<'a>,
    positions: FxHashMap<(NodeId, Class), usize>,
    /// Each adds up to 1.
    pub shares: Vec<ByPart>,
}

impl<'a> StayMixes<'a> {
    /// Each account's stays get its totals. If the events end early, all together get what the spans have until then.
    pub fn of(details: &'a ThreadDetails) -> Self {
        let mut mixes =
            Self { details, evidence: Evidence::of(details), positions: Default::default(), shares: vec![] };
        let (evidence, mut positions, mut classes) = (&mixes.evidence, FxHashMap::default(), Vec::new());
        let mut samples = evidence.samples.iter().enumerate().peekable();
        mixes.visit_classes(0..u64::MAX, |stay, class| {
            let Some(class) = class else { return };
            let position = *positions.entry((stay.node, class)).or_insert_with(|| {
                classes.push((stay.node, class, Sums::default()));
                classes.len() - 1
            });
            let sums = &mut classes[position].2;
            sums.count += 1.0;
            sums.time += (stay.end - stay.start) as f64;
            while let Some((at, sample)) = samples.next_if(|(_, sample)| sample.time <= stay.end) {
                if let Some(part) = evidence.part_seen(at).filter(|_| sample.time > stay.start) {
                    sums.sampled_cpu[part as usize] += sample.cpu as f64;
                }
            }
        });
        let row =
            |(node, class, sums): &(_, _, Sums)| Row { time: sums.time, shares: guess(evidence, *node, *class, sums) };
        let mut shares = vec![ByPart::default(); classes.len()];
        let mut fit_together = |members: &[usize], totals: &ByPart| {
            let mut rows = Vec::from_iter(members.iter().map(|&at| row(&classes[at])));
            fit(&mut rows, totals);
            members.iter().zip(rows).for_each(|(&at, row)| shares[at] = row.shares);
        };
        let (mut all, node_of) = (Vec::from_iter(0..classes.len()), |&at: &usize| classes[at].0);
        all.sort_by_key(node_of);
        match details.events.summed_from() {
            Some(end) => fit_together(&all, &work_until(&details.stretches(), end)),
            None => all
                .chunk_by(|a, b| node_of(a) == node_of(b))
                .for_each(|members| fit_together(members, &evidence.usual(Some(node_of(&members[0])), AT_WORK))),
        }
        (mixes.positions, mixes.shares) = (positions, shares);
        mixes
    }

    /// Visits the stays that overlap the range, in order. A long one at work comes in pieces, where its mix changes.
    pub fn visit(&self, range: Range<u64>, mut visit: impl FnMut(Stay, Mix)) {
        let mut held = None::<(Stay, Mix)>;
        self.visit_classes(range, |stay, class| {
            let sampled = class.map(|class| Mix::Sampled(self.positions[&(stay.node, class)]));
            let mix = sampled.unwrap_or(Mix::Measured(stay.state.activity().part()));
            match &mut held {
                Some((before, same))
                    if matches!(class, Some(Class::Piece { .. })) && *same == mix && before.end == stay.start =>
                {
                    before.end = stay.end;
                }
                _ => held.replace((stay, mix)).into_iter().for_each(|(stay, mix)| visit(stay, mix)),
            }
        });
        held.into_iter().for_each(|(stay, mix)| visit(stay, mix));
    }

    /// A wait that timestamps measure has no class.
    fn visit_classes(&self, range: Range<u64>, mut visit: impl FnMut(Stay, Option<Class>)) {
        let evidence = &self.evidence;
        let mut stays = self.details.events.stays(range.start..u64::MAX).peekable();
        while let Some(stay) = stays.next_if(|stay| stay.start < range.end) {
            let length = stay.end - stay.start;
            // A wait for a device has a class, because the spans' totals count it as work.
            if !stay.state.is_useful() {
                visit(stay, None);
            } else if stay.state == ThreadState::AwaitingDevice || (length as f64) < 2.0 * evidence.period {
                let next = stays.peek().map(|next| next.node);
                visit(stay, Some(Class::Short { next, magnitude: length.max(1).ilog2() }));
            } else {
                let inside = evidence.samples_in(stay.start, stay.end);
                for (Range { start, end }, next) in evidence.pieces(stay.start, stay.end) {
                    let seen = evidence.part_seen_in_stay(&inside, next).map(|part| part as usize);
                    let steps_on_cpu = (evidence.share_on_cpu(next, (end - start) as f64) * CPU_STEPS).round() as u8;
                    visit(Stay { start, end, ..stay }, Some(Class::Piece { seen, steps_on_cpu }));
                }
            }
        }
    }
}

fn guess(evidence: &Evidence, node: NodeId, class: Class, sums: &Sums) -> ByPart {
    match class {
        Class::Piece { seen, steps_on_cpu } => {
            let seen = seen.map(|part| only(Part::ALL[part])).unwrap_or_default();
            evidence.guess(Some(node), &seen, f64::from(steps_on_cpu) / CPU_STEPS)
        }
        Class::Short { .. } => {
            // Samples may miss a class by chance, unless its time is well above their period.
            let missed = ratio(sums.time - sum(&sums.sampled_cpu), sums.time + evidence.period).max(0.0);
            let length = sums.time / sums.count;
            evidence.guess(Some(node), &sums.sampled_cpu, 1.0 - missed * length / (length + SHORT_ABSENCE_NS))
        }
    }
}

fn work_until(stretches: &[Stretch], end: u64) -> ByPart {
    let mut totals = ByPart::default();
    for it in stretches.iter().take_while(|it| it.start < end) {
        add(&mut totals, &it.at_work, (it.end.min(end) - it.start) as f64 / (it.end - it.start) as f64);
    }
    totals
}
