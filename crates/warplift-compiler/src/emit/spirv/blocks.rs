//! A driver need not take a loop that has two ways in, and SPIR-V wants each block after those that
//! dominate it. This gives each loop one header, and puts the blocks in order.

use crate::analysis::flow::Flow;
use crate::diagnostic::Result;
use crate::llvm::{Block, Machine, Module};

pub fn run(module: &Module, machine: &Machine) -> Result {
    for function in module.definitions() {
        let mut flow = Flow::new(function);
        let enters_midway =
            |from: Block, to| flow.position(to) <= flow.position(from) && !flow.dominates(to, from);
        if flow.blocks.iter().any(|&from| from.successors().any(|to| enters_midway(from, to))) {
            // LLVM 22 loses a phi's value if one branch leads to two of a loop's ways in.
            machine.run_on(function, "break-crit-edges,fix-irreducible")?;
            flow = Flow::new(function);
        }
        flow.blocks.windows(2).for_each(|pair| pair[1].move_after(pair[0]));
    }
    Ok(())
}
