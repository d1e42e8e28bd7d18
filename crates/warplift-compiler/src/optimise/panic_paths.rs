//! Left to itself, `ptxas` 13.0 makes a loop pay for the panics in it and before it. This shapes their
//! paths so that it does not.

use std::collections::HashMap;

use warplift_abi::report::LINK_SYMBOL;

use crate::analysis::flow::Flow;
use crate::llvm::{Block, Builder, Module, Opcode, Type, Value};
use crate::target::Target;

/// The most instructions that are repeated for one check.
const LONGEST: usize = 8;

pub fn run(module: &Module, target: &Target, entries: &[Value]) {
    if !target.shapes_panic_paths {
        return;
    }
    module.definitions().for_each(separate_calls);
    if let Some(link) = module.global(LINK_SYMBOL) {
        entries.iter().for_each(|&entry| touch_memory(entry, link));
    }
}

/// In machine code, each global access names a memory descriptor, which `ptxas` loads just before the
/// first access. If a check may have made the warp diverge by then, and more branches follow, it
/// loads that into ordinary registers, and copies it to uniform ones for every access. A load in the
/// first check's panic path makes it load the descriptor earlier, straight into uniform registers.
fn touch_memory(entry: Value, variable: Value) {
    let flow = Flow::new(entry);
    let dead_ends = flow.dead_ends();
    let panics = |block: &Block| dead_ends.contains(block);
    let branches = flow.blocks.iter().filter(|block| !panics(block));
    let mut panics = branches.filter_map(|block| block.choice()?.1.into_iter().find(panics));
    if let Some(panic) = panics.next().filter(|_| panics.next().is_some() || !flow.loops.is_empty())
    {
        Builder::after_phis(panic).load(Type::int(32), variable).set_volatile(true);
    }
}

/// Gives each check in a loop its own call of the panic. If they share one, `ptxas` moves its
/// arguments into place before every check, even one that passes.
fn separate_calls(function: Value) {
    let flow = Flow::new(function);
    for &block in flow.blocks.iter().filter(|end| end.ends_in(Opcode::Unreachable)) {
        let phis = block.phis();
        let checks = flow.predecessors(block);
        let body: Vec<_> = block.instructions().skip(phis.len()).collect();
        let is_hot = checks.iter().any(|&check| flow.innermost(check).is_some());
        let is_plain = |check: &Block| check.outcome_towards(block).is_some();
        if phis.is_empty() || body.len() > LONGEST || !is_hot || !checks.iter().all(is_plain) {
            continue;
        }
        for check in checks {
            let copy = function.add_block();
            let builder = Builder::at_end(copy);
            let own = |&phi: &Value| Some((phi, phi.value_from(check)?));
            let mut known: HashMap<_, _> = phis.iter().filter_map(own).collect();
            for &instruction in &body {
                let operands = instruction.operands().map(|old| *known.get(&old).unwrap_or(&old));
                let twin = builder.copy(instruction, &operands.collect::<Vec<_>>());
                known.insert(instruction, twin.placed_as(instruction));
            }
            check.redirect(block, copy);
        }
        block.erase();
    }
}
