//! Moves a warp's chunk of a slice to registers and back, 16 bytes a lane at a time.
//!
//! A chunk has `ROWS` rows, and in each row every lane has `RUN` adjacent elements. So accesses are
//! coalesced, the elements stay in order, and no shared memory is needed.

use std::sync::atomic::{Ordering, compiler_fence};

use warplift::device;

use crate::element::{Element, words_in, zeros};
use crate::warp::Warp;

/// The warps in a block that works on chunks. Their chunks make one tile.
pub const WARPS: u32 = 8;
pub const THREADS: u32 = 32 * WARPS;

/// The most bytes in a chunk.
pub const MAX_BYTES: usize = 4096;

/// `RUN` and `ROWS` for a `T`, which keep a lane's share within 32 registers.
pub const fn shape<T>() -> (usize, usize) {
    match (size_of::<T>(), words_in::<T>()) {
        (1, _) => (16, 2),
        (2, _) => (8, 4),
        (4, _) => (4, 8),
        (8, _) => (2, 8),
        (_, ..=4) => (1, 8),
        (_, ..=8) => (1, 4),
        _ => (1, 2),
    }
}

/// Calls `$function::<T, RUN, ROWS>`, since an array's length can't be computed from a type.
macro_rules! in_shape {
    ($function:ident::<$t:ty> $args:tt) => {
        $crate::chunk::in_shape!($function, $t, $args, (16, 2) (8, 4) (4, 8) (2, 8) (1, 8) (1, 4) (1, 2))
    };
    ($function:ident, $t:ty, $args:tt, $(($run:literal, $rows:literal))*) => {
        $(if const { matches!($crate::chunk::shape::<$t>(), ($run, $rows)) } {
            $function::<$t, $run, $rows> $args
        } else)* {
            unreachable!("every shape is listed")
        }
    };
}
pub(crate) use in_shape;

/// The elements in a chunk.
pub const fn len<T>() -> usize {
    32 * shape::<T>().0 * shape::<T>().1
}

/// How many tiles hold `elements`.
pub const fn tiles<T>(elements: usize) -> usize {
    elements.div_ceil(len::<T>() * WARPS as usize)
}

/// A run that can be moved by 128-bit loads and stores.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Wide<T, const RUN: usize>([T; RUN]);

/// Whether runs are moved as [`Wide`], where their address allows.
const fn is_wide<T>() -> bool {
    (size_of::<T>() * shape::<T>().0).is_multiple_of(16)
}

/// Whether whole chunks of a slice that starts here need no check on each element.
#[inline(always)]
pub fn is_aligned<T>(start: *const T) -> bool {
    start.addr().is_multiple_of(16) || const { !is_wide::<T>() }
}

/// How many elements of the chunk at `start` are in a slice of `total`.
#[inline(always)]
pub fn filled<T>(total: usize, start: usize) -> u32 {
    total.saturating_sub(start).min(const { len::<T>() }) as u32
}

/// Whether this lane's element `at` of `row` is among the first `filled` of its chunk.
#[inline(always)]
pub fn is_filled<const RUN: usize>(warp: Warp, filled: u32, row: usize, at: usize) -> bool {
    // Written so that each test compares one register with a constant.
    ((row * 32 * RUN + at) as i32) < filled as i32 - (warp.lane * RUN as u32) as i32
}

/// Ends a branch of 128-bit accesses. Otherwise LLVM splits the last access, to merge part of it
/// with the other branch's.
#[inline(always)]
pub fn prevent_tail_merging() {
    compiler_fence(Ordering::SeqCst);
}

/// This lane's share of chunk `index`, with `padding` past the end of `input`.
#[device]
pub fn load<T: Element, const RUN: usize, const ROWS: usize>(
    warp: Warp,
    input: &[T],
    index: usize,
    padding: T,
) -> [[T; RUN]; ROWS] {
    let start = index * const { len::<T>() };
    let filled = filled::<T>(input.len(), start);
    if filled as usize == const { len::<T>() } && is_aligned(input.as_ptr()) {
        // SAFETY: the chunk is whole, and the slice is aligned.
        let rows = unsafe { load_whole(warp, input, index) };
        prevent_tail_merging();
        return rows;
    }
    let mine = input.as_ptr().wrapping_add(start + warp.lane as usize * RUN);
    let mut rows = zeros::<T, RUN, ROWS>();
    #[unroll]
    for item in 0..ROWS * RUN {
        let (row, at) = (item / RUN, item % RUN);
        rows[row][at] = padding;
        if is_filled::<RUN>(warp, filled, row, at) {
            // SAFETY: the element is in the slice.
            rows[row][at] = unsafe { *mine.add(row * 32 * RUN + at) };
        }
    }
    rows
}

/// As [`load`], with no checks.
///
/// # Safety
/// The whole chunk must be in `input`, which must be [aligned](is_aligned).
#[device]
pub unsafe fn load_whole<T: Element, const RUN: usize, const ROWS: usize>(
    warp: Warp,
    input: &[T],
    index: usize,
) -> [[T; RUN]; ROWS] {
    let mut rows = zeros::<T, RUN, ROWS>();
    #[unroll]
    for row in 0..ROWS {
        // SAFETY: the caller's promise, and a wide run's size keeps the next one aligned.
        rows[row] = unsafe {
            let run = input
                .as_ptr()
                .add(index * len::<T>() + warp.lane as usize * RUN)
                .add(row * 32 * RUN);
            if const { is_wide::<T>() } { run.cast::<Wide<T, RUN>>().read().0 } else { *run.cast() }
        };
    }
    rows
}

/// Stores as much of this lane's share of chunk `index` as is among the `total` elements at `out`.
///
/// # Safety
/// Those must be valid to write, and no other warp may use this chunk.
#[device]
pub unsafe fn store<T: Element, const RUN: usize, const ROWS: usize>(
    warp: Warp,
    out: *mut T,
    total: usize,
    index: usize,
    rows: [[T; RUN]; ROWS],
) {
    let start = index * const { len::<T>() };
    let filled = filled::<T>(total, start);
    let mine = out.wrapping_add(start + warp.lane as usize * RUN);
    if filled as usize == const { len::<T>() } && is_aligned(out) {
        #[unroll]
        for row in 0..ROWS {
            // SAFETY: as in `load_whole`, and the run is this lane's alone.
            unsafe {
                let run = mine.add(row * 32 * RUN);
                if const { is_wide::<T>() } {
                    *run.cast() = Wide(rows[row])
                } else {
                    *run.cast() = rows[row]
                }
            }
        }
        prevent_tail_merging();
    } else {
        #[unroll]
        for item in 0..ROWS * RUN {
            let (row, at) = (item / RUN, item % RUN);
            if is_filled::<RUN>(warp, filled, row, at) {
                // SAFETY: the element is in the slice, and is this lane's alone.
                unsafe { *mine.add(row * 32 * RUN + at) = rows[row][at] };
            }
        }
    }
}
