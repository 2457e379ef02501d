//! Remembers where frames went, since the processes of a job have mostly the same ones.

use std::hash::{Hash, Hasher};

use omprun_format::read::NodeInfo;
use omprun_format::vocabulary::NodeKind;
use omprun_symbols::Arithmetic;
use rustc_hash::FxHashMap;

use super::{CodeKind, Placer, Slot};
use crate::attribution::modules::ModuleKind;
use crate::{Activity, NodeId};

/// It is only a short cut, so a huge tree does without the rest.
const MOST_STEPS: usize = 200_000;

/// For one tree, one symbolizer and one set of options.
#[derive(Default)]
pub struct Steps {
    /// Positions are numbered to keep the keys of `taken` small: nearly every recorded node is looked up there.
    numbers: FxHashMap<Position, Number>,
    /// Indices into `ends`.
    taken: FxHashMap<Step, u32>,
    ends: Vec<End>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Number(u32);

/// The part of a [`Slot`] that a frame reads or changes. The rest names the process's own nodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    nodes: [NodeId; 3],
    activity: Activity,
    code_kind: CodeKind,
    in_mpi: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Step {
    from: Number,
    address: u64,
    binary: u32,
    module_kind: ModuleKind,
    kind: NodeKind,
    hides_runtime: bool,
}

impl Hash for Step {
    /// The other fields hardly ever tell two apart.
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.address ^ u64::from(self.from.0) << 32);
    }
}

#[derive(Clone, Copy)]
struct End {
    position: Position,
    number: Number,
    loop_copy: Option<(NodeId, Arithmetic)>,
}

impl Steps {
    fn number(&mut self, position: Position) -> Number {
        let next = Number(self.numbers.len() as u32);
        *self.numbers.entry(position).or_insert(next)
    }
}

impl Position {
    fn of(
        Slot {
            leaf,
            cursor,
            user,
            activity,
            code_kind,
            in_mpi,
            loop_copy: _,
            account: _,
            region: _,
            in_target: _,
            is_spinning: _,
        }: Slot,
    ) -> Self {
        Self { nodes: [leaf, cursor, user], activity, code_kind, in_mpi }
    }
}

impl Placer<'_> {
    /// `at` is the node's position in the profile.
    #[inline]
    pub(super) fn remembered_frame(&mut self, above: Slot, at: u32, node: &NodeInfo) -> Slot {
        let Some((module, parent)) = self.modules.get(node.module).zip(node.parent) else {
            return self.frame(above, node);
        };
        let has_room = self.steps.ends.len() < MOST_STEPS;
        let from = &mut self.numbers[parent as usize];
        if from.is_none() {
            let position = Position::of(above);
            *from =
                if has_room { Some(self.steps.number(position)) } else { self.steps.numbers.get(&position).copied() };
        }
        let Some(from) = *from else { return self.frame(above, node) };
        let (binary, module_kind, hides_runtime) = (module.binary.number, module.kind, self.hides_runtime);
        let step = Step { from, address: node.address, binary, module_kind, kind: node.kind, hides_runtime };
        if let Some(&end) = self.steps.taken.get(&step) {
            let End { position, number, loop_copy } = self.steps.ends[end as usize];
            let Position { nodes: [leaf, cursor, user], activity, code_kind, in_mpi } = position;
            self.numbers[at as usize] = Some(number);
            return Slot { leaf, cursor, user, activity, code_kind, in_mpi, loop_copy, ..above };
        }
        let slot = self.frame(above, node);
        if has_room {
            let position = Position::of(slot);
            let end = End { position, number: self.steps.number(position), loop_copy: slot.loop_copy };
            self.steps.taken.insert(step, self.steps.ends.len() as u32);
            self.steps.ends.push(end);
        }
        slot
    }
}
