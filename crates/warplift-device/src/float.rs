//! Floating-point instructions with the modifiers that Rust has no way to ask for.
//!
//! | In a name | Meaning |
//! | --- | --- |
//! | `rn`, `rz`, `rm`, `rp` | Round to nearest even, towards zero, down or up. Never fused |
//! | `approx` | The hardware's quick approximation |
//! | `ftz` | Subnormal operands and results count as zero |
//! | `sat` | Clamp the result to 0..=1, and give 0 for a NaN |
//! | `relu` | Give 0 for a negative result |
//! | `nan` | A minimum or maximum is NaN if either operand is, and not only if both are |

ptx_table! {
    /// `a + b`.
    safe (a: f32, b: f32) -> f32 = Pure(.. "$0, $1, $2;") [] {
        add_rn_f32 "add.rn.f32", add_rz_f32 "add.rz.f32", add_rm_f32 "add.rm.f32",
        add_rp_f32 "add.rp.f32", add_rn_ftz_f32 "add.rn.ftz.f32", add_rz_ftz_f32 "add.rz.ftz.f32",
        add_rm_ftz_f32 "add.rm.ftz.f32", add_rp_ftz_f32 "add.rp.ftz.f32",
        add_rn_sat_f32 "add.rn.sat.f32", add_rz_sat_f32 "add.rz.sat.f32",
        add_rm_sat_f32 "add.rm.sat.f32", add_rp_sat_f32 "add.rp.sat.f32",
        add_rn_ftz_sat_f32 "add.rn.ftz.sat.f32", add_rz_ftz_sat_f32 "add.rz.ftz.sat.f32",
        add_rm_ftz_sat_f32 "add.rm.ftz.sat.f32", add_rp_ftz_sat_f32 "add.rp.ftz.sat.f32",
    }
    safe (a: f64, b: f64) -> f64 = Pure(.. "$0, $1, $2;") [] {
        add_rn_f64 "add.rn.f64", add_rz_f64 "add.rz.f64", add_rm_f64 "add.rm.f64",
        add_rp_f64 "add.rp.f64",
    }
    /// `a * b`.
    safe (a: f32, b: f32) -> f32 = Pure(.. "$0, $1, $2;") [] {
        mul_rn_f32 "mul.rn.f32", mul_rz_f32 "mul.rz.f32", mul_rm_f32 "mul.rm.f32",
        mul_rp_f32 "mul.rp.f32", mul_rn_ftz_f32 "mul.rn.ftz.f32", mul_rz_ftz_f32 "mul.rz.ftz.f32",
        mul_rm_ftz_f32 "mul.rm.ftz.f32", mul_rp_ftz_f32 "mul.rp.ftz.f32",
    }
    safe (a: f64, b: f64) -> f64 = Pure(.. "$0, $1, $2;") [] {
        mul_rn_f64 "mul.rn.f64", mul_rz_f64 "mul.rz.f64", mul_rm_f64 "mul.rm.f64",
        mul_rp_f64 "mul.rp.f64",
    }
    /// `a / b`.
    safe (a: f32, b: f32) -> f32 = Pure(.. "$0, $1, $2;") [] {
        div_rn_f32 "div.rn.f32", div_rz_f32 "div.rz.f32", div_rm_f32 "div.rm.f32",
        div_rp_f32 "div.rp.f32", div_rn_ftz_f32 "div.rn.ftz.f32", div_rz_ftz_f32 "div.rz.ftz.f32",
        div_rm_ftz_f32 "div.rm.ftz.f32", div_rp_ftz_f32 "div.rp.ftz.f32",
    }
    safe (a: f64, b: f64) -> f64 = Pure(.. "$0, $1, $2;") [] {
        div_rn_f64 "div.rn.f64", div_rz_f64 "div.rz.f64", div_rm_f64 "div.rm.f64",
        div_rp_f64 "div.rp.f64",
    }
    /// `a * b + c`, rounded once.
    safe (a: f32, b: f32, c: f32) -> f32 = Pure(.. "$0, $1, $2, $3;") [] {
        fma_rn_f32 "fma.rn.f32", fma_rz_f32 "fma.rz.f32", fma_rm_f32 "fma.rm.f32",
        fma_rp_f32 "fma.rp.f32", fma_rn_ftz_f32 "fma.rn.ftz.f32", fma_rz_ftz_f32 "fma.rz.ftz.f32",
        fma_rm_ftz_f32 "fma.rm.ftz.f32", fma_rp_ftz_f32 "fma.rp.ftz.f32",
        fma_rn_sat_f32 "fma.rn.sat.f32", fma_rz_sat_f32 "fma.rz.sat.f32",
        fma_rm_sat_f32 "fma.rm.sat.f32", fma_rp_sat_f32 "fma.rp.sat.f32",
        fma_rn_ftz_sat_f32 "fma.rn.ftz.sat.f32", fma_rz_ftz_sat_f32 "fma.rz.ftz.sat.f32",
        fma_rm_ftz_sat_f32 "fma.rm.ftz.sat.f32", fma_rp_ftz_sat_f32 "fma.rp.ftz.sat.f32",
    }
    safe (a: f64, b: f64, c: f64) -> f64 = Pure(.. "$0, $1, $2, $3;") [] {
        fma_rn_f64 "fma.rn.f64", fma_rz_f64 "fma.rz.f64", fma_rm_f64 "fma.rm.f64",
        fma_rp_f64 "fma.rp.f64",
    }
    /// `1 / a`.
    safe (a: f32) -> f32 = Pure(.. "$0, $1;") [] {
        rcp_rn_f32 "rcp.rn.f32", rcp_rz_f32 "rcp.rz.f32", rcp_rm_f32 "rcp.rm.f32",
        rcp_rp_f32 "rcp.rp.f32", rcp_rn_ftz_f32 "rcp.rn.ftz.f32", rcp_rz_ftz_f32 "rcp.rz.ftz.f32",
        rcp_rm_ftz_f32 "rcp.rm.ftz.f32", rcp_rp_ftz_f32 "rcp.rp.ftz.f32",
        rcp_approx_ftz_f32 "rcp.approx.ftz.f32",
    }
    safe (a: f64) -> f64 = Pure(.. "$0, $1;") [] {
        rcp_rn_f64 "rcp.rn.f64", rcp_rz_f64 "rcp.rz.f64", rcp_rm_f64 "rcp.rm.f64",
        rcp_rp_f64 "rcp.rp.f64", rcp_approx_ftz_f64 "rcp.approx.ftz.f64",
    }
    /// The square root of `a`.
    safe (a: f32) -> f32 = Pure(.. "$0, $1;") [] {
        sqrt_rn_f32 "sqrt.rn.f32", sqrt_rz_f32 "sqrt.rz.f32", sqrt_rm_f32 "sqrt.rm.f32",
        sqrt_rp_f32 "sqrt.rp.f32", sqrt_rn_ftz_f32 "sqrt.rn.ftz.f32",
        sqrt_rz_ftz_f32 "sqrt.rz.ftz.f32", sqrt_rm_ftz_f32 "sqrt.rm.ftz.f32",
        sqrt_rp_ftz_f32 "sqrt.rp.ftz.f32", sqrt_approx_f32 "sqrt.approx.f32",
        sqrt_approx_ftz_f32 "sqrt.approx.ftz.f32",
    }
    safe (a: f64) -> f64 = Pure(.. "$0, $1;") [] {
        sqrt_rn_f64 "sqrt.rn.f64", sqrt_rz_f64 "sqrt.rz.f64", sqrt_rm_f64 "sqrt.rm.f64",
        sqrt_rp_f64 "sqrt.rp.f64",
    }
    /// The function of `a` that it names, roughly.
    safe (a: f32) -> f32 = Pure(.. "$0, $1;") [] {
        sin_approx_f32 "sin.approx.f32", sin_approx_ftz_f32 "sin.approx.ftz.f32",
        cos_approx_f32 "cos.approx.f32", cos_approx_ftz_f32 "cos.approx.ftz.f32",
        ex2_approx_f32 "ex2.approx.f32", ex2_approx_ftz_f32 "ex2.approx.ftz.f32",
        lg2_approx_f32 "lg2.approx.f32", lg2_approx_ftz_f32 "lg2.approx.ftz.f32",
        rsqrt_approx_f32 "rsqrt.approx.f32", rsqrt_approx_ftz_f32 "rsqrt.approx.ftz.f32",
        tanh_approx_f32 "tanh.approx.f32",
    }
    /// One over the square root of `a`, roughly.
    safe (a: f64) -> f64 = Pure(.. "$0, $1;") [] {
        rsqrt_approx_f64 "rsqrt.approx.f64",
    }
    /// The lesser or greater magnitude, negative if the signs differ.
    safe (a: f32, b: f32) -> f32 = Pure(.. "$0, $1, $2;") [needs(Sm86)] {
        min_xorsign_abs_f32 "min.xorsign.abs.f32",
        min_nan_xorsign_abs_f32 "min.NaN.xorsign.abs.f32",
        min_ftz_xorsign_abs_f32 "min.ftz.xorsign.abs.f32",
        min_ftz_nan_xorsign_abs_f32 "min.ftz.NaN.xorsign.abs.f32",
        max_xorsign_abs_f32 "max.xorsign.abs.f32",
        max_nan_xorsign_abs_f32 "max.NaN.xorsign.abs.f32",
        max_ftz_xorsign_abs_f32 "max.ftz.xorsign.abs.f32",
        max_ftz_nan_xorsign_abs_f32 "max.ftz.NaN.xorsign.abs.f32",
    }
}
