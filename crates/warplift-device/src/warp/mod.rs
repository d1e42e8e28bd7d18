//! What the 32 threads of a warp, its lanes, do together.
//!
//! A function that takes a `mask` has a bit there for each lane that takes part. All those lanes
//! must make the same call with the same mask. The others are for the whole warp.
//!
//! A lane is *missing* if it has returned from the kernel, or if the block ends before it. Votes and
//! reductions leave missing lanes out, and a shuffle that reads one panics.
//!
//! A warp has 32 lanes on every device that has warps. [`subgroup`](crate::subgroup) has the
//! device's own width.

pub(crate) mod present;

pub use present::scan as scan_among;

use crate::cooperative_groups::{ThreadGroup, this_thread_block};
use crate::subgroup::Words;
use crate::{nvidia, portable};

pub use crate::nvidia::{nwarpid, warpid};
pub use crate::portable::{
    active_mask, all_sync, any_sync, ballot_sync, lane_id, lanemask_eq, lanemask_ge, lanemask_gt,
    lanemask_le, lanemask_lt, match_all_i64_sync, match_all_sync, match_any_i64_sync,
    match_any_sync, sync_mask,
};

const LANES: u32 = 32;
const EVERY_LANE: u32 = u32::MAX;

/// Which warp of its block this is.
#[inline(always)]
pub fn warp_id() -> u32 {
    this_thread_block().thread_rank() / LANES
}

