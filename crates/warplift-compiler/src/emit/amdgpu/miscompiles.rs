//! LLVM's AMDGPU back end gets some correct code wrong, mostly where it knows some of a value's bits.
//! This hides those values behind empty assembly, and turns off the instructions that it picks wrongly.
//!
//! `docs/contributing/upstream.md` lists every bug that was tried, with those that can't reach us.

use crate::emit::narrow_indices;
use crate::llvm::{Builder, Kind, Module, Opcode, Type, TypeKind, Value};

/// `v_bitop3` gets wrong truth tables (llvm/llvm-project#198556; it can return with LLVM 24), and
/// `v_dot4` wrong operands (#198412, and #220169, which has no fix yet).
pub const FEATURES: &str = "-bitop3-insts,-dot1-insts,-dot8-insts";

/// How many operations the back end looks through for the source of a byte.
const BYTE_SEARCH_DEPTH: u32 = 6;

/// Nothing may optimise the module afterwards.
pub fn avoid(module: &Module) {
    // It has run once, but AMD's own passes have undone its work.
    narrow_indices::run(module);
    for instruction in module.instructions().collect::<Vec<_>>() {
        match instruction.opcode() {
            Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => division(instruction),
            Opcode::Mul => wide_product(instruction),
            Opcode::Select => float_selection(instruction),
            Opcode::AShr => sign_bytes(instruction),
            Opcode::SExt => {
                carry(instruction);
                sign_bytes(instruction);
            }
            Opcode::ZExt => {
                carry(instruction);
                wrapping_index(instruction);
            }
            _ => {}
        }
    }
}

/// Operands that are known to be small are divided as floats, which are too coarse for 23 or 24 bits,
/// or in a narrower type, which can't hold its minimum over -1.
///
/// llvm/llvm-project#196418, #201186, #202753, #203436, #204469 and #209711. It can go with LLVM 24.
fn division(division: Value) {
    let is_by_constant = division.operand(1).as_int().is_some();
    let bits = division.ty().lane_bits();
    if bits > 32 || bits > 16 && !is_by_constant {
        hide_operand(division, 0);
    }
}

/// A product of two 24-bit numbers drops their masks, and may then become a `v_mad_u64_u32`, which
/// reads all 32 bits.
///
/// m054 of SemiAnalysisAI/FuzzX. No fix is known.
fn wide_product(product: Value) {
    if product.ty().lane_bits() != 64 {
        return;
    }
    // A factor that stays an extension of 32 bits keeps the product to one instruction.
    let is_extension = |factor: Value| {
        matches!(factor.opcode(), Opcode::ZExt | Opcode::SExt)
            && factor.operand(0).bits().is_some_and(|bits| bits <= 32)
    };
    let Some(side) = (0..2).find(|&side| is_extension(product.operand(side))) else {
        return hide_operand(product, 0);
    };
    let builder = Builder::before(product);
    let factor = product.operand(side);
    let signed = factor.opcode() == Opcode::SExt;
    let word = hidden(&builder, builder.resize(factor.operand(0), 32, signed));
    product.set_operand(side, builder.resize(word, 64, signed));
}

/// `if x < k || x > k { y } else { k }` gives `x` in place of the constant `k`, even if it is a NaN.
///
/// m092 of SemiAnalysisAI/FuzzX. No fix is known.
fn float_selection(select: Value) {
    let condition = select.operand(0);
    for side in [1, 2] {
        let choice = select.operand(side);
        let is_compared = condition.opcode() == Opcode::FCmp && choice == condition.operand(1);
        if is_compared && choice.kind() == Kind::Data {
            hide_operand(select, side);
        }
    }
}

/// In gathering bytes for `v_perm_b32`, copies of a sign bit are taken for other bytes.
///
/// llvm/llvm-project#198708. It can go with LLVM 23.
fn sign_bytes(signed: Value) {
    fn is_gathered(value: Value, depth: u32) -> bool {
        value.users().into_iter().any(|user| {
            use Opcode::{And, LShr, Or, Shl, Trunc, ZExt};
            let moves_bytes = matches!(user.opcode(), And | Shl | LShr | Trunc | ZExt)
                || user.calls_any(&["llvm.bswap."]);
            user.opcode() == Or
                || user.calls_any(&["llvm.fsh"])
                || moves_bytes && depth > 0 && is_gathered(user, depth - 1)
        })
    }
    if is_gathered(signed, BYTE_SEARCH_DEPTH) {
        hide_result(signed);
    }
}

/// Adding a flag to a sum becomes one addition with a carry in, whose carry out is then that of all three.
///
/// llvm/llvm-project#204362. It can go with LLVM 23.
fn carry(extension: Value) {
    let adds = |user: Value| {
        matches!(user.opcode(), Opcode::Add | Opcode::Sub)
            || user.callee_name().is_some_and(|name| name.contains(".with.overflow."))
    };
    let is_flag = extension.operand(0).bits() == Some(1) && extension.bits() == Some(32);
    if is_flag && extension.users().into_iter().any(adds) {
        hide_result(extension);
    }
}

/// Two accesses are joined if their narrow indices differ by one, though one of them may have wrapped.
/// For NVIDIA the constants have left the indices by then.
///
/// llvm/llvm-project#223500. It has no fix yet.
fn wrapping_index(index: Value) {
    let is_index = index.users().iter().any(|user| user.opcode() == Opcode::GetElementPtr);
    if is_index && index.operand(0).opcode() == Opcode::Add {
        hide_operand(index, 0);
    }
}

fn hide_operand(instruction: Value, side: usize) {
    instruction.set_operand(side, hidden(&Builder::before(instruction), instruction.operand(side)));
}

fn hide_result(instruction: Value) {
    let users = instruction.users();
    let copy = hidden(&Builder::after(instruction), instruction);
    for user in users {
        user.replace_operands(|operand| (operand == instruction).then_some(copy));
    }
}

/// The same value, of which the back end knows nothing.
fn hidden(builder: &Builder, value: Value) -> Value {
    let in_register = |value: Value| builder.compute(value.ty(), "", "=v,0", &[value]);
    match value.ty().kind() {
        TypeKind::Int(bits @ ..=64) => {
            let whole = builder.resize(value, bits.next_power_of_two().max(32), false);
            builder.resize(in_register(whole), bits, false)
        }
        TypeKind::Float(_) => in_register(value),
        TypeKind::Vector(_, lanes) => (0..lanes).fold(value, |vector, lane| {
            let lane = Type::int(32).constant(lane.into());
            builder.insert_lane(vector, hidden(builder, builder.lane(value, lane)), lane)
        }),
        _ => value,
    }
}
