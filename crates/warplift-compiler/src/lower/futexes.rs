//! `std`'s locks sleep through a system call, which a GPU lacks. This makes each such call return at
//! once. A futex may always wake for no reason, so the locks spin, and keep their meaning.

use crate::llvm::Module;
use crate::source::Sources;

/// `triple` is the program's, which decides the call's number.
pub fn run(module: &Module, sources: Sources, triple: &str) {
    let futex = if triple.starts_with("aarch64-") { 98 } else { 202 };
    let Some(syscall) = module.global("syscall") else { return };
    for call in syscall.calls() {
        let is_futex = call.args().first().and_then(|number| number.as_int()) == Some(futex);
        // Other code may use the operations that do more than wait and wake.
        if is_futex && sources.is_library(call.function()) {
            call.replace_with(call.ty().zero());
        }
    }
}
