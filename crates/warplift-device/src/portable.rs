//! The operations that mean the same on every target. Each target supplies them in `targets/`, and
//! a kernel that reaches one which its target does not supply is an error that shows this name.

#![allow(non_snake_case)]

macro_rules! portable {
    ($($(#[$doc:meta])* fn $name:ident $args:tt $(-> $out:ty)?;)*) => {
        ops! { $($(#[$doc])* pub safe fn $name $args $(-> $out)? = PORTABLE;)* }
    };
}

portable! {
    /// This thread's position in its block, along x.
    fn threadIdx_x() -> u32;
    /// This thread's position in its block, along y.
    fn threadIdx_y() -> u32;
    /// This thread's position in its block, along z.
    fn threadIdx_z() -> u32;
    /// This block's position in the grid, along x.
    fn blockIdx_x() -> u32;
    /// This block's position in the grid, along y.
    fn blockIdx_y() -> u32;
    /// This block's position in the grid, along z.
    fn blockIdx_z() -> u32;
    /// How many threads a block has along x.
    fn blockDim_x() -> u32;
    /// How many threads a block has along y.
    fn blockDim_y() -> u32;
    /// How many threads a block has along z.
    fn blockDim_z() -> u32;
    /// How many blocks the grid has along x.
    fn gridDim_x() -> u32;
    /// How many blocks the grid has along y.
    fn gridDim_y() -> u32;
    /// How many blocks the grid has along z.
    fn gridDim_z() -> u32;
    /// The bytes of dynamic shared memory that the launch gave each block.
    fn dynamic_smem_size() -> u32;

    /// Orders this thread's memory accesses, as its block sees them.
    fn threadfence_block();
    /// Orders this thread's memory accesses, as the whole device sees them.
    fn threadfence();
    /// Orders this thread's memory accesses, as the host and every device see them.
    fn threadfence_system();
    /// Waits until every thread of the block is here, and makes their writes visible to each other.
    ///
    /// All threads of the block that are still running must reach the same call. The build fails if a
    /// condition on the thread's index can send them to different ones.
    ///
    #[doc = include_str!("../doc/sync_threads.md")]
    fn sync_threads();

    /// How many lanes a full subgroup has.
    fn subgroup_size() -> u32;
    /// This thread's place in its subgroup.
    fn subgroup_lane() -> u32;
    /// The `value` of a lane of the subgroup, modulo its size.
    fn subgroup_shuffle(value: u32, lane: u32) -> u32;
    /// The lanes of the subgroup in which `predicate` holds.
    fn subgroup_ballot(predicate: bool) -> u64;

    /// This thread's place in its warp, from 0 to 31.
    fn lane_id() -> u32;
    /// The bit of this lane.
    fn lanemask_eq() -> u32;
    /// The bits of the lanes below this one.
    fn lanemask_lt() -> u32;
    /// The bits of this lane and those below it.
    fn lanemask_le() -> u32;
    /// The bits of the lanes above this one.
    fn lanemask_gt() -> u32;
    /// The bits of this lane and those above it.
    fn lanemask_ge() -> u32;
    /// The lanes that happen to be running together with this one.
    fn active_mask() -> u32;
    /// Waits for the lanes of `mask`, and orders their memory accesses.
    fn sync_mask(mask: u32);

    /// Whether `predicate` holds in every lane of `mask`.
    fn all_sync(mask: u32, predicate: bool) -> bool;
    /// Whether `predicate` holds in some lane of `mask`.
    fn any_sync(mask: u32, predicate: bool) -> bool;
    /// The lanes of `mask` in which `predicate` holds.
    fn ballot_sync(mask: u32, predicate: bool) -> u32;
    /// The lanes of `mask` whose `value` equals this lane's. For a float, pass its `to_bits()`.
    fn match_any_sync(mask: u32, value: u32) -> u32;
    /// As [`match_any_sync`], for 64 bits.
    fn match_any_i64_sync(mask: u32, value: u64) -> u32;
    /// The lanes of `mask` if they all have the same `value`, and otherwise 0.
    fn match_all_sync(mask: u32, value: u32) -> u32;
    /// As [`match_all_sync`], for 64 bits.
    fn match_all_i64_sync(mask: u32, value: u64) -> u32;

    // As in CUDA, `width` cuts the warp into segments, and is a power of two. A lane whose source
    // lies past the end of its segment, or before the start, gets its own value.
    fn shuffle(mask: u32, value: u32, lane: u32, width: u32) -> u32;
    fn shuffle_xor(mask: u32, value: u32, bits: u32, width: u32) -> u32;
    fn shuffle_down(mask: u32, value: u32, delta: u32, width: u32) -> u32;
    fn shuffle_up(mask: u32, value: u32, delta: u32, width: u32) -> u32;
    /// Zero. Unlike a constant, it lets the simulator follow an undefined `value` to its use.
    fn times_zero(value: u32) -> u32;

    /// Clamps to 0..=1, and gives 0 for a NaN.
    fn saturate(x: f32) -> f32;
    // The hardware's approximations. Those with `ftz` may take subnormal numbers for zero.
    fn exp2_approx(x: f32) -> f32;
    fn exp2_approx_ftz(x: f32) -> f32;
    fn log2_approx_ftz(x: f32) -> f32;
    fn sin_approx_ftz(x: f32) -> f32;
    fn cos_approx_ftz(x: f32) -> f32;
    fn recip_approx_ftz(x: f32) -> f32;
    fn sqrt_approx_ftz(x: f32) -> f32;
    fn rsqrt_approx_ftz(x: f32) -> f32;
    fn tanh_approx(x: f32) -> f32;
    fn recip_approx_f64(x: f64) -> f64;
}

ops! {
    pub safe fn trap() = llvm("llvm.trap");
}
