//! The table of dense `mma.sync`.

macro_rules! multiplies {
    ($(
        $shape:literal $($kind:literal)? (c: $c:ty, a: $a:ty, b: $b:ty)
        [$($needs:ident $what:tt),*] $rows:tt
    )*) => {ptx_table! {
        /// Gives this lane's part of `a * b + c`, laid out as [the module](crate::wmma) says.
        /// Integers wrap unless it is `satfinite`.
        ///
        /// # Safety
        /// The whole warp must call it together.
        $(unsafe (c: $c, a: $a, b: $b) -> $c
            = Volatile("mma.sync.aligned." $shape ".row.col" $($kind)? .. "$[0], $[2], $[3], $[1];")
            [$($needs $what,)* aligned(Subgroup)] $rows)*
    }};
}

multiplies! {
    "m16n8k8" (c: [f32; 4], a: [u32; 2], b: u32) [] {
        mma_m16n8k8_f32_f16 ".f32.f16.f16.f32",
    }
    "m16n8k8" (c: [u32; 2], a: [u32; 2], b: u32) [] {
        mma_m16n8k8_f16_f16 ".f16.f16.f16.f16",
    }
    "m16n8k8" (c: [f32; 4], a: [u32; 2], b: u32) [needs(Sm80)] {
        mma_m16n8k8_f32_bf16 ".f32.bf16.bf16.f32",
    }
    "m16n8k16" (c: [f32; 4], a: [u32; 4], b: [u32; 2]) [needs(Sm80)] {
        mma_m16n8k16_f32_f16 ".f32.f16.f16.f32", mma_m16n8k16_f32_bf16 ".f32.bf16.bf16.f32",
    }
    "m16n8k16" (c: [u32; 2], a: [u32; 4], b: [u32; 2]) [needs(Sm80)] {
        mma_m16n8k16_f16_f16 ".f16.f16.f16.f16",
    }
    "m16n8k4" (c: [f32; 4], a: [u32; 2], b: u32) [needs(Sm80)] {
        mma_m16n8k4_f32_tf32 ".f32.tf32.tf32.f32",
    }
    "m16n8k8" (c: [f32; 4], a: [u32; 4], b: [u32; 2]) [needs(Sm80)] {
        mma_m16n8k8_f32_tf32 ".f32.tf32.tf32.f32",
    }
    "m8n8k4" (c: [f64; 2], a: f64, b: f64) [needs(Sm80)] {
        mma_m8n8k4_f64 ".f64.f64.f64.f64",
    }
    "m16n8k4" (c: [f64; 4], a: [f64; 2], b: f64) [needs(Sm90)] {
        mma_m16n8k4_f64 ".f64.f64.f64.f64",
    }
    "m16n8k8" (c: [f64; 4], a: [f64; 4], b: [f64; 2]) [needs(Sm90)] {
        mma_m16n8k8_f64 ".f64.f64.f64.f64",
    }
    "m16n8k16" (c: [f64; 4], a: [f64; 8], b: [f64; 4]) [needs(Sm90)] {
        mma_m16n8k16_f64 ".f64.f64.f64.f64",
    }
    "m8n8k16" (c: [i32; 2], a: u32, b: u32) [] {
        mma_m8n8k16_s32_s8 ".s32.s8.s8.s32", mma_m8n8k16_s32_s8_u8 ".s32.s8.u8.s32",
        mma_m8n8k16_s32_u8_s8 ".s32.u8.s8.s32", mma_m8n8k16_s32_u8 ".s32.u8.u8.s32",
        mma_m8n8k16_s32_s8_satfinite ".satfinite.s32.s8.s8.s32",
        mma_m8n8k16_s32_s8_u8_satfinite ".satfinite.s32.s8.u8.s32",
        mma_m8n8k16_s32_u8_s8_satfinite ".satfinite.s32.u8.s8.s32",
        mma_m8n8k16_s32_u8_satfinite ".satfinite.s32.u8.u8.s32",
    }
    "m16n8k16" (c: [i32; 4], a: [u32; 2], b: u32) [needs(Sm80)] {
        mma_m16n8k16_s32_s8 ".s32.s8.s8.s32", mma_m16n8k16_s32_s8_u8 ".s32.s8.u8.s32",
        mma_m16n8k16_s32_u8_s8 ".s32.u8.s8.s32", mma_m16n8k16_s32_u8 ".s32.u8.u8.s32",
        mma_m16n8k16_s32_s8_satfinite ".satfinite.s32.s8.s8.s32",
        mma_m16n8k16_s32_s8_u8_satfinite ".satfinite.s32.s8.u8.s32",
        mma_m16n8k16_s32_u8_s8_satfinite ".satfinite.s32.u8.s8.s32",
        mma_m16n8k16_s32_u8_satfinite ".satfinite.s32.u8.u8.s32",
    }
    "m16n8k32" (c: [i32; 4], a: [u32; 4], b: [u32; 2]) [needs(Sm80)] {
        mma_m16n8k32_s32_s8 ".s32.s8.s8.s32", mma_m16n8k32_s32_s8_u8 ".s32.s8.u8.s32",
        mma_m16n8k32_s32_u8_s8 ".s32.u8.s8.s32", mma_m16n8k32_s32_u8 ".s32.u8.u8.s32",
        mma_m16n8k32_s32_s8_satfinite ".satfinite.s32.s8.s8.s32",
        mma_m16n8k32_s32_s8_u8_satfinite ".satfinite.s32.s8.u8.s32",
        mma_m16n8k32_s32_u8_s8_satfinite ".satfinite.s32.u8.s8.s32",
        mma_m16n8k32_s32_u8_satfinite ".satfinite.s32.u8.u8.s32",
    }
    "m8n8k32" (c: [i32; 2], a: u32, b: u32) [] {
        mma_m8n8k32_s32_s4 ".s32.s4.s4.s32", mma_m8n8k32_s32_s4_u4 ".s32.s4.u4.s32",
        mma_m8n8k32_s32_u4_s4 ".s32.u4.s4.s32", mma_m8n8k32_s32_u4 ".s32.u4.u4.s32",
        mma_m8n8k32_s32_s4_satfinite ".satfinite.s32.s4.s4.s32",
        mma_m8n8k32_s32_s4_u4_satfinite ".satfinite.s32.s4.u4.s32",
        mma_m8n8k32_s32_u4_s4_satfinite ".satfinite.s32.u4.s4.s32",
        mma_m8n8k32_s32_u4_satfinite ".satfinite.s32.u4.u4.s32",
    }
    "m16n8k32" (c: [i32; 4], a: [u32; 2], b: u32) [needs(Sm80)] {
        mma_m16n8k32_s32_s4 ".s32.s4.s4.s32", mma_m16n8k32_s32_s4_u4 ".s32.s4.u4.s32",
        mma_m16n8k32_s32_u4_s4 ".s32.u4.s4.s32", mma_m16n8k32_s32_u4 ".s32.u4.u4.s32",
        mma_m16n8k32_s32_s4_satfinite ".satfinite.s32.s4.s4.s32",
        mma_m16n8k32_s32_s4_u4_satfinite ".satfinite.s32.s4.u4.s32",
        mma_m16n8k32_s32_u4_s4_satfinite ".satfinite.s32.u4.s4.s32",
        mma_m16n8k32_s32_u4_satfinite ".satfinite.s32.u4.u4.s32",
    }
    "m16n8k64" (c: [i32; 4], a: [u32; 4], b: [u32; 2]) [needs(Sm80)] {
        mma_m16n8k64_s32_s4 ".s32.s4.s4.s32", mma_m16n8k64_s32_s4_u4 ".s32.s4.u4.s32",
        mma_m16n8k64_s32_u4_s4 ".s32.u4.s4.s32", mma_m16n8k64_s32_u4 ".s32.u4.u4.s32",
        mma_m16n8k64_s32_s4_satfinite ".satfinite.s32.s4.s4.s32",
        mma_m16n8k64_s32_s4_u4_satfinite ".satfinite.s32.s4.u4.s32",
        mma_m16n8k64_s32_u4_s4_satfinite ".satfinite.s32.u4.s4.s32",
        mma_m16n8k64_s32_u4_satfinite ".satfinite.s32.u4.u4.s32",
    }
    "m8n8k128" (c: [i32; 2], a: u32, b: u32) [] {
        mma_m8n8k128_s32_b1_xor_popc ".s32.b1.b1.s32.xor.popc",
    }
    "m8n8k128" (c: [i32; 2], a: u32, b: u32) [needs(Sm80)] {
        mma_m8n8k128_s32_b1_and_popc ".s32.b1.b1.s32.and.popc",
    }
    "m16n8k128" (c: [i32; 4], a: [u32; 2], b: u32) [needs(Sm80)] {
        mma_m16n8k128_s32_b1_xor_popc ".s32.b1.b1.s32.xor.popc",
        mma_m16n8k128_s32_b1_and_popc ".s32.b1.b1.s32.and.popc",
    }
    "m16n8k256" (c: [i32; 4], a: [u32; 4], b: [u32; 2]) [needs(Sm80)] {
        mma_m16n8k256_s32_b1_xor_popc ".s32.b1.b1.s32.xor.popc",
        mma_m16n8k256_s32_b1_and_popc ".s32.b1.b1.s32.and.popc",
    }
    "m16n8k16" ".f32" (c: [f32; 4], a: [u32; 2], b: u32) [needs(Sm89), version(87)] {
        mma_m16n8k16_fp8_f32_e4m3_e4m3 ".e4m3.e4m3.f32",
        mma_m16n8k16_fp8_f32_e4m3_e5m2 ".e4m3.e5m2.f32",
        mma_m16n8k16_fp8_f32_e5m2_e4m3 ".e5m2.e4m3.f32",
        mma_m16n8k16_fp8_f32_e5m2_e5m2 ".e5m2.e5m2.f32",
    }
    "m16n8k16" ".f16" (c: [u32; 2], a: [u32; 2], b: u32) [needs(Sm89), version(87)] {
        mma_m16n8k16_fp8_f16_e4m3_e4m3 ".e4m3.e4m3.f16",
        mma_m16n8k16_fp8_f16_e4m3_e5m2 ".e4m3.e5m2.f16",
        mma_m16n8k16_fp8_f16_e5m2_e4m3 ".e5m2.e4m3.f16",
        mma_m16n8k16_fp8_f16_e5m2_e5m2 ".e5m2.e5m2.f16",
    }
    "m16n8k32" ".f32" (c: [f32; 4], a: [u32; 4], b: [u32; 2]) [needs(Sm89), version(84)] {
        mma_m16n8k32_fp8_f32_e4m3_e4m3 ".e4m3.e4m3.f32",
        mma_m16n8k32_fp8_f32_e4m3_e5m2 ".e4m3.e5m2.f32",
        mma_m16n8k32_fp8_f32_e5m2_e4m3 ".e5m2.e4m3.f32",
        mma_m16n8k32_fp8_f32_e5m2_e5m2 ".e5m2.e5m2.f32",
    }
    "m16n8k32" ".f16" (c: [u32; 2], a: [u32; 4], b: [u32; 2]) [needs(Sm89), version(87)] {
        mma_m16n8k32_fp8_f16_e4m3_e4m3 ".e4m3.e4m3.f16",
        mma_m16n8k32_fp8_f16_e4m3_e5m2 ".e4m3.e5m2.f16",
        mma_m16n8k32_fp8_f16_e5m2_e4m3 ".e5m2.e4m3.f16",
        mma_m16n8k32_fp8_f16_e5m2_e5m2 ".e5m2.e5m2.f16",
    }
    "m16n8k32" ".kind::f8f6f4.f32" (c: [f32; 4], a: [u32; 4], b: [u32; 2]) [needs(Fp4Mma)] {
        mma_m16n8k32_f32_e2m1_e2m1 ".e2m1.e2m1.f32", mma_m16n8k32_f32_e2m1_e2m3 ".e2m1.e2m3.f32",
        mma_m16n8k32_f32_e2m1_e3m2 ".e2m1.e3m2.f32", mma_m16n8k32_f32_e2m1_e4m3 ".e2m1.e4m3.f32",
        mma_m16n8k32_f32_e2m1_e5m2 ".e2m1.e5m2.f32", mma_m16n8k32_f32_e2m3_e2m1 ".e2m3.e2m1.f32",
        mma_m16n8k32_f32_e2m3_e2m3 ".e2m3.e2m3.f32", mma_m16n8k32_f32_e2m3_e3m2 ".e2m3.e3m2.f32",
        mma_m16n8k32_f32_e2m3_e4m3 ".e2m3.e4m3.f32", mma_m16n8k32_f32_e2m3_e5m2 ".e2m3.e5m2.f32",
        mma_m16n8k32_f32_e3m2_e2m1 ".e3m2.e2m1.f32", mma_m16n8k32_f32_e3m2_e2m3 ".e3m2.e2m3.f32",
        mma_m16n8k32_f32_e3m2_e3m2 ".e3m2.e3m2.f32", mma_m16n8k32_f32_e3m2_e4m3 ".e3m2.e4m3.f32",
        mma_m16n8k32_f32_e3m2_e5m2 ".e3m2.e5m2.f32", mma_m16n8k32_f32_e4m3_e2m1 ".e4m3.e2m1.f32",
        mma_m16n8k32_f32_e4m3_e2m3 ".e4m3.e2m3.f32", mma_m16n8k32_f32_e4m3_e3m2 ".e4m3.e3m2.f32",
        mma_m16n8k32_f32_e4m3_e4m3 ".e4m3.e4m3.f32", mma_m16n8k32_f32_e4m3_e5m2 ".e4m3.e5m2.f32",
        mma_m16n8k32_f32_e5m2_e2m1 ".e5m2.e2m1.f32", mma_m16n8k32_f32_e5m2_e2m3 ".e5m2.e2m3.f32",
        mma_m16n8k32_f32_e5m2_e3m2 ".e5m2.e3m2.f32", mma_m16n8k32_f32_e5m2_e4m3 ".e5m2.e4m3.f32",
        mma_m16n8k32_f32_e5m2_e5m2 ".e5m2.e5m2.f32",
    }
    "m16n8k32" ".kind::f8f6f4.f16" (c: [u32; 2], a: [u32; 4], b: [u32; 2]) [needs(Fp4Mma)] {
        mma_m16n8k32_f16_e2m1_e2m1 ".e2m1.e2m1.f16", mma_m16n8k32_f16_e2m1_e2m3 ".e2m1.e2m3.f16",
        mma_m16n8k32_f16_e2m1_e3m2 ".e2m1.e3m2.f16", mma_m16n8k32_f16_e2m1_e4m3 ".e2m1.e4m3.f16",
        mma_m16n8k32_f16_e2m1_e5m2 ".e2m1.e5m2.f16", mma_m16n8k32_f16_e2m3_e2m1 ".e2m3.e2m1.f16",
        mma_m16n8k32_f16_e2m3_e2m3 ".e2m3.e2m3.f16", mma_m16n8k32_f16_e2m3_e3m2 ".e2m3.e3m2.f16",
        mma_m16n8k32_f16_e2m3_e4m3 ".e2m3.e4m3.f16", mma_m16n8k32_f16_e2m3_e5m2 ".e2m3.e5m2.f16",
        mma_m16n8k32_f16_e3m2_e2m1 ".e3m2.e2m1.f16", mma_m16n8k32_f16_e3m2_e2m3 ".e3m2.e2m3.f16",
        mma_m16n8k32_f16_e3m2_e3m2 ".e3m2.e3m2.f16", mma_m16n8k32_f16_e3m2_e4m3 ".e3m2.e4m3.f16",
        mma_m16n8k32_f16_e3m2_e5m2 ".e3m2.e5m2.f16", mma_m16n8k32_f16_e4m3_e2m1 ".e4m3.e2m1.f16",
        mma_m16n8k32_f16_e4m3_e2m3 ".e4m3.e2m3.f16", mma_m16n8k32_f16_e4m3_e3m2 ".e4m3.e3m2.f16",
        mma_m16n8k32_f16_e4m3_e4m3 ".e4m3.e4m3.f16", mma_m16n8k32_f16_e4m3_e5m2 ".e4m3.e5m2.f16",
        mma_m16n8k32_f16_e5m2_e2m1 ".e5m2.e2m1.f16", mma_m16n8k32_f16_e5m2_e2m3 ".e5m2.e2m3.f16",
        mma_m16n8k32_f16_e5m2_e3m2 ".e5m2.e3m2.f16", mma_m16n8k32_f16_e5m2_e4m3 ".e5m2.e4m3.f16",
        mma_m16n8k32_f16_e5m2_e5m2 ".e5m2.e5m2.f16",
    }
}
