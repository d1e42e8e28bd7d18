//! `llc` 22 turns a `zext` of a `trunc` into a mask, and forgets to narrow what it masks. This writes
//! the mask itself. It can go once the `language` suite passes `spirv-val` without it.

use super::code::Code;
use crate::llvm::{Module, Opcode, Value};

pub fn is_narrowed_and_widened(value: Value) -> bool {
    value.opcode() == Opcode::ZExt && value.operand(0).opcode() == Opcode::Trunc
}

pub fn run(module: &Module) {
    for extension in module.instructions().filter(|&value| is_narrowed_and_widened(value)) {
        let mut source = extension.operand(0);
        let (Some(kept), Some(bits)) = (source.bits(), extension.bits()) else { continue };
        while source.opcode() == Opcode::Trunc {
            source = source.operand(0);
        }
        let code = Code::before(extension);
        let resized = code.resize(source, bits, false);
        extension.replace_with(code.op_by(Opcode::And, resized, (1 << kept) - 1));
    }
}
