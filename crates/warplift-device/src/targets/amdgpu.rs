//! The portable operations on AMD's GPUs.
//!
//! A wave of 64 lanes is two warps, so that code which counts on 32 stays right. The lanes that run
//! a wave's instruction are those that reach it together, so no operation here has a mask.

use core::f32::consts::TAU;

use warplift_abi::target::AMDGPU;

use crate::maths::exact;

/// Messages show this name.
mod raw {
    ops! { pub safe fn sync_threads() = amdgcn("llvm.amdgcn.s.barrier").aligned(Block).waits(); }
}

ops! {
    safe fn wave_barrier() = amdgcn("llvm.amdgcn.wave.barrier");
    pub safe fn end_wave() = amdgcn("llvm.amdgcn.endpgm");

    safe fn count_low_lanes(mask: u32, start: u32) -> u32 = amdgcn("llvm.amdgcn.mbcnt.lo");
    // Only `subgroup_lane` calls it.
    safe fn count_high_lanes(mask: u32, start: u32) -> u32
        = amdgcn("llvm.amdgcn.mbcnt.hi").gives(Lane);
    safe fn read_lane(byte: u32, value: u32) -> u32 = amdgcn("llvm.amdgcn.ds.bpermute");

    safe fn sine_of_turns(x: f32) -> f32 = amdgcn("llvm.amdgcn.sin.f32").gives(OfOperands);
    safe fn cosine_of_turns(x: f32) -> f32 = amdgcn("llvm.amdgcn.cos.f32").gives(OfOperands);
}

