//! The formulas that turn a thread's registers into witnesses.
//!
//! They take the registers as values, so that tests can try any launch on the host.

use core::hint::assert_unchecked;

use super::*;

/// A thread's registers along one axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub thread: u32,
    pub threads: u32,
    pub block: u32,
    pub blocks: u32,
}

impl Axis {
    /// Products and sums of 32-bit numbers this short cannot overflow 64 bits.
    #[inline(always)]
    pub fn global(self) -> usize {
        self.block as usize * self.threads as usize + self.thread as usize
    }

    #[inline(always)]
    fn global_u32(self) -> u32 {
        self.block.wrapping_mul(self.threads).wrapping_add(self.thread)
    }

    /// Is 1 exactly if the axis is unused, as no size is 0. Several of these merge with `|`, so
    /// that one comparison tests them all.
    #[inline(always)]
    pub fn sizes(self) -> u32 {
        self.threads | self.blocks
    }

    /// # Safety
    /// The axis must have one thread unless it is `used`, and at most 2^32 if it `fits_u32`.
    #[inline(always)]
    pub unsafe fn assume(self, used: bool, fits_u32: bool) {
        // SAFETY: the caller's promise.
        unsafe {
            if !used {
                assert_unchecked(self.threads == 1);
                assert_unchecked(self.blocks == 1);
                assert_unchecked(self.thread == 0);
                assert_unchecked(self.block == 0);
            } else if fits_u32 {
                assert_unchecked(self.global() <= u32::MAX as usize);
            }
        }
    }
}

const _: () = assert!(usize::BITS == 64, "kernels need a 64-bit host");

/// A thread's registers. Reading one has no effect, so a formula pays only for those it uses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub x: Axis,
    pub y: Axis,
    pub z: Axis,
}

impl Position {
    #[inline]
    pub fn current() -> Self {
        let axis = |thread, threads, block, blocks| Axis { thread, threads, block, blocks };
        Self {
            x: axis(threadIdx_x(), blockDim_x(), blockIdx_x(), gridDim_x()),
            y: axis(threadIdx_y(), blockDim_y(), blockIdx_y(), gridDim_y()),
            z: axis(threadIdx_z(), blockDim_z(), blockIdx_z(), gridDim_z()),
        }
    }

    #[inline(always)]
    fn is_in_line(self) -> bool {
        self.y.sizes() | self.z.sizes() == 1
    }

    #[inline(always)]
    fn is_in_plane(self) -> bool {
        self.z.sizes() == 1
    }

    #[inline]
    pub fn index_1d<'k>(self) -> ThreadIndex<'k> {
        ThreadIndex::new(self.x.global(), self.is_in_line())
    }

    #[inline]
    pub fn index_2d<'k, const STRIDE: usize>(self) -> Option<ThreadIndex<'k, Index2D<STRIDE>>> {
        let (row, col) = (self.y.global(), self.x.global());
        let index = row.checked_mul(STRIDE)?.checked_add(col)?;
        (self.is_in_plane() & (col < STRIDE)).then(|| ThreadIndex::new(index, true))
    }

    #[inline]
    pub fn index_2d_runtime<'k>(self, width: u32) -> Option<ThreadIndex<'k, Runtime2DIndex>> {
        let (row, col) = (u32::try_from(self.y.global()).ok()?, self.x.global());
        (self.is_in_plane() & (col < width as usize)).then(|| ThreadIndex::packed(row, col as u32))
    }

    #[inline]
    pub fn warp_index<'k>(self) -> Option<ThreadIndex<'k, WarpIndex>> {
        let Axis { thread, threads, .. } = self.x;
        let warp = Axis { thread: thread / 32, threads: threads.div_ceil(32), ..self.x };
        (self.is_in_line() & (thread % 32 == 0)).then(|| ThreadIndex::new(warp.global(), true))
    }

    #[inline]
    pub fn block_row_index<'k>(self) -> Option<BlockRowIndex<'k>> {
        let Axis { thread, threads, block, .. } = self.x;
        // SAFETY: in a line, no other thread has this block and this place in it.
        self.is_in_line().then(|| unsafe { BlockRowIndex::new_unchecked(block, thread, threads) })
    }

    /// # Safety
    /// The launch must be a line of at most 2^32 threads.
    #[inline]
    pub unsafe fn index_1d_u32<'k>(self) -> ThreadIndex32<'k> {
        let threads = u64::from(self.x.blocks) * u64::from(self.x.threads);
        // SAFETY: in such a launch the position does not wrap, so it is this thread's alone.
        unsafe { ThreadIndex32::new_unchecked(self.x.global_u32(), threads) }
    }

    /// # Safety
    /// The launch must be a plane of at most 2^32 threads each way.
    #[inline]
    pub unsafe fn coord_2d_u32<'k>(self) -> ThreadCoord2D32<'k> {
        // SAFETY: in such a launch neither position wraps, so the pair is this thread's alone.
        unsafe { ThreadCoord2D32::new_unchecked(self.y.global_u32(), self.x.global_u32()) }
    }
}
