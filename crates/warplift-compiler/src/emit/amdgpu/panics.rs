//! A function that makes a call saves its return address in scratch memory, which every wave of a
//! kernel that could reach it must then be given. This makes leaves of those that report a panic.

use crate::llvm::{Module, Value};
use crate::program::Program;

pub fn flatten(program: &Program, module: &Module) {
    // `module` may have lost its debug information, which says where a function came from.
    let reports = |function: Value| {
        let frame = program.named(&function.name()).definition_frame();
        let path = frame.map(|frame| frame.scope.path());
        path.is_some_and(|path| path.starts_with("warplift_device::panic::"))
    };
    for call in
        module.definitions().filter(|&function| reports(function)).flat_map(Value::instructions)
    {
        if call.defined_callee().is_some_and(reports) {
            call.mark(&["alwaysinline"]);
        }
    }
}
