//! The table of `mma.sp`.

macro_rules! multiplies {
    ($(
        $form:literal $shape:literal $($kind:literal)?
        (c: $c:ty, a: $a:ty, b: $b:ty, selector < $selectors:literal)
        [$($needs:ident $what:tt),*] $rows:tt
    )*) => {ptx_table! {
        /// Gives this lane's part of `a * b + c`, where half of each row of `a` is zeros that are
        /// left out. Each four bits of `metadata` are the two places, among four, of what is kept.
        /// `selector` is a constant that says which of each four lanes give it.
        ///
        /// # Safety
        /// The whole warp must call it together. The two places must differ, and with
        /// `ordered_metadata` the lower comes first.
        $(unsafe (c: $c, a: $a, b: $b, metadata: u32, selector: u32 => Below<$selectors>) -> $c
            = Volatile("mma." $form ".sync.aligned." $shape ".row.col" $($kind)?
                .. "$[0], $[2], $[3], $[1], $(4), $(5);")
            [$($needs $what,)* aligned(Subgroup)] $rows)*
    }};
}

multiplies! {
    "sp" "m16n8k16" (c: [f32; 4], a: [u32; 2], b: [u32; 2], selector < 4) [needs(Sm80)] {
        mma_sp_m16n8k16_f32_f16 ".f32.f16.f16.f32", mma_sp_m16n8k16_f32_bf16 ".f32.bf16.bf16.f32",
    }
    "sp" "m16n8k8" (c: [f32; 4], a: [u32; 2], b: [u32; 2], selector < 4) [needs(Sm80)] {
        mma_sp_m16n8k8_f32_tf32 ".f32.tf32.tf32.f32",
    }
    "sp" "m16n8k32" (c: [f32; 4], a: [u32; 4], b: [u32; 4], selector < 2) [needs(Sm80)] {
        mma_sp_m16n8k32_f32_f16 ".f32.f16.f16.f32", mma_sp_m16n8k32_f32_bf16 ".f32.bf16.bf16.f32",
    }
    "sp" "m16n8k16" (c: [f32; 4], a: [u32; 4], b: [u32; 4], selector < 2) [needs(Sm80)] {
        mma_sp_m16n8k16_f32_tf32 ".f32.tf32.tf32.f32",
    }
    "sp" "m16n8k32" (c: [i32; 4], a: [u32; 2], b: [u32; 2], selector < 2) [needs(Sm80)] {
        mma_sp_m16n8k32_s32_s8 ".s32.s8.s8.s32", mma_sp_m16n8k32_s32_s8_u8 ".s32.s8.u8.s32",
        mma_sp_m16n8k32_s32_u8_s8 ".s32.u8.s8.s32", mma_sp_m16n8k32_s32_u8 ".s32.u8.u8.s32",
        mma_sp_m16n8k32_s32_s8_satfinite ".satfinite.s32.s8.s8.s32",
        mma_sp_m16n8k32_s32_s8_u8_satfinite ".satfinite.s32.s8.u8.s32",
        mma_sp_m16n8k32_s32_u8_s8_satfinite ".satfinite.s32.u8.s8.s32",
        mma_sp_m16n8k32_s32_u8_satfinite ".satfinite.s32.u8.u8.s32",
    }
    "sp" "m16n8k64" (c: [i32; 4], a: [u32; 4], b: [u32; 4], selector < 1) [needs(Sm80)] {
        mma_sp_m16n8k64_s32_s8 ".s32.s8.s8.s32", mma_sp_m16n8k64_s32_s8_u8 ".s32.s8.u8.s32",
        mma_sp_m16n8k64_s32_u8_s8 ".s32.u8.s8.s32", mma_sp_m16n8k64_s32_u8 ".s32.u8.u8.s32",
        mma_sp_m16n8k64_s32_s8_satfinite ".satfinite.s32.s8.s8.s32",
        mma_sp_m16n8k64_s32_s8_u8_satfinite ".satfinite.s32.s8.u8.s32",
        mma_sp_m16n8k64_s32_u8_s8_satfinite ".satfinite.s32.u8.s8.s32",
        mma_sp_m16n8k64_s32_u8_satfinite ".satfinite.s32.u8.u8.s32",
    }
    "sp" "m16n8k64" (c: [i32; 4], a: [u32; 2], b: [u32; 2], selector < 2) [needs(Sm80)] {
        mma_sp_m16n8k64_s32_s4 ".s32.s4.s4.s32", mma_sp_m16n8k64_s32_s4_u4 ".s32.s4.u4.s32",
        mma_sp_m16n8k64_s32_u4_s4 ".s32.u4.s4.s32", mma_sp_m16n8k64_s32_u4 ".s32.u4.u4.s32",
        mma_sp_m16n8k64_s32_s4_satfinite ".satfinite.s32.s4.s4.s32",
        mma_sp_m16n8k64_s32_s4_u4_satfinite ".satfinite.s32.s4.u4.s32",
        mma_sp_m16n8k64_s32_u4_s4_satfinite ".satfinite.s32.u4.s4.s32",
        mma_sp_m16n8k64_s32_u4_satfinite ".satfinite.s32.u4.u4.s32",
    }
    "sp" "m16n8k128" (c: [i32; 4], a: [u32; 4], b: [u32; 4], selector < 1) [needs(Sm80)] {
        mma_sp_m16n8k128_s32_s4 ".s32.s4.s4.s32", mma_sp_m16n8k128_s32_s4_u4 ".s32.s4.u4.s32",
        mma_sp_m16n8k128_s32_u4_s4 ".s32.u4.s4.s32", mma_sp_m16n8k128_s32_u4 ".s32.u4.u4.s32",
        mma_sp_m16n8k128_s32_s4_satfinite ".satfinite.s32.s4.s4.s32",
        mma_sp_m16n8k128_s32_s4_u4_satfinite ".satfinite.s32.s4.u4.s32",
        mma_sp_m16n8k128_s32_u4_s4_satfinite ".satfinite.s32.u4.s4.s32",
        mma_sp_m16n8k128_s32_u4_satfinite ".satfinite.s32.u4.u4.s32",
    }
    "sp::ordered_metadata" "m16n8k32"
        (c: [i32; 4], a: [u32; 2], b: [u32; 2], selector < 2) [needs(Sm80), version(85)] {
        mma_sp_ordered_metadata_m16n8k32_s32_s8 ".s32.s8.s8.s32",
        mma_sp_ordered_metadata_m16n8k32_s32_s8_u8 ".s32.s8.u8.s32",
        mma_sp_ordered_metadata_m16n8k32_s32_u8_s8 ".s32.u8.s8.s32",
        mma_sp_ordered_metadata_m16n8k32_s32_u8 ".s32.u8.u8.s32",
        mma_sp_ordered_metadata_m16n8k32_s32_s8_satfinite ".satfinite.s32.s8.s8.s32",
        mma_sp_ordered_metadata_m16n8k32_s32_s8_u8_satfinite ".satfinite.s32.s8.u8.s32",
        mma_sp_ordered_metadata_m16n8k32_s32_u8_s8_satfinite ".satfinite.s32.u8.s8.s32",
        mma_sp_ordered_metadata_m16n8k32_s32_u8_satfinite ".satfinite.s32.u8.u8.s32",
    }
    "sp::ordered_metadata" "m16n8k64"
        (c: [i32; 4], a: [u32; 4], b: [u32; 4], selector < 1) [needs(Sm80), version(85)] {
        mma_sp_ordered_metadata_m16n8k64_s32_s8 ".s32.s8.s8.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_s8_u8 ".s32.s8.u8.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_u8_s8 ".s32.u8.s8.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_u8 ".s32.u8.u8.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_s8_satfinite ".satfinite.s32.s8.s8.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_s8_u8_satfinite ".satfinite.s32.s8.u8.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_u8_s8_satfinite ".satfinite.s32.u8.s8.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_u8_satfinite ".satfinite.s32.u8.u8.s32",
    }
    "sp::ordered_metadata" "m16n8k64"
        (c: [i32; 4], a: [u32; 2], b: [u32; 2], selector < 2) [needs(Sm80), version(85)] {
        mma_sp_ordered_metadata_m16n8k64_s32_s4 ".s32.s4.s4.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_s4_u4 ".s32.s4.u4.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_u4_s4 ".s32.u4.s4.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_u4 ".s32.u4.u4.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_s4_satfinite ".satfinite.s32.s4.s4.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_s4_u4_satfinite ".satfinite.s32.s4.u4.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_u4_s4_satfinite ".satfinite.s32.u4.s4.s32",
        mma_sp_ordered_metadata_m16n8k64_s32_u4_satfinite ".satfinite.s32.u4.u4.s32",
    }
    "sp::ordered_metadata" "m16n8k128"
        (c: [i32; 4], a: [u32; 4], b: [u32; 4], selector < 1) [needs(Sm80), version(85)] {
        mma_sp_ordered_metadata_m16n8k128_s32_s4 ".s32.s4.s4.s32",
        mma_sp_ordered_metadata_m16n8k128_s32_s4_u4 ".s32.s4.u4.s32",
        mma_sp_ordered_metadata_m16n8k128_s32_u4_s4 ".s32.u4.s4.s32",
        mma_sp_ordered_metadata_m16n8k128_s32_u4 ".s32.u4.u4.s32",
        mma_sp_ordered_metadata_m16n8k128_s32_s4_satfinite ".satfinite.s32.s4.s4.s32",
        mma_sp_ordered_metadata_m16n8k128_s32_s4_u4_satfinite ".satfinite.s32.s4.u4.s32",
        mma_sp_ordered_metadata_m16n8k128_s32_u4_s4_satfinite ".satfinite.s32.u4.s4.s32",
        mma_sp_ordered_metadata_m16n8k128_s32_u4_satfinite ".satfinite.s32.u4.u4.s32",
    }
    "sp::ordered_metadata" "m16n8k64" ".kind::f8f6f4.f32"
        (c: [f32; 4], a: [u32; 4], b: [u32; 4], selector < 1) [needs(Fp4Mma)] {
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e2m1_e2m1_f32 ".e2m1.e2m1.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e2m1_e2m3_f32 ".e2m1.e2m3.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e2m1_e3m2_f32 ".e2m1.e3m2.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e2m1_e4m3_f32 ".e2m1.e4m3.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e2m1_e5m2_f32 ".e2m1.e5m2.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e2m3_e2m1_f32 ".e2m3.e2m1.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e2m3_e2m3_f32 ".e2m3.e2m3.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e2m3_e3m2_f32 ".e2m3.e3m2.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e2m3_e4m3_f32 ".e2m3.e4m3.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e2m3_e5m2_f32 ".e2m3.e5m2.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e3m2_e2m1_f32 ".e3m2.e2m1.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e3m2_e2m3_f32 ".e3m2.e2m3.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e3m2_e3m2_f32 ".e3m2.e3m2.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e3m2_e4m3_f32 ".e3m2.e4m3.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e3m2_e5m2_f32 ".e3m2.e5m2.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e4m3_e2m1_f32 ".e4m3.e2m1.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e4m3_e2m3_f32 ".e4m3.e2m3.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e4m3_e3m2_f32 ".e4m3.e3m2.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e4m3_e4m3_f32 ".e4m3.e4m3.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e4m3_e5m2_f32 ".e4m3.e5m2.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e5m2_e2m1_f32 ".e5m2.e2m1.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e5m2_e2m3_f32 ".e5m2.e2m3.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e5m2_e3m2_f32 ".e5m2.e3m2.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e5m2_e4m3_f32 ".e5m2.e4m3.f32",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f32_e5m2_e5m2_f32 ".e5m2.e5m2.f32",
    }
    "sp::ordered_metadata" "m16n8k64" ".kind::f8f6f4.f16"
        (c: [u32; 2], a: [u32; 4], b: [u32; 4], selector < 1) [needs(Fp4Mma)] {
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e2m1_e2m1_f16 ".e2m1.e2m1.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e2m1_e2m3_f16 ".e2m1.e2m3.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e2m1_e3m2_f16 ".e2m1.e3m2.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e2m1_e4m3_f16 ".e2m1.e4m3.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e2m1_e5m2_f16 ".e2m1.e5m2.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e2m3_e2m1_f16 ".e2m3.e2m1.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e2m3_e2m3_f16 ".e2m3.e2m3.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e2m3_e3m2_f16 ".e2m3.e3m2.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e2m3_e4m3_f16 ".e2m3.e4m3.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e2m3_e5m2_f16 ".e2m3.e5m2.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e3m2_e2m1_f16 ".e3m2.e2m1.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e3m2_e2m3_f16 ".e3m2.e2m3.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e3m2_e3m2_f16 ".e3m2.e3m2.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e3m2_e4m3_f16 ".e3m2.e4m3.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e3m2_e5m2_f16 ".e3m2.e5m2.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e4m3_e2m1_f16 ".e4m3.e2m1.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e4m3_e2m3_f16 ".e4m3.e2m3.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e4m3_e3m2_f16 ".e4m3.e3m2.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e4m3_e4m3_f16 ".e4m3.e4m3.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e4m3_e5m2_f16 ".e4m3.e5m2.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e5m2_e2m1_f16 ".e5m2.e2m1.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e5m2_e2m3_f16 ".e5m2.e2m3.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e5m2_e3m2_f16 ".e5m2.e3m2.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e5m2_e4m3_f16 ".e5m2.e4m3.f16",
        mma_sp_ordered_metadata_m16n8k64_kind_f8f6f4_f16_e5m2_e5m2_f16 ".e5m2.e5m2.f16",
    }
}
