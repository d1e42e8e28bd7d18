//! The stages of a pipeline in shared memory, and the barriers that say when each is full or free.

use std::marker::PhantomData;

use warplift_device::__private::tile::{Need, broadcast, is_elected, threads};

use super::Loads;
use super::block::{Scope, has_wgmma, lane, rank, uniform_warp};
use super::shared::Place;
use crate::barrier::*;
use crate::shared::cvta_generic_to_shared_offset;
use crate::{async_copy, sync_threads};

/// Up to `MOST` stages, each of which holds an `L`.
pub struct Ring<L, const MOST: usize> {
    scope: Scope,
    first: Place,
    loads: PhantomData<L>,
}

struct Stages<L, const MOST: usize, const HAS_BARRIERS: bool>(L);

impl<L: Loads, const MOST: usize, const HAS_BARRIERS: bool> Need for Stages<L, MOST, HAS_BARRIERS> {
    const STAGE: u32 = L::ROOM;
    const MOST: u32 = {
        assert!(matches!(MOST, 1..=16), "a pipeline has from 1 to 16 stages");
        MOST as u32
    };
    const EXTRA: u32 = if HAS_BARRIERS { 16 * MOST as u32 } else { 0 };
}

/// One use of a stage. It counts up to twice the stages, as a barrier has two phases.
#[derive(Clone, Copy)]
pub struct Slot(u32);

impl<L: Loads, const MOST: usize> Ring<L, MOST> {
    /// # Safety
    /// The GPU must have tensor cores, and [`close`](Self::close) must follow in the same function.
    #[inline(always)]
    pub unsafe fn open() -> Self {
        // SAFETY: the caller's promise. Each barrier has one thread to start it, which the others wait for.
        unsafe {
            let scope = match has_wgmma() {
                true => Scope::open::<Stages<L, MOST, true>>(),
                false => Scope::open::<Stages<L, MOST, false>>(),
            };
            let field = (cvta_generic_to_shared_offset(scope.start) as u32 & 0x3ffff) / 16;
            let first = Place { start: scope.start, field, offset: 0, warp: uniform_warp() };
            let ring = Self { scope, first, loads: PhantomData };
            if has_wgmma() {
                if rank() < ring.stages() {
                    mbarrier_init(ring.full(Slot(rank())), 1);
                    mbarrier_init(ring.free(Slot(rank())), threads() / 32);
                    fence_proxy_async_shared_cta();
                }
                sync_threads();
            }
            ring
        }
    }

    /// # Safety
    /// Every bulk copy must have been waited for.
    #[inline(always)]
    pub unsafe fn close(self) {
        // SAFETY: after the barrier, no thread waits or arrives.
        unsafe {
            if has_wgmma() {
                sync_threads();
                if rank() < self.stages() {
                    mbarrier_inval(self.full(Slot(rank())));
                    mbarrier_inval(self.free(Slot(rank())));
                }
            } else {
                async_copy::cp_async_wait_all();
            }
            self.scope.close();
        }
    }

    #[inline(always)]
    pub fn stages(&self) -> u32 {
        self.scope.stages
    }

    #[inline(always)]
    pub fn start(&self) -> Slot {
        Slot(0)
    }

    /// The slot that is at most twice the stages later.
    #[inline(always)]
    pub fn after(&self, Slot(slot): Slot, steps: u32) -> Slot {
        let (later, period) = (slot.wrapping_add(steps), 2 * self.stages());
        Slot(if period.is_power_of_two() || later < period { later } else { later - period })
    }

    #[inline(always)]
    fn stage(&self, Slot(slot): Slot) -> u32 {
        let stages = self.stages();
        if stages.is_power_of_two() { slot % stages } else { slot.min(slot.wrapping_sub(stages)) }
    }

    #[inline(always)]
    fn parity(&self, Slot(slot): Slot) -> u32 {
        let stages = self.stages();
        if stages.is_power_of_two() { slot / stages % 2 } else { (slot >= stages).into() }
    }

    #[inline(always)]
    pub fn place(&self, slot: Slot) -> Place {
        let stage = self.stage(slot);
        let offset = u64::from(stage) * u64::from(L::ROOM / 16);
        Place { start: self.scope.at(stage.wrapping_mul(L::ROOM)), offset, ..self.first }
    }

    #[inline(always)]
    fn full(&self, slot: Slot) -> *mut Barrier {
        self.scope.at::<Barrier>(self.stages() * L::ROOM).wrapping_add(self.stage(slot) as usize)
    }

    #[inline(always)]
    fn free(&self, slot: Slot) -> *mut Barrier {
        self.full(slot).wrapping_add(self.stages() as usize)
    }

    /// Tells `ptxas` again that the warp agrees on its number and on a slot. It forgets that after code in
    /// which lanes may panic apart, and then moves every descriptor through ordinary registers.
    ///
    /// # Safety
    /// The whole warp must call it.
    #[inline(always)]
    pub unsafe fn reunite(&mut self, slot: &mut Slot) {
        // SAFETY: the caller's promise.
        unsafe { (self.first.warp, slot.0) = (uniform_warp(), broadcast(slot.0)) };
    }

    /// Whether this warp is the one that issues bulk copies.
    #[inline(always)]
    pub fn is_loader(&self) -> bool {
        self.first.warp == 0
    }

    /// Starts to fill a stage by TMA.
    ///
    /// # Safety
    /// The whole loading warp calls it, once for each slot, when the stage is free.
    #[inline(always)]
    pub unsafe fn fill(&self, slot: Slot, loads: L) {
        // SAFETY: the caller's promise. The barrier expects just what the copies bring.
        unsafe {
            if is_elected() {
                mbarrier_arrive_expect_tx(self.full(slot), 1, L::BYTES);
                loads.copy_in_bulk(self.place(slot).start, self.full(slot));
            }
        }
    }

    /// # Safety
    /// The slot must be filled, now or soon.
    #[inline(always)]
    pub unsafe fn await_full(&self, slot: Slot) {
        // SAFETY: its stage is not refilled until this thread has used it.
        while !unsafe { mbarrier_try_wait_parity(self.full(slot), self.parity(slot)) } {}
    }

    /// Waits until each warp has released the stage's previous slot. A new barrier counts as having
    /// completed an odd phase.
    ///
    /// # Safety
    /// Every slot must be released.
    #[inline(always)]
    pub unsafe fn await_free(&self, slot: Slot) {
        // SAFETY: the caller's promise.
        while !unsafe { mbarrier_try_wait_parity(self.free(slot), self.parity(slot) ^ 1) } {}
    }

    /// # Safety
    /// Each warp calls it once for a slot, when its multiplies of that stage are complete.
    #[inline(always)]
    pub unsafe fn release(&self, slot: Slot) {
        // A lane that had not yet seen the stage full would otherwise miss its phase.
        crate::warp::sync_mask(u32::MAX);
        if lane() == 0 {
            // SAFETY: the caller's promise.
            unsafe { mbarrier_arrive(self.free(slot)) };
        }
    }

    /// For `cp.async`: waits for the oldest stage, and until the previous one is free. With only one
    /// stage, that must be filled in between.
    ///
    /// # Safety
    /// The whole block calls it, with a group committed for each stage but one.
    #[inline(always)]
    pub unsafe fn await_oldest(&self) {
        // SAFETY: it only waits.
        unsafe { async_copy::cp_async_wait_group(self.stages().saturating_sub(2)) };
        sync_threads();
    }
}
