//! Integer arithmetic.

use super::movement::copy;
use super::rule::{Rule, by_type, by_width, each, wide};
use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::exec::Class;
use crate::syntax::Ty::{self, *};

pub(super) const TYPES: [Ty; 6] = [U16, U32, U64, S16, S32, S64];

fn saturate(value: i128) -> u64 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as u64
}

pub(super) fn binary(d: &mut Decoder<'_>) -> Result<()> {
    let ty = d.ty(&[U16, U32, U64, S16, S32, S64, U16x2, S16x2])?;
    let relu = matches!((d.name, ty), ("min" | "max", S32 | S16x2)) && d.flag("relu");
    let saturates = matches!((d.name, ty), ("add" | "sub", S32)) && d.flag("sat");
    let rule = match d.name {
        _ if relu || matches!(ty, U16x2 | S16x2) => packed(d, ty, relu)?,
        "add" if saturates => each(|[a, b, ..]| saturate(S32.number(a) + S32.number(b))),
        "sub" if saturates => each(|[a, b, ..]| saturate(S32.number(a) - S32.number(b))),
        "add" => by_width!(ty, T, T::wrapping_add),
        "sub" => by_width!(ty, T, T::wrapping_sub),
        "min" => by_type!(ty, T, |a: T, b: T| if a < b { a } else { b }),
        "max" => by_type!(ty, T, |a: T, b: T| if a > b { a } else { b }),
        name => {
            let remainder = name == "rem";
            each(move |[a, b, ..]| match (ty.extend(a), ty.extend(b), ty.is_signed()) {
                // PTX leaves this unspecified, and it does not trap.
                (_, 0, _) => u64::MAX,
                (a, b, false) if remainder => a % b,
                (a, b, false) => a / b,
                (a, b, true) if remainder => (a as i64).wrapping_rem(b as i64) as u64,
                (a, b, true) => (a as i64).wrapping_div(b as i64) as u64,
            })
        }
    };
    d.compute(rule, ty, &[ty, ty])
}

/// `add`, `min` and `max` on two halves, or with `.relu`.
fn packed(d: &Decoder<'_>, ty: Ty, relu: bool) -> Result<Rule> {
    let combine: fn(i128, i128) -> i128 = match d.name {
        "add" => |a, b| a + b,
        "min" => Ord::min,
        "max" => Ord::max,
        _ => return Err(bad_form()),
    };
    let element = match ty {
        U16x2 => U16,
        S16x2 => S16,
        _ => ty,
    };
    Ok(each(move |[a, b, ..]| {
        let part = |shift: u32| {
            let value = combine(element.number(a >> shift), element.number(b >> shift));
            if relu { value.max(0) as u64 } else { value as u64 }
        };
        if element == ty { part(0) } else { part(0) & 0xffff | part(16) << 16 }
    }))
}

pub(super) fn unary(d: &mut Decoder<'_>) -> Result<()> {
    let ty = d.ty(&[S16, S32, S64])?;
    let rule = match d.name {
        "neg" => by_width!(ty, T, T::wrapping_neg),
        _ => by_width!(ty, T, |a: T| a.cast_signed().wrapping_abs()),
    };
    d.compute(rule, ty, &[ty])
}

/// The upper half of a product of two `ty`.
fn high_product(ty: Ty, a: u64, b: u64) -> u64 {
    (ty.number(a).wrapping_mul(ty.number(b)) >> ty.bits()) as u64
}

