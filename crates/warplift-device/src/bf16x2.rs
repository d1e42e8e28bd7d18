//! Arithmetic on two [`bf16`](crate::bf16)s at once, packed in a `u32`.
//!
//! [`float`](crate::float) explains the modifiers in the names.

ptx_table! {
    /// Clears or flips both signs.
    safe (a: u32) -> u32 = Pure(.. "$0, $1;") [needs(Sm80)] {
        abs_bf16x2 "abs.bf16x2", neg_bf16x2 "neg.bf16x2",
    }
    /// That operation on each half.
    safe (a: u32, b: u32) -> u32 = Pure(.. "$0, $1, $2;") [needs(Sm90)] {
        add_bf16x2 "add.rn.bf16x2", sub_bf16x2 "sub.rn.bf16x2", mul_bf16x2 "mul.rn.bf16x2",
    }
    /// `a * b + c` in each half, rounded once.
    safe (a: u32, b: u32, c: u32) -> u32 = Pure(.. "$0, $1, $2, $3;") [needs(Sm80)] {
        fma_bf16x2 "fma.rn.bf16x2", fma_relu_bf16x2 "fma.rn.relu.bf16x2",
    }
    /// The lesser or the greater.
    safe (a: u32, b: u32) -> u32 = Pure(.. "$0, $1, $2;") [needs(Sm80)] {
        min_bf16x2 "min.bf16x2", min_nan_bf16x2 "min.NaN.bf16x2", max_bf16x2 "max.bf16x2",
        max_nan_bf16x2 "max.NaN.bf16x2",
    }
    /// The lesser or greater magnitude, negative if the signs differ.
    safe (a: u32, b: u32) -> u32 = Pure(.. "$0, $1, $2;") [needs(Sm86)] {
        min_xorsign_abs_bf16x2 "min.xorsign.abs.bf16x2",
        min_nan_xorsign_abs_bf16x2 "min.NaN.xorsign.abs.bf16x2",
        max_xorsign_abs_bf16x2 "max.xorsign.abs.bf16x2",
        max_nan_xorsign_abs_bf16x2 "max.NaN.xorsign.abs.bf16x2",
    }
}
