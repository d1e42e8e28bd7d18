//! Gives the `half` crate's `f16` the hardware's instructions, in place of its integer code.
//!
//! The results are the same, but for the bits of a NaN. Where rustc has inlined one of these
//! functions already, or a release of the crate renames it, the crate's own code runs.

ops! {
    safe fn narrow(value: f32) -> u16 = ptx Pure "cvt.rn.f16.f32 $0, $1;";
    safe fn widen(bits: u16) -> f32 = ptx Pure "cvt.f32.f16 $0, $1;";
    safe fn add(a: u16, b: u16) -> u16 = ptx Pure "add.rn.f16 $0, $1, $2;";
    safe fn subtract(a: u16, b: u16) -> u16 = ptx Pure "sub.rn.f16 $0, $1, $2;";
    safe fn multiply(a: u16, b: u16) -> u16 = ptx Pure "mul.rn.f16 $0, $1, $2;";
}

substitute! {
    "half::binary16::arch::f32_to_f16_fallback" => narrow;
    "half::binary16::arch::f16_to_f32_fallback" => widen;
    "half::binary16::arch::add_f16_fallback" => add;
    "half::binary16::arch::subtract_f16_fallback" => subtract;
    "half::binary16::arch::multiply_f16_fallback" => multiply;
}
