//! Loads tiles some steps ahead of their use.

use super::block::{agree, has_tensor_cores, has_wgmma};
use super::layout::room;
use super::ring::{Ring, Slot};
use super::sealed::Sealed;
use super::shared::{Place, Staged};
use super::{GlobalTile, Layout, Number, SharedTile};
use crate::Barrier;
use crate::async_copy::cp_async_commit_group;

/// What a step of a [`Pipeline`] loads: a [`GlobalTile`], or a tuple of two to four.
#[allow(clippy::missing_safety_doc)]
pub trait Loads: Sealed + Copy {
    /// The same as [`SharedTile`]s.
    type Shared<'s>;
    /// The bytes that are copied.
    #[doc(hidden)]
    const BYTES: u32;
    /// Those that they take in a stage.
    #[doc(hidden)]
    const ROOM: u32;

    #[doc(hidden)]
    fn agree(&self);
    #[doc(hidden)]
    unsafe fn copy_in_bulk(self, to: *mut u8, full: *mut Barrier);
    #[doc(hidden)]
    unsafe fn copy_in_pieces(self, to: *mut u8, is_wanted: bool);
    /// The stage must stay full for `'s`.
    #[doc(hidden)]
    unsafe fn lend<'s>(stage: Place) -> Self::Shared<'s>;
    /// Only for the targets that have no stages.
    #[doc(hidden)]
    unsafe fn lend_in_place<'s>(self) -> Self::Shared<'s>;
}

impl<T, const R: usize, const C: usize, const D: usize, L> Sealed
    for GlobalTile<'_, T, R, C, D, L>
{
}

impl<T: Number, const R: usize, const C: usize, const D: usize, L: Layout> Loads
    for GlobalTile<'_, T, R, C, D, L>
{
    type Shared<'s> = SharedTile<'s, T, R, C, L>;
    const BYTES: u32 = (R * C * size_of::<T>()) as u32;
    const ROOM: u32 = room::<T>(R, C);

    #[inline(always)]
    fn agree(&self) {
        GlobalTile::agree(self);
    }

    #[inline(always)]
    unsafe fn copy_in_bulk(self, to: *mut u8, full: *mut Barrier) {
        // SAFETY: the caller's promise.
        unsafe { GlobalTile::copy_in_bulk(self, to, full) }
    }

    #[inline(always)]
    unsafe fn copy_in_pieces(self, to: *mut u8, is_wanted: bool) {
        // SAFETY: the caller's promise.
        unsafe { GlobalTile::copy_in_pieces(self, to, is_wanted) }
    }

    #[inline(always)]
    unsafe fn lend<'s>(stage: Place) -> Self::Shared<'s> {
        let is_column_major =
            const { L::IS_COLUMN_MAJOR.expect("only `Pipeline::multiply` loads `AnyMajor` tiles") };
        // SAFETY: the caller's promise.
        unsafe { SharedTile::new(Staged::at(stage, is_column_major)) }
    }

    #[inline(always)]
    unsafe fn lend_in_place<'s>(self) -> Self::Shared<'s> {
        // SAFETY: the caller's promise.
        unsafe { SharedTile::new(Staged::in_place(self.window())) }
    }
}