supply! {
    for AMDGPU;
    fn threadIdx_x() -> u32 = amdgcn("llvm.amdgcn.workitem.id.x").gives(ThreadX);
    fn threadIdx_y() -> u32 = amdgcn("llvm.amdgcn.workitem.id.y").gives(ThreadY);
    fn threadIdx_z() -> u32 = amdgcn("llvm.amdgcn.workitem.id.z").gives(ThreadZ);
    fn blockIdx_x() -> u32 = amdgcn("llvm.amdgcn.workgroup.id.x").gives(PerBlock);
    fn blockIdx_y() -> u32 = amdgcn("llvm.amdgcn.workgroup.id.y").gives(PerBlock);
    fn blockIdx_z() -> u32 = amdgcn("llvm.amdgcn.workgroup.id.z").gives(PerBlock);
    fn blockDim_x() -> u32 = intrinsic(AMDGPU, Pure, "warplift.late.threads.x").gives(PerGrid);
    fn blockDim_y() -> u32 = intrinsic(AMDGPU, Pure, "warplift.late.threads.y").gives(PerGrid);
    fn blockDim_z() -> u32 = intrinsic(AMDGPU, Pure, "warplift.late.threads.z").gives(PerGrid);
    fn gridDim_x() -> u32 = intrinsic(AMDGPU, Pure, "warplift.late.blocks.x").gives(PerGrid);
    fn gridDim_y() -> u32 = intrinsic(AMDGPU, Pure, "warplift.late.blocks.y").gives(PerGrid);
    fn gridDim_z() -> u32 = intrinsic(AMDGPU, Pure, "warplift.late.blocks.z").gives(PerGrid);
    fn dynamic_smem_size() -> u32
        = intrinsic(AMDGPU, Pure, "warplift.late.dynamic_shared_bytes").gives(PerGrid);

    fn threadfence_block() { fence!(SeqCst, Block) }
    fn threadfence() { fence!(SeqCst, Device) }
    fn threadfence_system() { fence!(SeqCst, System) }
    // The barriers themselves order no memory.
    fn sync_threads() { fence!(Release, Block); raw::sync_threads(); fence!(Acquire, Block) }
    fn sync_mask(_mask: u32) { fence!(Release, Block); wave_barrier(); fence!(Acquire, Block) }

    fn subgroup_size() -> u32 = amdgcn("llvm.amdgcn.wavefrontsize").gives(PerGrid);
    fn subgroup_lane() -> u32 { count_high_lanes(u32::MAX, count_low_lanes(u32::MAX, 0)) }
    fn subgroup_shuffle(value: u32, lane: u32) -> u32 {
        read_lane((lane & subgroup_size().wrapping_sub(1)) << 2, value)
    }
    fn subgroup_ballot(predicate: bool) -> u64 = amdgcn("llvm.amdgcn.ballot.i64").gives(PerSubgroup);

    fn lane_id() -> u32 { subgroup_lane() & 31 }
    fn lanemask_eq() -> u32 { 1u32.wrapping_shl(lane_id()) }
    fn lanemask_lt() -> u32 { lanemask_eq().wrapping_sub(1) }
    fn lanemask_le() -> u32 { lanemask_lt() | lanemask_eq() }
    fn lanemask_gt() -> u32 { !lanemask_le() }
    fn lanemask_ge() -> u32 { !lanemask_lt() }
    fn active_mask() -> u32 { ballot_sync(u32::MAX, true) }

    fn ballot_sync(mask: u32, predicate: bool) -> u32 {
        subgroup_ballot(predicate).wrapping_shr(first_lane()) as u32 & mask
    }
    fn any_sync(mask: u32, predicate: bool) -> bool { ballot_sync(mask, predicate) != 0 }
    fn all_sync(mask: u32, predicate: bool) -> bool { !any_sync(mask, !predicate) }
    fn match_any_sync(mask: u32, value: u32) -> u32 {
        (0..32).fold(ballot_sync(mask, true), |equal, bit| {
            let is_set = value.wrapping_shr(bit) & 1 == 1;
            let set = ballot_sync(mask, is_set);
            equal & if is_set { set } else { !set }
        })
    }
    fn match_any_i64_sync(mask: u32, value: u64) -> u32 {
        match_any_sync(mask, value as u32) & match_any_sync(mask, (value >> 32) as u32)
    }
    fn match_all_sync(mask: u32, value: u32) -> u32 { if_all(mask, match_any_sync(mask, value)) }
    fn match_all_i64_sync(mask: u32, value: u64) -> u32 {
        if_all(mask, match_any_i64_sync(mask, value))
    }

    fn shuffle(_mask: u32, value: u32, lane: u32, width: u32) -> u32 {
        read_if(true, segment_start(width) | lane & width.wrapping_sub(1), value)
    }
    fn shuffle_xor(_mask: u32, value: u32, bits: u32, width: u32) -> u32 {
        read_within(width, lane_id() ^ bits & 31, value)
    }
    fn shuffle_down(_mask: u32, value: u32, delta: u32, width: u32) -> u32 {
        read_within(width, lane_id().wrapping_add(delta & 31), value)
    }
    fn shuffle_up(_mask: u32, value: u32, delta: u32, width: u32) -> u32 {
        let source = lane_id().wrapping_sub(delta & 31);
        read_if(source as i32 >= segment_start(width) as i32, source, value)
    }
    fn times_zero(_value: u32) -> u32 { 0 }

    fn saturate(x: f32) -> f32 { if x > 0.0 { x.min(1.0) } else { 0.0 } }
    fn exp2_approx(x: f32) -> f32 = intrinsic(AMDGPU, Pure, "llvm.exp2.f32");
    fn exp2_approx_ftz(x: f32) -> f32 = amdgcn("llvm.amdgcn.exp2.f32").gives(OfOperands);
    fn log2_approx_ftz(x: f32) -> f32 = amdgcn("llvm.amdgcn.log.f32").gives(OfOperands);
    fn sin_approx_ftz(x: f32) -> f32 { sine_of_turns(turns(x)) }
    fn cos_approx_ftz(x: f32) -> f32 { cosine_of_turns(turns(x)) }
    fn recip_approx_ftz(x: f32) -> f32 = amdgcn("llvm.amdgcn.rcp.f32").gives(OfOperands);
    fn sqrt_approx_ftz(x: f32) -> f32 = amdgcn("llvm.amdgcn.sqrt.f32").gives(OfOperands);
    fn rsqrt_approx_ftz(x: f32) -> f32 = amdgcn("llvm.amdgcn.rsq.f32").gives(OfOperands);
    fn tanh_approx(x: f32) -> f32 { crate::maths::tanh(x) }
}

/// Where this thread's warp begins in its wave.
#[inline(always)]
fn first_lane() -> u32 {
    subgroup_lane() & 32
}

/// Where this thread's segment of `width` lanes begins in its warp.
#[inline(always)]
fn segment_start(width: u32) -> u32 {
    lane_id() & width.wrapping_neg()
}

/// Reads `source`, unless it lies past the end of this thread's segment.
#[inline(always)]
fn read_within(width: u32, source: u32, value: u32) -> u32 {
    read_if(source <= lane_id() | width.wrapping_sub(1), source, value)
}

/// Every lane takes part either way, as one that did not would be read as 0.
#[inline(always)]
fn read_if(in_range: bool, source: u32, value: u32) -> u32 {
    read_lane((first_lane() | if in_range { source } else { lane_id() }) << 2, value)
}

#[inline(always)]
fn if_all(mask: u32, lanes: u32) -> u32 {
    if lanes == ballot_sync(mask, true) { lanes } else { 0 }
}

/// An angle within half a turn of 0. Older GPUs take no more than 256 turns.
#[inline(always)]
fn turns(radians: f32) -> f32 {
    let turns = radians * (1.0 / TAU);
    turns - exact::rintf(turns)
}
