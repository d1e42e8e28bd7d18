//! Packs the 16-bit floats that tensor cores take. None of this needs Blackwell.

ptx_table! {
    /// Rounds two floats to `bf16`, and packs `a` into the low half.
    safe (a: f32, b: f32) -> u32 = Pure(.. "$0, $2, $1;") [needs(Sm80)] {
        cvt_f32x2_bf16x2 "cvt.rn.bf16x2.f32",
    }
}

/// The upper half of `val`'s bits, which is `val` rounded towards zero.
#[inline(always)]
pub fn f32_to_bf16(val: f32) -> u16 {
    (val.to_bits() >> 16) as u16
}

/// The nearest `bf16`, with ties to even. A NaN stays one.
#[inline(always)]
pub fn f32_to_bf16_rne(val: f32) -> u16 {
    const QUIET: u16 = 0x40;
    let (upper, lower) = (f32_to_bf16(val), val.to_bits() as u16);
    if val.is_nan() { upper | QUIET } else { upper + u16::from(lower > 0x8000 - (upper & 1)) }
}

/// Two `bf16`s in one word.
#[inline(always)]
pub fn pack_bf16_pair(lo: u16, hi: u16) -> u32 {
    u32::from(hi) << 16 | u32::from(lo)
}

/// Two `f16`s in one word.
#[inline(always)]
pub fn pack_f16_pair(lo: u16, hi: u16) -> u32 {
    pack_bf16_pair(lo, hi)
}

/// Two floats rounded towards zero, with `a` in the low half.
#[inline(always)]
pub fn f32_pair_to_packed_bf16(a: f32, b: f32) -> u32 {
    pack_bf16_pair(f32_to_bf16(a), f32_to_bf16(b))
}
