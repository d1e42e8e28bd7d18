//! The block that works on a tile: which instructions it has, who holds what, and its shared memory.

use warplift_device::__private::tile::{self as support, Count, Need};

use crate::{Feature, Target, barrier, has_feature, sync_threads, target, thread, warp};

/// The threads in a block whose register tiles have so many rows.
///
/// | Rows | 64 | 128 | 192 | 256 |
/// | --- | --: | --: | --: | --: |
/// | Threads | 128 | 256 | 384 | 256 |
///
/// # Panics
/// For any other number, which in a `#[launch_contract]` fails the build.
pub const fn threads(rows: usize) -> u32 {
    match rows {
        64 | 128 | 192 => 2 * rows as u32,
        256 => 256,
        _ => panic!("a register tile has 64, 128, 192 or 256 rows"),
    }
}

/// The block of register tiles with `R` rows. Each warp holds one or two strips of 16 rows, as `wgmma`
/// and `mma.sync` lay their accumulators out.
pub struct Team<const R: usize>;

impl<const R: usize> Count for Team<R> {
    const COUNT: u32 = threads(R);
}

impl<const R: usize> Team<R> {
    pub const WARPS: u32 = Self::COUNT / 32;
    /// How many strips a warp holds.
    pub const STRIPS: u32 = R as u32 / 16 / Self::WARPS;

    /// The first row of one of a warp's strips. A warpgroup's four lie side by side.
    #[inline(always)]
    pub fn top(warp: u32, strip: u32) -> u32 {
        if Self::STRIPS == 1 { 16 * warp } else { warp / 4 * 128 + warp % 4 * 16 + strip * 64 }
    }

    /// Requires that the block is this one, and is all here.
    #[inline(always)]
    pub fn together() {
        support::together::<Self>(0);
    }
}

/// Requires that the whole block is here, with one value.
#[inline(always)]
pub fn agree(value: u64) {
    support::together::<()>(value);
}

#[inline(always)]
pub fn has_wgmma() -> bool {
    has_feature(Feature::Wgmma)
}

#[inline(always)]
pub fn has_tensor_cores() -> bool {
    has_feature(Feature::Sm80)
}

#[inline(always)]
pub fn rank() -> u32 {
    thread::threadIdx_x()
}

#[inline(always)]
pub fn lane() -> u32 {
    rank() % 32
}

/// This warp's number. What `wgmma` and TMA take must be in uniform registers, and `ptxas` puts a
/// shuffle's result in one.
///
/// # Safety
/// The whole warp must call it.
#[inline(always)]
pub unsafe fn uniform_warp() -> u32 {
    // SAFETY: the caller's promise. A block has at most 32 warps.
    unsafe {
        let warp = if has_wgmma() { support::broadcast(rank() / 32) } else { rank() / 32 };
        std::hint::assert_unchecked(warp < 32);
        warp
    }
}

/// Orders the warp's accesses to shared memory. The whole block must call it.
#[inline(always)]
pub fn sync_warp() {
    if target() == Target::Nvptx { warp::sync_mask(u32::MAX) } else { sync_threads() }
}

/// The `word` of the lane whose number differs by `bits`.
///
/// # Safety
/// The whole block must call it.
#[inline(always)]
pub unsafe fn shuffle_xor(word: u32, bits: u32) -> u32 {
    match target() {
        // SAFETY: the caller's promise.
        Target::Nvptx => unsafe { warp::unchecked::shuffle_xor(u32::MAX, word, bits) },
        _ => warp::shuffle_xor(word, bits),
    }
}

/// Shared memory that nothing else uses, until it is closed.
#[must_use]
pub struct Scope {
    pub start: *mut u8,
    pub stages: u32,
}

impl Scope {
    /// # Safety
    /// It must be closed, in the same function.
    #[inline(always)]
    pub unsafe fn open<N: Need>() -> Self {
        agree(0);
        // SAFETY: the caller's promise.
        let (start, stages) = unsafe { support::open::<N>() };
        Self { start, stages }
    }

    #[inline(always)]
    pub fn at<T>(&self, offset: u32) -> *mut T {
        self.start.wrapping_add(offset as usize).cast()
    }

    /// # Safety
    /// This thread's asynchronous work on the memory must be complete.
    #[inline(always)]
    pub unsafe fn close(self) {
        // SAFETY: after the barrier no thread is using it, and the fence lets TMA write it next.
        unsafe {
            if has_wgmma() {
                barrier::fence_proxy_async_shared_cta();
            }
            sync_threads();
            support::close();
        }
    }
}

/// Fails the build unless a tile may have this size.
pub const fn check_size(size: usize) {
    assert!(
        size.is_multiple_of(16) && matches!(size, 16..=256),
        "a tile's size is a multiple of 16, up to 256"
    );
}
