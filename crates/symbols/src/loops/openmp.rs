//! Loops under an OpenMP directive. Their control is on the directive's line under Clang, and has no line under GCC,
//! so they are known by the block that declares their private counter.

use super::Binary;
use super::evidence::{Evidence, Function, Text};
use super::naming::Span;
use crate::names::{self, Language};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Construct {
    /// Code on earlier lines is outside.
    pub directive: u32,
    pub span: Span,
}

pub struct Constructs<'a, B> {
    binary: &'a B,
    function: Function<'a>,
    /// The line of the directive that GCC made this function for; else 0.
    pub opening: u32,
    by_block: FxHashMap<usize, Option<Construct>>,
}

impl<'a, B: Binary> Constructs<'a, B> {
    pub fn new(binary: &'a B, function: Function<'a>) -> Self {
        let entry = function.code.entry;
        let is_body = binary.name(entry).is_some_and(|name| names::is_gcc_body(&name));
        let opening = function.places.layout.rows.iter().find(|row| row.address == entry && row.is_statement);
        let opening = opening.filter(|_| is_body).map_or(0, |row| row.position.line);
        Constructs { binary, function, opening, by_block: FxHashMap::default() }
    }

    /// Whether the cycle asks the runtime for the next chunk of a loop.
    pub fn fetches_chunks(&self, cycle: usize) -> bool {
        let is_fetch = |name: &str| {
            name.starts_with("__kmpc_dispatch_next") || (name.starts_with("GOMP_loop_") && name.ends_with("_next"))
        };
        let mut steps = self.function.own_blocks(cycle).flat_map(|block| self.function.steps_of_block(block));
        steps.any(|step| self.function.calls(self.binary, step, is_fetch))
    }

    /// The innermost loop construct that has most of the cycle's code.
    pub fn around(&mut self, cycle: usize, evidence: &Evidence) -> Option<Construct> {
        let (function, places) = (self.function, self.function.places);
        // Scopes are numbered in preorder, so one that has most of the steps has the median step.
        let mut scopes: Vec<_> = function.steps(cycle).map(|step| places.of_step[step].scope).collect();
        let middle = scopes.len() / 2;
        let blocks = places.outwards(*scopes.select_nth_unstable(middle).1);
        let Some(block) = function.holder(cycle, blocks.filter(|&it| self.is_clang(it) || self.is_gcc(it))) else {
            return self.combined(cycle, evidence);
        };
        if !self.by_block.contains_key(&block) {
            self.by_block.insert(block, self.of_block(block));
        }
        self.by_block[&block]
    }

    fn is_clang(&self, block: usize) -> bool {
        self.function.places.layout.scopes[block].variables.iter().any(|variable| variable.name == ".omp.iv")
    }

    /// GCC's private copy of a variable has the name and line of the original. Fortran has few other blocks.
    fn is_gcc(&self, block: usize) -> bool {
        let (places, layout) = (self.function.places, &self.function.places.layout);
        let instance = places.instance(block);
        let outer = || places.outwards(block).skip(1).take_while(|&outer| outer >= instance);
        block != instance
            && layout.scopes[block].variables.iter().filter(|variable| variable.line != 0).any(|variable| {
                layout.language == Language::Fortran
                    || (instance == 0 && variable.line < self.opening)
                    || outer().any(|outer| layout.scopes[outer].variables.contains(variable))
            })
    }

    fn of_block(&self, block: usize) -> Option<Construct> {
        let (function, places) = (self.function, self.function.places);
        let instance = places.instance(block);
        let file = function.steps_of_scope(block).find_map(|step| places.position(step, instance))?.file;
        let text = Text { instance, file };
        let lines = function.lines(function.steps_of_scope(block), text);
        let (&first, &last) = lines.first().zip(lines.last())?;
        let (directive, line) = match self.is_clang(block) {
            true => (first, *lines.get(1)?),
            false => self.gcc_lines(block, text, first),
        };
        Some(Construct { directive, span: Span { text, line, first: line, last: last.max(line) } })
    }

