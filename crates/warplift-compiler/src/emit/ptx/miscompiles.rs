//! LLVM's NVPTX back end and `ptxas` each get some correct code wrong. This keeps such code from them.
//!
//! `docs/contributing/upstream.md` lists every bug that was tried, with those that can't reach us.

use crate::llvm::{Builder, Kind, Module, Opcode, Value};

/// Rewrites the IR that LLVM would miscompile. Nothing may optimise the module afterwards.
pub fn avoid_in_llvm(module: &Module) {
    for shift in module.instructions() {
        if matches!(shift.opcode(), Opcode::Shl | Opcode::LShr) {
            mask_wide_amount(shift);
            allow_signed_overflow(shift);
        }
    }
}

/// `if n < 64 { x << n } else { 0 }` loses its test, as PTX's shifts clamp their amount. But they see
/// only its low 32 bits. A mask hides that the amount is the value tested.
///
/// llvm/llvm-project#201165. It can go with LLVM 23.
fn mask_wide_amount(shift: Value) {
    let amount = shift.operand(1);
    let bits = shift.ty().lane_bits();
    let mut source = amount;
    while matches!(source.opcode(), Opcode::ZExt | Opcode::SExt | Opcode::Trunc | Opcode::Freeze) {
        source = source.operand(0);
    }
    let is_masked = source.opcode() == Opcode::And
        && source.operand(1).as_int().is_some_and(|mask| (0..bits.into()).contains(&mask));
    let varies = matches!(source.kind(), Kind::Instruction | Kind::Parameter);
    if varies && !is_masked && source.ty().lane_bits() > 32 {
        let mask = amount.ty().splat(i64::from(bits.next_power_of_two()) - 1);
        shift.set_operand(1, Builder::before(shift).binary(Opcode::And, amount, mask));
    }
}

/// A shift into the sign bit that can't overflow, once extended, becomes a product with the type's
/// minimum, whose sign is wrong.
///
/// llvm/llvm-project#200924. It can go with LLVM 23.
fn allow_signed_overflow(shift: Value) {
    let top = i64::from(shift.ty().lane_bits()) - 1;
    if shift.opcode() == Opcode::Shl && shift.operand(1).as_int().is_none_or(|by| by == top) {
        shift.allow_signed_wrapping();
    }
}

/// A row's text for an operation on two 16-bit integers, signed or not.
#[rustfmt::skip]
macro_rules! in_32_bits {
    ($operation:literal, $sign:literal) => {
        concat!(
            "{ .reg .b32 %a, %b; cvt.", $sign, "32.", $sign, "16 %a, $1; cvt.", $sign, "32.", $sign, "16 %b, $2; ",
            $operation, ".", $sign, "32 %a, %a, %b; cvt.u16.u32 $0, %a; }"
        )
    };
}

/// Instructions that `ptxas` miscompiles, each with others that do the same. `$0` is the result.
///
/// The back end makes these of its own accord, so they can't be avoided in the IR. The `ptxas` that
/// matters is the driver's, so a row can go only when no supported driver has its bug.
const RESPELLINGS: &[(&str, &str)] = &[
    // On sm_90 and sm_100, `max(max(-a, b), c)` loses its negation: pytorch/pytorch#190973. Not fixed
    // in CUDA 13.3.
    ("neg.s32", "not.b32 $0, $1; add.s32 $0, $0, 1;"),
    // Negating `i16::MIN` gives 32768, which later instructions see: llvm/llvm-project#160482. So does
    // subtracting it from a register that `ptxas` finds to be zero. NVIDIA/cccl#10958 has it in CUDA 13.3.
    ("neg.s16", "not.b16 $0, $1; add.s16 $0, $0, 1;"),
    ("sub.s16", "mad.lo.s16 $0, $2, -1, $1;"),
    ("abs.s16", "{ .reg .b32 %a; cvt.s32.s16 %a, $1; abs.s32 %a, %a; cvt.u16.u32 $0, %a; }"),
    // From sm_90, comparing the result with an operand gives the wrong answer: m058, m059 and m064 of
    // SemiAnalysisAI/FuzzX. Not fixed in CUDA 13.3.
    ("min.s16", in_32_bits!("min", "s")),
    ("max.s16", in_32_bits!("max", "s")),
    ("min.u16", in_32_bits!("min", "u")),
    ("max.u16", in_32_bits!("max", "u")),
    // A constant operand may become zero: triton-lang/triton#11581. Fixed in CUDA 13.3.
    (
        "add.s16x2",
        "{ .reg .b16 %a, %b, %c, %d; mov.b32 {%a, %b}, $1; mov.b32 {%c, %d}, $2; \
         add.s16 %a, %a, %c; add.s16 %b, %b, %d; mov.b32 $0, {%a, %b}; }",
    ),
];

/// Rewrites the PTX that `ptxas` would miscompile.
pub fn avoid_in_ptxas(code: Vec<u8>) -> Vec<u8> {
    let mut out = String::with_capacity(code.len());
    for line in String::from_utf8_lossy(&code).lines() {
        out.extend([respell(line).as_deref().unwrap_or(line), "\n"]);
    }
    out.into_bytes()
}

/// LLVM puts each instruction on its own line, with no predicate.
fn respell(line: &str) -> Option<String> {
    let (name, rest) = line.trim_start().split_once([' ', '\t'])?;
    let (_, template) = RESPELLINGS.iter().find(|(miscompiled, _)| *miscompiled == name)?;
    let (operands, after) = rest.split_once(';')?;
    let operands = operands.split(',').map(str::trim).zip(["$0", "$1", "$2"]);
    let fill = |text: String, (operand, hole)| text.replace(hole, operand);
    Some(format!("\t{}{after}", operands.fold((*template).to_owned(), fill)))
}

#[cfg(test)]
mod tests {
    use super::respell;

    #[test]
    fn only_whole_names_are_respelled() {
        let negation = respell("\tneg.s32 \t%r10, %r1; // why").unwrap();
        assert_eq!(negation, "\tnot.b32 %r10, %r1; add.s32 %r10, %r10, 1; // why");
        assert_eq!(
            respell("\tsub.s16 \t%rs1, 5, %rs2;").unwrap(),
            "\tmad.lo.s16 %rs1, %rs2, -1, 5;"
        );
        assert_eq!(respell("\tmin.s16x2 \t%r1, %r2, %r3;"), None);
        assert_eq!(respell("\t// neg.s32 %r1, %r2;"), None);
    }
}
