//! The back end computes some instructions inexactly, or not at all. This calls the device
//! library's functions in their place.

use crate::llvm::{Builder, Opcode, TypeKind, Value};
use crate::program::Program;

/// The function that does an instruction's work, if it needs one.
pub fn helper(instruction: Value) -> &'static [&'static str] {
    match (instruction.opcode(), instruction.ty().kind()) {
        // NVPTX computes `x - trunc(x / y) * y`, which is wrong for a large quotient.
        (Opcode::FRem, TypeKind::Float(32)) => &["fmodf"],
        (Opcode::FRem, TypeKind::Float(64)) => &["fmod"],
        _ => &[],
    }
}

pub fn run(program: &Program) {
    for instruction in program.module.instructions() {
        let [helper] = helper(instruction) else { continue };
        let operands: Vec<_> = instruction.operands().collect();
        let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
        // If the library has none, validation reports the bare name.
        let name = program.found.helpers.get(helper).map_or(*helper, String::as_str);
        let function = program.module.declare(name, instruction.ty().function(&types));
        instruction.replace_with(Builder::before(instruction).call(function, &operands));
    }
}
