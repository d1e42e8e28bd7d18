//! Addresses in tensor memory, and an allocation whose type follows its state.

use core::marker::PhantomData;

use super::{tcgen05_alloc, tcgen05_dealloc};
use crate::{sync_threads, warp};

/// An allocation's address in tensor memory.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct TensorMemoryHandle {
    /// The lane in the upper half, and the column in the lower.
    pub addr: u32,
}

/// The address that a [`TmemGuard`] holds.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct TmemAddress {
    addr: u32,
}

macro_rules! addresses {
    ($($name:ident)*) => {$(
        impl $name {
            /// # Safety
            /// `addr` must lie in allocated tensor memory.
            #[inline(always)]
            pub const unsafe fn from_raw(addr: u32) -> Self {
                Self { addr }
            }

            /// The address as instructions take it.
            #[inline(always)]
            pub const fn raw(self) -> u32 {
                self.addr
            }
        }
    )*};
}

addresses!(TensorMemoryHandle TmemAddress);

/// The state of a [`TmemGuard`] that has nothing yet.
pub struct TmemUninit;
/// The state of one that has its columns.
pub struct TmemReady;
/// The state of one that has freed them.
pub struct TmemDeallocated;

/// `N_COLS` columns of tensor memory that belong to the block. Dropping it frees nothing.
pub struct TmemGuard<State, const N_COLS: u32> {
    /// Where the address is published.
    slot: *mut u32,
    state: PhantomData<State>,
}

// SAFETY: the slot is only read, except under the conditions of the unsafe methods.
unsafe impl<State, const N_COLS: u32> Send for TmemGuard<State, N_COLS> {}

impl<State, const N_COLS: u32> TmemGuard<State, N_COLS> {
    /// Has one warp do `work`, and the block wait for it.
    #[inline(always)]
    fn change<Next>(self, worker: u32, work: impl FnOnce(*mut u32)) -> TmemGuard<Next, N_COLS> {
        if warp::warp_id() == worker {
            work(self.slot);
        }
        sync_threads();
        TmemGuard { slot: self.slot, state: PhantomData }
    }
}

impl<const N_COLS: u32> TmemGuard<TmemUninit, N_COLS> {
    /// A guard that will keep its address in a word of shared memory.
    #[inline(always)]
    pub fn from_static(smem_ptr: *mut u32) -> Self {
        Self { slot: smem_ptr, state: PhantomData }
    }

    /// [`alloc_by`](Self::alloc_by) the first warp.
    ///
    /// # Safety
    /// As there.
    #[inline(always)]
    pub unsafe fn alloc(self) -> TmemGuard<TmemReady, N_COLS> {
        // SAFETY: the caller's promise.
        unsafe { self.alloc_by(0) }
    }

    /// Has one warp allocate the columns, and synchronises the block.
    ///
    /// # Safety
    /// Every thread must call it, with the same whole warp and the same word of shared memory.
    /// Nothing else may write that word while the guard lives.
    #[inline(always)]
    pub unsafe fn alloc_by(self, alloc_warp: u32) -> TmemGuard<TmemReady, N_COLS> {
        const { assert!(matches!(N_COLS, 32 | 64 | 128 | 256 | 512), "that is not a number of columns") };
        // SAFETY: the caller's promise.
        self.change(alloc_warp, |slot| unsafe { tcgen05_alloc(slot, N_COLS) })
    }
}

impl<const N_COLS: u32> TmemGuard<TmemReady, N_COLS> {
    /// Where the columns start.
    #[inline(always)]
    pub fn address(&self) -> TmemAddress {
        TmemAddress { addr: self.raw_address() }
    }

    /// The same, as instructions take it.
    #[inline(always)]
    pub fn raw_address(&self) -> u32 {
        // SAFETY: the promise made to `alloc_by`.
        unsafe { self.slot.read() }
    }

    /// `N_COLS`.
    #[inline(always)]
    pub const fn n_cols(&self) -> u32 {
        N_COLS
    }

    /// [`dealloc_by`](Self::dealloc_by) the first warp.
    ///
    /// # Safety
    /// As there.
    #[inline(always)]
    pub unsafe fn dealloc(self) -> TmemGuard<TmemDeallocated, N_COLS> {
        // SAFETY: the caller's promise.
        unsafe { self.dealloc_by(0) }
    }

    /// Has one warp free the columns, between two synchronisations of the block.
    ///
    /// # Safety
    /// Every thread must call it, with the same whole warp, once all work on the columns is done.
    #[inline(always)]
    pub unsafe fn dealloc_by(self, dealloc_warp: u32) -> TmemGuard<TmemDeallocated, N_COLS> {
        sync_threads();
        // SAFETY: the caller's promise, and the one made to `alloc_by`.
        self.change(dealloc_warp, |slot| unsafe { tcgen05_dealloc(slot.read(), N_COLS) })
    }
}
