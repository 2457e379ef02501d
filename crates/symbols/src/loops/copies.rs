//! Joins the cycles that are copies of one source loop, and nests the loops.

use super::cycles::Cycles;
use super::naming::Span;
use super::places::Places;
use crate::dwarf::Position;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

pub struct Loop {
    /// `None` without lines.
    pub span: Option<Span>,
    pub head: u64,
    parent: Option<usize>,
}

pub struct Loops {
    /// A loop comes before those inside it.
    pub all: Vec<Loop>,
    pub of_cycle: Vec<usize>,
}

impl Loops {
    /// Makes one loop of the cycles that have one line in one instance.
    pub fn join(
        cycles: &Cycles,
        spans: &[Option<Span>],
        places: Option<&Places>,
        head: impl Fn(usize) -> u64,
    ) -> Loops {
        let mut loops = Loops { all: Vec::new(), of_cycle: Vec::new() };
        let mut numbers = FxHashMap::default();
        for (index, cycle) in cycles.all.iter().enumerate() {
            let span = spans.get(index).copied().flatten();
            let parent = cycle.parent.map(|parent| loops.of_cycle[parent]);
            let fresh = loops.all.len();
            let number = match (span, parent) {
                (Some(span), _) => *numbers.entry((span.text, span.line)).or_insert(fresh),
                // Within code that has lines, a cycle without any was made by the compiler.
                (None, Some(parent)) if loops.all[parent].span.is_some() => parent,
                (None, _) => fresh,
            };
            if number == fresh {
                loops.all.push(Loop { span, head: head(index), parent: parent.filter(|_| span.is_none()) });
            } else if let Some((known, span)) = loops.all[number].span.as_mut().zip(span) {
                (known.first, known.last) = (known.first.min(span.first), known.last.max(span.last));
            }
            loops.of_cycle.push(number);
        }
        if let Some(places) = places {
            loops.nest_by_lines(cycles, places);
        }
        loops
    }

    /// Loops nest as their lines do, since a compiler may unroll the outer one of a copy, or interchange two.
    fn nest_by_lines(&mut self, cycles: &Cycles, places: &Places) {
        let order = |it: &Loop| it.span.map(|span| (span.text.instance, span.first, Reverse(span.last), span.line));
        let mut old_numbers: Vec<_> = (0..self.all.len()).collect();
        old_numbers.sort_by_key(|&old| order(&self.all[old]));
        let mut new_numbers = vec![0; old_numbers.len()];
        old_numbers.iter().enumerate().for_each(|(new, &old)| new_numbers[old] = new);
        self.all.sort_by_key(order);
        let renumbered = self.of_cycle.iter_mut().chain(self.all.iter_mut().filter_map(|it| it.parent.as_mut()));
        renumbered.for_each(|number| *number = new_numbers[*number]);

        let mut is_nested = FxHashSet::default();
        for (index, cycle) in cycles.all.iter().enumerate() {
            for outer in cycles.outwards(cycle.parent) {
                let pair = [self.of_cycle[outer], self.of_cycle[index]];
                is_nested.insert((pair[0].min(pair[1]), pair[0].max(pair[1])));
            }
        }
        for index in 0..self.all.len() {
            let Some(span) = self.all[index].span else { continue };
            // A loop seems longer than it is if later code was moved into it. It ends before its next neighbour.
            for earlier in 0..index {
                if let Some(other) = &mut self.all[earlier].span
                    && other.text == span.text
                {
                    if is_nested.contains(&(earlier, index)) {
                        other.last = other.last.max(span.last);
                    } else if other.line < span.first {
                        other.last = other.last.min(span.first - 1);
                    }
                }
            }
        }
        for index in 0..self.all.len() {
            let Some(span) = self.all[index].span else { continue };
            let by_line =
                self.among(places, span.text.instance, Position { file: span.text.file, line: span.first }, index);
            let holds = |outer: &usize| {
                self.all[*outer].span.is_some_and(|it| places.is_within(span.text.instance, it.text.instance))
            };
            let by_code = (0..index).rev().filter(holds).find(|&outer| is_nested.contains(&(outer, index)));
            self.all[index].parent = by_line.max(by_code);
        }
    }

    /// The innermost loop of code at this position that is in a cycle of `around`. By its line, it may be in a loop
    /// further in: an iteration that was peeled off or left over.
    pub fn at(&self, places: &Places, scope: usize, position: Position, around: Option<usize>) -> Option<usize> {
        let inner = self.among(places, scope, position, self.all.len());
        inner.filter(|&inner| around.is_none_or(|around| self.outwards(inner).any(|it| it == around))).or(around)
    }

    /// The innermost of the first `count` loops whose lines hold this position.
    fn among(&self, places: &Places, scope: usize, position: Position, count: usize) -> Option<usize> {
        let loops = &self.all[..count];
        places.chain(scope, position).find_map(|(instance, position)| {
            let after = loops.partition_point(|it| it.span.is_none_or(|span| span.text.instance <= instance));
            let spans = (0..after).rev().map_while(|index| Some((index, loops[index].span?)));
            let mut spans = spans.take_while(|(_, span)| span.text.instance == instance);
            spans.find(|(_, span)| span.holds(position)).map(|(index, _)| index)
        })
    }

    pub fn outwards(&self, inner: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(inner), |&inner| self.all[inner].parent)
    }
}
