//! Remembers where frames went, since the processes of a job have mostly the same ones.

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
#[derive(Clone, Debug, Default)]
pub struct Steps(FxHashMap<(Position, Code), Position>);

/// The part of a [`Slot`] that a frame reads or changes. The rest names the process's own nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Position {
    nodes: [NodeId; 3],
    activity: Activity,
    code_kind: CodeKind,
    in_mpi: bool,
    loop_copy: Option<(NodeId, Arithmetic)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Code {
    address: u64,
    binary: u32,
    module_kind: ModuleKind,
    kind: NodeKind,
    hides_runtime: bool,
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
            loop_copy,
            account: _,
            region: _,
            in_target: _,
            is_spinning: _,
        }: Slot,
    ) -> Self {
        Self { nodes: [leaf, cursor, user], activity, code_kind, in_mpi, loop_copy }
    }
}

impl Placer<'_> {
    pub(super) fn remembered_frame(&mut self, above: Slot, node: &NodeInfo) -> Slot {
        let Some(module) = self.modules.get(node.module) else { return self.frame(above, node) };
        let (binary, module_kind, hides_runtime) = (module.binary.number, module.kind, self.hides_runtime);
        let step =
            (Position::of(above), Code { address: node.address, binary, module_kind, kind: node.kind, hides_runtime });
        if let Some(&Position { nodes: [leaf, cursor, user], activity, code_kind, in_mpi, loop_copy }) =
            self.steps.0.get(&step)
        {
            return Slot { leaf, cursor, user, activity, code_kind, in_mpi, loop_copy, ..above };
        }
        let slot = self.frame(above, node);
        if self.steps.0.len() < MOST_STEPS {
            self.steps.0.insert(step, Position::of(slot));
        }
        slot
    }
}
