//! The operations that only NVIDIA's GPUs have, for the modules that offer them beside portable ones.

ops! {
    /// A bound on [`smid`], which may exceed the number of multiprocessors.
    pub safe fn nsmid() -> u32 = nvvm("llvm.nvvm.read.ptx.sreg.nsmid").gives(PerGrid);
    /// A bound on [`warpid`].
    pub safe fn nwarpid() -> u32 = nvvm("llvm.nvvm.read.ptx.sreg.nwarpid").gives(PerGrid);
    /// The bytes of shared memory, static and dynamic, that the hardware set aside for this block.
    pub safe fn total_smem_size() -> u32
        = nvvm("llvm.nvvm.read.ptx.sreg.total_smem_size").gives(PerGrid);
    // LLVM's intrinsics take `%smid` and `%warpid` for constants, and `%gridid` for 32 bits.
    /// The multiprocessor that runs this thread now. Preemption can change it.
    pub safe fn smid() -> u32 = ptx(Volatile, "mov.u32 $0, %smid;");
    /// The slot of its multiprocessor that holds this warp now. Preemption can change it.
    pub safe fn warpid() -> u32 = ptx(Volatile, "mov.u32 $0, %warpid;");
    /// A number that tells this launch from the others of its context.
    pub safe fn gridid() -> u64 = ptx(Pure, "mov.u64 $0, %gridid;").gives(PerGrid);

    /// The low 32 bits of this multiprocessor's cycle counter.
    pub safe fn clock() -> u32 = nvvm("llvm.nvvm.read.ptx.sreg.clock");
    /// This multiprocessor's cycle counter.
    pub safe fn clock64() -> u64 = nvvm("llvm.nvvm.read.ptx.sreg.clock64");
    /// A timer in nanoseconds that the whole device shares.
    pub safe fn globaltimer() -> u64 = nvvm("llvm.nvvm.read.ptx.sreg.globaltimer");
    /// Stops in the debugger.
    pub safe fn breakpoint() = ptx(Volatile, "brkpt;");

    pub safe fn sync_and_count() -> u32
        = ptx(Memory, "{ .reg .pred here; setp.eq.u32 here, 0, 0; bar.red.popc.u32 $0, 0, here; }")
            .aligned(Block).waits().gives(PerBlock);
    pub safe fn shared_offset(pointer: *const u8) -> u64 = ptx(Pure, "cvta.to.shared.u64 $0, $1;");
    pub safe fn elect_sync(mask: u32) -> [u32; 2]
        = ptx(Volatile, "{ .reg .pred chosen; elect.sync $0|chosen, $2; selp.u32 $1, 1, 0, chosen; }")
            .needs(Sm90).masked(0);
}

/// Signals the profiler's event `N`, from 0 to 15.
#[inline(always)]
pub fn prof_trigger<const N: u32>() {
    const { assert!(N < 16, "the profiler's events are numbered from 0 to 15") };
    // SAFETY: the instruction only counts an event.
    unsafe { op!("prof_trigger", ptx(Volatile, "pmevent $0;"), () [N] -> ()) }
}

// LLVM's intrinsics for these would become casts that are undefined out of range. The instructions
// clamp; the first two give 0 for a NaN, and the others only the top bit.
ops! {
    pub safe fn f32_to_i32(x: f32) -> i32 = ptx(Pure, "cvt.rzi.s32.f32 $0, $1;");
    pub safe fn f32_to_u32(x: f32) -> u32 = ptx(Pure, "cvt.rzi.u32.f32 $0, $1;");
    pub safe fn f32_to_i64(x: f32) -> i64 = ptx(Pure, "cvt.rzi.s64.f32 $0, $1;");
    pub safe fn f32_to_u64(x: f32) -> u64 = ptx(Pure, "cvt.rzi.u64.f32 $0, $1;");
    pub safe fn f64_to_i32(x: f64) -> i32 = ptx(Pure, "cvt.rzi.s32.f64 $0, $1;");
    pub safe fn f64_to_u32(x: f64) -> u32 = ptx(Pure, "cvt.rzi.u32.f64 $0, $1;");
    pub safe fn f64_to_i64(x: f64) -> i64 = ptx(Pure, "cvt.rzi.s64.f64 $0, $1;");
    pub safe fn f64_to_u64(x: f64) -> u64 = ptx(Pure, "cvt.rzi.u64.f64 $0, $1;");
}
