//! Multiplies by `ldmatrix` and `mma.sync`.

use std::ops::Range;

use warplift_device::__private::tile::Need;

use super::{Factor, fragment};
use crate::sync_threads;
use crate::tile::block::{Scope, Team, lane, rank};
use crate::tile::element::{from_word, to_word};
use crate::tile::layout::{PIECE, Panels};
use crate::tile::shared::Staged;
use crate::tile::{Accumulator, Element, Tile};
use crate::vector::U32x4;
use crate::wmma::{ldmatrix_x4, ldmatrix_x4_trans};

/// What one warp computes: one or two strips of 16 rows.
#[derive(Clone, Copy)]
pub struct Part {
    top: u32,
    strips: u32,
    /// The rows from one strip to the next.
    pitch: u32,
    left: u32,
    columns: u32,
}

impl Part {
    /// What the warp holds of a register tile.
    #[inline(always)]
    pub fn strips<const R: usize, const C: usize>(warp: u32) -> Self {
        Self {
            top: Team::<R>::top(warp, 0),
            strips: Team::<R>::STRIPS,
            pitch: 64,
            left: 0,
            columns: C as u32,
        }
    }

    /// A squarer part, which takes nearly half as many loads: two warps pool their strips, and take half of
    /// the columns each. [`unpair`] must follow.
    #[inline(always)]
    pub fn paired<const R: usize, const C: usize>(warp: u32) -> Self {
        if !is_paired::<R, C>() {
            return Self::strips::<R, C>(warp);
        }
        let columns = C as u32 / 2;
        Self { top: warp / 2 * 32, strips: 2, pitch: 16, left: warp % 2 * columns, columns }
    }
}

const fn is_paired<const R: usize, const C: usize>() -> bool {
    Team::<R>::STRIPS == 1 && C >= 64 && C.is_multiple_of(32)
}

/// Loads one step of 16 lines of the axis that is not `k`, from `own + fixed`. `halves` says which half of
/// those, and which half of the step, this lane points at.
///
/// # Safety
/// The whole warp calls it, within a full stage.
#[inline(always)]
unsafe fn load(
    (start, panels, is_transposed): (*mut u8, Panels, bool),
    [own, fixed]: [u32; 2],
    step: u32,
    [outer_half, step_half]: [u32; 2],
) -> [u32; 4] {
    let ([line, piece], [more_lines, more_pieces]) = match is_transposed {
        true => ([8 * step_half, own / 8 + outer_half], [16 * step, fixed / 8]),
        false => ([own + 8 * outer_half, step_half], [fixed, 2 * step]),
    };
    // What the swizzle leaves alone is added last, so that a few registers serve all the loads.
    let pieces = panels.span() / PIECE;
    let swizzled = panels.offset(line + lane() % 8, piece + more_pieces % pieces);
    let constant = more_pieces / pieces * panels.stride() + more_lines * panels.span();
    let row = start.wrapping_add(swizzled as usize).wrapping_add(constant as usize).cast();
    // SAFETY: the caller's promise.
    unsafe { if is_transposed { ldmatrix_x4_trans(row) } else { ldmatrix_x4(row) } }
}

/// Adds some steps of the product to this warp's part.
///
/// # Safety
/// The whole warp calls it, with full stages. A factor in registers needs [`Part::strips`].
#[inline]
pub unsafe fn multiply<T: Element, const R: usize, const K: usize, const C: usize>(
    sum: &mut Tile<T::Sum, R, C>,
    a: Factor<T, R, K>,
    b: Staged<T>,
    part: Part,
    steps: Range<u32>,
) {
    let (first, second) = (lane() / 8 % 2, lane() / 16);
    let right = (b.place.start, Panels::of::<T>([K, C], b.is_column_major), !b.is_column_major);
    let sums = sum.as_mut_ptr().cast::<[T::Sum; 4]>();
    // SAFETY: the caller's promise. A part has as many sums as the warp holds.
    unsafe {
        unrolled!(for step in steps.end - steps.start => {
            let step = steps.start + step;
            let mut lefts = [[0; 4]; 2];
            unrolled!(for strip in part.strips => {
                lefts[strip as usize] = match a {
                    Factor::Shared(a) => {
                        let panels = Panels::of::<T>([R, K], a.is_column_major);
                        let left = (a.place.start, panels, a.is_column_major);
                        load(left, [part.top, strip * part.pitch], step, [first, second])
                    }
                    Factor::Registers(a) => fragment(a, strip, step),
                };
            });
            unrolled!(for sixteen in part.columns / 16 => {
                let rights = load(right, [part.left, 16 * sixteen], step, [second, first]);
                unrolled!(for at in 2 * part.strips => {
                    // Each instruction shares an operand with the one before, which saves reading it.
                    let (half, strip) = (at / part.strips, (at + at / 2) % part.strips);
                    let sum = sums.add((strip * part.columns / 8 + 2 * sixteen + half) as usize);
                    let right = [rights[2 * half as usize], rights[2 * half as usize + 1]];
                    *sum = T::mma(*sum, lefts[strip as usize], right);
                });
            });
        });
    }
}

struct Exchange<const R: usize, const C: usize>;

impl<const R: usize, const C: usize> Need for Exchange<R, C> {
    const STAGE: u32 = (R * C * 2) as u32;
}

/// Turns the sums of [`Part::paired`] into a register tile. Each warp gives its partner's strip away.
///
/// # Safety
/// The whole block must call it.
#[inline]
pub unsafe fn unpair<S: Accumulator, const R: usize, const C: usize>(
    sum: Tile<S, R, C>,
) -> Tile<S, R, C> {
    if !const { is_paired::<R, C>() } {
        return sum;
    }
    let (half, is_first) = (C as u32 / 4, rank() & 32 == 0);
    // SAFETY: the caller's promise. Each thread writes its own slots, and a barrier precedes the reads.
    unsafe {
        let scope = Scope::open::<Exchange<R, C>>();
        let slot = |thread: u32, four: u32| {
            scope.at::<U32x4>(16 * thread).add((four * 2 * R as u32) as usize)
        };
        unrolled!(for four in half / 4 => {
            let given = |at| {
                let (early, late) = (sum.held(4 * four + at), sum.held(half + 4 * four + at));
                to_word(if is_first { late } else { early })
            };
            *slot(rank(), four) = U32x4([given(0), given(1), given(2), given(3)]);
        });
        sync_threads();
        let tile = Tile::from_held(|at| {
            let taken = from_word((*slot(rank() ^ 32, at % half / 4)).0[at as usize % 4]);
            let kept = sum.held(at);
            if is_first == (at < half) { kept } else { taken }
        });
        scope.close();
        tile
    }
}
