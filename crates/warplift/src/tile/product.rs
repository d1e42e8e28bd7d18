//! The main loop of a matrix product, which keeps the tensor cores busy from one step to the next.

use super::block::{agree, has_tensor_cores, has_wgmma, rank};
use super::input::widen;
use super::multiply::{Factor, check_factors, plain, steps, warp, warpgroup};
use super::ring::{Ring, Slot};
use super::shared::Staged;
use super::{Element, GlobalTile, Layout, Loads, Number, Output, OutputTile, Pipeline, Tile};
use crate::async_copy::cp_async_commit_group;
use crate::wgmma::wgmma_wait_group;
use crate::{sync_threads, thread};

/// A row of tiles times a column of tiles, for [`Pipeline::multiply`]. [`GlobalTile::times`] makes one.
#[derive(Clone, Copy)]
#[must_use]
pub struct Product<A, B> {
    a: A,
    b: B,
    steps: u32,
}

/// Names what a step of a product loads.
trait Factors {
    type Step;
}

impl<A, B> Factors for Product<A, B> {
    type Step = (A, B);
}

impl<A, B> Product<A, B> {
    /// Takes at most this many tiles of each factor.
    #[inline(always)]
    pub fn take(self, steps: usize) -> Self {
        Self { steps: steps.min(self.steps as usize) as u32, ..self }
    }
}

impl<T: Element, const R: usize, const K: usize, const D: usize, L: Layout>
    GlobalTile<'_, T, R, K, D, L>
{
    /// The product of this tile and those to its right, with `b` and those below it.
    ///
    /// It ends at this matrix's last column. If `b` has fewer rows, the rest are zeros.
    #[inline(always)]
    pub fn times<'b, const C: usize, const E: usize, M: Layout>(
        self,
        b: GlobalTile<'b, T, K, C, E, M>,
    ) -> Product<Self, GlobalTile<'b, T, K, C, E, M>> {
        const { check_factors::<T>(K, [L::IS_COLUMN_MAJOR, M::IS_COLUMN_MAJOR]) };
        let columns = self.source.extents[D - 1].saturating_sub(self.origin[D - 1]);
        Product { a: self, b, steps: columns.div_ceil(K as u32) }
    }
}

/// Runs `$body` in a branch for each layout that a tile may have, where that is a constant.
macro_rules! for_layout {
    ($tile:expr, $layout:ident => $body:expr) => {
        if const { $layout::IS_COLUMN_MAJOR.is_some() } {
            $body
        } else if $tile.is_column_major {
            $tile.is_column_major = true;
            $body
        } else {
            $tile.is_column_major = false;
            $body
        }
    };
}

impl<
    'a,
    'b,
    T,
    const R: usize,
    const K: usize,
    const C: usize,
    const D: usize,
    const E: usize,
    L,
    M,
