//! The back end computes some instructions inexactly, slowly, or not at all. This calls the device
//! library's functions in their place, once the cases with a simple answer have been folded.

use crate::llvm::{Builder, Opcode, Type, TypeKind, Value};
use crate::program::Program;

/// The functions for an unsigned and a signed 128-bit integer.
const DIVISIONS: [&str; 4] = ["__udivti3", "__divti3", "__umodti3", "__modti3"];
const TO_F32: [&str; 2] = ["__floatuntisf", "__floattisf"];
const TO_F64: [&str; 2] = ["__floatuntidf", "__floattidf"];
const FROM_F32: [&str; 2] = ["__fixunssfti", "__fixsfti"];
const FROM_F64: [&str; 2] = ["__fixunsdfti", "__fixdfti"];

/// The functions that may do an instruction's work, and which of them does it as it stands. The
/// optimiser may yet find that a signed operand is never negative.
fn family(instruction: Value) -> Option<(&'static [&'static str], usize)> {
    use {Opcode::*, TypeKind::*};
    let opcode = instruction.opcode();
    let signed = usize::from(matches!(opcode, SDiv | SRem | SIToFP | FPToSI));
    let source = || instruction.operand(0).ty().kind();
    Some(match (opcode, instruction.ty().kind()) {
        // NVPTX computes `x - trunc(x / y) * y`, which is wrong for a large quotient.
        (FRem, Float(32)) => (&["fmodf"], 0),
        (FRem, Float(64)) => (&["fmod"], 0),
        (UDiv | SDiv, Int(65..=128)) => (&DIVISIONS, signed),
        (URem | SRem, Int(65..=128)) => (&DIVISIONS, 2 + signed),
        (UIToFP | SIToFP, Float(32)) if matches!(source(), Int(65..=128)) => (&TO_F32, signed),
        (UIToFP | SIToFP, Float(64)) if matches!(source(), Int(65..=128)) => (&TO_F64, signed),
        (FPToUI | FPToSI, Int(65..=128)) if source() == Float(32) => (&FROM_F32, signed),
        (FPToUI | FPToSI, Int(65..=128)) if source() == Float(64) => (&FROM_F64, signed),
        _ => return None,
    })
}

pub fn helpers(instruction: Value) -> &'static [&'static str] {
    family(instruction).map_or(&[], |(names, _)| names)
}

pub fn run(program: &Program) {
    let widen = |ty: Type| if let TypeKind::Int(_) = ty.kind() { Type::int(128) } else { ty };
    for instruction in program.module.instructions() {
        let Some((names, index)) = family(instruction) else { continue };
        let builder = Builder::before(instruction);
        let extend = if index % 2 == 1 { Opcode::SExt } else { Opcode::ZExt };
        let operands: Vec<_> =
            instruction.operands().map(|arg| builder.cast(extend, arg, widen(arg.ty()))).collect();
        // If the library has none, validation reports the bare name.
        let name = program.helpers.get(names[index]).map_or(names[index], String::as_str);
        let result = builder.call_named(name, widen(instruction.ty()), &operands);
        instruction.replace_with(builder.cast(Opcode::Trunc, result, instruction.ty()));
    }
}
