//! Loops under an OpenMP directive. Their control is on the directive's line under Clang, and has no line under GCC,
//! so they are known by the block that declares their private counter.

use super::Binary;
use super::evidence::{Function, Text};
use super::naming::Span;
use crate::dwarf::{Layout, Position};
use crate::names::{self, Language};
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Construct {
    /// Code on earlier lines is outside.
    pub directive: u32,
    pub span: Span,
}

pub struct Constructs<'a, B> {
    binary: &'a B,
    function: Function<'a>,
    by_block: FxHashMap<usize, Option<Construct>>,
}

impl<'a, B: Binary> Constructs<'a, B> {
    pub fn new(binary: &'a B, function: Function<'a>) -> Self {
        Constructs { binary, function, by_block: FxHashMap::default() }
    }

    /// Whether the cycle asks the runtime for the next chunk of a loop.
    pub fn fetches_chunks(&self, cycle: usize) -> bool {
        let is_fetch = |name: &str| {
            name.starts_with("__kmpc_dispatch_next") || (name.starts_with("GOMP_loop_") && name.ends_with("_next"))
        };
        self.own_code_calls(cycle, is_fetch)
    }

    /// Whether the cycle starts a loop construct, and so is around one.
    pub fn repeats_constructs(&self, cycle: usize) -> bool {
        let is_edge =
            |name: &str| name.starts_with("__kmpc_for_static_init") || name.starts_with("__kmpc_dispatch_init");
        self.own_code_calls(cycle, is_edge)
    }

    fn own_code_calls(&self, cycle: usize, is_wanted: fn(&str) -> bool) -> bool {
        let mut steps = self.function.own_blocks(cycle).flat_map(|block| self.function.steps_of_block(block));
        steps.any(|step| self.function.calls(self.binary, step, is_wanted))
    }

    /// The innermost loop construct that has most of the cycle's code.
    pub fn around(&mut self, cycle: usize) -> Option<Construct> {
        let (function, places) = (self.function, self.function.places);
        // Scopes are numbered in preorder, so one that has most of the steps has the median step.
        let mut scopes: Vec<_> = function.steps(cycle).map(|step| places.of_step[step].scope).collect();
        let middle = scopes.len() / 2;
        let blocks = places.outwards(*scopes.select_nth_unstable(middle).1);
        let Some(block) = function.holder(cycle, blocks.filter(|&it| self.is_clang(it) || self.is_gcc(it))) else {
            return self.combined(cycle);
        };
        if !self.by_block.contains_key(&block) {
            self.by_block.insert(block, self.of_block(block));
        }
        self.by_block[&block]
    }

    fn is_clang(&self, block: usize) -> bool {
        self.function.places.layout.scopes[block].variables.iter().any(|variable| variable.name == ".omp.iv")
    }

    /// GCC's private copy of a variable has the name and line of the original. In Fortran, the original may be
    /// declared by its first use.
    fn is_gcc(&self, block: usize) -> bool {
        let (places, layout) = (self.function.places, &self.function.places.layout);
        let instance = places.instance(block);
        let outer = || places.outwards(block).skip(1).take_while(|&outer| outer >= instance);
        let is_outlined = instance == 0 && self.function.opening != 0;
        block != instance
            && layout.scopes[block].variables.iter().filter(|variable| variable.line != 0).any(|variable| {
                (is_outlined && (layout.language == Language::Fortran || variable.line < self.function.opening))
                    || outer().any(|outer| layout.scopes[outer].variables.contains(variable))
            })
    }

    fn of_block(&self, block: usize) -> Option<Construct> {
        let (function, places) = (self.function, self.function.places);
        let instance = places.instance(block);
        let file = function.steps_of_scope(block).find_map(|step| places.position(step, instance))?.file;
        let text = Text { instance, file };
        let lines = function.lines(function.steps_of_scope(block), text);
        let last = *lines.last()?;
        let (directive, line) = match self.is_clang(block) {
            true => self.clang_lines(block, text, &lines)?,
            false => self.gcc_lines(block, text, &lines),
        };
        Some(Construct { directive, span: Span { text, line, first: line, last: last.max(line) } })
    }