> Product<GlobalTile<'a, T, R, K, D, L>, GlobalTile<'b, T, K, C, E, M>>
where
    T: Element,
    L: Layout,
    M: Layout,
{
    #[inline(always)]
    fn agreed(self) -> Self {
        (self.a, self.b).agree();
        agree(self.steps.into());
        self
    }

    /// The tiles that are `k` further on. A coordinate that passes `i32::MAX` is outside the matrix too.
    #[inline(always)]
    fn at(&self, k: u32) -> (GlobalTile<'a, T, R, K, D, L>, GlobalTile<'b, T, K, C, E, M>) {
        let (mut a, mut b) = (self.a, self.b);
        a.origin[D - 1] = a.origin[D - 1].wrapping_add(k);
        b.origin[E - 2] = b.origin[E - 2].wrapping_add(k);
        (a, b)
    }

    #[inline(always)]
    fn factors<X: Loads, const STAGES: usize>(
        &self,
        ring: &Ring<X, STAGES>,
        slot: Slot,
    ) -> (Factor<'static, T, R, K>, Staged<T>) {
        let place = ring.place(slot);
        let b = Staged::at(place.plus(GlobalTile::<T, R, K, D, L>::ROOM), self.b.is_column_major);
        (Factor::Shared(Staged::at(place, self.a.is_column_major)), b)
    }

    /// Starts the bulk copies for all stages but one.
    ///
    /// # Safety
    /// The whole block calls it, when every stage is free. [`by_warpgroups`](Self::by_warpgroups) must follow.
    #[inline(always)]
    unsafe fn prefetch<const STAGES: usize>(
        mut self,
        ring: &Ring<<Self as Factors>::Step, STAGES>,
        first: Slot,
    ) {
        if ring.is_loader() {
            rolled!(for step in 0, self.steps.min(ring.stages() - 1), 1 => {
                for_layout!(self.a, L => for_layout!(self.b, M => {
                    // SAFETY: the caller's promise.
                    unsafe { ring.fill(ring.after(first, step), self.at(step * K as u32)) }
                }));
            });
        }
    }

    /// Leaves every stage free.
    ///
    /// # Safety
    /// The whole block calls it, after [`prefetch`](Self::prefetch) from the same slot.
    #[inline(always)]
    unsafe fn by_warpgroups<const STAGES: usize>(
        self,
        ring: &Ring<<Self as Factors>::Step, STAGES>,
        slot: &mut Slot,
        sum: &mut Tile<T::Sum, R, C>,
    ) {
        let ahead = ring.stages() - 1;
        // One test then says whether this warp loads.
        let loads = if ring.is_loader() { self.steps * K as u32 } else { 0 };
        // SAFETY: the caller's promise. After the barrier, every warp's multiplies of the previous stage are
        // complete, while those of this one keep the tensor cores busy.
        unsafe {
            rolled!(for k in ahead * K as u32, (self.steps + ahead) * K as u32, K as u32 => {
                let refill = || {
                    sync_threads();
                    if k < loads {
                        ring.fill(ring.after(*slot, ahead), self.at(k));
                    }
                };
                if ahead == 0 {
                    wgmma_wait_group::<0>();
                    refill();
                }
                ring.await_full(*slot);
                let (a, b) = self.factors(ring, *slot);
                warpgroup::start::<T, R, K, C>(sum, a, b, true);
                if ahead != 0 {
                    wgmma_wait_group::<1>();
                    refill();
                }
                *slot = ring.after(*slot, 1);
            });
        }
        wgmma_wait_group::<0>();
        sync_threads();
    }

    /// # Safety
    /// The whole block calls it, with a new ring. It gives [paired](warp::Part::paired) sums.
    #[inline(always)]
    unsafe fn by_warps<const STAGES: usize>(
        self,
        ring: &Ring<<Self as Factors>::Step, STAGES>,
        sum: &mut Tile<T::Sum, R, C>,
    ) {
        let (ahead, mut slot) = (ring.stages() - 1, ring.start());
        let part = warp::Part::paired::<R, C>(rank() / 32);
        // SAFETY: the caller's promise. A barrier lies between the last read of a stage and the next copy into
        // it, and between the wait for that copy and its first read.
        unsafe {
            // Steps past the end copy zeros, so that no branch comes between the multiplies.
            let load = |step: u32, slot: Slot| {
                self.at(step * K as u32).copy_in_pieces(ring.place(slot).start, step < self.steps);
                cp_async_commit_group();
            };
            rolled!(for step in 0, ahead, 1 => { load(step, ring.after(slot, step)) });
            rolled!(for step in 0, self.steps, 1 => {
                ring.await_oldest();
                if ahead == 0 {
                    load(step, slot);
                    ring.await_oldest();
                }
                let (a, b) = self.factors(ring, slot);
                warp::multiply::<T, R, K, C>(sum, a, b, part, 0..1);
                if ahead != 0 {
                    load(step + ahead, ring.after(slot, ahead));
                }
                warp::multiply::<T, R, K, C>(sum, a, b, part, 1..const { steps::<T, K>() });
                slot = ring.after(slot, 1);
            });
        }
    }

    /// For any GPU but sm_90a.
    ///
    /// # Safety
    /// The whole block must call it.
    #[inline(always)]
    unsafe fn compute<const STAGES: usize>(mut self) -> Tile<T::Sum, R, C> {
        let mut sum = Tile::splat(T::Sum::default());
        // SAFETY: the caller's promise.
        unsafe {
            if !has_tensor_cores() {
                rolled!(for step in 0, self.steps, 1 => {
                    let (a, b) = self.at(step * K as u32);
                    let a = Factor::Shared(Staged::in_place(a.window()));
                    plain::multiply::<T, R, K, C>(&mut sum, a, Staged::in_place(b.window()));
                });
                return sum;
            }
            let ring = Ring::<_, STAGES>::open();
            for_layout!(self.a, L => for_layout!(self.b, M => self.by_warps(&ring, &mut sum)));
            ring.close();
            warp::unpair(sum)
        }
    }
}

impl<const STAGES: usize> Pipeline<STAGES> {
    /// For each of this block's tiles of `output`, computes the `product` for that tile's
    /// [index](OutputTile::index), and gives it to `epilogue`. [The module](super) has an example.
    ///
    /// It is faster than [`for_each`](Self::for_each) with [`Tile::mma`]. One step's multiplies start before
    /// the last's are complete, and on sm_90a the next tile is loaded during the epilogue. So `product` may be
    /// called for that tile first, and should depend only on the index.
    #[inline(always)]
    pub fn multiply<
        'a,
        'b,
        T,
        O,
        const R: usize,
        const K: usize,
        const C: usize,
        const D: usize,
        const E: usize,
        const F: usize,
        L,
        M,
    >(
        output: Output<'_, O, R, C, F>,
        product: impl Fn(
            [usize; F],
        )
            -> Product<GlobalTile<'a, T, R, K, D, L>, GlobalTile<'b, T, K, C, E, M>>
        + Sync,
        mut epilogue: impl FnMut(OutputTile<'_, O, R, C, F>, Tile<T::Sum, R, C>),
    ) where
        T: Element,
        O: Number,
        L: Layout,
        M: Layout,
    {
        if !has_wgmma() {
            return output.each_tile(|out| {
                // SAFETY: the whole block is here.
                let sum = unsafe { product(out.index()).agreed().compute::<STAGES>() };
                epilogue(out, sum);
            });
        }
        let mut number = output.first();
        if !output.has(number) {
            return;
        }
        // SAFETY: the whole block is here. Each number is this block's alone, and the output is used up. Each
        // product that is prefetched is multiplied next.
        unsafe {
            let mut ring = Ring::<_, STAGES>::open();
            let (mut slot, mut index) = (ring.start(), output.locate(number));
            let mut next = product(widen(index)).agreed();
            next.prefetch(&ring, slot);
            loop {
                ring.reunite(&mut slot);
                let mut sum = Tile::splat(T::Sum::default());
                for_layout!(next.a, L => for_layout!(next.b, M => next.by_warpgroups(&ring, &mut slot, &mut sum)));
                let out = output.tile(index);
                number += thread::gridDim_x();
                if output.has(number) {
                    index = output.locate(number);
                    next = product(widen(index)).agreed();
                    next.prefetch(&ring, slot);
                }
                epilogue(out, sum);
                if !output.has(number) {
                    break;
                }
            }
            ring.close();
        }
        output.finish();
    }
}
