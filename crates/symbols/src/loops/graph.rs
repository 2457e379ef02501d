//! The control-flow graph of a function.

use super::Binary;
use super::code::{self, Code};
use omprun_machine::{Flow, Target};
use std::ops::Range;

#[derive(Default)]
pub struct Block {
    pub steps: Range<usize>,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
}

impl Block {
    pub fn last(&self) -> usize {
        self.steps.end - 1
    }
}

pub struct Graph {
    /// By address.
    pub blocks: Vec<Block>,
    /// The blocks as a depth-first search meets them: from the entry, and then from those that it does not reach, such
    /// as the handlers of exceptions.
    pub preorder: Vec<usize>,
    /// For each block, the places in `preorder` of itself and its descendants in the search.
    pub subtrees: Vec<Range<usize>>,
    /// For each block, the last that all paths to it go through.
    dominators: Vec<Option<usize>>,
}

impl Graph {
    /// `None` if control can reach bytes that were not decoded.
    pub fn new(binary: &impl Binary, code: &Code) -> Option<Graph> {
        let (blocks, broken) = blocks(binary, code);
        let entry = code.index(code.entry)?;
        let entry = blocks.partition_point(|block| block.steps.end <= entry);
        let subtrees = vec![0..0; blocks.len()];
        let mut graph = Graph { dominators: vec![None; blocks.len()], blocks, preorder: Vec::new(), subtrees };
        let postorder = graph.search(entry);
        if broken.iter().any(|&block| !graph.subtrees[block].is_empty()) {
            return None;
        }
        graph.find_dominators(&postorder);
        for root in 0..graph.blocks.len() {
            graph.search(root);
        }
        Some(graph)
    }

    pub fn block_of(&self, step: usize) -> usize {
        self.blocks.partition_point(|block| block.steps.end <= step)
    }

    /// Whether there is a path from the entry.
    pub fn is_reached(&self, block: usize) -> bool {
        self.descends(block, self.preorder[0])
    }

    pub fn descends(&self, block: usize, ancestor: usize) -> bool {
        self.subtrees[ancestor].contains(&self.subtrees[block].start)
    }

    /// The blocks that every path to this one goes through, from itself back to the entry.
    pub fn dominators(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(block), |&block| self.dominators[block])
    }

    /// Gives the blocks that are new to the search, in postorder.
    fn search(&mut self, root: usize) -> Vec<usize> {
        let mut postorder = Vec::new();
        let mut path = Vec::new();
        let mut next = Some(root);
        loop {
            if let Some(block) = next.filter(|&block| self.subtrees[block].is_empty()) {
                self.subtrees[block] = self.preorder.len()..usize::MAX;
                self.preorder.push(block);
                path.push((block, 0));
            }
            let Some((block, tried)) = path.last_mut() else { return postorder };
            next = self.blocks[*block].successors.get(*tried).copied();
            *tried += 1;
            if next.is_none() {
                self.subtrees[*block].end = self.preorder.len();
                postorder.push(*block);
                path.pop();
            }
        }
    }

    /// One pass of Cooper, Harvey and Kennedy's method, which is exact unless a loop has several entries.
    fn find_dominators(&mut self, postorder: &[usize]) {
        let mut rank = vec![usize::MAX; self.blocks.len()];
        for (place, &block) in postorder.iter().rev().enumerate() {
            let earlier = self.blocks[block].predecessors.iter().copied().filter(|&other| rank[other] < place);
            self.dominators[block] = earlier.reduce(|mut a, mut b| {
                while a != b {
                    let later = if rank[a] > rank[b] { &mut a } else { &mut b };
                    *later = self.dominators[*later].unwrap_or(postorder[postorder.len() - 1]);
                }
                a
            });
            rank[block] = place;
        }
    }
}

/// The blocks, and those of them that lead to bytes that were not decoded.
fn blocks(binary: &impl Binary, code: &Code) -> (Vec<Block>, Vec<usize>) {
    let steps = &code.steps;
    let data_addresses = code.data_addresses();
    let mut jumps = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        if step.instruction.flow == Flow::Jump(Target::Computed) {
            let mut cases = code.cases(binary, index, &data_addresses);
            cases.sort_unstable();
            cases.dedup();
            jumps.extend(cases.into_iter().map(|case| (index, Some(case))));
        }
        jumps.extend(step.target().filter(|&target| code.contains(target)).map(|target| (index, code.index(target))));
    }
    let mut is_target = vec![false; steps.len()];
    for target in jumps.iter().filter_map(|&(_, target)| target).chain(code.index(code.entry)) {
        is_target[target] = true;
    }
    // Code after a call that does not return must be reached in another way, so other calls need no closer look.
    let precedes_target = |call: usize| {
        let next =
            (call + 1..steps.len()).find(|&next| is_target[next] || steps[next].instruction.flow != Flow::Nothing);
        next.is_some_and(|next| is_target[next])
    };
    let (mut blocks, mut broken, mut start) = (Vec::new(), Vec::new(), 0);
    for (index, step) in steps.iter().enumerate() {
        let goes_on = match step.instruction.flow {
            Flow::Jump(_) | Flow::Return | Flow::Trap => false,
            Flow::Call(target) if precedes_target(index) => code::returns(binary, target),
            Flow::Call(target) => !code::callee_name(binary, target).is_some_and(|name| code::never_returns(&name)),
            Flow::Next | Flow::Nothing | Flow::Branch { .. } => true,
        };
        let has_next = steps.get(index + 1).is_some_and(|next| next.address == step.end());
        if goes_on && has_next && step.target().is_none() && !is_target[index + 1] {
            continue;
        }
        if goes_on && !has_next && code.contains(step.end()) {
            broken.push(blocks.len());
        }
        let successors = Vec::from_iter((goes_on && has_next).then_some(blocks.len() + 1));
        blocks.push(Block { steps: start..index + 1, successors, predecessors: Vec::new() });
        start = index + 1;
    }
    for (from, to) in jumps {
        let block_of = |step: usize| blocks.partition_point(|block: &Block| block.steps.end <= step);
        match (block_of(from), to.map(block_of)) {
            (from, Some(to)) => blocks[from].successors.push(to),
            (from, None) => broken.push(from),
        }
    }
    for from in 0..blocks.len() {
        for to in blocks[from].successors.clone() {
            blocks[to].predecessors.push(from);
        }
    }
    (blocks, broken)
}
