//! The loops of a control-flow graph, by Havlak's method, which also copes with a loop that has several entries.

use super::graph::Graph;

/// Deeper nests are not written by people, and would make the later steps slow.
const MAX_DEPTH: usize = 64;

/// A loop in the machine code.
pub struct Cycle {
    pub head: usize,
    pub parent: Option<usize>,
    /// Those of inner cycles included.
    pub blocks: Vec<usize>,
}

pub struct Cycles {
    /// A cycle comes before those inside it.
    pub all: Vec<Cycle>,
    /// For each block, the innermost cycle that holds it.
    pub innermost: Vec<Option<usize>>,
}

impl Cycles {
    pub fn find(graph: &Graph) -> Option<Cycles> {
        let count = graph.blocks.len();
        // Each cycle that is found is contracted into its head.
        let mut contracted_into: Vec<Option<usize>> = vec![None; count];
        let mut entries: Vec<Vec<usize>> = graph.blocks.iter().map(|block| block.predecessors.clone()).collect();
        let mut is_head = vec![false; count];
        for &head in graph.preorder.iter().rev() {
            let (mut pending, mut outside): (Vec<_>, Vec<_>) =
                entries[head].iter().partition(|&&from| graph.descends(from, head));
            is_head[head] = !pending.is_empty();
            while let Some(from) = pending.pop() {
                if !graph.descends(from, head) {
                    outside.push(from);
                    continue;
                }
                let mut heads = std::iter::successors(Some(from), |&block| contracted_into[block]);
                let outermost = heads.by_ref().take(MAX_DEPTH).last()?;
                if heads.next().is_some() {
                    return None;
                }
                if outermost != head {
                    contracted_into[outermost] = Some(head);
                    pending.append(&mut entries[outermost]);
                }
            }
            entries[head] = outside;
        }
        let mut cycles = Cycles { all: Vec::new(), innermost: vec![None; count] };
        for &block in &graph.preorder {
            cycles.innermost[block] = contracted_into[block].and_then(|head| cycles.innermost[head]);
            if is_head[block] {
                let parent = cycles.innermost[block].replace(cycles.all.len());
                cycles.all.push(Cycle { head: block, parent, blocks: Vec::new() });
            }
            let mut holder = cycles.innermost[block];
            while let Some(cycle) = holder {
                cycles.all[cycle].blocks.push(block);
                holder = cycles.all[cycle].parent;
            }
        }
        Some(cycles)
    }

    /// This cycle and those around it, from the inside out.
    pub fn outwards(&self, cycle: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(cycle, |&cycle| self.all[cycle].parent)
    }

    pub fn holds(&self, cycle: usize, block: usize) -> bool {
        self.outwards(self.innermost[block]).any(|other| other == cycle)
    }
}
