//! Gives the `half` crate's `f16` NVIDIA's conversions, in place of its integer code. The
//! compiler knows them by name, and narrows the arithmetic that lies between them.
//!
//! The results are the same, but for the bits of a NaN. If a release of the crate renames these
//! functions, its own code runs.

ops! {
    safe fn narrow_half(value: f32) -> u16 = ptx(Pure, "cvt.rn.f16.f32 $0, $1;");
    pub safe fn widen_half(bits: u16) -> f32 = ptx(Pure, "cvt.f32.f16 $0, $1;");
}

substitute! {
    for NVPTX;
    "half::binary16::arch::f32_to_f16_fallback" => narrow_half;
    "half::binary16::arch::f16_to_f32_fallback" => widen_half;
}