    /// The lines of the directive and of the `for`. They are the block's first two, but the control of an optimized
    /// `simd` loop is outside the block.
    fn clang_lines(&self, block: usize, text: Text, lines: &[u32]) -> Option<(u32, u32)> {
        let function = self.function;
        let steps = || function.steps_of_scope(block);
        if !steps().any(|step| function.calls(self.binary, step, |name| name.starts_with("__kmpc_")))
            && let Some(before) = function.line_before(text, lines[0])
        {
            let body = steps().filter(|&step| function.line(step, text).as_ref() == lines.last());
            let mut cycles: Vec<_> = body.filter_map(|step| function.cycle_of(step)).collect();
            cycles.dedup();
            if cycles
                .iter()
                .any(|&cycle| function.evidence(cycle).is_some_and(|it| (it.text, it.control) == (text, before)))
            {
                return Some((before, lines[0]));
            }
        }
        Some((lines[0], *lines.get(1)?))
    }

    /// The lines of the directive and of the `for`.
    fn gcc_lines(&self, block: usize, text: Text, lines: &[u32]) -> (u32, u32) {
        let (function, layout) = (self.function, &self.function.places.layout);
        let before = function.line_before(text, lines[0]).unwrap_or(0);
        let between = before.saturating_add(1)..lines[0];
        if let Some(line) = self.declared_line(block).or_else(|| self.marked_line(block, text, between)) {
            return (line - 1, line);
        }
        let set_up = self.set_up_line(block, text, lines);
        let line = match set_up {
            // Optimized C has the set-up on the line of the `for`, and the others on that of the directive.
            Some(line) if line != function.opening && layout.language == Language::Flat && self.is_optimized() => line,
            Some(line) => line.saturating_add(1),
            // Each counter is taken to have a line.
            None => lines[0].saturating_sub(layout.scopes[block].variables.len() as u32).max(before.saturating_add(1)),
        };
        (line - 1, line)
    }

    /// A counter that the `for` declares is also in a block of its own, around the same code.
    fn declared_line(&self, block: usize) -> Option<u32> {
        let (places, scopes) = (self.function.places, &self.function.places.layout.scopes);
        let twins = places.outwards(block).skip(1).take_while(|&it| scopes[it].ranges == scopes[block].ranges);
        let declared = twins.filter(|&twin| twin != places.instance(twin)).flat_map(|twin| &scopes[twin].variables);
        let counters = declared.filter(|it| scopes[block].variables.contains(it) && it.line > self.function.opening);
        counters.map(|it| it.line).min().filter(|_| places.layout.language != Language::Fortran)
    }

    /// Optimized C++ marks the `for` as a statement, with no code.
    fn marked_line(&self, block: usize, text: Text, within: Range<u32>) -> Option<u32> {
        let layout = &self.function.places.layout;
        let rows =
            layout.rows.iter().filter(|row| row.position.file == text.file && within.contains(&row.position.line));
        let rows = rows.filter(|row| layout.scopes[block].ranges.iter().any(|range| range.contains(&row.address)));
        rows.map(|row| row.position.line).min().filter(|_| layout.language == Language::Scoped)
    }

