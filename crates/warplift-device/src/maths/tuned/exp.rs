//! Exponentials and the hyperbolic tangent.

use core::f32::consts::{LN_2, LOG2_E};

use super::{Hardware, polynomial, rounded, scale};

/// What `LN_2` lacks.
const LN_2_LOW: f32 = -1.904_654_2e-9;

/// `exp`'s polynomial is scaled by 2 to this power, which makes its r^4 coefficient a rounder too.
/// An instruction has room for one constant, so each other one costs a register and a move.
const SHIFT: i32 = 28;

/// That coefficient. Its low nine bits are `-SHIFT`, so moving them into an exponent undoes the scale.
const EXP_ROUNDER: f32 = 11_247_076.0;

const _: () = assert!((EXP_ROUNDER.to_bits() + SHIFT as u32).is_multiple_of(512));

/// Splits e^`x` into 2^(n - `SHIFT`) times a factor. Gives the factor, and n plus `EXP_ROUNDER`.
#[inline(always)]
fn split<H: Hardware>(x: f32) -> (f32, f32) {
    const S: f32 = (1 << SHIFT) as f32;
    const SERIES: [f32; 6] =
        [0.008_263_589 * S, EXP_ROUNDER, 0.166_681_66 * S, 0.499_991_45 * S, 0.999_999_46 * S, S];
    let sum = H::fma(x, LOG2_E, EXP_ROUNDER);
    let n = sum - EXP_ROUNDER;
    let r = H::fma(n, -LN_2_LOW, H::fma(n, -LN_2, x));
    (polynomial::<H, _>(r, SERIES), sum)
}

/// e to the power `x`.
///
/// The hardware's `exp2` may use up the whole error bound by itself, so this is a polynomial.
#[inline(always)]
pub fn exp<H: Hardware>(x: f32) -> f32 {
    if x.abs() < 86.0 {
        let (factor, sum) = split::<H>(x);
        f32::from_bits(factor.to_bits().wrapping_add(sum.to_bits() << 23))
    } else {
        exp_of_extreme::<H>(x)
    }
}

#[cold]
#[inline]
fn exp_of_extreme<H: Hardware>(x: f32) -> f32 {
    let (factor, sum) = split::<H>(if x.abs() > 110.0 { 110f32.copysign(x) } else { x });
    scale(factor, rounded(sum, EXP_ROUNDER).wrapping_sub(SHIFT))
}

/// 2 to the power `x`.
#[inline(always)]
pub fn exp2<H: Hardware>(x: f32) -> f32 {
    H::exp2(x)
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh<H: Hardware>(x: f32) -> f32 {
    /// (tanh x - x) / x^3 in x^2, up to `CROSSOVER`.
    const SERIES: [f32; 7] = [
        -0.000_259_357_24,
        0.001_942_511_3,
        -0.007_439_296,
        0.021_136_334,
        -0.053_758_47,
        0.133_304_4,
        -0.333_331_97,
    ];
    /// From here on the fraction is small enough to hide the approximations' errors.
    const CROSSOVER: f32 = 1.125;
    let square = x * x;
    // Adding zero, which a product would not, keeps the sign of tanh(-0).
    let near = H::fma(H::fma(polynomial::<H, _>(square, SERIES), square, 0.0), x, x);
    let fraction = H::recip(H::exp2_normal(x.abs() * (2.0 * LOG2_E)) + 1.0);
    let far = H::fma(fraction, -2.0, 1.0).copysign(x);
    if x.abs() >= CROSSOVER { far } else { near }
}
