//! The hardware's barrier objects (`mbarrier`), which live in shared memory. They need sm_80.
//!
//! A barrier runs in phases. One completes when it has had its count of arrivals, and every byte
//! that was announced to it has landed. Arriving and waiting are separate, so a thread can work
//! between them.
//!
//! ```
//! use warplift_device::{Barrier, GeneralBarrier, ManagedBarrier, Uninit, block};
//!
//! /// The whole block must call this, once.
//! unsafe fn overlapped(independent_work: impl Fn()) {
//!     static mut READY: Barrier = Barrier::UNINIT;
//!     let ready = ManagedBarrier::<Uninit, GeneralBarrier>::from_static(&raw mut READY);
//!     // SAFETY: the whole block is here, and nothing else uses the barrier.
//!     let ready = unsafe { ready.init(block::size()) };
//!     let token = ready.arrive();
//!     independent_work();
//!     ready.wait(token);
//! }
//! ```
//!
//! A thread that waits without arriving names the phase by its parity, as in
//! `try_wait_parity(iteration & 1)`. On a new barrier, parity 1 is already complete, which lets a producer
//! start on empty slots. For a pipeline of several stages, use an array of barriers.
//!
//! # Safety
//! Each function here that takes a barrier needs one in this block's shared memory that is
//! initialised, visibly to the caller. A phase must get no more arrivals than its count, and a wait
//! must be for the current phase or the one before it.

#![allow(clippy::missing_safety_doc)]

mod managed;

pub use managed::*;

use crate::shared::storage::Storage;

/// The eight bytes of one hardware barrier, for a `static mut`. Each block has its own.
#[repr(transparent)]
pub struct Barrier(Storage<u64, 8>);

impl Barrier {
    /// The initialiser of a static, or of a field of one whose other fields are shared too.
    #[allow(clippy::declare_interior_mutable_const)]
    pub const UNINIT: Self = Self(Storage::UNINIT);
}

