//! `black_box` is empty assembly that takes a pointer in the host's kind of register, which the
//! back end would read as 32 bits wide. This gives it the target's kind.

use warplift_abi::op::Scalar;

use crate::llvm::{Kind, Value};
use crate::program::{Operation, Program};

pub fn run(program: &Program) {
    let is_empty =
        |callee: &Value| callee.kind() == Kind::Assembly && callee.assembly_text().is_empty();
    for call in program.module.instructions().filter(|&call| program.operation(call).is_none()) {
        let Some(assembly) = call.callee().filter(is_empty) else { continue };
        let constraints = match (&*assembly.assembly_constraints(), &call.args()[..]) {
            // A zero-sized value has no address.
            ("~{memory}", []) => "~{memory}".to_owned(),
            ("r,~{memory}", [only]) if only.ty().is_pointer() => {
                format!("{},~{{memory}}", (program.target.assembly.constraint)(Scalar::Pointer))
            }
            _ => continue,
        };
        call.set_callee(call.call_type().assembly("// black_box", &constraints, true));
        Operation::named("black_box").attach(call);
    }
}
