//! Logarithms.

use core::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::{Hardware, polynomial};

/// A positive finite number as 2^`exponent` times 1 + `fraction`, which is within √2 of 1 by ratio.
pub(super) struct Parts {
    pub exponent: f32,
    pub fraction: f32,
    /// The number, times 2^23 if it is subnormal.
    normal: f32,
}

impl Parts {
    #[inline(always)]
    pub fn of<H: Hardware>(x: f32) -> Self {
        const UNIT: f32 = (1 << 23) as f32;
        let (normal, bias) = if x < f32::MIN_POSITIVE { (x * UNIT, -23.0) } else { (x, 0.0) };
        let exponent = normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) & 0xff80_0000;
        Self {
            exponent: H::fma(exponent as i32 as f32, 1.0 / UNIT, bias),
            fraction: f32::from_bits(normal.to_bits().wrapping_sub(exponent)) - 1.0,
            normal,
        }
    }

    /// `logarithm` if the number was positive and finite, and otherwise the right answer.
    #[inline(always)]
    fn or_special<H: Hardware>(&self, logarithm: f32) -> f32 {
        let ordinary = self.normal.to_bits().wrapping_sub(1) < f32::MAX.to_bits();
        if ordinary { logarithm } else { H::log_of_special(self.normal) }
    }
}

/// The natural logarithm.
#[inline(always)]
pub fn ln<H: Hardware>(x: f32) -> f32 {
    /// (ln(1 + m) - m) / m^2.
    const SERIES: [f32; 9] = [
        -0.076_190_39,
        0.129_129_32,
        -0.132_480_67,
        0.141_808_54,
        -0.166_084_11,
        0.200_020_05,
        -0.250_016_1,
        0.333_333_25,
        -0.499_999_88,
    ];
    let parts = Parts::of::<H>(x);
    let m = parts.fraction;
    let of_fraction = H::fma(polynomial::<H, _>(m, SERIES) * m, m, m);
    parts.or_special::<H>(H::fma(parts.exponent, LN_2, of_fraction))
}

/// The base-2 logarithm.
#[inline(always)]
pub fn log2<H: Hardware>(x: f32) -> f32 {
    /// log2(1 + m) / m - `LOG2_E`.
    const SERIES: [f32; 10] = [
        -0.109_850_466,
        0.186_883_12,
        -0.191_448_8,
        0.204_521_2,
        -0.239_564_91,
        0.288_569_6,
        -0.360_698_7,
        0.480_898_23,
        -0.721_347_33,
        1.920_023_8e-8,
    ];
    let parts = Parts::of::<H>(x);
    let m = parts.fraction;
    parts.or_special::<H>(H::fma(m, LOG2_E, polynomial::<H, _>(m, SERIES) * m) + parts.exponent)
}
