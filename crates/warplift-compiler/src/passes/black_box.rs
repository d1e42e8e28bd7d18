//! `black_box` is empty assembly that takes a pointer in the host's kind of register, which the
//! back end would read as 32 bits wide. This gives it the target's kind.

use crate::llvm::Kind;
use crate::program::{Operation, Program};

pub fn run(program: &mut Program) {
    let constraints = format!("{},~{{memory}}", program.target.pointer_constraint);
    // A comment, so that it can be told from the host's own empty assembly.
    const TEXT: &str = "// black_box";
    for call in program.module.instructions() {
        let Some(assembly) = call.callee().filter(|it| it.kind() == Kind::Assembly) else {
            continue;
        };
        let pointer = matches!(call.args()[..], [only] if only.ty().is_pointer());
        if pointer
            && assembly.assembly_text().is_empty()
            && assembly.assembly_constraints() == "r,~{memory}"
        {
            call.set_callee(call.call_type().assembly(TEXT, &constraints, true));
        }
    }
    program.operations.insert(TEXT.into(), Operation { name: "black_box".into(), least_arch: 0 });
}
