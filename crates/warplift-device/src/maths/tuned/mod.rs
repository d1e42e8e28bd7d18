//! The `f32` functions that kernels use most, shaped for a GPU: fused multiply-adds, selects, and
//! neither `f64` nor a table on the usual path.
//!
//! Each polynomial minimises the largest weighted error on 600 Chebyshev nodes of its interval, by
//! linear programming. Its coefficients were rounded to `f32` from the lowest power up, and the
//! rest fitted again after each. They are listed from the highest power down.

mod exp;
mod log;
mod pow;
mod trig;

pub use exp::{exp, exp2, tanh};
pub use log::{ln, log2};
pub use pow::powf;
pub use trig::{cos, sin};

/// The instructions that the functions are built from. Tests supply them on the host, with every
/// error that a GPU is allowed.
pub trait Hardware {
    /// `a * b + c`, rounded once.
    fn fma(a: f32, b: f32, c: f32) -> f32;
    /// 2 to the power `x`, within 2 ULP of the rounded value, and exact at 0 and the infinities.
    fn exp2(x: f32) -> f32;
    /// As `exp2`, but it may take a subnormal argument or result for zero.
    fn exp2_normal(x: f32) -> f32;
    /// `1 / x`, within 1 ULP of the rounded value. It may take subnormals for zero.
    fn recip(x: f32) -> f32;
    /// `x` clamped to between 0 and 1, and 0 for NaN.
    fn saturate(x: f32) -> f32;
    /// The logarithm of zero, infinity, NaN or a negative normal number.
    fn log_of_special(x: f32) -> f32;
}

/// Horner's rule.
#[inline(always)]
fn polynomial<H: Hardware, const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    let mut i = 1;
    while i < N {
        sum = H::fma(sum, x, coefficients[i]);
        i += 1;
    }
    sum
}

/// Adding this to a number below 2^22 rounds it to an integer, which the sum's low bits then hold.
const ROUNDER: f32 = 12_582_912.0;
