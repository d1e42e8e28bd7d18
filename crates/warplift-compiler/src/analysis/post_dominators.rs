//! Where the paths from a branch join again, and which branches decide whether a block runs.

use std::collections::{HashMap, HashSet};

use super::flow::{Flow, immediate_dominators};
use crate::llvm::Block;
use crate::traverse::postorder;

/// The post-dominator tree of some of a function's blocks. Edges to the others are left out, so a
/// branch to a panic, say, is no branch.
pub struct PostDominators {
    /// Each block's immediate post-dominator, or `None` for the function's end.
    parents: HashMap<Block, Option<Block>>,
}

impl PostDominators {
    /// `kept` must hold the predecessors of each of its blocks.
    pub fn new(flow: &Flow, kept: &HashSet<Block>) -> Self {
        let successors = |block: Block| block.successors().filter(|next| kept.contains(next));
        let last_first = flow.blocks.iter().rev().copied();
        let sinks = last_first.clone().filter(|&block| successors(block).next().is_none());
        // A loop with no way out is taken to end at its header, where its own branches have joined.
        let outermost = flow.loops.iter().rev().filter(|found| found.parent.is_none());
        let headers = outermost.map(|found| found.header);

        let starts = sinks.chain(headers).chain(last_first).filter(|block| kept.contains(block));
        let backwards = postorder(starts, |block| flow.predecessors(block));
        let order: Vec<_> =
            [None].into_iter().chain(backwards.into_iter().rev().map(Some)).collect();

        let numbers: HashMap<_, _> = order.iter().copied().zip(0..).collect();
        let edges = |block: Block| {
            let mut edges: Vec<_> = successors(block).map(|next| numbers[&Some(next)]).collect();
            // Where a search started, the function ends.
            if edges.iter().all(|&next| next >= numbers[&Some(block)]) {
                edges.push(0);
            }
            edges
        };
        let edges: Vec<Vec<_>> = order.iter().map(|node| node.map_or(Vec::new(), edges)).collect();
        let parents = immediate_dominators(&Vec::from_iter(edges.iter().map(Vec::as_slice)));
        let pair = |(node, parent): (&Option<Block>, usize)| Some(((*node)?, order[parent]));
        Self { parents: order.iter().zip(parents).filter_map(pair).collect() }
    }

    /// The blocks that every path from `block` goes through, nearest first and itself included.
    pub fn path(&self, block: Block) -> impl Iterator<Item = Block> {
        let first = self.parents.contains_key(&block).then_some(block);
        std::iter::successors(first, |block| self.parents[block])
    }

    /// The blocks that are control dependent on `branch`: it decides directly whether they run.
    pub fn controlled_by(&self, branch: Block) -> impl Iterator<Item = Block> {
        let join = self.path(branch).nth(1);
        let arm = move |first| self.path(first).take_while(move |&block| Some(block) != join);
        branch.successors().flat_map(arm)
    }
}
