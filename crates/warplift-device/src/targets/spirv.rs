//! The portable operations on OpenCL devices.
//!
//! A thread's position and the barrier keep their own rows, which the compiler translates.

intrinsics! {
    fn exp2(x: f32) -> f32 = "llvm.exp2.f32";
    fn log2(x: f32) -> f32 = "llvm.log2.f32";
    fn sine(x: f32) -> f32 = "llvm.sin.f32";
    fn cosine(x: f32) -> f32 = "llvm.cos.f32";
}

stand_ins! {
    for SPIRV;
    fn threadfence_block() = fence!(SeqCst, Block);
    fn threadfence() = fence!(SeqCst, Device);
    fn threadfence_system() = fence!(SeqCst, System);

    fn saturate(x: f32) -> f32 = if x > 0.0 { x.min(1.0) } else { 0.0 };
    fn ex2_approx(x: f32) -> f32 = exp2(x);
    fn ex2_approx_ftz(x: f32) -> f32 = exp2(x);
    fn lg2_approx_ftz(x: f32) -> f32 = log2(x);
    fn sin_approx_ftz(x: f32) -> f32 = sine(x);
    fn cos_approx_ftz(x: f32) -> f32 = cosine(x);
    fn rcp_approx_ftz(x: f32) -> f32 = 1.0 / x;
    fn sqrt_approx_ftz(x: f32) -> f32 = crate::maths::exact::sqrtf(x);
    fn rsqrt_approx_ftz(x: f32) -> f32 = 1.0 / sqrt_approx_ftz(x);
    fn tanh_approx(x: f32) -> f32 = crate::maths::tanh(x);
}
