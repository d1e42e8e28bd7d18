//! What the 32 threads of a warp, its lanes, do together.
//!
//! ```no_run
//! use warplift_device::warp;
//!
//! /// The least distance in the warp, and whose it is.
//! fn nearest(distance: f32, point: u32) -> (f32, u32) {
//!     warp::reduce((distance, point), |best, other| if other.0 < best.0 { other } else { best })
//! }
//! ```
//!
//! A warp has 32 lanes on every device, so a kernel gives the same answers on all. AMD's wave of 64
//! is two warps, and OpenCL emulates them. All the lanes must make the same call. A function that
//! takes a `mask` is only for the lanes that have a bit there, which must all pass the same mask.
//!
//! A lane is *missing* if it has returned from the kernel, or if the block ends before it. Votes,
//! reductions and scans leave missing lanes out, and a shuffle that reads one panics.
//!
//! So in a sum over 40 elements, where the threads past the end return, the second warp adds up only 8.
//! This is the same in [`block`], [`subgroup`](crate::subgroup) and
//! [`cooperative_groups`](crate::cooperative_groups).
//!
//! Finding the missing lanes takes one vote. The compiler leaves that out where no thread can have returned
//! and the block is whole warps, which a launch contract's `block` tells it. The shuffles in [`unchecked`]
//! never vote.
//!
//! In code for sm_80 or later, [`reduce`] is one instruction for a full warp's wrapping sum, minimum,
//! maximum, `&`, `|` or `^` of 32-bit integers.
//!
//! The functions with `_sync` in their names are CUDA's own, and take a mask. On OpenCL, a mask that may be
//! less than the whole warp is a build error.

pub(crate) mod group;
mod named;
pub(crate) mod present;
mod shuffles;

pub use named::*;
pub use shuffles::*;

use self::group::Lanes;
use crate::block;

pub use crate::nvidia::{nwarpid, warpid};
pub use crate::portable::{
    active_mask, all_sync, any_sync, ballot_sync, lane_id, lanemask_eq, lanemask_ge, lanemask_gt,
    lanemask_le, lanemask_lt, match_all_i64_sync, match_all_sync, match_any_i64_sync,
    match_any_sync, sync_mask,
};

/// How many lanes a warp has.
pub const SIZE: u32 = 32;
pub(crate) const EVERY_LANE: u32 = u32::MAX;

/// What can pass between threads: any `Copy` type that is `Send` and borrows nothing.
///
/// A borrow could be of a thread's own stack, which no other thread can reach.
///
/// ```
/// use warplift_device::warp::{self, Value};
///
/// fn first<T: Value>(own: T) -> T {
///     warp::shuffle(own, 0)
/// }
/// ```
pub trait Value: Copy + Send + 'static {}

impl<T: Copy + Send + 'static> Value for T {}

/// The lanes of `mask`, for a function that passes them only a `T`.
#[inline(always)]
fn lanes<T: Value>(mask: u32) -> Lanes {
    // SAFETY: each caller does so.
    unsafe { Lanes::of::<T>(mask, SIZE) }
}

/// Every lane's `value` combined, in every lane.
///
/// `op` must be associative, and must not itself call on other threads. It need not be
/// commutative: its left operand is always from the lower lanes.
#[inline(always)]
pub fn reduce<T: Value>(value: T, op: impl Fn(T, T) -> T) -> T {
    lanes::<T>(EVERY_LANE).reduce(value, &op)
}

/// The values of the lanes up to this one, combined as by [`reduce`].
#[inline(always)]
pub fn inclusive_scan<T: Value>(value: T, op: impl Fn(T, T) -> T) -> T {
    lanes::<T>(EVERY_LANE).scan(value, &op)
}

/// The values of the lanes below this one, combined as by [`reduce`]. The first gets `identity`.
#[inline(always)]
pub fn exclusive_scan<T: Value>(value: T, identity: T, op: impl Fn(T, T) -> T) -> T {
    lanes::<T>(EVERY_LANE).previous(inclusive_scan(value, op)).unwrap_or(identity)
}

/// Waits for the warp's lanes, and makes their writes visible to each other.
#[inline(always)]
pub fn sync() {
    sync_mask(EVERY_LANE);
}

/// Which warp of its block this is.
#[inline(always)]
pub fn warp_id() -> u32 {
    block::rank() / SIZE
}

/// How many lanes the block gives this warp: 32, unless it is the last.
#[inline(always)]
pub fn live_lanes_1d() -> u32 {
    (block::size() - warp_id() * SIZE).min(SIZE)
}

/// Whether `predicate` holds in every lane.
#[inline(always)]
pub fn all(predicate: bool) -> bool {
    all_sync(EVERY_LANE, predicate)
}

/// Whether `predicate` holds in some lane.
#[inline(always)]
pub fn any(predicate: bool) -> bool {
    any_sync(EVERY_LANE, predicate)
}

/// The lanes in which `predicate` holds.
#[inline(always)]
pub fn ballot(predicate: bool) -> u32 {
    ballot_sync(EVERY_LANE, predicate)
}

/// In how many lanes `predicate` holds.
#[inline(always)]
pub fn popc(predicate: bool) -> u32 {
    ballot(predicate).count_ones()
}
