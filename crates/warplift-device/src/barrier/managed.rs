//! A barrier whose type says whether it has been initialised.

use core::marker::PhantomData;

use super::Barrier;
use crate::cooperative_groups::{ThreadGroup, this_thread_block};
use crate::thread::sync_threads;

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident;)*) => {
        $($(#[$doc])* #[derive(Clone, Copy, Debug)] pub struct $name;)*
    };
}

markers! {
    /// The state of a [`ManagedBarrier`] that can only be initialised.
    Uninit;
    /// The state in which threads arrive and wait.
    Ready;
    /// The state after its last use.
    Invalidated;
    /// The kind of a barrier on which bulk copies complete. A kind only keeps types apart.
    TmaBarrier;
    /// The kind of one on which matrix operations complete.
    MmaBarrier;
    /// The kind of any other.
    GeneralBarrier;
}

/// Names the phase in which a thread arrived.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct BarrierToken(u64);

impl BarrierToken {
    /// The token as the raw functions take it.
    pub const fn raw(self) -> u64 {
        self.0
    }

    /// A token that a raw function gave.
    pub const fn from_raw(raw: u64) -> Self {
        Self(raw)
    }
}

/// One thread's handle to a [`Barrier`]. `Kind` and `ID` tell a kernel's barriers apart.
///
/// It needs sm_90, as initialising it also makes it ready for bulk copies.
#[derive(Debug)]
pub struct ManagedBarrier<State, Kind, const ID: usize = 0> {
    barrier: *mut Barrier,
    markers: PhantomData<(State, Kind)>,
}

// SAFETY: every thread of a block may use its barrier, and only `unsafe` code can make a handle
// that does anything, or pass one to another block.
unsafe impl<State, Kind, const ID: usize> Send for ManagedBarrier<State, Kind, ID> {}

/// A barrier for bulk copies.
pub type TmaBarrierHandle<S> = ManagedBarrier<S, TmaBarrier>;
/// A barrier for matrix operations.
pub type MmaBarrierHandle<S> = ManagedBarrier<S, MmaBarrier>;
/// The first of two barriers for bulk copies.
pub type TmaBarrier0<S> = ManagedBarrier<S, TmaBarrier, 0>;
/// The second.
pub type TmaBarrier1<S> = ManagedBarrier<S, TmaBarrier, 1>;

impl<State, Kind, const ID: usize> ManagedBarrier<State, Kind, ID> {
    /// Runs `change` in the thread of that rank, and makes the block wait for it.
    #[inline(always)]
    fn enter<Next>(
        self,
        rank: u32,
        change: impl FnOnce(*mut Barrier),
    ) -> ManagedBarrier<Next, Kind, ID> {
        if this_thread_block().thread_rank() == rank {
            change(self.barrier);
        }
        sync_threads();
        ManagedBarrier { barrier: self.barrier, markers: PhantomData }
    }
}

impl<Kind, const ID: usize> ManagedBarrier<Uninit, Kind, ID> {
    /// A handle to the barrier in a `static mut`.
    #[inline(always)]
    pub fn from_static(ptr: *mut Barrier) -> Self {
        Self { barrier: ptr, markers: PhantomData }
    }

    /// Starts the barrier, with `count` arrivals in each phase, and synchronises the block.
    ///
    /// # Safety
    /// The whole block must call it, on one barrier in shared memory that is not in use. All later
    /// arrivals and waits must keep the [module's rules](super#safety).
    #[inline(always)]
    pub unsafe fn init(self, count: u32) -> ManagedBarrier<Ready, Kind, ID> {
        // SAFETY: the caller's promise.
        unsafe { self.init_by(count, 0) }
    }

    /// As [`init`](Self::init), done by the thread whose rank in the block is `init_thread`.
    ///
    /// # Safety
    /// As for `init`, and the block must have that thread.
    #[inline(always)]
    pub unsafe fn init_by(self, count: u32, init_thread: u32) -> ManagedBarrier<Ready, Kind, ID> {
        // SAFETY: the caller's promise.
        self.enter(init_thread, |barrier| unsafe {
            super::mbarrier_init(barrier, count);
            super::fence_proxy_async_shared_cta();
        })
    }
}

/// Declares methods that are a raw function on the handle's barrier.
macro_rules! forward {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $ty:ty)?) -> $out:ty = $call:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(&self $(, $arg: $ty)?) -> $out {
            // SAFETY: the promise that was made to `init`.
            unsafe { $call(self.barrier) }
        }
    )*};
}

impl<Kind, const ID: usize> ManagedBarrier<Ready, Kind, ID> {
    /// The barrier, for a bulk copy or a raw function.
    #[inline(always)]
    pub fn as_ptr(&self) -> *const Barrier {
        self.barrier
    }

    forward! {
        /// Arrives.
        fn arrive() -> BarrierToken = |at| BarrierToken(super::mbarrier_arrive(at));
        /// Announces `bytes` that the phase must wait for, and arrives.
        fn arrive_expect_tx(bytes: u32) -> BarrierToken
            = |at| BarrierToken(super::mbarrier_arrive_expect_tx(at, 1, bytes));
        /// Waits until the phase of `token` is complete.
        fn wait(token: BarrierToken) -> () = |at| while !super::mbarrier_try_wait(at, token.0) {};
        /// Whether the phase of `token` is complete.
        fn test_wait(token: BarrierToken) -> bool = |at| super::mbarrier_test_wait(at, token.0);
        /// The same, but the thread may first sleep a while.
        fn try_wait(token: BarrierToken) -> bool = |at| super::mbarrier_try_wait(at, token.0);
        /// As [`mbarrier_try_wait_parity`](super::mbarrier_try_wait_parity).
        fn try_wait_parity(parity: u32) -> bool = |at| super::mbarrier_try_wait_parity(at, parity);
    }

    /// Ends the barrier once the block has done with it, and synchronises the block again.
    ///
    /// # Safety
    /// The whole block must call it. No copy and no other block may use the barrier any longer.
    #[inline(always)]
    pub unsafe fn inval(self) -> ManagedBarrier<Invalidated, Kind, ID> {
        // SAFETY: the caller's promise.
        unsafe { self.inval_by(0) }
    }

    /// As [`inval`](Self::inval), done by the thread whose rank in the block is `inval_thread`.
    ///
    /// # Safety
    /// As for `inval`.
    #[inline(always)]
    pub unsafe fn inval_by(self, inval_thread: u32) -> ManagedBarrier<Invalidated, Kind, ID> {
        sync_threads();
        // SAFETY: the caller's promise, and no thread is still waiting.
        self.enter(inval_thread, |barrier| unsafe { super::mbarrier_inval(barrier) })
    }
}
