//! `#[unroll]` leaves a call in a loop's body, which LLVM would not understand. This turns it into
//! the loop's own metadata.

use std::collections::{HashMap, HashSet};

use super::operations::UNROLL;
use crate::llvm::{Block, Value};
use crate::program::Program;
use crate::source::{Author, Sources};
use crate::{Diagnostic, Place};

pub fn run(program: &Program) {
    let Some(marker) = program.module.global(UNROLL) else { return };
    let mut all = HashMap::new();
    for call in marker.calls() {
        let loops = all.entry(call.function()).or_insert_with(|| loops(call.function()));
        let around = loops.iter().filter(|it| it.blocks.contains(&call.block()));
        // A body that always leaves its loop is in none, or in an outer one that is not meant.
        let first_in =
            |it: &&Loop| it.latches.iter().all(|&latch| it.passes_through(call.block(), latch));
        if let Some(innermost) = around.min_by_key(|it| it.blocks.len()).filter(first_in) {
            let (name, factor) = match call.args()[0].as_int() {
                Some(0) | None => ("llvm.loop.unroll.full", None),
                factor => ("llvm.loop.unroll.count", factor),
            };
            let place =
                call.frames().find(|it| program.sources.author(it.scope) != Author::Warplift);
            Block::set_loop_property(&innermost.latches, name, factor, place);
        }
        call.erase();
    }
}

/// The warning for a message of LLVM's, if it says that a loop could not be unrolled as asked.
pub fn failure(sources: Sources, message: &str) -> Option<Diagnostic> {
    let (place, _) = message.split_once(": loop not unrolled")?;
    let (file_and_line, _column) = place.rsplit_once(':')?;
    let (file, line) = file_and_line.rsplit_once(':')?;
    let path = sources.0.first()?.directory.join(file);
    let place = Place { shown: file.to_owned(), line: line.parse().ok()?, column: 0, path };
    let warning = Diagnostic::warning("this loop is not unrolled".into());
    Some(
        warning
            .at(Some(place), "")
            .note("`#[unroll]` needs a number of turns that is known when compiling"),
    )
}

struct Loop {
    header: Block,
    /// The blocks that branch back to the header.
    latches: Vec<Block>,
    blocks: HashSet<Block>,
}

impl Loop {
    /// Whether every way from the header to a latch goes through a block.
    fn passes_through(&self, block: Block, latch: Block) -> bool {
        let onward =
            |from: Block| from.successors().filter(|&it| it != block && self.blocks.contains(&it));
        block == self.header || !Block::closure([self.header], onward).contains(&latch)
    }
}

/// A function's loops. Rust's control flow is reducible, so an edge to a block that a depth-first
/// search is still within closes a loop.
fn loops(function: Value) -> Vec<Loop> {
    let mut predecessors = HashMap::<Block, Vec<Block>>::new();
    let mut latches = HashMap::<Block, Vec<Block>>::new();
    let mut within = HashMap::new();
    let mut stack: Vec<_> = function.blocks().take(1).map(|it| (it, it.successors())).collect();
    while let Some((block, successors)) = stack.last_mut() {
        let block = *block;
        let next = successors.next();
        within.insert(block, next.is_some());
        let Some(next) = next else {
            stack.pop();
            continue;
        };
        predecessors.entry(next).or_default().push(block);
        match within.get(&next) {
            None => stack.push((next, next.successors())),
            Some(true) => latches.entry(next).or_default().push(block),
            Some(false) => {}
        }
    }
    let complete = |(header, latches): (Block, Vec<Block>)| {
        let back = |block| if block == header { Vec::new() } else { predecessors[&block].clone() };
        let blocks = Block::closure(latches.clone(), back).into_iter().collect();
        Loop { header, latches, blocks }
    };
    latches.into_iter().map(complete).collect()
}
