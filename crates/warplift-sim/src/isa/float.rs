//! Correctly rounded floating-point arithmetic, in every format.
//!
//! Plain `f32` and `f64` operations use the host's own; the rest go through `softfloat`. A multiply
//! and an add are never fused unless the PTX says `fma`.

use super::rule::{Rule, each, wide};
use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::softfloat::{Format, Number, Rounding};
use crate::syntax::Ty::{self, *};

pub(super) const TYPES: [Ty; 6] = [F16, F16x2, Bf16, Bf16x2, F32, F64];

/// The types of `add`, `sub`, `mul` and `fma`.
pub(super) const BASIC_TYPES: [Ty; 7] = [F16, F16x2, Bf16, Bf16x2, F32, F32x2, F64];

pub(super) const ROUNDINGS: [(&str, Rounding); 4] = [
    ("rn", Rounding::NearestEven),
    ("rz", Rounding::Zero),
    ("rm", Rounding::Down),
    ("rp", Rounding::Up),
];

/// A floating-point type, with the modifiers that act on its operands and results.
#[derive(Clone, Copy)]
pub(super) struct Floats {
    pub ty: Ty,
    pub format: Format,
    pub flushes: bool,
    pub saturates: bool,
    pub relu: bool,
}

impl Floats {
    pub fn plain(ty: Ty) -> Self {
        let format = match ty {
            E4m3x2 => Format::E4M3,
            E5m2x2 => Format::E5M2,
            F16 | F16x2 => Format::F16,
            Bf16 | Bf16x2 => Format::BF16,
            Tf32 => Format::TF32,
            F64 => Format::F64,
            _ => Format::F32,
        };
        Self { ty, format, flushes: false, saturates: false, relu: false }
    }

    /// Takes the type, and `.ftz` where the type allows it.
    pub fn take(d: &mut Decoder<'_>, allowed: &[Ty]) -> Result<Self> {
        let ty = d.ty(allowed)?;
        Ok(Self {
            flushes: matches!(ty, F16 | F16x2 | F32 | F32x2) && d.flag("ftz"),
            ..Self::plain(ty)
        })
    }

    pub fn is_packed(self) -> bool {
        matches!(self.ty, F16x2 | Bf16x2 | E4m3x2 | E5m2x2 | F32x2)
    }

    /// Whether the host's arithmetic gives the same results.
    pub fn is_native(self) -> bool {
        matches!(self.ty, F32 | F64) && !self.flushes && !self.saturates
    }

    /// An operand's bits, as the instruction sees them.
    pub fn input(self, bits: u64) -> u64 {
        let bits = bits & u64::MAX >> (64 - self.format.bits());
        if self.flushes { self.format.flush(bits) } else { bits }
    }

    pub fn output(self, bits: u64) -> u64 {
        let (format, bits) = (self.format, self.input(bits));
        match format.is_nan(bits) {
            true if self.saturates => 0,
            true => bits,
            false if (self.saturates || self.relu) && bits & format.sign() != 0 => 0,
            false if self.saturates => bits.min(format.one()),
            false => bits,
        }
    }

    /// A rule that applies `function` to each element of up to three operands.
    pub fn rule(self, function: impl Fn([u64; 3]) -> u64 + Send + Sync + 'static) -> Rule {
        each(move |[a, b, c, _]| {
            let element =
                |shift: u32| self.output(function([a, b, c].map(|x| self.input(x >> shift))));
            let low = element(0);
            let width = self.format.bits();
            if self.is_packed() { low | element(width) << width } else { low }
        })
    }
}

/// Gives a NaN the bits that a GPU's single-precision units do.
#[inline(always)]
pub(super) fn canonical(value: f32) -> u32 {
    if value.is_nan() { 0x7fff_ffff } else { value.to_bits() }
}

/// A vector rule for `f32` or `f64`.
macro_rules! native {
    ($ty:expr, |$($operand:ident),+| $value:expr) => {
        match $ty {
            F32 => wide(|$($operand: f32),+| canonical($value)),
            _ => wide(|$($operand: f64),+| $value),
        }
    };
}