ops! {
    /// Starts a barrier whose phases each take `expected_count` arrivals, from 1 to 2²⁰ − 1.
    /// One thread calls it, on a barrier that is not in use, and the others then wait for that one.
    pub unsafe fn mbarrier_init(bar: *mut Barrier => InShared, expected_count: u32)
        = ptx(Memory, "mbarrier.init.shared.b64 [$0], $1;").needs(Sm80);
    /// Ends a barrier that nothing uses any longer, so that its memory can be used again.
    pub unsafe fn mbarrier_inval(bar: *mut Barrier => InShared)
        = ptx(Memory, "mbarrier.inval.shared.b64 [$0];").needs(Sm80);

    /// Arrives, releasing this thread's writes to the block, and gives the token of the phase.
    pub unsafe fn mbarrier_arrive(bar: *const Barrier => InShared) -> u64
        = ptx(Memory, "mbarrier.arrive.shared.b64 $0, [$1];").needs(Sm80);
    /// Arrives with no token. The arrival must not be the one that completes the phase.
    pub unsafe fn mbarrier_arrive_no_complete(bar: *const Barrier => InShared)
        = ptx(Memory, "mbarrier.arrive.noComplete.shared.b64 _, [$0], 1;").needs(Sm80);
    /// Announces `bytes` that the phase must wait for, and arrives once. `_tx_count` is not used.
    /// From sm_90.
    pub unsafe fn mbarrier_arrive_expect_tx(
        bar: *const Barrier => InShared, _tx_count: u32, bytes: u32,
    ) -> u64 = ptx(Memory, "mbarrier.arrive.expect_tx.release.cta.shared::cta.b64 $0, [$1], $3;")
        .needs(Sm90);
    /// As [`mbarrier_arrive_expect_tx`] at the cluster's scope, but it releases no writes.
    pub unsafe fn mbarrier_arrive_expect_tx_cluster(
        bar: *const Barrier => InShared, _tx_count: u32, bytes: u32,
    ) -> u64 = ptx(Memory, "mbarrier.arrive.expect_tx.relaxed.cluster.shared::cta.b64 $0, [$1], $3;")
        .needs(Sm90).version(86);
    /// Arrives at a barrier of any block of the cluster, releasing this thread's writes to it. The
    /// address is the [offset](crate::shared::cvta_generic_to_shared_offset) of a
    /// [mapped](crate::cluster::map_shared_rank) pointer. From sm_90.
    pub unsafe fn mbarrier_arrive_cluster(remote_bar_addr: u64) = ptx(Memory, "{ .reg .b32 remote; \
        cvt.u32.u64 remote, $0; mbarrier.arrive.release.cluster.shared::cluster.b64 _, [remote]; }")
            .needs(Sm90);

    /// Whether the phase of `token` is complete. If so, it acquires what its arrivals released.
    pub unsafe fn mbarrier_test_wait(bar: *const Barrier => InShared, token: u64) -> bool
        = ptx(Memory, "mbarrier.test_wait.shared.b64 $0, [$1], $2;").needs(Sm80);
    /// As [`mbarrier_test_wait`], but the thread may first sleep a while. From sm_90.
    pub unsafe fn mbarrier_try_wait(bar: *const Barrier => InShared, token: u64) -> bool
        = ptx(Memory, "mbarrier.try_wait.shared.b64 $0, [$1], $2;").needs(Sm90);
    /// As [`mbarrier_test_wait`], for the latest phase whose number is even (0) or odd (1). The
    /// first phase is number 0, so on a new barrier a parity of 1 is complete.
    pub unsafe fn mbarrier_test_wait_parity(bar: *const Barrier => InShared, parity: u32) -> bool
        = ptx(Memory, "mbarrier.test_wait.parity.shared.b64 $0, [$1], $2;").needs(Sm80);
    /// As [`mbarrier_test_wait_parity`], but the thread may first sleep a while. From sm_90.
    pub unsafe fn mbarrier_try_wait_parity(bar: *const Barrier => InShared, parity: u32) -> bool
        = ptx(Memory, "mbarrier.try_wait.parity.shared::cta.b64 $0, [$1], $2;").needs(Sm90);
    /// As [`mbarrier_try_wait_parity`], and acquires what other blocks of the cluster released too.
    pub unsafe fn mbarrier_try_wait_parity_cluster(
        bar: *const Barrier => InShared, parity: u32,
    ) -> bool = ptx(Memory, "mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 $0, [$1], $2;")
        .needs(Sm90);

    /// Orders this thread's accesses to shared memory with those of bulk copies and `wgmma`.
    /// From sm_90, as are the other fences here.
    pub unsafe fn fence_proxy_async_shared_cta()
        = ptx(Memory, "fence.proxy.async.shared::cta;").needs(Sm90);
    /// As [`fence_proxy_async_shared_cta`], for every kind of memory.
    pub unsafe fn fence_proxy_async() = ptx(Memory, "fence.proxy.async;").needs(Sm90);
    /// Releases this thread's initialisation of barriers to the cluster.
    pub unsafe fn fence_mbarrier_init_release_cluster()
        = ptx(Memory, "fence.mbarrier_init.release.cluster;").needs(Sm90);
    /// Releases this thread's accesses to its block's shared memory to the cluster's bulk copies.
    pub unsafe fn fence_proxy_async_generic_release_shared_cta_cluster()
        = ptx(Memory, "fence.proxy.async::generic.release.sync_restrict::shared::cta.cluster;")
            .needs(Sm90).version(86);
    /// The acquiring side of [`fence_proxy_async_generic_release_shared_cta_cluster`].
    pub unsafe fn fence_proxy_async_generic_acquire_shared_cluster_cluster()
        = ptx(Memory, "fence.proxy.async::generic.acquire.sync_restrict::shared::cluster.cluster;")
            .needs(Sm90).version(86);

    /// Suspends the thread for up to twice `ns` nanoseconds. It runs on every architecture.
    pub unsafe fn nanosleep(ns: u32) = ptx(Memory, "nanosleep.u32 $0;");
}

/// Waits until the phase of `token` is complete.
#[inline(always)]
pub unsafe fn mbarrier_wait(bar: *const Barrier, token: u64) {
    // SAFETY: the caller's promise.
    while !unsafe { mbarrier_test_wait(bar, token) } {}
}

/// Arrives, and waits until that phase is complete.
#[inline(always)]
pub unsafe fn mbarrier_arrive_and_wait(bar: *const Barrier) {
    // SAFETY: the caller's promise.
    unsafe { mbarrier_wait(bar, mbarrier_arrive(bar)) }
}
