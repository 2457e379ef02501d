//! Remembers where frames went, since the processes of a job have mostly the same ones.

use std::hash::{Hash, Hasher};

use omprun_format::read::NodeInfo;
use omprun_format::vocabulary::NodeKind;
use omprun_symbols::Arithmetic;
use rustc_hash::FxHashMap;

use super::{CodeKind, Placer, Slot};
use crate::attribution::modules::ModuleKind;
use crate::{Activity, FrameKind, NodeId};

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
    constructs: FxHashMap<ConstructStep, Position>,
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

/// All that [`Placer::place_construct`] reads.
#[derive(PartialEq, Eq, Hash)]
struct ConstructStep {
    above: Position,
    kind: FrameKind,
    body: Code,
    caller: Option<Code>,
    body_line: Option<u32>,
}

/// A recorded node's kind and address, and its module's position, binary and kind.
type Code = (NodeKind, u64, Option<(u32, u32, ModuleKind)>);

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

    fn put_in(self, slot: Slot) -> Slot {
        let Self { nodes: [leaf, cursor, user], activity, code_kind, in_mpi } = self;
        Slot { leaf, cursor, user, activity, code_kind, in_mpi, ..slot }
    }
}

impl Placer<'_> {
    pub(super) fn remembered_construct(&mut self, above: Slot, node: &NodeInfo, kind: FrameKind, word: &str) -> Slot {
        let module = |at| self.modules.get(Some(at)).map(|module| (at, module.binary.number, module.kind));
        let code = |node: &NodeInfo| (node.kind, node.address, node.module.and_then(module));
        let caller = node.parent.map(|parent| code(&self.profile.nodes[parent as usize]));
        let body_line = node.module.and_then(|module| self.profile.body_lines.get(&(module, node.address))).copied();
        let step = ConstructStep { above: Position::of(above), kind, body: code(node), caller, body_line };
        if let Some(end) = self.steps.constructs.get(&step) {
            return end.put_in(above);
        }
        let slot = self.place_construct(above, node, kind, word);
        if self.steps.constructs.len() < MOST_STEPS {
            self.steps.constructs.insert(step, Position::of(slot));
        }
        slot
    }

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
            (self.numbers[at as usize], self.taken[at as usize]) = (Some(number), Some(end));
            return Slot { loop_copy, ..position.put_in(above) };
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