/// How many lanes the block gives this warp: 32, unless it is the last.
#[inline(always)]
pub fn live_lanes_1d() -> u32 {
    (this_thread_block().size() - warp_id() * LANES).min(LANES)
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

/// Picks one lane of `mask`, and gives its number and whether it is this one. Needs sm_90.
#[inline(always)]
pub fn elect_sync(mask: u32) -> (u32, bool) {
    let [lane, chosen] = nvidia::elect_sync(mask);
    (lane, chosen != 0)
}

/// Whether this is the lane that [`elect_sync`] picks. Needs sm_90.
#[inline(always)]
pub fn is_elected_sync(mask: u32) -> bool {
    let (_, chosen) = elect_sync(mask);
    chosen
}

/// `$source` is the lane that the shuffle reads, unless that is no lane at all.
macro_rules! shuffles {
    ($(
        $row:ident($arg:ident) $present:ident |$lane:pat_param, $by:ident| $source:expr;
        $doc:literal { $($ty:ty: $whole:ident $masked:ident),* }
    )*) => {
        /// Shuffles that do not look for missing lanes, which saves a vote.
        pub mod unchecked {
            use crate::subgroup::Value;

            $(
                #[doc = $doc]
                ///
                /// # Safety
                /// The result may be used only if the lane that is read makes this call too.
                #[inline(always)]
                pub unsafe fn $row<T: Value>(mask: u32, var: T, $arg: u32) -> T {
                    var.map_words(#[inline(always)] |word| crate::portable::$row(mask, word, $arg, super::LANES))
                }
            )*
        }

        $($(
            #[doc = $doc]
            ///
            /// # Panics
            /// If that lane is [missing](self).
            #[inline(always)]
            #[track_caller]
            pub fn $whole(var: $ty, $arg: u32) -> $ty {
                $masked(EVERY_LANE, var, $arg)
            }

            #[doc = concat!("As [`", stringify!($whole), "`], among the lanes of `mask`.")]
            ///
            /// A lane outside the mask may be read, if the result is not used. The simulator reports
            /// a use, and a GPU gives 0.
            #[inline(always)]
            #[track_caller]
            pub fn $masked(mask: u32, var: $ty, $arg: u32) -> $ty {
                let ($lane, $by) = (lane_id(), $arg % LANES);
                let source = if $source < LANES { $source } else { lane_id() };
                let read = |word| portable::$row(mask, word, $arg, LANES);
                present::shuffle(mask, present::$present(mask), source, var, read)
            }
        )*)*
    };
}

shuffles! {
    shuffle(src_lane) lanes |_, source| source;
    "The `var` of lane `src_lane`, modulo 32." {
        u32: shuffle shuffle_sync, f32: shuffle_f32 shuffle_f32_sync,
        u64: shuffle_u64 shuffle_u64_sync, f64: shuffle_f64 shuffle_f64_sync
    }
    shuffle_xor(lane_mask) lanes |lane, bits| lane ^ bits;
    "The `var` of the lane whose number differs by `lane_mask`'s bits." {
        u32: shuffle_xor shuffle_xor_sync, f32: shuffle_xor_f32 shuffle_xor_f32_sync,
        u64: shuffle_xor_u64 shuffle_xor_u64_sync, f64: shuffle_xor_f64 shuffle_xor_f64_sync
    }
    shuffle_down(delta) lanes |lane, delta| lane.wrapping_add(delta);
    "The `var` of the lane `delta` higher, or this lane's if that is above 31." {
        u32: shuffle_down shuffle_down_sync, f32: shuffle_down_f32 shuffle_down_f32_sync,
        u64: shuffle_down_u64 shuffle_down_u64_sync, f64: shuffle_down_f64 shuffle_down_f64_sync
    }
    shuffle_up(delta) running |lane, delta| lane.wrapping_sub(delta);
    "The `var` of the lane `delta` lower, or this lane's if that is below 0." {
        u32: shuffle_up shuffle_up_sync, f32: shuffle_up_f32 shuffle_up_f32_sync,
        u64: shuffle_up_u64 shuffle_up_u64_sync, f64: shuffle_up_f64 shuffle_up_f64_sync
    }
}

macro_rules! integer_reductions {
    ($($name:ident: $ty:ty = $intrinsic:literal, $what:literal;)*) => {$(
        call!(Sm80, stringify!($name), (mask, value));
        #[doc = concat!("The ", $what, " of `value` over the lanes of `mask`. Needs sm_80.")]
        #[inline(always)]
        pub fn $name(mask: u32, value: $ty) -> $ty {
            // SAFETY: it only computes. The intrinsic takes the mask last.
            unsafe {
                op!(stringify!($name), nvvm($intrinsic).needs(Sm80).masked(1).gives(PerSubgroup),
                    (value => $ty, mask => u32) -> $ty)
            }
        }
    )*};
}

integer_reductions! {
    redux_sync_add: u32 = "llvm.nvvm.redux.sync.add", "wrapping sum";
    redux_sync_min_u32: u32 = "llvm.nvvm.redux.sync.umin", "minimum";
    redux_sync_max_u32: u32 = "llvm.nvvm.redux.sync.umax", "maximum";
    redux_sync_min_i32: i32 = "llvm.nvvm.redux.sync.min", "minimum";
    redux_sync_max_i32: i32 = "llvm.nvvm.redux.sync.max", "maximum";
    redux_sync_and: u32 = "llvm.nvvm.redux.sync.and", "bitwise and";
    redux_sync_or: u32 = "llvm.nvvm.redux.sync.or", "bitwise or";
    redux_sync_xor: u32 = "llvm.nvvm.redux.sync.xor", "bitwise exclusive or";
}

/// The total over the lanes of `mask`, in each. A full warp combines pairs ever closer together.
#[inline(always)]
fn reduce<T: Words>(mask: u32, value: T, combine: impl Fn(T, T) -> T) -> T {
    let lanes = present::lanes(mask);
    if lanes != EVERY_LANE {
        // SAFETY: it is asked only of lanes that are present.
        let read = |value, source| unsafe { unchecked::shuffle(mask, value, source) };
        return present::reduce(lanes.into(), lane_id(), value, read, combine);
    }
    // SAFETY: every lane is here.
    let step =
        |value, bit| combine(value, unsafe { unchecked::shuffle_xor(EVERY_LANE, value, bit) });
    step(step(step(step(step(value, 16), 8), 4), 2), 1)
}

macro_rules! float_reductions {
    ($($whole:ident $partial:ident: $ty:ty, $what:literal, $combine:expr;)*) => {$(
        #[doc = concat!("The ", $what, " of `val` over the lanes that are not missing, in each.")]
        #[inline(always)]
        pub fn $whole(val: $ty) -> $ty {
            reduce(EVERY_LANE, val, $combine)
        }

        #[doc = concat!("The ", $what, " of `val` over the first `live_lanes` lanes, in each.")]
        ///
        /// The other lanes may go on without calling it. One that calls it panics.
        #[inline(always)]
        #[track_caller]
        pub fn $partial(val: $ty, live_lanes: u32) -> $ty {
            assert!(lane_id() < live_lanes.max(1), "only the first `live_lanes` lanes may call this");
            reduce(EVERY_LANE >> (LANES - live_lanes.clamp(1, LANES)), val, $combine)
        }
    )*};
}

float_reductions! {
    reduce_sum_f32 reduce_sum_f32_partial: f32, "sum", core::ops::Add::add;
    reduce_min_f32 reduce_min_f32_partial: f32, "minimum", f32::min;
    reduce_max_f32 reduce_max_f32_partial: f32, "maximum", f32::max;
    reduce_sum_f64 reduce_sum_f64_partial: f64, "sum", core::ops::Add::add;
    reduce_min_f64 reduce_min_f64_partial: f64, "minimum", f64::min;
    reduce_max_f64 reduce_max_f64_partial: f64, "maximum", f64::max;
}
