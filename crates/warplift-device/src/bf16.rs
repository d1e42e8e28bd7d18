//! Floats with `f32`'s range and 8 bits of precision, each held as its bits in a `u16`.
//!
//! [`float`](crate::float) explains the modifiers in the names.

ptx_table! {
    /// The lesser or the greater.
    safe (a: u16, b: u16) -> u16 = Pure(.. "$0, $1, $2;") [needs(Sm80)] {
        min_bf16 "min.bf16", min_nan_bf16 "min.NaN.bf16", max_bf16 "max.bf16",
        max_nan_bf16 "max.NaN.bf16",
    }
    /// The lesser or greater magnitude, negative if the signs differ.
    safe (a: u16, b: u16) -> u16 = Pure(.. "$0, $1, $2;") [needs(Sm86)] {
        min_xorsign_abs_bf16 "min.xorsign.abs.bf16",
        min_nan_xorsign_abs_bf16 "min.NaN.xorsign.abs.bf16",
        max_xorsign_abs_bf16 "max.xorsign.abs.bf16",
        max_nan_xorsign_abs_bf16 "max.NaN.xorsign.abs.bf16",
    }
}
