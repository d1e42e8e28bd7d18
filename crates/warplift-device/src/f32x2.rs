//! Arithmetic on two `f32`s at once, packed in a `u64`, which sm_100 does in one instruction.
//!
//! [`float`](crate::float) explains the modifiers in the names.

ptx_table! {
    /// That operation on each half.
    safe (a: u64, b: u64) -> u64 = Pure(.. "$0, $1, $2;") [needs(Sm100)] {
        add_f32x2 "add.rn.f32x2", add_ftz_f32x2 "add.rn.ftz.f32x2",
        sub_f32x2 "sub.rn.f32x2", sub_ftz_f32x2 "sub.rn.ftz.f32x2",
        mul_f32x2 "mul.rn.f32x2", mul_ftz_f32x2 "mul.rn.ftz.f32x2",
    }
    /// `a * b + c` in each half, rounded once.
    safe (a: u64, b: u64, c: u64) -> u64 = Pure(.. "$0, $1, $2, $3;") [needs(Sm100)] {
        fma_f32x2 "fma.rn.f32x2", fma_ftz_f32x2 "fma.rn.ftz.f32x2",
    }
}

/// Two floats' bits, with `lo` in the low half.
#[inline(always)]
pub fn pack_f32x2(lo: f32, hi: f32) -> u64 {
    let [lo, hi] = [lo, hi].map(|half| u64::from(half.to_bits()));
    hi << 32 | lo
}

/// The float in the low half.
#[inline(always)]
pub fn unpack_f32x2_lo(pair: u64) -> f32 {
    f32::from_bits(pair as u32)
}

/// The float in the high half.
#[inline(always)]
pub fn unpack_f32x2_hi(pair: u64) -> f32 {
    unpack_f32x2_lo(pair >> 32)
}
