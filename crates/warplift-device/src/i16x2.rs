//! The lesser or greater of two 16-bit integers at once, packed in a `u32`.

ptx_table! {
    /// That of each half, as `s`igned or `u`nsigned numbers. `relu` gives 0 for a negative result.
    safe (a: u32, b: u32) -> u32 = Pure(.. "$0, $1, $2;") [needs(Sm90)] {
        min_s16x2 "min.s16x2", min_u16x2 "min.u16x2", min_relu_s16x2 "min.relu.s16x2",
        max_s16x2 "max.s16x2", max_u16x2 "max.u16x2", max_relu_s16x2 "max.relu.s16x2",
    }
}
