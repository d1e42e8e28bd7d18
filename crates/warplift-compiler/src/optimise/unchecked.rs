//! `unchecked_indexing` would otherwise do nothing. This declares that such a kernel's bounds checks
//! never fail, in its own body and in all that is inlined there.

use crate::llvm::{Builder, Type, Value};
use crate::program::Program;

/// The device library's `panic_bounds_check`.
const BOUNDS_PANIC: &str = "warplift_device::panic::out_of_bounds";

pub fn run(program: &Program, everywhere: bool) {
    let kernels = program.kernels_and_entries();
    for (_, entry) in kernels.filter(|(kernel, _)| everywhere || kernel.unchecked_indexing) {
        for call in entry.instructions() {
            if call.callee().is_some_and(|callee| callee.path() == BOUNDS_PANIC) {
                let never = Value::boolean(false);
                Builder::before(call).call_named("llvm.assume", Type::void(), &[never]);
                call.erase();
            }
        }
    }
}