    /// The line of the code that shares the iterations out: the block's first, or the one before that. `None` if the
    /// loop uses the shares of an earlier one, or that code has no line.
    fn set_up_line(&self, block: usize, text: Text, lines: &[u32]) -> Option<u32> {
        let (function, places) = (self.function, self.function.places);
        let on = |line| function.steps_of_scope(text.instance).filter(move |&it| function.line(it, text) == Some(line));
        let is_optimized = self.is_optimized();
        let sets_up = |step: usize| match function.is_in(step, block) {
            true => !is_optimized && function.calls(self.binary, step, is_set_up),
            false => places.of_step[step].is_statement && lines.len() > 1,
        };
        // A reduction is combined on the directive's line, in a cycle of its own beside the loop.
        let is_one_line = |cycle| function.steps(cycle).all(|step| function.line(step, text) == Some(lines[0]));
        let combines = |cycle: usize| {
            let cycles = &function.cycles.all;
            let mut beside = (0..cycles.len()).filter(|&other| cycles[other].parent == cycles[cycle].parent);
            is_one_line(cycle)
                && beside.any(|other| !is_one_line(other) && function.steps(other).any(|it| function.is_in(it, block)))
        };
        let only_tests = on(lines[0]).any(|step| function.branches(step))
            && on(lines[0]).all(|step| function.cycle_of(step).map_or(!function.computes(step), combines));
        if only_tests || on(lines[0]).any(sets_up) {
            return Some(lines[0]);
        }
        let before = function.line_before(text, lines[0])?;
        let is_other_loop = |it: usize| !places.is_within(block, it) && !places.is_within(it, block) && self.is_gcc(it);
        let is_foreign = match before == function.opening {
            true => places.layout.language != Language::Fortran && (1..places.layout.scopes.len()).any(is_other_loop),
            false => on(before).any(|step| places.outwards(places.of_step[step].scope).any(is_other_loop)),
        };
        (!is_foreign).then_some(before)
    }

    fn is_optimized(&self) -> bool {
        self.function.places.layout.rows.iter().any(|row| !row.is_statement)
    }

    /// The loop of GCC's `parallel for` may have no block. It is the one whose set-up is on the function's opening line.
    fn combined(&self, cycle: usize) -> Option<Construct> {
        let (function, layout, opening) = (self.function, &self.function.places.layout, self.function.opening);
        if opening == 0 || !function.cycles.outwards(Some(cycle)).skip(1).all(|outer| self.fetches_chunks(outer)) {
            return None;
        }
        let file = layout.rows.iter().find(|row| row.address == function.code.entry && row.is_statement)?.position.file;
        let text = Text { instance: 0, file };
        let mut lines = function.statements(function.steps(cycle), text);
        if lines.last() <= Some(&opening) {
            lines = function.lines(function.steps(cycle), text);
        }
        let (first, last) = (*lines.iter().find(|&&line| line > opening)?, *lines.last()?);
        let declared = layout.scopes[0].variables.iter().map(|variable| variable.line);
        let declared = declared.filter(|line| (opening..=first).contains(line) && layout.language != Language::Fortran);
        let line = declared.min().unwrap_or(opening + 1);
        let set_up = (0..function.code.steps.len()).find(|&step| function.calls(self.binary, step, is_set_up))?;
        let is_set_up_first =
            function.line(set_up, text).is_some_and(|it| it <= line) || function.guards(cycle, text).contains(&opening);
        let has_blocks = (1..layout.scopes.len()).any(|it| function.places.instance(it) == 0 && self.is_gcc(it));
        let is_first = || function.line_before(text, first).is_none_or(|before| before <= line);
        let span = Span { text, line, first: line, last };
        let is_combined = match has_blocks {
            true => is_first() && function.cycles.all.iter().any(|inner| inner.parent == Some(cycle)),
            false => is_set_up_first || is_first(),
        };
        is_combined.then_some(Construct { directive: opening, span })
    }
}

fn is_set_up(callee: &str) -> bool {
    callee == "omp_get_thread_num" || (callee.starts_with("GOMP_loop_") && !callee.starts_with("GOMP_loop_end"))
}

/// The line of the directive that GCC made this function for. 0 for other functions, and for one that a macro has put
/// all on that line.
pub fn opening(binary: &impl Binary, entry: u64, layout: &Layout) -> u32 {
    let is_body = binary.name(entry).is_some_and(|name| names::is_gcc_body(&name));
    let row = layout.rows.iter().find(|row| is_body && row.address == entry && row.is_statement);
    let goes_on = |opening: &Position| {
        let positions = layout.rows.iter().map(|row| row.position).chain(layout.scopes.iter().filter_map(|it| it.call));
        positions.into_iter().any(|it| it.file == opening.file && it.line > opening.line)
    };
    row.map(|row| row.position).filter(goes_on).map_or(0, |position| position.line)
}
