//! Orders basic blocks so that running the lowest op first makes divergent lanes reconverge.
//!
//! Compilers lay blocks out in any order. Here each block comes before its successors, a loop's
//! blocks lie together with its exits after them, and a loop has one backward branch, at its end.

use crate::exec::{Guard, Kind, Op};

/// Loops nested deeper keep the order in which they were found, which bounds the cost.
const MAX_LOOP_DEPTH: usize = 64;

struct Block {
    ops: Vec<Op>,
    /// A conditional branch that ends the block.
    branch: Option<(Guard, usize)>,
    /// Where the other lanes go.
    next: Option<usize>,
    line: u32,
}

impl Block {
    fn successors(&self) -> impl Iterator<Item = usize> + use<> {
        self.branch.map(|(_, target)| target).into_iter().chain(self.next)
    }
}

#[derive(Clone, Copy)]
enum Item {
    Block(usize),
    /// The end of the loop that starts at this block.
    Latch(usize),
}

/// Orders `ops`, drops those that can't run, and points each branch at an op. `labels` gives each
/// label's op, and the last op never falls through.
pub(super) fn arrange(ops: Vec<Op>, labels: &[u32]) -> Vec<Op> {
    let blocks = split(ops, labels);
    let mut order = Order {
        blocks: &blocks,
        visits: vec![0; blocks.len()],
        items: Vec::with_capacity(blocks.len()),
    };
    order.region(&[0], 0);
    let items = order.items;
    join(blocks, &items)
}

fn split(ops: Vec<Op>, labels: &[u32]) -> Vec<Block> {
    let mut starts = vec![false; ops.len() + 1];
    starts[0] = true;
    for (index, op) in ops.iter().enumerate().filter(|(_, op)| op.kind == Kind::End) {
        starts[index + 1] = true;
        if op.action.is_none() {
            starts[labels[op.target as usize] as usize] = true;
        }
    }
    let mut count = 0;
    let number = |&start: &bool| (count += usize::from(start), count - 1).1;
    let block_of: Vec<usize> = starts.iter().map(number).collect();
    let mut blocks = Vec::new();
    for (op, &index) in ops.into_iter().zip(&block_of) {
        if index == blocks.len() {
            blocks.push(Block { ops: Vec::new(), branch: None, next: Some(index + 1), line: 0 });
        }
        let block = &mut blocks[index];
        block.line = op.line;
        let target = || block_of[labels[op.target as usize] as usize];
        match (&op.action, op.guard) {
            (None, Some(guard)) => block.branch = Some((guard, target())),
            (None, None) => block.next = Some(target()),
            (Some(_), guard) => {
                block.next = block.next.filter(|_| op.kind != Kind::End || guard.is_some());
                block.ops.push(op);
            }
        }
    }
    blocks
}

struct Order<'a> {
    blocks: &'a [Block],
    /// For each block: 0 if it is in the region and not visited yet, its 1-based position on
    /// Tarjan's stack, or `DONE`.
    visits: Vec<usize>,
    items: Vec<Item>,
}

const DONE: usize = usize::MAX;

impl Order<'_> {
    /// Places the blocks that `entries` reach, a loop at a time.
    fn region(&mut self, entries: &[usize], depth: usize) {
        for component in self.components(entries).into_iter().rev() {
            if component.len() == 1 || depth == MAX_LOOP_DEPTH {
                self.items.extend(component.into_iter().map(Item::Block));
                continue;
            }
            let header = component[0];
            component[1..].iter().for_each(|&block| self.visits[block] = 0);
            self.items.push(Item::Block(header));
            self.region(&self.blocks[header].successors().collect::<Vec<_>>(), depth + 1);
            self.items.push(Item::Latch(header));
        }
    }

    /// Tarjan's strongly connected components, last first, each starting with its first block found.
    fn components(&mut self, entries: &[usize]) -> Vec<Vec<usize>> {
        let (mut components, mut stack) = (Vec::new(), Vec::new());
        // For each block on the path: its remaining successors, stack position and low link.
        let mut path = Vec::new();
        let mut entries = entries.iter().copied();
        loop {
            let next = match path.last_mut() {
                Some((successors, _, _)) => Iterator::next(successors),
                None => match entries.next() {
                    None => return components,
                    entry => entry,
                },
            };
            let reached = match next {
                Some(block) if self.visits[block] == 0 => {
                    stack.push(block);
                    self.visits[block] = stack.len();
                    path.push((self.blocks[block].successors(), stack.len(), stack.len()));
                    continue;
                }
                Some(block) => self.visits[block],
                None => match path.pop() {
                    Some((_, place, lowest)) if lowest < place => lowest,
                    Some((_, place, _)) => {
                        let component = stack.split_off(place - 1);
                        component.iter().for_each(|&block| self.visits[block] = DONE);
                        components.push(component);
                        DONE
                    }
                    None => DONE,
                },
            };
            if let Some((_, _, lowest)) = path.last_mut() {
                *lowest = reached.min(*lowest);
            }
        }
    }
}

fn join(mut blocks: Vec<Block>, items: &[Item]) -> Vec<Op> {
    let (mut place, mut latch) = (vec![0; blocks.len()], vec![None; blocks.len()]);
    for (at, &item) in items.iter().enumerate() {
        match item {
            Item::Block(block) => place[block] = at,
            Item::Latch(header) => latch[header] = Some(at),
        }
    }
    // A latch is needed only where lanes could be in different iterations at once.
    let mut needed = vec![false; items.len()];
    for (at, &item) in items.iter().enumerate() {
        let Item::Block(block) = item else { continue };
        needed[at] = true;
        for header in blocks[block].successors().filter(|&to| place[to] <= at) {
            latch[header].filter(|&latch| latch > at + 1).inspect(|&latch| needed[latch] = true);
        }
    }
    let destination = |from: usize, to: usize| {
        latch[to].filter(|&latch| place[to] <= from && needed[latch]).unwrap_or(place[to])
    };

    let (mut ops, mut starts) = (Vec::new(), vec![0; items.len()]);
    let mut kept = (0..items.len()).filter(|&at| needed[at]).peekable();
    while let Some(at) = kept.next() {
        starts[at] = ops.len() as u32;
        let following = kept.peek().copied();
        let (branch, next, line) = match items[at] {
            Item::Latch(header) => (None, Some(place[header]), blocks[header].line),
            Item::Block(index) => {
                let block = &mut blocks[index];
                ops.append(&mut block.ops);
                let branch = block.branch.map(|(guard, to)| (guard, destination(at, to)));
                (branch, block.next.map(|to| destination(at, to)), block.line)
            }
        };
        let (branch, next) = match (branch, next) {
            (Some((guard, taken)), Some(next)) if Some(taken) == following => {
                (Some((Guard { negated: !guard.negated, ..guard }, next)), Some(taken))
            }
            unchanged => unchanged,
        };
        ops.extend(branch.map(|(guard, to)| Op::branch(Some(guard), to as u32, line)));
        ops.extend(next.filter(|_| next != following).map(|to| Op::branch(None, to as u32, line)));
    }
    for op in ops.iter_mut().filter(|op| op.action.is_none()) {
        op.target = starts[op.target as usize];
    }
    ops
}
