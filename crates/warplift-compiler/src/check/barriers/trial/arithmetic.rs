//! LLVM's integer instructions and intrinsics, on numbers of up to 64 bits.

use crate::llvm::{Opcode, Predicate, Relation, Type, TypeKind};

/// The width of a type that a trial computes with.
pub fn width(ty: Type) -> Option<u32> {
    match ty.kind() {
        TypeKind::Int(bits @ ..=64) => Some(bits),
        TypeKind::Pointer(_) => Some(64),
        _ => None,
    }
}

pub fn truncate(number: i128, bits: u32) -> u64 {
    number as u64 & u64::MAX >> (64 - bits)
}

pub fn extend(number: u64, bits: u32, signed: bool) -> i128 {
    if signed {
        ((number << (64 - bits)).cast_signed() >> (64 - bits)).into()
    } else {
        number.into()
    }
}

pub fn binary(opcode: Opcode, left: u64, right: u64, bits: u32) -> Option<u64> {
    use Opcode::*;
    let [a, b] = [left, right].map(|side| extend(side, bits, matches!(opcode, SDiv | SRem | AShr)));
    let result = match opcode {
        Add => a + b,
        Sub => a - b,
        Mul => a.wrapping_mul(b),
        UDiv | SDiv => a.checked_div(b)?,
        URem | SRem => a.checked_rem(b)?,
        Shl | LShr | AShr if right >= bits.into() => return None,
        Shl => a << right,
        LShr | AShr => a >> right,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        _ => return None,
    };
    Some(truncate(result, bits))
}

pub fn compare(predicate: Predicate, left: u64, right: u64, bits: u32) -> bool {
    let [a, b] = [left, right].map(|side| extend(side, bits, predicate.signed));
    match predicate.relation {
        Relation::Equal => a == b,
        Relation::Unequal => a != b,
        Relation::Greater => a > b,
        Relation::AtLeast => a >= b,
        Relation::Less => a < b,
        Relation::AtMost => a <= b,
    }
}

/// One field of the result of an intrinsic, whose name is given as in `["uadd", "sat", "i32"]`.
/// `bits` is the operands' width, and the result is yet to be cut to its own.
pub fn intrinsic(name: &[&str], field: usize, [left, right]: [u64; 2], bits: u32) -> Option<i128> {
    let signed = name[0].starts_with('s') || name[0] == "abs";
    let [a, b] = [left, right].map(|side| extend(side, bits, signed));
    let least = if signed { -1 << (bits - 1) } else { 0 };
    let most = least + (1 << bits) - 1;
    let exact = match name[0] {
        "uadd" | "sadd" => a + b,
        "usub" | "ssub" => a - b,
        "umul" | "smul" => a.wrapping_mul(b),
        "umin" | "smin" => a.min(b),
        "umax" | "smax" => a.max(b),
        "ucmp" | "scmp" => (a - b).signum(),
        "abs" => a.abs(),
        "expect" => a,
        "ctpop" => left.count_ones().into(),
        "ctlz" => (left.leading_zeros() - (64 - bits)).into(),
        "cttz" => left.trailing_zeros().min(bits).into(),
        _ => return None,
    };
    Some(match (name[1], field) {
        ("sat", _) => exact.clamp(least, most),
        ("with", 1) => (!(least..=most).contains(&exact)).into(),
        _ => exact,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_rust_on_every_pair_of_bytes() {
        for (a, b) in (0..=u8::MAX).flat_map(|a| (0..=u8::MAX).map(move |b| (a, b))) {
            let [x, y] = [a, b].map(u8::cast_signed);
            let op = |opcode| binary(opcode, a.into(), b.into(), 8).map(|result| result as u8);
            assert_eq!(op(Opcode::Sub), Some(a.wrapping_sub(b)));
            assert_eq!(op(Opcode::URem), a.checked_rem(b));
            assert_eq!(op(Opcode::SDiv), (y != 0).then(|| x.wrapping_div(y).cast_unsigned()));
            assert_eq!(op(Opcode::AShr), x.checked_shr(b.into()).map(i8::cast_unsigned));
            let call = |name: [&str; 2], field| intrinsic(&name, field, [a.into(), b.into()], 8);
            assert_eq!(call(["ssub", "sat"], 0), Some(x.saturating_sub(y).into()));
            assert_eq!(call(["uadd", "sat"], 0), Some(a.saturating_add(b).into()));
            assert_eq!(call(["smul", "with"], 1), Some(x.overflowing_mul(y).1.into()));
            assert_eq!(call(["usub", "with"], 1), Some((a < b).into()));
            assert_eq!(call(["ctlz", "i8"], 0), Some(a.leading_zeros().into()));
            let less = Predicate { relation: Relation::Less, signed: true };
            assert_eq!(compare(less, a.into(), b.into(), 8), x < y);
        }
    }
}
