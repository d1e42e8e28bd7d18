//! An asynchronous copy can't read a thread's own memory. This refuses one that would.

use crate::Diagnostic;
use crate::analysis::pointers::stack_slot;
use crate::diagnostic::{Errors, Result};
use crate::llvm::Value;
use crate::optimise::tensor_maps::sources;
use crate::program::Program;

pub fn run(program: &Program) -> Result {
    let is_wrong = |call: &Value| sources(*call).any(|source| stack_slot(source).is_some());
    let report = |call: Value| {
        let place = program.sources.blame(call);
        let name = program.operation(call).map_or("a copy".into(), |operation| operation.name);
        Diagnostic::error(format!("`{name}` is given the address of a local variable"))
            .at(place, "the hardware can't read a thread's own memory for this")
            .help(
                "a source must be in global memory. A `TmaDescriptor` may also be a kernel's \
                 parameter, if the kernel does not change it and uses its address only for copies",
            )
    };
    Errors::check(program.module.instructions().filter(is_wrong).map(report).collect())
}
