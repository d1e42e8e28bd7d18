//! The portable operations on OpenCL devices, which have no warps or subgroups here.

use warplift_abi::target::SPIRV;

supply! {
    for SPIRV;
    fn threadIdx_x() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.thread.x").gives(ThreadX);
    fn threadIdx_y() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.thread.y").gives(ThreadY);
    fn threadIdx_z() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.thread.z").gives(ThreadZ);
    fn blockIdx_x() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.block.x").gives(PerBlock);
    fn blockIdx_y() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.block.y").gives(PerBlock);
    fn blockIdx_z() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.block.z").gives(PerBlock);
    fn blockDim_x() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.threads.x").gives(PerGrid);
    fn blockDim_y() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.threads.y").gives(PerGrid);
    fn blockDim_z() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.threads.z").gives(PerGrid);
    fn gridDim_x() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.blocks.x").gives(PerGrid);
    fn gridDim_y() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.blocks.y").gives(PerGrid);
    fn gridDim_z() -> u32 = intrinsic(SPIRV, Pure, "warplift.late.blocks.z").gives(PerGrid);
    fn dynamic_smem_size() -> u32
        = intrinsic(SPIRV, Pure, "warplift.late.dynamic_shared_bytes").gives(PerGrid);

    fn threadfence_block() { fence!(SeqCst, Block) }
    fn threadfence() { fence!(SeqCst, Device) }
    fn threadfence_system() { fence!(SeqCst, System) }
    fn sync_threads() = intrinsic(SPIRV, Memory, "warplift.late.barrier").aligned(Block).waits();

    fn saturate(x: f32) -> f32 { if x > 0.0 { x.min(1.0) } else { 0.0 } }
    fn exp2_approx(x: f32) -> f32 = intrinsic(SPIRV, Pure, "llvm.exp2.f32");
    fn exp2_approx_ftz(x: f32) -> f32 { exp2_approx(x) }
    fn log2_approx_ftz(x: f32) -> f32 = intrinsic(SPIRV, Pure, "llvm.log2.f32");
    fn sin_approx_ftz(x: f32) -> f32 = intrinsic(SPIRV, Pure, "llvm.sin.f32");
    fn cos_approx_ftz(x: f32) -> f32 = intrinsic(SPIRV, Pure, "llvm.cos.f32");
    fn recip_approx_ftz(x: f32) -> f32 { 1.0 / x }
    fn sqrt_approx_ftz(x: f32) -> f32 { crate::maths::exact::sqrtf(x) }
    fn rsqrt_approx_ftz(x: f32) -> f32 { 1.0 / sqrt_approx_ftz(x) }
    fn tanh_approx(x: f32) -> f32 { crate::maths::tanh(x) }
}
