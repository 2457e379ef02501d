//! The source loops of one function, and which of them each instruction belongs to.

use super::code::{self, Code};
use super::cycles::Cycles;
use super::evidence::Function;
use super::graph::Graph;
use super::naming::{self, Span};
use super::places::Places;
use super::{Arithmetic, Binary, SourceLoop};
use crate::dwarf::Position;
use crate::is_runtime_symbol;
use omprun_machine::Flow;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

/// All that is kept of a function.
#[derive(Default)]
pub struct Nest {
    /// Where each run of instructions with one answer starts, and its index in `answers`.
    runs: Vec<(u64, usize)>,
    answers: Vec<Vec<Found>>,
}

pub struct Found {
    /// The level is not yet set.
    pub source_loop: SourceLoop,
    /// The lines of the inlined calls that lead to the loop's function, outermost first.
    pub call_lines: Vec<u32>,
}

struct Loop {
    /// `None` without lines.
    span: Option<Span>,
    head: u64,
    parent: Option<usize>,
}

struct Loops {
    all: Vec<Loop>,
    of_cycle: Vec<usize>,
}

impl Nest {
    pub fn new(binary: &impl Binary, code: &Code) -> Option<Nest> {
        let graph = Graph::new(binary, code)?;
        let cycles = Cycles::find(&graph).filter(|cycles| !cycles.all.is_empty())?;
        let places = binary.layout(code.entry, &code.parts).map(|layout| Places::new(code, layout));
        let places = places.as_ref();
        let spans = places
            .map(|places| naming::spans(binary, Function { code, graph: &graph, cycles: &cycles, places }))
            .unwrap_or_default();
        let head = |cycle: usize| code.steps[graph.blocks[cycles.all[cycle].head].steps.start].address;
        let loops = Loops::join(&cycles, &spans, places, head);
        let copy_of = |source: usize, cycle| cycles.outwards(cycle).find(|&cycle| loops.of_cycle[cycle] == source);

        let mut arithmetic: FxHashMap<_, Arithmetic> = FxHashMap::default();
        let (mut keys, mut numbers, mut nest) = (Vec::new(), FxHashMap::default(), Nest::default());
        for (block, &cycle) in graph.blocks.iter().zip(&cycles.innermost) {
            let mut known = None;
            for index in block.steps.clone() {
                let step = &code.steps[index];
                let place = places.map(|places| places.of_step[index]).unwrap_or_default();
                let around = cycle.map(|cycle| loops.of_cycle[cycle]);
                known = known.filter(|&(other, _)| other == (place.scope, place.position));
                let (_, by_line) = *known.get_or_insert_with(|| {
                    let inner = places.and_then(|places| loops.at(places, place.scope, place.position, usize::MAX));
                    let inner = inner.filter(|&inner| around.is_none_or(|around| loops.is_within(inner, around)));
                    ((place.scope, place.position), inner)
                });
                // GCC gives the barrier after a loop the line of the loop's last statement.
                let calls_runtime = || {
                    matches!(step.instruction.flow, Flow::Call(target)
                        if code::callee_name(binary, target).is_some_and(|name| is_runtime_symbol(&name)))
                };
                let source = by_line.filter(|_| by_line == around || !calls_runtime()).or(around);
                if let (Some(source), Some(operation)) = (source, step.instruction.arithmetic) {
                    arithmetic.entry((source, copy_of(source, cycle))).or_default().count(operation);
                }
                let key = source.map(|source| (source, cycle, places.map_or(0, |places| places.instance(place.scope))));
                let number = *numbers.entry(key).or_insert_with(|| {
                    keys.push(key);
                    keys.len() - 1
                });
                if nest.runs.last().is_none_or(|&(_, last)| last != number) {
                    nest.runs.push((step.address, number));
                }
            }
        }
        let answer = |(innermost, cycle, instance)| {
            let found = loops.outwards(innermost).filter_map(|source| {
                let Loop { span, head, .. } = loops.all[source];
                let arithmetic = arithmetic.get(&(source, copy_of(source, cycle))).copied().unwrap_or_default();
                let mut found = Found {
                    source_loop: SourceLoop { address: head, arithmetic, ..SourceLoop::default() },
                    call_lines: Vec::new(),
                };
                if let Some((span, places)) = span.zip(places) {
                    places.is_within(instance, span.text.instance).then_some(())?;
                    found.source_loop.file.clone_from(&places.layout.files[span.text.file as usize]);
                    (found.source_loop.line, found.source_loop.end_line) = (span.line, span.last);
                    let callers = places.chain(span.text.instance, Position::default()).skip(1);
                    found.call_lines = callers.map(|(_, call)| call.line).collect();
                    found.call_lines.reverse();
                }
                Some(found)
            });
            found.collect::<Vec<_>>().into_iter().rev().collect()
        };
        nest.answers = keys.into_iter().map(|key| key.map(answer).unwrap_or_default()).collect();
        Some(nest)
    }

    /// Outermost first.
    pub fn at(&self, address: u64) -> &[Found] {
        let after = self.runs.partition_point(|&(start, _)| start <= address);
        self.runs[..after].last().map_or(&[], |&(_, answer)| &self.answers[answer])
    }
}

impl Loops {
    /// Makes one loop of the cycles that have one line in one instance.
    fn join(cycles: &Cycles, spans: &[Option<Span>], places: Option<&Places>, head: impl Fn(usize) -> u64) -> Loops {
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
                self.at(places, span.text.instance, Position { file: span.text.file, line: span.first }, index);
            let holds = |outer: &usize| {
                self.all[*outer].span.is_some_and(|it| places.is_within(span.text.instance, it.text.instance))
            };
            let by_code = (0..index).rev().filter(holds).find(|&outer| is_nested.contains(&(outer, index)));
            self.all[index].parent = by_line.max(by_code);
        }
    }

    /// The innermost of the first `count` loops whose lines hold this position.
    fn at(&self, places: &Places, scope: usize, position: Position, count: usize) -> Option<usize> {
        let loops = &self.all[..count.min(self.all.len())];
        places.chain(scope, position).find_map(|(instance, position)| {
            let after = loops.partition_point(|it| it.span.is_none_or(|span| span.text.instance <= instance));
            let spans = (0..after).rev().map_while(|index| Some((index, loops[index].span?)));
            let mut spans = spans.take_while(|(_, span)| span.text.instance == instance);
            spans.find(|(_, span)| span.holds(position)).map(|(index, _)| index)
        })
    }

    fn outwards(&self, inner: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(inner), |&inner| self.all[inner].parent)
    }

    fn is_within(&self, inner: usize, outer: usize) -> bool {
        self.outwards(inner).any(|other| other == outer)
    }
}
