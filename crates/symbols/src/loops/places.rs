//! Where in the source each instruction of a function is.

use super::code::Code;
use crate::dwarf::{Layout, Position};

#[derive(Clone, Copy, Default)]
pub struct Place {
    pub scope: usize,
    pub position: Position,
    /// Whether the line table starts a statement here. GCC gives an instruction that it made up no row, or one that is
    /// no statement, and it then seems to be on the line of whatever code lies before it.
    pub is_statement: bool,
    /// The last statement that began, which may have no instruction of its own.
    pub statement: Position,
}

/// An instance is the scope of the function itself, or of one inlined call.
pub struct Places {
    pub layout: Layout,
    /// For each step.
    pub of_step: Vec<Place>,
    /// For each scope, the instance that it is part of.
    instances: Vec<usize>,
}

impl Places {
    pub fn new(code: &Code, layout: Layout) -> Places {
        let mut of_step = vec![Place::default(); code.steps.len()];
        let before = |address| code.steps.partition_point(|step| step.address < address);
        let mut instances = Vec::new();
        for (index, scope) in layout.scopes.iter().enumerate() {
            instances.push(scope.parent.filter(|_| scope.call.is_none()).map_or(index, |parent| instances[parent]));
            for range in scope.ranges.iter().filter(|range| range.start < range.end) {
                of_step[before(range.start)..before(range.end)].iter_mut().for_each(|place| place.scope = index);
            }
        }
        let (mut rows, mut last) = (layout.rows.iter().peekable(), Place::default());
        for (step, place) in code.steps.iter().zip(&mut of_step) {
            let mut has_begun = false;
            while let Some(row) = rows.next_if(|row| row.address <= step.address) {
                last.position = row.position;
                if row.is_statement {
                    (last.statement, has_begun) = (row.position, true);
                }
            }
            *place = Place { scope: place.scope, is_statement: has_begun && last.statement == last.position, ..last };
        }
        Places { layout, of_step, instances }
    }

    /// This scope and those around it, from the inside out.
    pub fn outwards(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&scope| self.layout.scopes[scope].parent)
    }

    pub fn is_within(&self, scope: usize, outer: usize) -> bool {
        self.outwards(scope).find(|&scope| scope <= outer) == Some(outer)
    }

    pub fn instance(&self, scope: usize) -> usize {
        self.instances[scope]
    }

    /// The instances that this code is in, from the inside out, each with the position in its own source.
    pub fn chain(&self, scope: usize, position: Position) -> impl Iterator<Item = (usize, Position)> {
        std::iter::successors(Some((self.instances[scope], position)), |&(instance, _)| {
            let scope = &self.layout.scopes[instance];
            Some((self.instances[scope.parent?], scope.call?))
        })
    }

    /// Where a step is in the source of `instance`: for code that was inlined into it, at the call.
    pub fn position(&self, step: usize, instance: usize) -> Option<Position> {
        let Place { scope, position, .. } = self.of_step[step];
        let (_, position) = self.chain(scope, position).find(|&(other, _)| other == instance)?;
        (position.line != 0).then_some(position)
    }
}
