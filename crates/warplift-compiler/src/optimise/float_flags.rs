//! `libm` reads a local variable volatilely to raise a floating-point flag. A GPU has no such flags,
//! and the read would cost every kernel that uses the routine a stack frame. This makes it ordinary.

use crate::llvm::{Module, Opcode};

pub fn run(module: &Module) {
    let layout = module.layout();
    for load in module.instructions() {
        if load.opcode() == Opcode::Load
            && load.is_volatile()
            && load.operand(0).base_and_offset(layout).0.opcode() == Opcode::Alloca
            && load.frames().any(|frame| frame.scope.path().starts_with("libm::"))
        {
            load.set_volatile(false);
        }
    }
}
