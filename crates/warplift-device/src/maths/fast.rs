//! The hardware's `f32` approximations: an instruction or two each, and less accurate.
//!
//! Most take subnormal numbers for zero. The bounds are those of NVIDIA's PTX manual. On
//! the host each function gives an accurate value, so that code which uses them can be tested. On AMD's
//! GPUs and OpenCL devices, they have the accuracy of that device's own instructions or library.

use core::f32::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use crate::{on_device, portable};

macro_rules! approximations {
    ($($(#[$doc:meta])* $name:ident($x:ident) = $row:ident, $host:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name($x: f32) -> f32 {
            if on_device() { portable::$row($x) } else { $host }
        }
    )*};
}

approximations! {
    /// 2 to the power `x`, within 2 ULP.
    exp2(x) = exp2_approx_ftz, libm::exp2f(x);
    /// The base-2 logarithm, within 2^-22: absolutely from 0.5 to 2, and relatively elsewhere.
    log2(x) = log2_approx_ftz, libm::log2f(x);
    /// The sine, within about 10^-6 absolutely for a turn either side of 0, and worse beyond.
    sin(x) = sin_approx_ftz, libm::sinf(x);
    /// The cosine, as accurate as [`sin`].
    cos(x) = cos_approx_ftz, libm::cosf(x);
    /// The hyperbolic tangent, within 2^-11 relatively.
    tanh(x) = tanh_approx, libm::tanhf(x);
    /// `1 / x`, within 1 ULP.
    recip(x) = recip_approx_ftz, 1.0 / x;
    /// The square root, within 2^-23 relatively.
    sqrt(x) = sqrt_approx_ftz, libm::sqrtf(x);
    /// `1 / sqrt(x)`, within 2^-22.9 relatively.
    rsqrt(x) = rsqrt_approx_ftz, 1.0 / libm::sqrtf(x);
}

macro_rules! derived {
    ($($name:ident($($arg:ident),*) = $value:expr;)*) => {$(
        #[doc = concat!("`", stringify!($value), "`, with the errors of its parts.")]
        #[inline(always)]
        pub fn $name($($arg: f32),*) -> f32 {
            $value
        }
    )*};
}

derived! {
    exp(x) = exp2(x * LOG2_E);
    exp10(x) = exp2(x * LOG2_10);
    ln(x) = log2(x) * LN_2;
    log10(x) = log2(x) * LOG10_2;
    tan(x) = sin(x) * recip(cos(x));
    div(x, y) = x * recip(y);
    powf(x, y) = exp2(y * log2(x));
}
