//! What a function's code and lines say about each of its cycles.

use super::Binary;
use super::code::Code;
use super::cycles::Cycles;
use super::graph::Graph;
use super::places::Places;
use crate::dwarf::Position;
use omprun_machine::{Arithmetic, Flow};
use rustc_hash::FxHashMap;
use std::cell::{LazyCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

/// How many blocks after a cycle are searched for the iterations that it leaves over.
const NEARBY_BLOCKS: usize = 200;

/// The source of one instance, without the files that it includes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Text {
    pub instance: usize,
    pub file: u32,
}

pub struct Evidence {
    pub text: Text,
    /// The first line of the branches that repeat or leave the cycle.
    pub control: u32,
    /// Those of the cycle's statements, sorted. Never empty.
    pub lines: Vec<u32>,
    /// Those with floating-point arithmetic, sorted.
    pub computing: Vec<u32>,
}

impl Evidence {
    pub fn last(&self) -> u32 {
        self.lines[self.lines.len() - 1]
    }
}

/// The lines of a whole text, each list sorted.
pub struct Outline {
    all: Vec<u32>,
    pub statements: Vec<u32>,
    pub branching: Vec<u32>,
    pub computing: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub code: &'a Code,
    pub graph: &'a Graph,
    pub cycles: &'a Cycles,
    pub places: &'a Places,
    /// The line of the directive that GCC made this function for, else 0. Code that sets a loop up often has it.
    pub opening: u32,
    pub outlines: &'a RefCell<FxHashMap<Text, Rc<Outline>>>,
}

