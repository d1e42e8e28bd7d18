//! Left to itself, `ptxas` 13.0 makes a loop pay for the panics in it and before it. This shapes their
//! paths so that it does not.

use std::collections::HashMap;

use warplift_abi::report::LINK_SYMBOL;

use crate::analysis::flow::Flow;
use crate::llvm::{Block, Builder, Opcode, Type, Value};
use crate::program::Program;

/// The most instructions that are repeated for one check.
const LONGEST: usize = 8;

pub fn run(program: &Program) {
    if !program.target.shapes_panic_paths {
        return;
    }
    program.module.definitions().for_each(separate_calls);
    if let Some(link) = program.module.global(LINK_SYMBOL) {
        program.entries().into_iter().for_each(|entry| touch_memory(entry, link));
    }
}

/// The descriptor that every access needs is loaded just before the first of them. If a check has by
/// then let the threads part, and more branches follow, it is kept in ordinary registers and copied
/// for each access. A load on the way to that check's panic makes it come sooner.
fn touch_memory(entry: Value, variable: Value) {
    let flow = Flow::new(entry);
    let dead_ends = flow.dead_ends();
    let panic_of = |block: &Block| block.choice()?.1.into_iter().find(|it| dead_ends.contains(it));
    let mut panics = flow.blocks.iter().filter(|it| !dead_ends.contains(it)).filter_map(panic_of);
    if let Some(panic) = panics.next().filter(|_| panics.next().is_some() || !flow.loops.is_empty())
    {
        Builder::after_phis(panic).load(Type::int(32), variable).set_volatile(true);
    }
}

/// Where an unrolled loop's checks share one call, its arguments are moved into place before each.
fn separate_calls(function: Value) {
    let flow = Flow::new(function);
    for &block in flow.blocks.iter().filter(|it| it.terminator().opcode() == Opcode::Unreachable) {
        let (phis, checks) = (block.phis(), flow.predecessors(block));
        let body: Vec<_> = block.instructions().skip(phis.len()).collect();
        let is_hot = checks.iter().any(|&it| flow.innermost(it).is_some());
        let is_plain =
            |it: &Block| it.choice().is_some_and(|(_, [then, otherwise])| then != otherwise);
        if phis.is_empty() || body.len() > LONGEST || !is_hot || !checks.iter().all(is_plain) {
            continue;
        }
        let mut known = HashMap::<Block, HashMap<Value, Value>>::new();
        for &phi in &phis {
            for (value, from) in phi.incoming() {
                known.entry(from).or_default().insert(phi, value);
            }
        }
        for check in checks {
            let copy = function.add_block();
            let (builder, known) = (Builder::at_end(copy), known.entry(check).or_default());
            for &instruction in &body {
                let operands = instruction.operands().map(|it| *known.get(&it).unwrap_or(&it));
                let twin = builder.copy(instruction, &operands.collect::<Vec<_>>());
                known.insert(instruction, twin.placed_as(instruction));
            }
            check.redirect(block, copy);
        }
        block.erase();
    }
}
