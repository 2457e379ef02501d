//! Which source loop each cycle is a copy of. DWARF does not describe loops, so this goes by where compilers put lines.
//!
//! The branches that repeat or leave a cycle are on the line of its `for`, `do` or `while`. Those of an OpenMP loop
//! are not, and those of a vectorized copy may have no line, so that they seem to be in the body. Such a copy is named
//! after another copy of the same lines, or else after the line before its body.

use super::Binary;
use super::evidence::{Evidence, Function, Text};
use super::openmp::Constructs;
use crate::dwarf::Position;
use crate::names::Language;

/// The lines of a loop.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub text: Text,
    /// Names the loop. It is also the first, except in a `do`-`while`.
    pub line: u32,
    pub first: u32,
    pub last: u32,
}

impl Span {
    pub fn holds(&self, position: Position) -> bool {
        position.file == self.text.file && self.has(position.line)
    }

    fn has(&self, line: u32) -> bool {
        (self.first..=self.last).contains(&line)
    }

    fn is(&self, other: &Span) -> bool {
        (self.text, self.line) == (other.text, other.line)
    }

    fn from(line: u32, evidence: &Evidence) -> Span {
        Span { text: evidence.text, line, first: line, last: evidence.last().max(line) }
    }
}

struct Naming<'a> {
    function: Function<'a>,
    evidence: &'a [Option<Evidence>],
    children: Vec<Vec<usize>>,
    /// Lines up to this one are not in any loop.
    opening: u32,
    spans: Vec<Option<Span>>,
    is_construct: Vec<bool>,
}

/// For each cycle; `None` if it has no lines.
pub fn spans(binary: &impl Binary, function: Function) -> Vec<Option<Span>> {
    let cycles = &function.cycles.all;
    let evidence: Vec<_> = (0..cycles.len()).map(|cycle| function.evidence(cycle)).collect();
    let mut constructs = Constructs::new(binary, function);
    let mut naming = Naming {
        function,
        evidence: &evidence,
        children: vec![Vec::new(); cycles.len()],
        opening: constructs.opening,
        spans: vec![None; cycles.len()],
        is_construct: vec![false; cycles.len()],
    };
    for (index, cycle) in cycles.iter().enumerate() {
        cycle.parent.into_iter().for_each(|parent| naming.children[parent].push(index));
    }
    let (chunked, plain): (Vec<_>, Vec<_>) = (0..cycles.len())
        .filter_map(|cycle| Some((cycle, evidence[cycle].as_ref()?)))
        .partition(|&(cycle, _)| !naming.children[cycle].is_empty() && constructs.fetches_chunks(cycle));
    for &(cycle, evidence) in &plain {
        let is_own = naming.has_own_line(cycle, evidence);
        let construct = constructs.around(cycle, evidence).filter(|construct| {
            let is_here = evidence.text == construct.span.text;
            let is_around = is_here
                && (naming.opening + 1..construct.directive).contains(&evidence.control)
                && evidence.lines.contains(&evidence.control);
            let is_head = is_here && (construct.directive..=construct.span.line).contains(&evidence.control);
            let is_taken = naming.outer_spans(cycle).any(|outer| outer.is(&construct.span));
            let is_inner = is_taken || (is_here && is_own);
            is_head || !(is_around || is_inner)
        });
        naming.is_construct[cycle] = construct.is_some();
        naming.spans[cycle] = construct.map(|it| it.span).or(is_own.then(|| Span::from(evidence.control, evidence)));
    }
    for &(cycle, evidence) in &plain {
        if naming.spans[cycle].is_none() {
            naming.spans[cycle] = Some(naming.infer(cycle, evidence));
        }
    }
    for &(cycle, _) in chunked.iter().rev() {
        let inner = naming.children[cycle].iter().filter_map(|&inner| naming.spans[inner]);
        naming.spans[cycle] = inner.min_by_key(|span| (span.text.instance, span.first));
    }
    naming.spans
}

