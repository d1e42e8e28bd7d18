//! What the threads that the device runs together do, however many that is: 32 on NVIDIA's GPUs, and
//! 32 or 64 on AMD's.
//!
//! A block's threads fill its subgroups in order, so only the last can be short. All the threads of
//! a subgroup must make the same call, unless they have returned from the kernel.

use crate::portable;
use crate::warp::present;

mod sealed {
    /// A value that moves between lanes 32 bits at a time.
    pub trait Words: Copy {
        fn map_words(self, each: impl Fn(u32) -> u32) -> Self;
    }
}
pub(crate) use sealed::Words;

/// What lanes can exchange: an integer or a float of 32 or 64 bits.
pub trait Value: Words {}

impl<T: Words> Value for T {}

macro_rules! words {
    ($($ty:ty: |$value:ident, $each:ident| $body:expr;)*) => {$(
        impl Words for $ty {
            #[inline(always)]
            fn map_words(self, $each: impl Fn(u32) -> u32) -> Self {
                let $value = self;
                $body
            }
        }
    )*};
}

words! {
    u32: |v, each| each(v);
    u64: |v, each| u64::from(each(v as u32)) | u64::from(each((v >> 32) as u32)) << 32;
    i32: |v, each| each(v as u32) as i32;
    i64: |v, each| (v as u64).map_words(each) as i64;
    f32: |v, each| f32::from_bits(each(v.to_bits()));
    f64: |v, each| f64::from_bits(v.to_bits().map_words(each));
}

/// How many lanes a full subgroup has, which is a power of two.
#[inline(always)]
pub fn size() -> u32 {
    portable::subgroup_size()
}

/// This thread's place in its subgroup, from 0.
#[inline(always)]
pub fn lane() -> u32 {
    portable::subgroup_lane()
}

/// The `value` of another lane, counted modulo [`size`].
///
/// # Panics
/// If that lane has returned from the kernel, or the block ends before it.
#[inline(always)]
#[track_caller]
pub fn shuffle<T: Value>(value: T, lane: u32) -> T {
    present::check_source(!ballot(true), lane & size().wrapping_sub(1));
    read(value, lane)
}

#[inline(always)]
fn read<T: Value>(value: T, lane: u32) -> T {
    value.map_words(
        #[inline(always)]
        |word| portable::subgroup_shuffle(word, lane),
    )
}

/// A bit for each lane in which `predicate` holds.
#[inline(always)]
pub fn ballot(predicate: bool) -> u64 {
    portable::subgroup_ballot(predicate)
}

/// Whether `predicate` holds in some lane.
#[inline(always)]
pub fn any(predicate: bool) -> bool {
    ballot(predicate) != 0
}

/// Whether `predicate` holds in every lane.
#[inline(always)]
pub fn all(predicate: bool) -> bool {
    !any(!predicate)
}

/// Combines every lane's `value`, in the lanes' order, and gives each the total. `combine` must be
/// associative, and must not itself call on other lanes.
#[inline(always)]
pub fn reduce<T: Value>(mut value: T, combine: impl Fn(T, T) -> T) -> T {
    let lane = lane();
    let lanes = ballot(true);
    let has_gaps = lanes & lanes.wrapping_add(1) != 0;
    if has_gaps {
        return present::reduce(lanes, lane, value, read, combine);
    }
    let live = lanes.count_ones();
    let mut distance = 1;
    while distance < size() {
        let source = lane.wrapping_add(distance);
        let other = read(value, source.min(live.wrapping_sub(1)));
        if source < live {
            value = combine(value, other);
        }
        distance <<= 1;
    }
    read(value, 0)
}