pub(super) fn multiply(d: &mut Decoder<'_>) -> Result<()> {
    let part = d.mode(&["lo", "hi", "wide"])?;
    let ty = d.ty(&TYPES)?;
    let adds = d.name == "mad";
    let result = match (part, ty.bits()) {
        ("wide", 16) => B32,
        ("wide", 32) => B64,
        ("wide", _) => return Err(bad_form()),
        _ => ty,
    };
    let saturates = (part, ty, adds) == ("hi", S32, true) && d.flag("sat");
    let rule = match (part, ty, adds) {
        _ if saturates => {
            each(|[a, b, c, _]| saturate(S32.number(high_product(S32, a, b)) + S32.number(c)))
        }
        ("lo", _, false) => by_width!(ty, T, T::wrapping_mul),
        ("lo", _, true) => by_width!(ty, T, |a: T, b: T, c: T| a.wrapping_mul(b).wrapping_add(c)),
        ("hi", U32, false) => wide(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        ("hi", ..) => each(move |[a, b, c, _]| high_product(ty, a, b).wrapping_add(c)),
        (_, U32, false) => wide(|a: u32, b: u32| u64::from(a) * u64::from(b)),
        (_, S32, false) => wide(|a: i32, b: i32| i64::from(a) * i64::from(b)),
        (_, U32, true) => {
            wide(|a: u32, b: u32, c: u64| c.wrapping_add(u64::from(a) * u64::from(b)))
        }
        (_, S32, true) => {
            wide(|a: i32, b: i32, c: i64| c.wrapping_add(i64::from(a) * i64::from(b)))
        }
        _ => each(move |[a, b, c, _]| ty.extend(a).wrapping_mul(ty.extend(b)).wrapping_add(c)),
    };
    d.compute(rule, result, &[ty, ty, result][..2 + usize::from(adds)])
}

pub(super) fn multiply_24(d: &mut Decoder<'_>) -> Result<()> {
    let part = d.mode(&["lo", "hi"])?;
    let ty = d.ty(&[U32, S32])?;
    let adds = d.name == "mad24";
    let saturates = (part, ty, adds) == ("hi", S32, true) && d.flag("sat");
    let shift = if part == "hi" { 16 } else { 0 };
    let rule = each(move |[a, b, c, _]| {
        let factor = |bits: u64| ty.number(bits << 8) >> 8;
        let sum = ((factor(a) * factor(b)) >> shift) + ty.number(c);
        if saturates { saturate(sum) } else { sum as u64 }
    });
    d.compute(rule, ty, &[ty; 3][..2 + usize::from(adds)])
}

pub(super) fn absolute_difference(d: &mut Decoder<'_>) -> Result<()> {
    let ty = d.ty(&TYPES)?;
    let rule = each(move |[a, b, c, _]| c.wrapping_add(ty.number(a).abs_diff(ty.number(b)) as u64));
    d.compute(rule, ty, &[ty; 3])
}

pub(super) fn dot_product(d: &mut Decoder<'_>) -> Result<()> {
    let four = d.name == "dp4a";
    let skipped = if !four && d.mode(&["lo", "hi"])? == "hi" { 16 } else { 0 };
    let signed = [d.ty(&[U32, S32])? == S32, d.ty(&[U32, S32])? == S32];
    let of_a = [[U16, S16], [U8, S8]][usize::from(four)][usize::from(signed[0])];
    let of_b = if signed[1] { S8 } else { U8 };
    let rule = each(move |[a, b, c, _]| {
        let term = |i| {
            of_a.extend(a >> (i * of_a.bits())).wrapping_mul(of_b.extend(b >> (skipped + i * 8)))
        };
        (0..32 / of_a.bits()).map(term).fold(c, u64::wrapping_add)
    });
    d.compute(rule, B32, &[B32; 3])
}

/// Arithmetic that takes or gives a carry. A subtraction adds the complement, as the hardware does,
/// so after it the flag is clear if it borrowed.
pub(super) fn carrying(d: &mut Decoder<'_>) -> Result<()> {
    let (name, takes) = d.name.strip_suffix('c').map_or((d.name, false), |name| (name, true));
    let gives = d.flag("cc");
    let ty = d.ty(&[U32, S32, U64, S64])?;
    let part = if name == "mad" { Some(d.mode(&["lo", "hi"])?) } else { None };
    let (target, sources) = d.registers(ty, &[ty; 3][..2 + usize::from(part.is_some())])?;
    let (class, last) = (target.class(), sources[sources.len() - 1]);
    let (a, b) = match part {
        None if name == "sub" => {
            (sources[0], d.derive(by_width!(ty, T, |b: T| !b), class, &[last]))
        }
        None => (sources[0], last),
        Some("lo") => (d.derive(by_width!(ty, T, T::wrapping_mul), class, &sources[..2]), last),
        Some(_) => {
            let rule = each(move |[a, b, ..]| high_product(ty, a, b));
            (d.derive(rule, class, &sources[..2]), last)
        }
    };
    let flag = d.carry();
    let carry = if takes { flag } else { d.constant(Class::Pred, (name == "sub").into()) };
    let out = gives.then(|| {
        let rule = by_width!(ty, T, |a: T, b: T, carry: bool| (a > !b) | (carry & (a == !b)));
        d.derive(rule, Class::Pred, &[a, b, carry])
    });
    let sum =
        by_width!(ty, T, |a: T, b: T, carry: bool| a.wrapping_add(b).wrapping_add(carry.into()));
    d.apply(sum, target, &[a, b, carry]);
    out.inspect(|&out| copy(d, flag, out));
    Ok(())
}