pub(super) fn arithmetic(d: &mut Decoder<'_>) -> Result<()> {
    let name = d.name;
    let for_halves = matches!(name, "add" | "sub" | "mul" | "fma");
    let mut floats = Floats::take(d, if for_halves { &BASIC_TYPES } else { &[F32, F64] })?;
    let Floats { ty, format, .. } = floats;
    floats.saturates =
        (for_halves || name == "mad") && matches!(ty, F16 | F16x2 | F32) && d.flag("sat");
    floats.relu = name == "fma" && format.bits() == 16 && d.flag("relu");
    let rounding = match d.choice(&ROUNDINGS[..if format.bits() == 16 { 1 } else { 4 }]) {
        Some(rounding) => rounding,
        None if matches!(name, "add" | "sub" | "mul") => Rounding::NearestEven,
        None => return Err(bad_form()),
    };
    let is_native = floats.is_native() && rounding == Rounding::NearestEven;
    // A GPU flushes these results even where rounding would have made them normal.
    let flushes_first = floats.flushes
        && matches!(ty, F32 | F32x2)
        && matches!((name, rounding), ("div" | "rcp", _) | ("mul", Rounding::NearestEven));
    let soft = |exact: fn([Number; 3], Rounding) -> Number| {
        floats.rule(move |bits| {
            let exact = exact(bits.map(|x| format.unpack(x)), rounding);
            let flushed = flushes_first.then(|| format.flush(format.round(exact, Rounding::Zero)));
            let zero = flushed.filter(|bits| bits & !format.sign() == 0);
            zero.unwrap_or_else(|| format.round(exact, rounding))
        })
    };
    let (operands, rule) = match (name, is_native) {
        ("add", true) => (2, native!(ty, |a, b| a + b)),
        ("add", false) => (2, soft(|[a, b, _], rounding| a.sum(b, rounding))),
        ("sub", true) => (2, native!(ty, |a, b| a - b)),
        ("sub", false) => (2, soft(|[a, b, _], rounding| a.sum(b.negated(), rounding))),
        ("mul", true) => (2, native!(ty, |a, b| a * b)),
        ("mul", false) => (2, soft(|[a, b, _], _| a.product(b))),
        ("div", true) => (2, native!(ty, |a, b| a / b)),
        ("div", false) => (2, soft(|[a, b, _], _| a.quotient(b))),
        ("rcp", true) => (1, native!(ty, |a| 1.0 / a)),
        ("rcp", false) => (1, soft(|[a, ..], _| Number::from_integer(1).quotient(a))),
        ("sqrt", true) => (1, native!(ty, |a| a.sqrt())),
        ("sqrt", false) => (1, soft(|[a, ..], _| a.root())),
        (_, true) => (3, native!(ty, |a, b, c| a.mul_add(b, c))),
        (_, false) => (3, soft(|[a, b, c], rounding| a.product(b).sum(c, rounding))),
    };
    d.compute(rule, ty, &[ty; 3][..operands])
}

/// The lesser or greater of two floats, with -0 below +0. A NaN wins only if `propagates`.
pub(super) fn choose(format: Format, a: u64, b: u64, greater: bool, propagates: bool) -> u64 {
    match (format.is_nan(a), format.is_nan(b)) {
        (false, false) if format.value(a).total_cmp(&format.value(b)).is_gt() == greater => a,
        (false, false) => b,
        (true, false) if !propagates => b,
        (false, true) if !propagates => a,
        _ => format.nan(),
    }
}

pub(super) fn extreme(d: &mut Decoder<'_>) -> Result<()> {
    let floats = Floats::take(d, &TYPES)?;
    let Floats { ty, format, .. } = floats;
    let greater = d.name == "max";
    let propagates = ty != F64 && d.flag("NaN");
    let by_magnitude = ty != F64 && d.flag("xorsign");
    if by_magnitude {
        d.mode(&["abs"])?;
    }
    let rule = match floats.is_native() && !propagates && !by_magnitude {
        true if greater => native!(ty, |a, b| {
            let first = a > b || b.is_nan() || (a == b && b.is_sign_negative());
            if first { a } else { b }
        }),
        true => native!(ty, |a, b| {
            let first = a < b || b.is_nan() || (a == b && a.is_sign_negative());
            if first { a } else { b }
        }),
        false => floats.rule(move |[a, b, _]| {
            let sign = if by_magnitude { format.sign() } else { 0 };
            let chosen = choose(format, a & !sign, b & !sign, greater, propagates);
            if format.is_nan(chosen) { chosen } else { chosen | (a ^ b) & sign }
        }),
    };
    d.compute(rule, ty, &[ty, ty])
}

pub(super) fn sign(d: &mut Decoder<'_>) -> Result<()> {
    let copies = d.name == "copysign";
    let floats = if copies { Floats::plain(d.ty(&[F32, F64])?) } else { Floats::take(d, &TYPES)? };
    let (ty, sign) = (floats.ty, floats.format.sign());
    let (cleared, flipped) = if d.name == "abs" { (sign, 0) } else { (0, sign) };
    let rule = match ty {
        _ if copies => floats.rule(move |[a, b, _]| a & sign | b & !sign),
        F32 if floats.is_native() => wide(move |a: u32| a & !cleared as u32 ^ flipped as u32),
        F64 => wide(move |a: u64| a & !cleared ^ flipped),
        _ => floats.rule(move |[a, ..]| a & !cleared ^ flipped),
    };
    d.compute(rule, ty, &[ty; 2][..1 + usize::from(copies)])
}
