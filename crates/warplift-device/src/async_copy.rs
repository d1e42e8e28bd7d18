//! Copies from global to shared memory that pass no register (`cp.async`). They need sm_80.
//!
//! A thread issues copies, commits them as a group, and later waits for its groups. `ca` copies go
//! through the L1 cache, and `cg` copies pass it by.
//!
//! ```
//! use warplift_device::async_copy::{cp_async_cg_16, cp_async_commit_group, cp_async_wait_group};
//! use warplift_device::sync_threads;
//!
//! /// Starts to load the next stage of a pipeline, and waits for the stage before it.
//! unsafe fn advance(next_stage: *mut u32, source: *const u32) {
//!     // SAFETY: the caller gives each thread 16 aligned bytes of each, which nothing else uses.
//!     unsafe {
//!         cp_async_cg_16(next_stage, source);
//!         cp_async_commit_group();
//!         cp_async_wait_group(1);
//!     }
//!     sync_threads();
//! }
//! ```
//!
//! # Safety
//! A copy's target must be in this block's shared memory, and its source in global memory, both
//! aligned to the copy's size. Until it is complete, nothing may touch the target or change the
//! source. A wait completes only the caller's own copies, so other threads need a barrier after it.
//! An mbarrier must keep [its module's rules](crate::barrier#safety).

#![allow(clippy::missing_safety_doc)]

use crate::Barrier;

macro_rules! copies {
    ($($whole:ident, $partial:ident = $cache:literal, $size:literal;)*) => {ops! {$(
        #[doc = concat!("Starts a `", $cache, "` copy of ", $size, " bytes.")]
        pub unsafe fn $whole(
            shared_dst: *mut u32 => InShared, global_src: *const u32 => Source,
        ) = ptx(Memory, concat!("cp.async.", $cache, ".shared.global [$0], [$1], ", $size, ";"))
            .needs(Sm80);
        #[doc = concat!("As [`", stringify!($whole), "`], but reads only the first `src_size` bytes,")]
        /// which may be none, and writes zeros for the rest.
        pub unsafe fn $partial(
            shared_dst: *mut u32 => InShared, global_src: *const u8 => Source, src_size: u32,
        ) = ptx(Memory, concat!("cp.async.", $cache, ".shared.global [$0], [$1], ", $size, ", $2;"))
            .needs(Sm80);
    )*}};
}

copies! {
    cp_async_ca_4, cp_async_ca_zfill_4 = "ca", 4;
    cp_async_ca_8, cp_async_ca_zfill_8 = "ca", 8;
    cp_async_ca_16, cp_async_ca_zfill_16 = "ca", 16;
    cp_async_cg_16, cp_async_cg_zfill_16 = "cg", 16;
}

ops! {
    /// Makes a group of the copies that this thread has issued since its last.
    pub unsafe fn cp_async_commit_group() = ptx(Memory, "cp.async.commit_group;").needs(Sm80);
    /// Waits for all of this thread's copies, committed or not.
    pub unsafe fn cp_async_wait_all() = ptx(Memory, "cp.async.wait_all;").needs(Sm80);

    /// Keeps the barrier's phase from completing until this thread's earlier copies have. It does
    /// not count as one of the phase's arrivals.
    pub unsafe fn cp_async_mbarrier_arrive(barrier: *mut Barrier)
        = ptx(Memory, "cp.async.mbarrier.arrive.b64 [$0];").needs(Sm80);
    /// As [`cp_async_mbarrier_arrive`], with the instruction that takes a shared address.
    pub unsafe fn cp_async_mbarrier_arrive_shared(barrier: *mut Barrier => InShared)
        = ptx(Memory, "cp.async.mbarrier.arrive.shared.b64 [$0];").needs(Sm80);
    /// Arrives once this thread's earlier copies are complete, as one of the phase's arrivals.
    pub unsafe fn cp_async_mbarrier_arrive_noinc(barrier: *mut Barrier)
        = ptx(Memory, "cp.async.mbarrier.arrive.noinc.b64 [$0];").needs(Sm80);
    /// As [`cp_async_mbarrier_arrive_noinc`], with the instruction that takes a shared address.
    pub unsafe fn cp_async_mbarrier_arrive_noinc_shared(barrier: *mut Barrier => InShared)
        = ptx(Memory, "cp.async.mbarrier.arrive.noinc.shared.b64 [$0];").needs(Sm80);
}

/// Waits for all but the newest `max_pending` of this thread's groups. With a constant it is one
/// instruction. More than 15 counts as 15.
#[inline(always)]
pub unsafe fn cp_async_wait_group(max_pending: u32) {
    wait_for_groups!(cp_async_wait_group, "cp.async.wait_group", max_pending, Sm80)
}
