//! `black_box` is empty assembly that takes a pointer in the host's kind of register, which the
//! back end would read as 32 bits wide. This gives it the target's kind.

use crate::llvm::Kind;
use crate::program::{Operation, Program};

/// A comment, so that it can be told from the host's own assembly.
const TEXT: &str = "// black_box";

pub fn run(program: &mut Program) {
    for call in program.module.instructions() {
        let is_empty =
            |it: &crate::llvm::Value| it.kind() == Kind::Assembly && it.assembly_text().is_empty();
        let Some(assembly) = call.callee().filter(is_empty) else { continue };
        let constraints = match (&*assembly.assembly_constraints(), &call.args()[..]) {
            // A zero-sized value has no address.
            ("~{memory}", []) => "~{memory}".to_owned(),
            ("r,~{memory}", [only]) if only.ty().is_pointer() => {
                format!("{},~{{memory}}", program.target.pointer_constraint)
            }
            _ => continue,
        };
        call.set_callee(call.call_type().assembly(TEXT, &constraints, true));
    }
    program
        .operations
        .insert(TEXT.into(), Operation { name: "black_box".into(), ..Operation::default() });
}
