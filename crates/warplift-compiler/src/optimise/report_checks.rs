//! A debug build checks the pointers that the panic report is written through, and a failed check
//! would write the report. Every kernel that can panic would then seem to recurse, and be given
//! gigabytes of stack. This makes such a check stop the thread instead.

use crate::llvm::{Builder, Type, Value};
use crate::program::Program;

pub fn run(program: &Program) {
    let reports = |function: &Value| function.path().starts_with("warplift_device::panic::");
    for call in program.module.definitions().filter(reports).flat_map(Value::instructions) {
        if program.is_panic(call) && !call.defined_callee().as_ref().is_some_and(reports) {
            Builder::before(call).call_named("llvm.trap", Type::void(), &[]);
            call.erase();
        }
    }
}
