//! The source loops around each instruction of one function.

use super::code::Code;
use super::copies::{Loop, Loops};
use super::cycles::Cycles;
use super::evidence::Function;
use super::graph::Graph;
use super::places::Places;
use super::{Arithmetic, Binary, SourceLoop, naming, openmp};
use crate::dwarf::Position;
use crate::is_runtime_symbol;
use rustc_hash::FxHashMap;

/// Some steps compare each cycle with all others.
const MAX_CYCLES: usize = 4000;

/// All that is kept of a function.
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

/// What the answer for an instruction depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Membership {
    innermost: usize,
    cycle: Option<usize>,
    instance: usize,
}

struct Analysis<'a> {
    cycles: &'a Cycles,
    places: Option<&'a Places>,
    loops: Loops,
    /// By loop and copy.
    arithmetic: FxHashMap<(usize, Option<usize>), Arithmetic>,
    asks_team_size: bool,
}

impl Nest {
    /// `None` if the function has no loops, or is not understood.
    pub fn new(binary: &impl Binary, code: &Code) -> Option<Nest> {
        let graph = &Graph::new(binary, code)?;
        let cycles = &Cycles::find(graph).filter(|cycles| (1..=MAX_CYCLES).contains(&cycles.all.len()))?;
        let layout = binary.layout(code.entry, &code.parts).filter(|layout| !layout.rows.is_empty());
        let places = layout.map(|layout| Places::new(code, layout));
        let places = places.as_ref();
        let spans = places.map_or_else(Vec::new, |places| {
            let opening = openmp::opening(binary, code.entry, &places.layout);
            naming::spans(binary, Function { code, graph, cycles, places, opening, outlines: &Default::default() })
        });
        let head = |cycle: usize| code.steps[graph.blocks[cycles.all[cycle].head].steps.start].address;
        let loops = Loops::join(cycles, &spans, places, head);
        let asks_team_size =
            code.steps.iter().any(|step| step.calls(binary, |name| name.starts_with("omp_get_num_threads")));
        let mut analysis = Analysis { cycles, places, loops, arithmetic: FxHashMap::default(), asks_team_size };

        let (mut runs, mut distinct, mut numbers) = (Vec::new(), Vec::new(), FxHashMap::default());
        for (block, &cycle) in graph.blocks.iter().zip(&cycles.innermost) {
            for step in block.steps.clone() {
                let membership = analysis.add(binary, code, step, cycle);
                let number = *numbers.entry(membership).or_insert_with(|| {
                    distinct.push(membership);
                    distinct.len() - 1
                });
                if runs.last().is_none_or(|&(_, last)| last != number) {
                    runs.push((code.steps[step].address, number));
                }
            }
        }
        let answers = distinct.into_iter().map(|it| it.map_or_else(Vec::new, |it| analysis.answer(it)));
        Some(Nest { runs, answers: answers.collect() })
    }

    /// Outermost first.
    pub fn at(&self, address: u64) -> &[Found] {
        let after = self.runs.partition_point(|&(start, _)| start <= address);
        self.runs[..after].last().map_or(&[], |&(_, answer)| &self.answers[answer])
    }
}

impl Analysis<'_> {
    /// Finds the loop of a step, and counts its arithmetic there.
    fn add(&mut self, binary: &impl Binary, code: &Code, step: usize, cycle: Option<usize>) -> Option<Membership> {
        let instruction = code.steps[step].instruction;
        let (mut innermost, mut instance) = (cycle.map(|cycle| self.loops.of_cycle[cycle]), 0);
        if let Some(places) = self.places {
            let place = places.of_step[step];
            instance = places.instance(place.scope);
            // GCC gives the barrier after a loop the line of the loop's last statement.
            if !code.steps[step].calls(binary, is_runtime_symbol) {
                innermost = self.loops.at(places, place.scope, place.position, innermost);
            }
        }
        let innermost = innermost?;
        if let Some(operation) = instruction.arithmetic {
            self.arithmetic.entry((innermost, self.copy(innermost, cycle))).or_default().count(operation);
        }
        Some(Membership { innermost, cycle, instance })
    }

    /// The copy of a loop that is, or is around, this cycle.
    fn copy(&self, number: usize, cycle: Option<usize>) -> Option<usize> {
        self.cycles.outwards(cycle).find(|&cycle| self.loops.of_cycle[cycle] == number)
    }

    fn answer(&self, membership: Membership) -> Vec<Found> {
        let found = self.loops.outwards(membership.innermost).filter_map(|number| self.describe(number, membership));
        let mut found: Vec<_> = found.collect();
        found.reverse();
        found
    }

    /// `None` for a loop that the compiler made, or whose function is not in the instruction's inline chain.
    fn describe(&self, number: usize, membership: Membership) -> Option<Found> {
        let Loop { span, head, .. } = self.loops.all[number];
        let arithmetic =
            self.arithmetic.get(&(number, self.copy(number, membership.cycle))).copied().unwrap_or_default();
        let unnamed =
            SourceLoop { address: head, arithmetic, asks_team_size: self.asks_team_size, ..SourceLoop::default() };
        let Some(places) = self.places else { return Some(Found { source_loop: unnamed, call_lines: Vec::new() }) };
        let span = span.filter(|span| places.is_within(membership.instance, span.text.instance))?;
        let callers = places.chain(span.text.instance, Position::default()).skip(1);
        let mut call_lines: Vec<_> = callers.map(|(_, call)| call.line).collect();
        call_lines.reverse();
        let file = places.layout.files.get(span.text.file as usize)?.clone();
        Some(Found { source_loop: SourceLoop { file, line: span.line, end_line: span.last, ..unnamed }, call_lines })
    }
}