impl Naming<'_> {
    fn outer_spans(&self, cycle: usize) -> impl Iterator<Item = Span> {
        self.function.cycles.outwards(Some(cycle)).skip(1).filter_map(|outer| self.spans[outer])
    }

    /// Whether the control's line comes before the body, and is neither a statement of it nor part of an inner loop.
    fn has_own_line(&self, cycle: usize, evidence: &Evidence) -> bool {
        let Evidence { text, control, ref computing, .. } = *evidence;
        let mut inner = self.children[cycle].iter().filter_map(|&inner| self.evidence[inner].as_ref());
        self.function.steps(cycle).any(|step| self.function.line(step, text) > Some(control))
            && computing.first().is_none_or(|&line| line > control)
            && !inner.any(|inner| inner.text == text && (inner.control..=inner.last()).contains(&control))
    }

    /// For a cycle whose control has no line of its own.
    fn infer(&mut self, cycle: usize, evidence: &Evidence) -> Span {
        let Evidence { text, control, .. } = *evidence;
        let outer = self.outer_spans(cycle).next();
        let floor = match outer {
            Some(outer) if outer.text == text => outer.line,
            _ if text.instance == 0 => self.opening,
            _ => 0,
        };
        let first = evidence.lines.iter().copied().find(|&line| line > floor).map_or(control, |it| it.min(control));
        let cycles = self.function.cycles;
        let is_apart = |other: usize| !cycles.outwards(Some(other)).any(|it| it == cycle);
        let others = (0..self.spans.len()).filter(|&other| is_apart(other)).filter_map(|other| self.spans[other]);
        let others: Vec<_> = others.filter(|other| other.text == text && other.first > floor).collect();
        let copies = others.iter().filter(|other| other.has(first) && other.has(control));
        if let Some(&copy) = copies.max_by_key(|copy| copy.first) {
            return copy;
        }
        let is_bottom_tested = self.function.places.layout.language != Language::Fortran
            && first < control
            && control == evidence.last()
            && !evidence.computing.contains(&control)
            && self.children[cycle]
                .iter()
                .all(|&inner| self.evidence[inner].as_ref().is_none_or(|it| it.text != text || it.last() < control));
        let is_free = |line: u32| line > floor && !others.iter().any(|other| other.has(line));
        if let Some(line) = self.line_before(cycle, text, first, is_free).filter(|_| !is_bottom_tested) {
            return Span::from(line, evidence);
        }
        // A static schedule with chunks has a cycle over the chunks around one over the iterations.
        if let Some((parent, outer)) = cycles.all[cycle].parent.zip(outer)
            && self.is_construct[parent]
        {
            let body = |cycle| self.function.statements(self.function.steps(cycle), outer.text);
            let inner = body(cycle);
            if body(parent).iter().all(|line| *line <= outer.line || inner.contains(line)) {
                return outer;
            }
        }
        Span { first, ..Span::from(if is_bottom_tested { control } else { first }, evidence) }
    }

    /// The line of the `for` whose body starts at `first`. It has code for the remaining iterations after the cycle,
    /// as may statements that have none in it, or it has the test that skips the cycle.
    fn line_before(&self, cycle: usize, text: Text, first: u32, is_free: impl Fn(u32) -> bool) -> Option<u32> {
        let function = self.function;
        let statements = function.statements(function.steps_of_scope(text.instance), text);
        let after = function.statements(function.steps_after(cycle), text);
        let guards = function.guards(cycle, text);
        let computing =
            function.lines(function.steps_of_scope(text.instance).filter(|&it| function.computes(it)), text);
        let earlier = statements.into_iter().rev().filter(|&line| line < first).take_while(|&line| is_free(line));
        let mut earlier = earlier.take_while(|line| after.contains(line) || guards.contains(line));
        earlier.find(|line| !computing.contains(line))
    }
}