impl Function<'_> {
    /// `None` if the cycle has no lines, like the one that adds a reduction's result atomically.
    pub fn evidence(self, cycle: usize) -> Option<Evidence> {
        let places = self.places;
        let branches = self.control_branches(cycle);
        // A branch may be that of an inlined comparison, but the loop is written where most of its code is.
        let instances = branches.iter().filter_map(|&step| {
            let place = places.of_step[step];
            self.holder(cycle, places.chain(place.scope, place.position).map(|(instance, _)| instance))
        });
        let instance = instances.min()?;
        let floor = if instance == 0 { self.opening } else { 0 };
        let controls: Vec<_> = branches.iter().filter_map(|&step| places.position(step, instance)).collect();
        let text = Text { instance, file: controls.iter().min_by_key(|it| it.line)?.file };
        let computing = self.lines(self.steps(cycle).filter(|&step| self.computes(step)), text);
        let mut lines = [self.statements(self.steps(cycle), text), computing.clone()].concat();
        lines.retain(|&line| line > floor);
        lines.sort_unstable();
        lines.dedup();
        let guards = LazyCell::new(|| self.guards(cycle, text));
        let is_near = |line: u32| lines.first().is_none_or(|&first| first <= line) || guards.contains(&line);
        let is_next = |line: u32| self.line_before(text, lines[0]) == Some(line);
        let is_here = |it: &Position| it.file == text.file && it.line > floor;
        // A branch without a line may follow any code at all. GCC then still marks the test as a statement in C.
        let own = controls.into_iter().filter(is_here).map(|it| it.line).filter(|&it| is_near(it) || is_next(it));
        let marked = branches.iter().map(|&step| places.of_step[step].statement).filter(is_here).map(|it| it.line);
        let marked = marked.filter(|line| lines.contains(line) || (is_near(*line) && guards.contains(line)));
        let control = own.chain(marked).min().or(lines.last().copied())?;
        if lines.is_empty() {
            lines.push(control);
        }
        Some(Evidence { text, control, lines, computing })
    }

    fn control_branches(self, cycle: usize) -> Vec<usize> {
        let Function { code, graph, cycles, places, .. } = self;
        let has_line = |&step: &usize| places.of_step[step].position.line != 0;
        let blocks = self.own_blocks(cycle).map(|block| &graph.blocks[block]).filter(|block| {
            let repeats = block.successors.contains(&cycles.all[cycle].head);
            match code.steps[block.last()].instruction.flow {
                Flow::Branch { .. } => repeats || block.successors.iter().any(|&next| !cycles.holds(cycle, next)),
                // A jump that only joins blocks up has no line of its own.
                Flow::Jump(_) => repeats && places.of_step[block.last()].is_statement,
                _ => false,
            }
        });
        let mut branches: Vec<_> = blocks.map(|block| block.last()).filter(has_line).collect();
        if branches.is_empty() {
            branches.extend(self.steps(cycle).find(has_line));
        }
        branches
    }

    /// The first of these scopes that has most of the cycle's code.
    pub fn holder(self, cycle: usize, mut scopes: impl Iterator<Item = usize>) -> Option<usize> {
        let count = self.steps(cycle).count();
        scopes
            .find(|&scope| scope == 0 || 2 * self.steps(cycle).filter(|&step| self.is_in(step, scope)).count() > count)
    }

    pub fn is_in(self, step: usize, scope: usize) -> bool {
        self.places.is_within(self.places.of_step[step].scope, scope)
    }

    pub fn computes(self, step: usize) -> bool {
        self.code.steps[step].instruction.arithmetic.is_some()
    }

    pub fn is_packed(self, step: usize) -> bool {
        matches!(self.code.steps[step].instruction.arithmetic, Some(Arithmetic::Packed { .. }))
    }

    pub fn branches(self, step: usize) -> bool {
        matches!(self.code.steps[step].instruction.flow, Flow::Branch { .. })
    }

    pub fn calls(self, binary: &impl Binary, step: usize, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.code.steps[step].calls(binary, is_wanted)
    }

    pub fn cycle_of(self, step: usize) -> Option<usize> {
        self.cycles.innermost[self.graph.block_of(step)]
    }

    pub fn own_blocks(self, cycle: usize) -> impl Iterator<Item = usize> {
        let blocks = self.cycles.all[cycle].blocks.iter().copied();
        blocks.filter(move |&block| self.cycles.innermost[block] == Some(cycle))
    }

    pub fn steps_of_block(self, block: usize) -> Range<usize> {
        self.graph.blocks[block].steps.clone()
    }

    /// Those of inner cycles included.
    pub fn steps(self, cycle: usize) -> impl Iterator<Item = usize> {
        self.cycles.all[cycle].blocks.iter().flat_map(move |&block| self.steps_of_block(block))
    }

    pub fn steps_of_scope(self, scope: usize) -> impl Iterator<Item = usize> {
        let before = move |address| self.code.steps.partition_point(|step| step.address < address);
        let ranges = self.places.layout.scopes[scope].ranges.iter();
        ranges.flat_map(move |range| before(range.start)..before(range.end))
    }

    pub fn line(self, step: usize, text: Text) -> Option<u32> {
        self.places.position(step, text.instance).filter(|it| it.file == text.file).map(|it| it.line)
    }

    /// Sorted.
    pub fn lines(self, steps: impl Iterator<Item = usize>, text: Text) -> Vec<u32> {
        let mut lines: Vec<_> = steps.filter_map(|step| self.line(step, text)).collect();
        lines.dedup();
        lines.sort_unstable();
        lines.dedup();
        lines
    }

    /// The lines on which these steps start a statement or are in an inlined call, sorted.
    pub fn statements(self, steps: impl Iterator<Item = usize>, text: Text) -> Vec<u32> {
        let is_sure = |&step: &usize| {
            let place = self.places.of_step[step];
            place.is_statement || self.places.instance(place.scope) != text.instance
        };
        self.lines(steps.filter(is_sure), text)
    }

    /// The nearest earlier line that has code.
    pub fn line_before(self, text: Text, line: u32) -> Option<u32> {
        let lines = &self.outline(text).all;
        lines[..lines.partition_point(|&other| other < line)].last().copied()
    }

    pub fn outline(self, text: Text) -> Rc<Outline> {
        let steps = || self.steps_of_scope(text.instance);
        let read = || Outline {
            all: self.lines(steps(), text),
            statements: self.statements(steps(), text),
            branching: self.lines(steps().filter(|&step| self.branches(step)), text),
            computing: self.lines(steps().filter(|&step| self.computes(step)), text),
        };
        self.outlines.borrow_mut().entry(text).or_insert_with(|| Rc::new(read())).clone()
    }

    /// The lines of the branches that decide whether the cycle runs at all, sorted.
    pub fn guards(self, cycle: usize, text: Text) -> Vec<u32> {
        let graph = self.graph;
        let only_way_in = |block: usize| {
            let ways = graph.blocks[block].predecessors.iter().copied();
            let mut ways = ways.filter(|&from| graph.is_reached(from) && !graph.descends(from, block));
            ways.next().filter(|_| ways.next().is_none())
        };
        let tests = graph.dominators(self.cycles.all[cycle].head).filter_map(only_way_in);
        let tests = tests.filter(|&block| graph.blocks[block].successors.len() == 2);
        self.lines(tests.map(|block| graph.blocks[block].last()), text)
    }

    /// The steps that can soon follow the cycle, within one iteration of the cycle around it.
    pub fn steps_after(self, cycle: usize) -> impl Iterator<Item = usize> {
        let cycles = self.cycles;
        let (head, parent) = (cycles.all[cycle].head, cycles.all[cycle].parent);
        let mut is_seen = vec![false; self.graph.blocks.len()];
        let mut found = vec![head];
        for seen in parent.map(|parent| cycles.all[parent].head).into_iter().chain([head]) {
            is_seen[seen] = true;
        }
        let mut done = 0;
        while let Some(&block) = found.get(done).filter(|_| done < NEARBY_BLOCKS) {
            let next = self.graph.blocks[block].successors.iter().copied();
            let next = next.filter(|&next| parent.is_none_or(|parent| cycles.holds(parent, next)));
            found.extend(next.filter(|&next| !std::mem::replace(&mut is_seen[next], true)));
            done += 1;
        }
        found.retain(|&block| !cycles.holds(cycle, block));
        found.into_iter().flat_map(move |block| self.steps_of_block(block))
    }
}
