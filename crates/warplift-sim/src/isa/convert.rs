//! Conversions among integers and floats.

use super::float::{Floats, ROUNDINGS, canonical};
use super::movement::copy;
use super::rule::{Rule, each, wide};
use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::exec::{Class, Reg};
use crate::softfloat::{Number, Rounding};
use crate::syntax::Ty::{self, *};

const TYPES: [Ty; 17] = [
    U8, U16, U32, U64, S8, S16, S32, S64, F16, Bf16, F32, F64, Tf32, F16x2, Bf16x2, E4m3x2, E5m2x2,
];

const TO_WHOLE: [(&str, Rounding); 4] = [
    ("rni", Rounding::NearestEven),
    ("rzi", Rounding::Zero),
    ("rmi", Rounding::Down),
    ("rpi", Rounding::Up),
];

/// Emits the `ty` in `from`, extended or truncated to fill `to`.
pub(crate) fn resize(d: &mut Decoder<'_>, to: Reg, from: Reg, ty: Ty) {
    let unused = 32u32.saturating_sub(ty.bits());
    let rule = match (from.class(), to.class(), ty.is_signed()) {
        (from_class, to_class, _) if from_class == to_class && unused == 0 => {
            return copy(d, to, from);
        }
        (Class::Long, ..) => wide(|a: u64| a as u32),
        (_, Class::Word, false) => wide(move |a: u32| a << unused >> unused),
        (_, Class::Word, true) => wide(move |a: i32| a << unused >> unused),
        (_, _, false) => wide(move |a: u32| u64::from(a << unused >> unused)),
        (_, _, true) => wide(move |a: i32| i64::from(a << unused >> unused)),
    };
    d.apply(rule, to, &[from]);
}

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    if d.flag("pack") {
        return pack(d);
    }
    let (to, from) = (d.ty(&TYPES)?, d.ty(&TYPES)?);
    let flushes = (to == F32 || from == F32) && d.flag("ftz");
    // `ptxas` ignores `.ftz` on a conversion from `f32` to `f16`.
    let flushes = flushes && (to, from) != (F16, F32);
    let floats = |ty| Floats { flushes: flushes && ty == F32, ..Floats::plain(ty) };
    let (mut output, input) = (floats(to), floats(from));
    output.saturates = (to.is_integer() || matches!(to, F16 | F32 | F64)) && d.flag("sat");
    let takes_two = output.is_packed() && !input.is_packed();
    let rule = match (to.is_integer(), from.is_integer()) {
        (true, true) if output.saturates => {
            let (least, greatest) = to.range();
            Some(each(move |[a, ..]| from.number(a).clamp(least, greatest) as u64))
        }
        (true, true) => None,
        _ if from == Tf32 => return Err(bad_form()),
        (true, false) => Some(float_to_integer(d, to, input)?),
        (false, true) => Some(integer_to_float(d, output, from)?),
        (false, false) => Some(float_to_float(d, output, input)?),
    };
    let (target, sources) = match d.operands {
        [target, a] if !takes_two => (target, vec![d.loose_source(a, from)?]),
        [target, a, b] if takes_two => (target, vec![d.source(a, from)?, d.source(b, from)?]),
        _ => return Err(bad_form()),
    };
    let target = d.loose_target(target, to, false)?;
    match rule {
        Some(rule) => d.apply(rule, target, &sources),
        None => resize(d, target, sources[0], from),
    }
    Ok(())
}

fn float_to_integer(d: &mut Decoder<'_>, to: Ty, from: Floats) -> Result<Rule> {
    let rounding = d.choice(&TO_WHOLE).filter(|_| !from.is_packed()).ok_or_else(bad_form)?;
    let (least, greatest) = to.range();
    let for_nan = if from.ty == F64 || to.bits() == 64 { 1 << (to.bits() - 1) } else { 0 };
    Ok(each(move |[a, ..]| {
        let value = from.format.value(from.input(a));
        let whole = match rounding {
            _ if value.is_nan() => return for_nan,
            Rounding::Zero => value,
            Rounding::Down => value.floor(),
            Rounding::Up => value.ceil(),
            _ => value.round_ties_even(),
        };
        match to.is_signed() {
            true => (whole as i64).clamp(least as i64, greatest as i64) as u64,
            false => (whole as u64).min(greatest as u64),
        }
    }))
}

