//! Logic, shifts, bit counts, bit fields and byte permutations.

use super::rule::{by_type, by_width, each, narrow, on_masks, wide};
use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::exec::{Class, Reg};
use crate::syntax::Ty::{self, *};
use crate::syntax::{Constant, Operand};

/// A mask of the low `count` bits.
fn ones(count: u64) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// Emits the negation of a predicate into a temporary.
pub(crate) fn negate(d: &mut Decoder<'_>, predicate: Reg) -> Reg {
    d.derive(on_masks(|a, _| !a), Class::Pred, &[predicate])
}

/// `and`, `or` or `xor` on masks.
pub(super) fn boolean(name: &str) -> fn(u32, u32) -> u32 {
    match name {
        "and" => |a, b| a & b,
        "or" => |a, b| a | b,
        _ => |a, b| a ^ b,
    }
}

pub(super) fn logic(d: &mut Decoder<'_>) -> Result<()> {
    let ty = d.ty(&[Pred, B16, B32, B64])?;
    let rule = match (d.name, ty) {
        ("not", Pred) => on_masks(|a, _| !a),
        (name, Pred) => on_masks(boolean(name)),
        ("not", _) => by_width!(ty, T, |a: T| !a),
        ("and", _) => by_width!(ty, T, |a: T, b: T| a & b),
        ("or", _) => by_width!(ty, T, |a: T, b: T| a | b),
        _ => by_width!(ty, T, |a: T, b: T| a ^ b),
    };
    d.compute(rule, ty, &[ty; 2][..if d.name == "not" { 1 } else { 2 }])
}

pub(super) fn look_up(d: &mut Decoder<'_>) -> Result<()> {
    let ty = d.ty(&[B32])?;
    let [.., Operand::Constant(Constant::Integer(table @ ..=255))] = *d.exactly::<5>()? else {
        return Err(bad_form());
    };
    d.operands = &d.operands[..4];
    let rows: [u32; 8] = std::array::from_fn(|row| (table as u32 >> row & 1).wrapping_neg());
    let rule = wide(move |a: u32, b: u32, c: u32| {
        let pick = |by: u32, clear: u32, set: u32| clear & !by | set & by;
        let by_b = |row: usize| {
            pick(b, pick(c, rows[row], rows[row + 1]), pick(c, rows[row + 2], rows[row + 3]))
        };
        pick(a, by_b(0), by_b(4))
    });
    d.compute(rule, ty, &[ty; 3])
}

pub(super) fn shift(d: &mut Decoder<'_>) -> Result<()> {
    let left = d.name == "shl";
    let ty = d.ty(&[B16, B32, B64, U16, U32, U64, S16, S32, S64][..if left { 3 } else { 9 }])?;
    let rule = match left {
        true => by_width!(ty, T, T::unbounded_shl),
        false => by_type!(ty, T, T::unbounded_shr),
    };
    d.compute(rule, ty, &[ty, U32])
}

pub(super) fn funnel(d: &mut Decoder<'_>) -> Result<()> {
    let (left, wraps) = (d.mode(&["l", "r"])? == "l", d.mode(&["wrap", "clamp"])? == "wrap");
    let kept = if wraps { 31 } else { u32::MAX };
    let rule = wide(move |low: u32, high: u32, count: u32| {
        let count = (count & kept).min(32);
        let down = if left { 32 - count } else { count };
        low.unbounded_shr(down) | high.unbounded_shl(32 - down)
    });
    let ty = d.ty(&[B32])?;
    d.compute(rule, ty, &[ty; 3])
}

pub(super) fn count(d: &mut Decoder<'_>) -> Result<()> {
    let ty = match d.name {
        "bfind" => d.ty(&[U32, U64, S32, S64])?,
        "cnot" => d.ty(&[B16, B32, B64])?,
        _ => d.ty(&[B32, B64])?,
    };
    let unused = u64::from(64 - ty.bits());
    let (rule, result) = match d.name {
        "popc" => (each(|[a, ..]| a.count_ones().into()), U32),
        "clz" => (each(move |[a, ..]| u64::from(a.leading_zeros()) - unused), U32),
        "brev" => (each(move |[a, ..]| a.reverse_bits() >> unused), ty),
        "cnot" => (each(move |[a, ..]| (ty.extend(a) == 0).into()), ty),
        _ => {
            let as_shift = d.flag("shiftamt");
            let rule = each(move |[a, ..]| {
                let number = ty.number(a);
                match number.max(!number).checked_ilog2() {
                    Some(top) if as_shift => (ty.bits() - 1 - top).into(),
                    top => top.unwrap_or(u32::MAX).into(),
                }
            });
            (rule, U32)
        }
    };
    d.compute(rule, result, &[ty])
}

