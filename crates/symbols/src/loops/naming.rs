//! Which source loop each cycle is a copy of. DWARF does not describe loops, so this goes by where compilers put lines.
//!
//! The branches that repeat or leave a cycle are on the line of its `for`, `do` or `while`. Those of an OpenMP loop
//! are not, and those of a vectorized copy may have no line, so that they seem to be in the body. Such a copy is named
//! after another copy of the same lines, or else after the line before its body.

use super::Binary;
use super::evidence::{Evidence, Function, Outline, Text};
use super::openmp::{Construct, Constructs};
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
        let construct = constructs.around(cycle).filter(|it| naming.repeats(cycle, evidence, is_own, it));
        let construct = construct.filter(|_| !constructs.repeats_constructs(cycle));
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

    /// Whether the cycle is the construct's own loop, and not one around it or inside it.
    fn repeats(&self, cycle: usize, evidence: &Evidence, has_own_line: bool, construct: &Construct) -> bool {
        let is_first = !self.outer_spans(cycle).any(|outer| outer.is(&construct.span));
        if evidence.text != construct.span.text {
            // Without code of its own, the loop seems to be in a function that its body calls.
            return is_first && evidence.text.instance > construct.span.text.instance;
        }
        let is_head = |line: &u32| (construct.directive..=construct.span.line).contains(line);
        let is_around = evidence.control < construct.directive && evidence.lines.contains(&evidence.control);
        !is_around && (is_head(&evidence.control) || evidence.lines.iter().any(is_head) || (is_first && !has_own_line))
    }

    /// For a cycle whose control has no line of its own.
    fn infer(&mut self, cycle: usize, evidence: &Evidence) -> Span {
        let Evidence { text, control, .. } = *evidence;
        let outer = self.outer_spans(cycle).next();
        let floor = match outer {
            Some(outer) if outer.text == text => outer.line,
            _ if text.instance == 0 => self.function.opening,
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
        let is_fortran = self.function.places.layout.language == Language::Fortran;
        let is_bottom_tested = !is_fortran
            && first < control
            && control == evidence.last()
            && !evidence.computing.contains(&control)
            && self.children[cycle]
                .iter()
                .all(|&inner| self.evidence[inner].as_ref().is_none_or(|it| it.text != text || it.last() < control));
        let is_free = |line: u32| line > floor && !others.iter().any(|other| other.has(line));
        if let Some(line) = self.heading(cycle, evidence, first, is_free).filter(|_| !is_bottom_tested) {
            return Span::from(line, evidence);
        }
        // A construct has two nested cycles if it has a static schedule with chunks, and may if it is collapsed.
        if let Some((parent, outer)) = cycles.all[cycle].parent.zip(outer)
            && self.is_construct[parent]
        {
            let body = |cycle| self.function.statements(self.function.steps(cycle), outer.text);
            let inner = body(cycle);
            let is_all = body(parent).iter().all(|line| *line <= outer.line || inner.contains(line));
            if is_all || (!self.children[cycle].is_empty() && first < evidence.last()) {
                self.is_construct[cycle] = true;
                return outer;
            }
        }
        if is_bottom_tested {
            return Span { first, ..Span::from(control, evidence) };
        }
        // Either one statement with array syntax, or several under a `do` that has left no code.
        let has_lost_do = is_fortran && first < control && is_free(first.saturating_sub(1));
        Span::from(first - u32::from(has_lost_do), evidence)
    }

    /// The line of the `for` whose body starts at `first`. It has the test that skips the cycle, or code for the
    /// iterations that a vectorized cycle leaves over, as may statements that have no code in the cycle.
    fn heading(&self, cycle: usize, evidence: &Evidence, first: u32, is_free: impl Fn(u32) -> bool) -> Option<u32> {
        let (function, text) = (self.function, evidence.text);
        let Outline { statements, branching, computing, .. } = &*function.outline(text);
        let is_vectorized = self.children[cycle].is_empty() && function.steps(cycle).any(|it| function.is_packed(it));
        let may_leave_over = is_vectorized || (self.children[cycle].is_empty() && evidence.lines.len() > 1);
        let after = function.statements(function.steps_after(cycle).filter(|_| may_leave_over), text);
        let guards = function.guards(cycle, text);
        let earlier = statements.iter().copied().rev().filter(|&line| line < first);
        let earlier: Vec<_> =
            earlier.take_while(|&it| is_free(it) && (after.contains(&it) || guards.contains(&it))).collect();
        let likeliest = earlier.into_iter().filter(|line| !computing.contains(line));
        likeliest.min_by_key(|line| (!guards.contains(line), !branching.contains(line)))
    }
}
