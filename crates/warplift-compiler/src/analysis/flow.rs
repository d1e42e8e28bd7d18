//! A function's control flow: the order of its blocks, which dominate which, and its loops.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use crate::llvm::{Block, Kind, Opcode, Value};
use crate::traverse::{closure, postorder};

/// The blocks that a function can reach, until its branches next change.
pub struct Flow {
    /// In reverse postorder, so each comes after those that dominate it.
    pub blocks: Vec<Block>,
    /// Outer loops come before the loops within them.
    pub loops: Vec<Loop>,
    positions: HashMap<Block, usize>,
    nodes: Vec<Node>,
}

#[derive(Clone, Default)]
struct Node {
    predecessors: Vec<usize>,
    dominator: usize,
    /// The numbers that it and all that it dominates have in a walk of the dominator tree.
    subtree: std::ops::Range<usize>,
    innermost: Option<usize>,
}

/// A natural loop.
pub struct Loop {
    pub header: Block,
    /// The blocks that branch back to the header.
    pub latches: Vec<Block>,
    /// In the function's order.
    pub blocks: Vec<Block>,
    /// The header of the nearest loop around it.
    pub parent: Option<Block>,
    members: IndexSet<Block>,
}

impl Loop {
    pub fn contains(&self, block: Block) -> bool {
        self.members.contains(&block)
    }

    /// Whether a value is made by one of its instructions.
    pub fn defines(&self, value: Value) -> bool {
        value.kind() == Kind::Instruction && self.contains(value.block())
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

    /// What a phi of its header starts as, and what it is on each later iteration.
    pub fn recurrence(&self, phi: Value) -> Option<(Value, Value)> {
        let is_ours = phi.opcode() == Opcode::Phi && phi.block() == self.header;
        match is_ours.then(|| phi.incoming())?[..] {
            [(start, from), (next, _)] | [(next, _), (start, from)] if !self.contains(from) => {
                (self.latches.len() == 1).then_some((start, next))
            }
            _ => None,
        }
    }
}

impl Flow {
    pub fn new(function: Value) -> Self {
        let mut blocks = postorder(function.blocks().next(), Block::successors);
        blocks.reverse();
        let positions: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let mut nodes = vec![Node::default(); blocks.len()];
        for (position, block) in blocks.iter().enumerate() {
            block.successors().for_each(|to| nodes[positions[&to]].predecessors.push(position));
        }
        let mut flow = Self { blocks, loops: Vec::new(), positions, nodes };
        flow.find_dominators();
        flow.find_loops();
        flow
    }

    /// Where a block is in [`Self::blocks`], if it can be reached.
    pub fn position(&self, block: Block) -> Option<usize> {
        self.positions.get(&block).copied()
    }

    /// The blocks that branch to one, once for each edge.
    pub fn predecessors(&self, block: Block) -> Vec<Block> {
        let node = &self.nodes[self.positions[&block]];
        node.predecessors.iter().map(|&from| self.blocks[from]).collect()
    }

    /// The nearest other block that every way to this one goes through.
    pub fn dominator(&self, block: Block) -> Option<Block> {
        let position = self.position(block).filter(|&position| position != 0)?;
        Some(self.blocks[self.nodes[position].dominator])
    }

    /// Whether every way to `block` goes through `gate`.
    pub fn dominates(&self, gate: Block, block: Block) -> bool {
        let subtree = |block| Some(&self.nodes[self.position(block)?].subtree);
        subtree(gate).zip(subtree(block)).is_some_and(|(gate, block)| gate.contains(&block.start))
    }

    /// The smallest loop that holds a block.
    pub fn innermost(&self, block: Block) -> Option<&Loop> {
        Some(&self.loops[self.nodes[self.position(block)?].innermost?])
    }

    /// The loops that hold a block, from the innermost outwards.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = &Loop> {
        std::iter::successors(self.innermost(block), |inner| self.innermost(inner.parent?))
    }

    /// The one block from which a loop is entered, if that goes nowhere else.
    pub fn preheader(&self, lp: &Loop) -> Option<Block> {
        self.entering(lp).filter(|block| block.successors().count() == 1)
    }

    /// The one block from which a loop is entered.
    pub fn entering(&self, lp: &Loop) -> Option<Block> {
        let mut outside = self.predecessors(lp.header);
        outside.retain(|&block| !lp.contains(block));
        let [only] = outside[..] else { return None };
        Some(only)
    }

    /// The blocks from which every path ends in `unreachable`, as it does after a panic.
    pub fn dead_ends(&self) -> HashSet<Block> {
        let mut dead_ends = HashSet::new();
        for &block in self.blocks.iter().rev() {
            let returns = block.ends_in(Opcode::Return);
            if !returns && block.successors().all(|next| dead_ends.contains(&next)) {
                dead_ends.insert(block);
            }
        }
        dead_ends
    }

    fn find_dominators(&mut self) {
        let predecessors: Vec<_> = self.nodes.iter().map(|node| &node.predecessors[..]).collect();
        let dominators = immediate_dominators(&predecessors);
        let mut sizes = vec![1; self.nodes.len()];
        for (position, node) in self.nodes.iter_mut().enumerate().skip(1).rev() {
            node.dominator = dominators[position];
            sizes[node.dominator] += sizes[position];
        }
        let mut next_child = vec![1; self.nodes.len()];
        self.nodes[0].subtree = 0..sizes[0];
        for (position, node) in self.nodes.iter_mut().enumerate().skip(1) {
            let start = next_child[node.dominator];
            node.subtree = start..start + sizes[position];
            next_child[node.dominator] = node.subtree.end;
            next_child[position] = start + 1;
        }
    }

    fn find_loops(&mut self) {
        for header in self.blocks.clone() {
            let mut latches = self.predecessors(header);
            latches.retain(|&from| self.dominates(header, from));
            latches.dedup();
            if latches.is_empty() {
                continue;
            }
            let back = |block| if block == header { Vec::new() } else { self.predecessors(block) };
            let members = closure(latches.clone(), back);
            let mut blocks = Vec::from_iter(members.iter().copied());
            blocks.sort_by_key(|block| self.positions[block]);
            let parent = self.innermost(header).map(|outer| outer.header);
            for block in &blocks {
                self.nodes[self.positions[block]].innermost = Some(self.loops.len());
            }
            self.loops.push(Loop { header, latches, blocks, parent, members });
        }
    }
}

/// The immediate dominator of each node of a graph whose nodes are numbered in reverse postorder.
/// This is the algorithm of Cooper, Harvey and Kennedy.
pub fn immediate_dominators(predecessors: &[&[usize]]) -> Vec<usize> {
    let mut dominators = vec![None; predecessors.len()];
    dominators[0] = Some(0);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (node, predecessors) in predecessors.iter().enumerate().skip(1) {
            let known = predecessors.iter().copied().filter(|&from| dominators[from].is_some());
            let common = known.reduce(|mut a, mut b| {
                while a != b {
                    let later = if a > b { &mut a } else { &mut b };
                    *later = dominators[*later].unwrap_or(0);
                }
                a
            });
            changed |= std::mem::replace(&mut dominators[node], common) != common;
        }
    }
    dominators.into_iter().map(|dominator| dominator.unwrap_or(0)).collect()
}