pub(super) fn field(d: &mut Decoder<'_>) -> Result<()> {
    let wraps = matches!(d.name, "bmsk" | "szext") && d.mode(&["wrap", "clamp"])? == "wrap";
    let bounded = move |count: u64| if wraps { count & 31 } else { count.min(32) };
    match d.name {
        "bfe" => {
            let ty = d.ty(&[U32, U64, S32, S64])?;
            let kept = place_bits(ty);
            let rule = each(move |[a, start, length, _]| {
                // A field that passes the top of `a` goes on in its extension.
                extend(
                    (ty.number(a) >> (start & kept).min(127)) as u64,
                    length & kept,
                    ty.is_signed(),
                )
            });
            d.compute(rule, ty, &[ty, U32, U32])
        }
        "bfi" => {
            let ty = d.ty(&[B32, B64])?;
            let kept = place_bits(ty);
            let rule = each(move |[a, b, start, length]| {
                let place = |bits: u64| bits.unbounded_shl((start & kept) as u32);
                b ^ (b ^ place(a)) & place(ones(length & kept))
            });
            d.compute(rule, ty, &[ty, ty, U32, U32])
        }
        "bmsk" => {
            let ty = d.ty(&[B32])?;
            d.compute(each(move |[a, b, ..]| ones(bounded(b)) << bounded(a)), ty, &[ty, ty])
        }
        "szext" => {
            let ty = d.ty(&[U32, S32])?;
            d.compute(each(move |[a, b, ..]| extend(a, bounded(b), ty == S32)), ty, &[ty, U32])
        }
        _ => {
            let ty = d.ty(&[B32])?;
            d.compute(narrow(find_set_bit), ty, &[ty; 3])
        }
    }
}

/// The bits of a field's start and length that count. PTX says 8, but for 64-bit types `ptxas`
/// shifts by the whole word.
fn place_bits(ty: Ty) -> u64 {
    if ty.bits() == 64 { u32::MAX.into() } else { 0xff }
}

/// Extends the low `length` bits of `value`.
fn extend(value: u64, length: u64, signed: bool) -> u64 {
    let negative = signed && length > 0 && value >> (length.min(64) - 1) & 1 != 0;
    if negative { value | !ones(length) } else { value & ones(length) }
}

fn find_set_bit(mask: u32, base: u32, offset: i32) -> u32 {
    let is_set = |bit: &u32| mask.unbounded_shr(*bit) & 1 != 0;
    let skipped = (offset.unsigned_abs() as usize).saturating_sub(1);
    let found = match offset {
        _ if base > 31 => None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(u32::MAX)
}

/// The four selectors that each named mode of `prmt` chooses from.
const PERMUTATIONS: [(&str, [u32; 4]); 6] = [
    ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
    ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
    ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
    ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
    ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
    ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
];

pub(super) fn permute(d: &mut Decoder<'_>) -> Result<()> {
    fn select(a: u32, b: u32, selector: u32) -> u32 {
        let byte = |index: u32| {
            let nibble = selector >> (index * 4);
            let byte = (if nibble & 4 == 0 { a } else { b }) >> ((nibble & 3) * 8) & 0xff;
            (if nibble & 8 == 0 { byte } else { (byte >> 7) * 0xff }) << (index * 8)
        };
        byte(0) | byte(1) | byte(2) | byte(3)
    }
    let rule = match d.choice(&PERMUTATIONS) {
        Some(selectors) => narrow(move |a, b, c: u32| select(a, b, selectors[c as usize & 3])),
        None => wide(select),
    };
    let ty = d.ty(&[B32])?;
    d.compute(rule, ty, &[ty; 3])
}
