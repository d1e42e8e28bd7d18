//! Gives each block one row of a matrix, along which its threads stride.

use core::marker::PhantomData;

use crate::DisjointSlice;
use crate::thread::{self, BlockRowIndex};

/// Block `b` of a one-dimensional launch owns row `b`, which is as wide as the host says.
///
/// Thread `t` of its `n` owns columns `t`, `t + n`, `t + 2n` and so on, so that a warp's accesses
/// are adjacent.
///
/// ```
/// use warplift_device::{BlockRows, DisjointSlice};
///
/// fn scale_rows(input: &[f32], scales: &[f32], mut out: DisjointSlice<f32, BlockRows>) {
///     let Some(mine) = out.block_row() else { return };
///     let (row, width) = (mine.row(), mine.width());
///     for (col, element) in mine {
///         *element = input[row * width + col] * scales[row];
///     }
/// }
/// ```
pub enum BlockRows {}

impl<T> DisjointSlice<'_, T, BlockRows> {
    /// This thread's share of its block's row.
    ///
    /// Gives `None` unless the whole row is in the slice and the launch is one-dimensional. All
    /// threads of a block get the same answer, so a barrier may follow the test.
    #[inline(always)]
    pub fn block_row(&mut self) -> Option<BlockRowMut<'_, T>> {
        if self.is_empty_on_host() {
            return None;
        }
        self.block_row_at(thread::block_row_index()?)
    }

    /// As [`block_row`](Self::block_row), for a witness that is already at hand.
    #[inline(always)]
    pub fn block_row_at(&mut self, index: BlockRowIndex<'_>) -> Option<BlockRowMut<'_, T>> {
        let (row, width) = (index.row(), self.row_width() as usize);
        let start = self.span(true, row * width, row * width + width.checked_sub(1)?)?;
        let (next, step) = (index.thread as usize, index.threads as usize);
        Some(BlockRowMut { start, row, width, next, step, borrow: PhantomData })
    }
}

/// One thread's share of a row of [`BlockRows`]: an iterator of each column with its element.
pub struct BlockRowMut<'a, T> {
    start: *mut T,
    row: usize,
    width: usize,
    next: usize,
    step: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T> BlockRowMut<'_, T> {
    /// Which row this is.
    #[inline(always)]
    pub const fn row(&self) -> usize {
        self.row
    }

    /// The length of the whole row.
    #[inline(always)]
    pub const fn width(&self) -> usize {
        self.width
    }

    /// Goes over the elements that are left, and leaves them for another pass.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> BlockRowMut<'_, T> {
        BlockRowMut { borrow: PhantomData, ..*self }
    }
}

impl<'a, T> Iterator for BlockRowMut<'a, T> {
    type Item = (usize, &'a mut T);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let col = self.next;
        if col >= self.width {
            return None;
        }
        self.next += self.step;
        // SAFETY: the row is in the slice, and the column is this thread's. The step is above 0
        // and too small to wrap the sum, so no column comes twice.
        Some((col, unsafe { &mut *self.start.add(col) }))
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.width.saturating_sub(self.next).div_ceil(self.step);
        (left, Some(left))
    }
}

impl<T> ExactSizeIterator for BlockRowMut<'_, T> {}
