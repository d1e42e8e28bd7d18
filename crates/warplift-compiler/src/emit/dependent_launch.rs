//! A dependent launch starts while the kernel before it still runs, so any access to memory could race
//! with that one. This makes every thread of such a kernel wait for it first.
//!
//! No thread can end without waiting, so a kernel that has finished implies that all before it have, as
//! in any stream. The next kernel is let in only after the wait, so at most one holds multiprocessors idle.

use crate::analysis::graph::Graph;
use crate::llvm::{Builder, Kind, Module, Opcode, Slot, Type, Value};
use crate::program::{Kernel, Program};
use crate::target::Processor;

/// Whether a kernel's code for a processor begins with the wait.
pub fn waits(program: &Program, kernel: &Kernel, processor: &Processor) -> bool {
    let row = program.target.assembly.dependent_launch;
    kernel.dependent_launch && row.is_some_and(|(needs, _)| processor.features.has(needs))
}

/// The oldest of `candidates` on which some kernel would wait.
pub fn first_with_wait<'a>(
    program: &Program,
    candidates: &[&'a Processor],
) -> Option<&'a Processor> {
    let gains = |processor| program.kernels.iter().any(|kernel| waits(program, kernel, processor));
    candidates.iter().copied().find(|processor| gains(processor))
}

/// Changes one processor's copy of the module. Nothing may optimise that afterwards.
pub fn run(program: &Program, module: &Module, processor: &Processor) {
    let Some((_, (text, constraints))) = program.target.assembly.dependent_launch else { return };
    let kernels = program.kernels.iter().filter(|kernel| waits(program, kernel, processor));
    let entries = kernels.flat_map(Kernel::functions).filter_map(|name| module.global(name));
    let entries = Vec::from_iter(entries);
    if entries.is_empty() {
        return;
    }
    for entry in &entries {
        let wait = Builder::at_start(entry.first_block());
        wait.assemble(Type::void(), text, constraints, &[]).mark(&["nounwind"]);
    }
    let reached = Graph::new(module).reach_all(&entries);
    reached.into_iter().filter(|global| global.kind() == Kind::Function).for_each(load_coherently);
}

/// An input is no longer constant for the kernel's whole life. The back end would read it with
/// `ld.global.nc`, which is outside PTX's memory model, and which `ptxas` moves before the wait.
fn load_coherently(function: Value) {
    for (index, param) in function.params().into_iter().enumerate() {
        if !param.is_param_with("byval") {
            function.remove_attributes(Slot::Param(index), &["readonly"]);
        }
    }
    function.instructions_with(Opcode::Load).for_each(|load| load.remove_label("invariant.load"));
}
