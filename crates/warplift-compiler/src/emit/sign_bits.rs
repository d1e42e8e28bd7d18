//! In Rust, `-x` and `x.abs()` change the sign bit alone, even of a NaN, and LLVM turns integer code
//! that does the same into them. A GPU's instructions may give any NaN. This works on the bits
//! wherever they are then stored or looked at, and leaves the free forms to arithmetic.

use crate::llvm::{Builder, Module, Opcode};
use crate::target::Target;

pub fn run(module: &Module, target: &Target) {
    for change in module.instructions() {
        let negates = change.opcode() == Opcode::FNeg;
        if !negates && !change.calls_any(&["llvm.fabs."]) {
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
                || user.calls_any(&["llvm.copysign."])
        });
        let assembly = (target.assembly.sign)(change.ty(), negates);
        let Some((text, constraints)) = assembly.filter(|_| !observers.is_empty()) else {
            continue;
        };
        let exact = Builder::before(change).compute(change.ty(), text, constraints, &[source]);
        for user in observers {
            user.replace_operands(|operand| (operand == change).then_some(exact));
        }
    }
}