    fn gcc_lines(&self, block: usize, text: Text, first: u32) -> (u32, u32) {
        let (function, layout) = (self.function, &self.function.places.layout);
        let before = |line| self.statement_before(text, line);
        // The block has the directive's line if it has the set-up or a reduction, neither of which is repeated.
        let on_first = || function.steps_of_scope(block).filter(|&step| function.line(step, text) == Some(first));
        let is_body = |cycle: usize| function.lines(function.steps(cycle), text).last() > Some(&first);
        let is_repeated = on_first().any(|step| {
            let cycle = function.cycles.innermost[function.graph.block_of(step)];
            let is_inside = |cycle| function.holder(cycle, [block].into_iter()).is_some();
            cycle.is_some_and(|cycle| is_inside(cycle) && (function.computes(step) || is_body(cycle)))
        });
        let is_only_line = function.lines(function.steps_of_scope(block), text).len() == 1;
        let sets_up = on_first().any(|step| function.calls(self.binary, step, is_set_up));
        let previous =
            if sets_up || !(is_repeated || is_only_line) { first } else { before(first).unwrap_or(first - 1) };
        // A counter that the `for` declares is also in a block of its own, around the same code.
        let scopes = &layout.scopes;
        let twins = function.places.outwards(block).skip(1).take_while(|&it| scopes[it].ranges == scopes[block].ranges);
        let declared = twins.filter(|&twin| twin != text.instance).flat_map(|twin| &scopes[twin].variables);
        let declared = declared.filter(|it| scopes[block].variables.contains(it)).map(|it| it.line).min();
        match declared.filter(|&line| line > self.opening && layout.language != Language::Fortran) {
            Some(line) => (line - 1, line),
            // Optimized C has the set-up on the line of the `for`.
            None if layout.language == Language::Flat && self.is_optimized() => (previous, previous),
            None => (previous, previous.saturating_add(1)),
        }
    }

    /// The loop of GCC's `parallel for` has no block. It is the one whose set-up is on the function's opening line.
    fn combined(&self, cycle: usize, evidence: &Evidence) -> Option<Construct> {
        let (function, layout) = (self.function, &self.function.places.layout);
        let file = layout.rows.iter().find(|row| row.address == function.code.entry)?.position.file;
        let text = Text { instance: 0, file };
        let is_outermost = function.cycles.outwards(Some(cycle)).skip(1).all(|outer| self.fetches_chunks(outer));
        if self.opening == 0 || !is_outermost {
            return None;
        }
        let lines = if evidence.text == text { &evidence.lines } else { &function.lines(function.steps(cycle), text) };
        let first = lines.iter().copied().find(|&line| line > self.opening).unwrap_or(self.opening);
        let declared = layout.scopes[0].variables.iter().map(|variable| variable.line);
        let declared =
            declared.filter(|&line| self.opening < line && line <= first && layout.language != Language::Fortran);
        let line = declared.min().unwrap_or(self.opening.saturating_add(1));
        let has_set_up = function.guards(cycle, text).iter().any(|guard| (self.opening..=line).contains(guard))
            || (0..function.code.steps.len()).any(|step| {
                function.line(step, text) == Some(self.opening) && function.calls(self.binary, step, is_set_up)
            });
        let is_first = self.statement_before(text, first).is_none_or(|before| before <= line);
        let has_blocks = || (1..layout.scopes.len()).any(|it| function.places.instance(it) == 0 && self.is_gcc(it));
        let span = Span { text, line, first: line, last: lines.last().map_or(line, |&last| last.max(line)) };
        (has_set_up && (is_first || !has_blocks())).then_some(Construct { directive: self.opening, span })
    }

    fn statement_before(&self, text: Text, line: u32) -> Option<u32> {
        let statements = self.function.statements(self.function.steps_of_scope(text.instance), text);
        statements.into_iter().rfind(|&other| other < line)
    }

    fn is_optimized(&self) -> bool {
        self.function.places.layout.rows.iter().any(|row| !row.is_statement)
    }
}

fn is_set_up(callee: &str) -> bool {
    callee == "omp_get_thread_num" || (callee.starts_with("GOMP_loop_") && !callee.starts_with("GOMP_loop_end"))
}
