//! Integer instructions that Rust has no method for.

ptx_table! {
    /// The lesser or the greater, or 0 if that is negative.
    safe (a: i32, b: i32) -> i32 = Pure(.. "$0, $1, $2;") [needs(Sm90)] {
        min_relu_s32 "min.relu.s32", max_relu_s32 "max.relu.s32",
    }
}
