//! In Rust, `-x` and `x.abs()` change the sign bit alone, even of a NaN, and LLVM turns integer code
//! that does the same into them. A GPU's instructions may give any NaN. This works on the bits
//! wherever they are then stored or looked at, and leaves the free forms to arithmetic.

use crate::llvm::{Builder, Module, Opcode, Value};
use crate::target::Target;

pub fn run(module: &Module, target: &Target) {
    let calls = |it: Value, name| it.callee().is_some_and(|it| it.name().starts_with(name));
    for change in module.instructions() {
        let negates = change.opcode() == Opcode::FNeg;
        if !negates && !calls(change, "llvm.fabs.") {
            continue;
        }
        // The sign of a NaN that arithmetic makes is unspecified anyway.
        let source = change.operand(0);
        if matches!(source.opcode(), Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::FDiv) {
            continue;
        }
        let mut observers = change.users();
        observers.retain(|&user| {
            matches!(user.opcode(), Opcode::BitCast | Opcode::Store | Opcode::Return)
                || calls(user, "llvm.copysign.")
        });
        let assembly = (target.sign_assembly)(change.ty(), negates);
        let Some((text, constraints)) = assembly.filter(|_| !observers.is_empty()) else {
            continue;
        };
        let signature = change.ty().function(&[change.ty()]);
        let assembly = signature.assembly(text, constraints, false);
        let exact = Builder::before(change).call_as(signature, assembly, &[source]);
        exact.mark_pure();
        for user in observers {
            let places = user.operands().enumerate().filter(|&(_, operand)| operand == change);
            places.for_each(|(index, _)| user.set_operand(index, exact));
        }
    }
}
