//! The hardware's approximations. Each is computed in `f64` and rounded, which is within the error
//! that PTX allows, but need not be a GPU's exact bits.

use super::float::{Floats, canonical};
use super::rule::each;
use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::softfloat::Format;
use crate::syntax::Ty::{self, *};

type Function = fn(f64, f64) -> f64;

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    const WITH_HALVES: &[Ty] = &[F32, F16, F16x2, Bf16, Bf16x2];
    let full = d.name == "div" && d.flag("full");
    if !full {
        d.mode(&["approx"])?;
    }
    let (types, function): (&[Ty], Function) = match d.name {
        "div" if full => (&[F32], |a, b| a / b),
        // It multiplies by the reciprocal, which is flushed to zero if subnormal.
        "div" => {
            (&[F32], |a, b| if b.abs() > 2f64.powi(126) { a * (0.0 / b.signum()) } else { a / b })
        }
        "rcp" => (&[F32, F64], |a, _| a.recip()),
        "sqrt" => (&[F32], |a, _| a.sqrt()),
        "rsqrt" => (&[F32, F64], |a, _| a.sqrt().recip()),
        "sin" => (&[F32], |a, _| a.sin()),
        "cos" => (&[F32], |a, _| a.cos()),
        "lg2" => (&[F32], |a, _| a.log2()),
        "ex2" => (WITH_HALVES, |a, _| a.exp2()),
        _ => (WITH_HALVES, |a, _| a.tanh()),
    };
    let ty = d.ty(types)?;
    let floats = Floats { flushes: d.name != "tanh" && d.flag("ftz"), ..Floats::plain(ty) };
    let format = floats.format;
    let rule = match ty {
        // These forms read and write only the upper 32 bits.
        F64 if floats.flushes => each(move |[a, ..]| {
            let value = function(format.value(floats.input(a & !0xffff_ffff)), 0.0);
            let rounded = value.to_bits().wrapping_add(1 << 31) & !0xffff_ffff;
            if value.is_nan() { 0x7fff_ffff << 32 } else { floats.output(rounded) }
        }),
        F64 if d.name == "rcp" => return Err(bad_form()),
        _ => floats.rule(move |[a, b, _]| {
            let value = function(format.value(a), format.value(b));
            if format == Format::F32 {
                canonical(value as f32).into()
            } else {
                format.nearest(value)
            }
        }),
    };
    d.compute(rule, ty, &[ty; 2][..if d.name == "div" { 2 } else { 1 }])
}