macro_rules! tuples {
    ($(($($ty:ident $index:tt),*))*) => {$(
        impl<$($ty: Loads),*> Sealed for ($($ty,)*) {}

        #[allow(unused_assignments)]
        impl<$($ty: Loads),*> Loads for ($($ty,)*) {
            type Shared<'s> = ($($ty::Shared<'s>,)*);
            const BYTES: u32 = 0 $(+ $ty::BYTES)*;
            const ROOM: u32 = 0 $(+ $ty::ROOM)*;

            #[inline(always)]
            fn agree(&self) {
                $(self.$index.agree();)*
            }

            #[inline(always)]
            unsafe fn copy_in_bulk(self, mut to: *mut u8, full: *mut Barrier) {
                $(
                    // SAFETY: the caller's promise.
                    unsafe { self.$index.copy_in_bulk(to, full) };
                    to = to.wrapping_add($ty::ROOM as usize);
                )*
            }

            #[inline(always)]
            unsafe fn copy_in_pieces(self, mut to: *mut u8, is_wanted: bool) {
                $(
                    // SAFETY: the caller's promise.
                    unsafe { self.$index.copy_in_pieces(to, is_wanted) };
                    to = to.wrapping_add($ty::ROOM as usize);
                )*
            }

            #[inline(always)]
            unsafe fn lend<'s>(mut next: Place) -> Self::Shared<'s> {
                ($({
                    let place = next;
                    next = place.plus($ty::ROOM);
                    // SAFETY: the caller's promise.
                    unsafe { $ty::lend(place) }
                },)*)
            }

            #[inline(always)]
            unsafe fn lend_in_place<'s>(self) -> Self::Shared<'s> {
                // SAFETY: the caller's promise.
                unsafe { ($(self.$index.lend_in_place(),)*) }
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// A ring of stages in shared memory, into which later tiles are loaded while earlier ones are used.
///
/// It has `STAGES` of them, from 1 to 16, or as many as fit on the GPU that the code is for. The build
/// fails if one does not. The memory is free again when the call returns.
///
/// ```
/// use warplift::tile::{ColumnMajor, Input, Output, Pipeline, Tile, bf16};
///
/// type Weights<'a> = Input<'a, bf16, 64, 128, 2, ColumnMajor>;
///
/// /// A gated layer, which multiplies each tile of `x` twice.
/// fn gated(x: &Input<bf16, 128, 64>, up: &Weights, gate: &Weights, y: Output<bf16, 128, 128>) {
///     y.each_tile(|out| {
///         let [row, column] = out.index();
///         let (mut values, mut gates) = (Tile::splat(0.0), Tile::splat(0.0));
///         Pipeline::<4>::for_each(
///             x.extents()[1].div_ceil(64),
///             |step| (x.tile([row, step]), up.tile([step, column]), gate.tile([step, column])),
///             |_, (x, up, gate)| {
///                 values.mma(x, up);
///                 gates.mma(x, gate);
///             },
///         );
///         out.store(values.zip(gates, |value, gate| value * gate.max(0.0)).cast());
///     });
/// }
/// ```
pub struct Pipeline<const STAGES: usize>;

impl<const STAGES: usize> Pipeline<STAGES> {
    /// For each step below `steps`, loads the tiles that `tiles` names, and lends them to `body`.
    ///
    /// `tiles` is called once for each step, in order, and some steps before `body` is.
    ///
    /// # Panics
    /// If there are more than 2³¹ steps.
    #[inline(always)]
    pub fn for_each<L: Loads>(
        steps: usize,
        mut tiles: impl FnMut(usize) -> L,
        mut body: impl FnMut(usize, L::Shared<'_>),
    ) {
        assert!(steps <= 1 << 31, "a pipeline has at most 2^31 steps");
        let steps = steps as u32;
        agree(steps.into());
        let mut tiles = |step: u32| {
            let loads = tiles(step as usize);
            loads.agree();
            loads
        };
        if !has_tensor_cores() {
            return rolled!(for step in 0, steps, 1 => {
                // SAFETY: nothing reads a stage on this target.
                body(step as usize, unsafe { tiles(step).lend_in_place() });
            });
        }
        // SAFETY: the whole block is here. A stage is lent only between the wait for it and its release,
        // and each that is filled is waited for.
        unsafe {
            let ring = Ring::<L, STAGES>::open();
            let ahead = ring.stages() - 1;
            let mut load = |step: u32, slot: Slot| {
                if step < steps {
                    let loads = tiles(step);
                    if !has_wgmma() {
                        loads.copy_in_pieces(ring.place(slot).start, true);
                    } else if ring.is_loader() {
                        ring.await_free(slot);
                        ring.fill(slot, loads);
                    }
                }
                if !has_wgmma() {
                    cp_async_commit_group();
                }
            };
            let mut slot = ring.start();
            rolled!(for step in 0, ahead, 1 => { load(step, ring.after(slot, step)) });
            // A load after the body seldom waits for the other warpgroups, which may then drift apart,
            // so that one multiplies while another does not. But it comes a step later.
            let loads_last = has_wgmma() && ahead >= 2;
            rolled!(for step in 0, steps, 1 => {
                if !has_wgmma() {
                    ring.await_oldest();
                }
                if !loads_last {
                    load(step + ahead, ring.after(slot, ahead));
                }
                if has_wgmma() {
                    ring.await_full(slot);
                } else if ahead == 0 {
                    ring.await_oldest();
                }
                body(step as usize, L::lend(ring.place(slot)));
                if has_wgmma() {
                    ring.release(slot);
                }
                if loads_last {
                    load(step + ahead, ring.after(slot, ahead));
                }
                slot = ring.after(slot, 1);
            });
            ring.close();
        }
    }

    /// One step, with a closure that is called once.
    #[inline(always)]
    pub(super) fn once<L: Loads, X>(loads: L, body: impl FnOnce(L::Shared<'_>) -> X) -> X {
        loads.agree();
        // SAFETY: as for `for_each`.
        unsafe {
            if !has_tensor_cores() {
                return body(loads.lend_in_place());
            }
            let ring = Ring::<L, 1>::open();
            let slot = ring.start();
            if has_wgmma() {
                if ring.is_loader() {
                    ring.fill(slot, loads);
                }
                ring.await_full(slot);
            } else {
                loads.copy_in_pieces(ring.place(slot).start, true);
                cp_async_commit_group();
                ring.await_oldest();
            }
            let result = body(L::lend(ring.place(slot)));
            ring.close();
            result
        }
    }
}
