//! Gives each thread of a two-dimensional launch one rectangle of a row-major matrix.

use core::marker::PhantomData;

use super::{InBoundsMut32, LocalIndex32, is_extent};
use crate::thread::ThreadCoord2D32;
use crate::{DisjointSlice, SpaceLayout};

/// A matrix with rows of `ROW_STRIDE`, in which each thread owns a tile of `ROWS` by `COLS`.
pub enum RowMajorTiles<const ROWS: usize, const COLS: usize, const ROW_STRIDE: usize> {}

/// As [`RowMajorTiles`], with rows as wide as the host says.
pub enum RuntimeRowMajorTiles<const ROWS: usize, const COLS: usize> {}

/// The address of `thread`'s tile, if all of it is within both the rows and the slice.
#[inline(always)]
pub(crate) fn tile_corner<T, const ROWS: usize, const COLS: usize>(
    slice: &mut DisjointSlice<'_, T, impl SpaceLayout>,
    thread: ThreadCoord2D32<'_>,
    stride: usize,
) -> Option<*mut T> {
    if !(is_extent(ROWS) && is_extent(COLS)) {
        return None;
    }
    let (top, left) = (thread.row() as usize * ROWS, thread.col() as usize * COLS);
    let (bottom, right) = (top + (ROWS - 1), left + (COLS - 1));
    let last = bottom.checked_mul(stride)?.checked_add(right)?;
    slice.span(right < stride, top * stride + left, last)
}

impl<T, const ROWS: usize, const COLS: usize, const ROW_STRIDE: usize>
    DisjointSlice<'_, T, RowMajorTiles<ROWS, COLS, ROW_STRIDE>>
{
    /// This thread's tile, if all of it is within both the rows and the slice.
    #[inline(always)]
    pub fn tile_2d32(
        &mut self,
        thread: ThreadCoord2D32<'_>,
    ) -> Option<StaticTileMut32<'_, T, ROWS, COLS, ROW_STRIDE>> {
        let corner = tile_corner::<T, ROWS, COLS>(self, thread, ROW_STRIDE)?;
        Some(StaticTileMut32 { corner, borrow: PhantomData })
    }
}

impl<T, const ROWS: usize, const COLS: usize>
    DisjointSlice<'_, T, RuntimeRowMajorTiles<ROWS, COLS>>
{
    /// This thread's tile, if all of it is within both the rows and the slice.
    #[inline(always)]
    pub fn tile_2d32_rt(
        &mut self,
        thread: ThreadCoord2D32<'_>,
    ) -> Option<RuntimeTileMut32<'_, T, ROWS, COLS>> {
        let stride = self.row_width();
        let corner = tile_corner::<T, ROWS, COLS>(self, thread, stride as usize)?;
        Some(RuntimeTileMut32 { corner, stride, borrow: PhantomData })
    }
}

/// One thread's tile of [`RowMajorTiles`].
pub struct StaticTileMut32<'a, T, const ROWS: usize, const COLS: usize, const ROW_STRIDE: usize> {
    corner: *mut T,
    borrow: PhantomData<&'a mut [T]>,
}

/// One thread's tile of [`RuntimeRowMajorTiles`].
pub struct RuntimeTileMut32<'a, T, const ROWS: usize, const COLS: usize> {
    corner: *mut T,
    stride: u32,
    borrow: PhantomData<&'a mut [T]>,
}

macro_rules! tile_methods {
    ($self:ident, $stride:expr) => {
        /// The element at `row` and `col` of the tile.
        #[inline(always)]
        pub fn at(
            &mut $self,
            row: LocalIndex32<ROWS>,
            col: LocalIndex32<COLS>,
        ) -> InBoundsMut32<'_, T> {
            let offset = row.get() as usize * $stride + col.get() as usize;
            // SAFETY: the indices are within the tile, all of which `tile_corner` checked.
            InBoundsMut32(unsafe { &mut *$self.corner.add(offset) })
        }

        /// The element at `ROW` and `COL`, which are checked when compiling.
        #[inline(always)]
        pub fn at_const<const ROW: u32, const COL: u32>(&mut self) -> InBoundsMut32<'_, T> {
            self.at(LocalIndex32::constant::<ROW>(), LocalIndex32::constant::<COL>())
        }

        /// `ROWS`.
        #[inline(always)]
        pub const fn rows(&self) -> u32 {
            ROWS as u32
        }

        /// `COLS`.
        #[inline(always)]
        pub const fn cols(&self) -> u32 {
            COLS as u32
        }
    };
}

impl<T, const ROWS: usize, const COLS: usize, const ROW_STRIDE: usize>
    StaticTileMut32<'_, T, ROWS, COLS, ROW_STRIDE>
{
    tile_methods!(self, ROW_STRIDE);
}

impl<T, const ROWS: usize, const COLS: usize> RuntimeTileMut32<'_, T, ROWS, COLS> {
    tile_methods!(self, self.stride as usize);

    /// The length of the matrix's rows.
    #[inline(always)]
    pub const fn stride(&self) -> u32 {
        self.stride
    }
}
