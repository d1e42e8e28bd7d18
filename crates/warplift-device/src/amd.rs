//! Matrix multiplies on AMD's GPUs, which differ by processor. [`has_feature`](crate::has_feature)
//! chooses between them. They pass LLVM's back end, but have never been run.

/// Gives this lane's part of `a * b + c`, for a 16×4 `a` and a 4×16 `b`. It needs
/// [`Mfma`](crate::Feature::Mfma).
///
/// Lane `l` has `a[l % 16][l / 16]` and `b[l / 16][l % 16]`. Its `c[i]` is in row `4 * (l / 16) + i`
/// and column `l % 16`.
///
/// # Safety
/// All 64 lanes of the wave must call it together.
#[inline(always)]
pub unsafe fn mfma_f32_16x16x4_f32(a: f32, b: f32, c: [f32; 4]) -> [f32; 4] {
    // SAFETY: the caller's promise. The immediates ask for no broadcast between lanes.
    unsafe {
        op!("mfma_f32_16x16x4_f32",
            amdgcn("llvm.amdgcn.mfma.f32.16x16x4f32").needs(Mfma).aligned(Subgroup),
            (a => f32, b => f32, c => [f32; 4]) [0, 0, 0] -> [f32; 4])
    }
}

ops! {
    /// Gives this lane's part of `a * b + c`, for 16×16 matrices of `bf16`. It needs
    /// [`Wmma`](crate::Feature::Wmma).
    ///
    /// Lane `l` has row `l % 16` of `a` and column `l % 16` of `b`, so both halves of the wave hold the
    /// same. Its `c[i]` is in row `2 * i + l / 16` and column `l % 16`.
    ///
    /// # Safety
    /// All 32 lanes of the wave must call it together.
    pub unsafe fn wmma_f32_16x16x16_bf16(a: [u16; 16], b: [u16; 16], c: [f32; 8]) -> [f32; 8]
        = amdgcn("llvm.amdgcn.wmma.f32.16x16x16.bf16.v8f32.v16i16").needs(Wmma).aligned(Subgroup);
}
