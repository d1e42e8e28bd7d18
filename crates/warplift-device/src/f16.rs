//! Half-precision floats, each held as its bits in a `u16`.
//!
//! [`float`](crate::float) explains the modifiers in the names.
//!
//! For ordinary arithmetic, use the `half` crate's `f16` and `bf16`, which work in buffers and in kernels. On
//! NVIDIA's GPUs they convert, compare, add, subtract and multiply with the hardware's instructions, and give
//! the CPU's results, apart from the bits of a NaN. Two neighbours in an array that is aligned to 4 bytes
//! take one instruction. `from_f64` runs the crate's own code, as everything does on other targets.
//!
//! `bf16`'s instructions need sm_80. So without `--arch`, a program that rounds to `bf16` also gets code for
//! sm_80.

ptx_table! {
    /// The lesser or the greater.
    safe (a: u16, b: u16) -> u16 = Pure(.. "$0, $1, $2;") [needs(Sm80)] {
        min_f16 "min.f16", min_nan_f16 "min.NaN.f16", min_ftz_f16 "min.ftz.f16",
        min_ftz_nan_f16 "min.ftz.NaN.f16", max_f16 "max.f16", max_nan_f16 "max.NaN.f16",
        max_ftz_f16 "max.ftz.f16", max_ftz_nan_f16 "max.ftz.NaN.f16",
    }
    /// The lesser or greater magnitude, negative if the signs differ.
    safe (a: u16, b: u16) -> u16 = Pure(.. "$0, $1, $2;") [needs(Sm86)] {
        min_xorsign_abs_f16 "min.xorsign.abs.f16",
        min_nan_xorsign_abs_f16 "min.NaN.xorsign.abs.f16",
        min_ftz_xorsign_abs_f16 "min.ftz.xorsign.abs.f16",
        min_ftz_nan_xorsign_abs_f16 "min.ftz.NaN.xorsign.abs.f16",
        max_xorsign_abs_f16 "max.xorsign.abs.f16",
        max_nan_xorsign_abs_f16 "max.NaN.xorsign.abs.f16",
        max_ftz_xorsign_abs_f16 "max.ftz.xorsign.abs.f16",
        max_ftz_nan_xorsign_abs_f16 "max.ftz.NaN.xorsign.abs.f16",
    }
}