fn integer_to_float(d: &mut Decoder<'_>, to: Floats, from: Ty) -> Result<Rule> {
    let is_scalar = matches!(to.ty, F16 | Bf16 | F32 | F64);
    let rounding = d.choice(&ROUNDINGS).filter(|_| is_scalar).ok_or_else(bad_form)?;
    Ok(match (to.ty, from, to.is_native() && rounding == Rounding::NearestEven) {
        (F32, U32, true) => wide(|a: u32| a as f32),
        (F32, S32, true) => wide(|a: i32| a as f32),
        (F64, S32, true) => wide(|a: i32| f64::from(a)),
        _ => each(move |[a, ..]| {
            to.output(to.format.round(Number::from_integer(from.number(a)), rounding))
        }),
    })
}

fn float_to_float(d: &mut Decoder<'_>, mut to: Floats, from: Floats) -> Result<Rule> {
    match (to.ty, from.ty) {
        (F16 | Bf16 | F32 | F64, F16 | Bf16 | F32 | F64)
        | (Tf32 | F16x2 | Bf16x2, F32)
        | (E4m3x2 | E5m2x2, F32 | F16x2)
        | (F16x2, E4m3x2 | E5m2x2) => {}
        _ => return Err(bad_form()),
    }
    let is_small = !matches!(to.ty, F32 | F64);
    to.relu = is_small && d.flag("relu");
    let finite = is_small && d.flag("satfinite");
    let whole = if to.ty == from.ty { d.choice(&TO_WHOLE) } else { None };
    let away = (to.ty == Tf32 && d.flag("rna")).then_some(Rounding::NearestAway);
    let rounding = match away.or_else(|| d.choice(&ROUNDINGS)) {
        _ if to.format.bits() == 8 && !finite => return Err(bad_form()),
        None if to.format.bits() < from.format.bits() => return Err(bad_form()),
        rounding => rounding.unwrap_or(Rounding::NearestEven),
    };
    let is_native = to.is_native() && from.is_native() && rounding == Rounding::NearestEven;
    let convert = move |bits: u64| {
        let number = from.format.unpack(from.input(bits));
        let bits = to.format.round(whole.map_or(number, |whole| number.whole(whole)), rounding);
        to.output(if finite { to.format.clamp_finite(bits) } else { bits })
    };
    let (to_bits, from_bits) = (to.format.bits(), from.format.bits());
    Ok(match (to.ty, from.ty) {
        (F64, F32) if is_native => wide(|a: f32| f64::from(a)),
        (F32, F64) if is_native => wide(|a: f64| canonical(a as f32)),
        (Tf32, _) => each(move |[a, ..]| convert(a) << 13),
        _ if from.is_packed() => {
            each(move |[a, ..]| convert(a >> from_bits) << to_bits | convert(a))
        }
        _ if to.is_packed() => each(move |[a, b, ..]| convert(a) << to_bits | convert(b)),
        _ => each(move |[a, ..]| convert(a)),
    })
}

/// `cvt.pack`: saturates two integers into the low fields of a word.
fn pack(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["sat"])?;
    let field = d.mode(&["u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"])?;
    let bits: u32 = field[1..].parse().map_err(|_| bad_form())?;
    let least = if field.starts_with('s') { -1 << (bits - 1) } else { 0 };
    let mask = (1 << bits) - 1;
    let ty = d.ty(&[S32])?;
    let types = if bits == 16 { vec![ty, ty] } else { vec![ty, ty, d.ty(&[B32])?] };
    let field = move |value: u64| ((value as i32).clamp(least, least + mask) & mask) as u64;
    d.compute(each(move |[a, b, c, _]| (c << bits | field(a)) << bits | field(b)), U32, &types)
}
