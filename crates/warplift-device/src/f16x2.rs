//! Arithmetic on two [`f16`](mod@crate::f16)s at once, packed in a `u32`.
//!
//! [`float`](crate::float) explains the modifiers in the names.

pure_ops! {
    (a: u32) -> u32 = "$0, $1", sm 75,
        "Clears or flips both signs." {
        abs_f16x2 "abs.f16x2", neg_f16x2 "neg.f16x2",
    }
    (a: u32, b: u32) -> u32 = "$0, $1, $2", sm 75,
        "That operation on each half." {
        add_f16x2 "add.rn.f16x2", sub_f16x2 "sub.rn.f16x2", mul_f16x2 "mul.rn.f16x2",
    }
    (a: u32, b: u32, c: u32) -> u32 = "$0, $1, $2, $3", sm 75,
        "`a * b + c` in each half, rounded once." {
        fma_f16x2 "fma.rn.f16x2", fma_ftz_f16x2 "fma.rn.ftz.f16x2",
        fma_sat_f16x2 "fma.rn.sat.f16x2", fma_ftz_sat_f16x2 "fma.rn.ftz.sat.f16x2",
    }
    (a: u32, b: u32, c: u32) -> u32 = "$0, $1, $2, $3", sm 80,
        "`a * b + c` in each half, rounded once." {
        fma_relu_f16x2 "fma.rn.relu.f16x2", fma_ftz_relu_f16x2 "fma.rn.ftz.relu.f16x2",
    }
    (a: u32, b: u32) -> u32 = "$0, $1, $2", sm 80,
        "The lesser or the greater." {
        min_f16x2 "min.f16x2", min_nan_f16x2 "min.NaN.f16x2", min_ftz_f16x2 "min.ftz.f16x2",
        min_ftz_nan_f16x2 "min.ftz.NaN.f16x2", max_f16x2 "max.f16x2",
        max_nan_f16x2 "max.NaN.f16x2", max_ftz_f16x2 "max.ftz.f16x2",
        max_ftz_nan_f16x2 "max.ftz.NaN.f16x2",
    }
    (a: u32, b: u32) -> u32 = "$0, $1, $2", sm 86,
        "The lesser or greater magnitude, negative if the signs differ." {
        min_xorsign_abs_f16x2 "min.xorsign.abs.f16x2",
        min_nan_xorsign_abs_f16x2 "min.NaN.xorsign.abs.f16x2",
        min_ftz_xorsign_abs_f16x2 "min.ftz.xorsign.abs.f16x2",
        min_ftz_nan_xorsign_abs_f16x2 "min.ftz.NaN.xorsign.abs.f16x2",
        max_xorsign_abs_f16x2 "max.xorsign.abs.f16x2",
        max_nan_xorsign_abs_f16x2 "max.NaN.xorsign.abs.f16x2",
        max_ftz_xorsign_abs_f16x2 "max.ftz.xorsign.abs.f16x2",
        max_ftz_nan_xorsign_abs_f16x2 "max.ftz.NaN.xorsign.abs.f16x2",
    }
}
