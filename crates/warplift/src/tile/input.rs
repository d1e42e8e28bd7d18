//! A kernel's side of an input, and its tiles in global memory.

use std::marker::PhantomData;

use super::block::agree;
use super::matrix::MOST_EXTENT;
use super::{Layout, Number, Pipeline, RowMajor, SharedTile, Tile};
use crate::{TmaDescriptor, View};

/// A matrix that is aligned as [`Matrix`](super::Matrix) says. Its axes are in the user's order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Source<'a, T, const D: usize> {
    pub map: TmaDescriptor,
    pub elements: View<'a, T>,
    pub strides: [usize; D],
    pub extents: [u32; D],
    pub is_column_major: bool,
}

/// A kernel's parameter: a matrix of `T` that it reads in tiles of `R` rows and `C` columns. With `D` of
/// 3 or 4 it is a batch of matrices. [`Matrix::tiles`](super::Matrix::tiles) makes one.
///
/// TMA reads its tensor map from the parameter itself, so a kernel that changes one fails to build.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Input<'a, T, const R: usize, const C: usize, const D: usize = 2, L = RowMajor> {
    source: Source<'a, T, D>,
    layout: PhantomData<L>,
}

impl<'a, T: Number, const R: usize, const C: usize, const D: usize, L: Layout>
    Input<'a, T, R, C, D, L>
{
    /// The tensor map must be of these tiles.
    pub(super) fn new(source: Source<'a, T, D>) -> Self {
        Self { source, layout: PhantomData }
    }

    /// The number of elements along each axis.
    #[inline(always)]
    pub fn extents(&self) -> [usize; D] {
        widen(self.source.extents)
    }

    /// The tile at an index, whose last two numbers count tiles. One that is past an edge is all zeros.
    #[inline(always)]
    pub fn tile(&self, index: [usize; D]) -> GlobalTile<'_, T, R, C, D, L> {
        let mut origin = [0; D];
        unrolled!(for axis in D as u32 => {
            let axis = axis as usize;
            let size = tile_size::<R, C, D>(axis);
            origin[axis] = index[axis].min(MOST_EXTENT.div_ceil(size)) as u32 * size as u32;
        });
        let is_column_major = L::IS_COLUMN_MAJOR.unwrap_or(self.source.is_column_major);
        GlobalTile { source: &self.source, origin, is_column_major, layout: PhantomData }
    }
}

/// A tile's size along an axis.
#[inline(always)]
pub fn tile_size<const R: usize, const C: usize, const D: usize>(axis: usize) -> usize {
    match D - axis {
        1 => C,
        2 => R,
        _ => 1,
    }
}

#[inline(always)]
pub fn widen<const D: usize>(narrow: [u32; D]) -> [usize; D] {
    let mut wide = [0; D];
    unrolled!(for axis in D as u32 => { wide[axis as usize] = narrow[axis as usize] as usize });
    wide
}

/// Names `R` rows and `C` columns of an [`Input`]. Nothing is read until it is loaded.
#[derive(Clone, Copy)]
pub struct GlobalTile<'i, T, const R: usize, const C: usize, const D: usize = 2, L = RowMajor> {
    pub(super) source: &'i Source<'i, T, D>,
    /// The index of its first element, as `i32`s. Along the contiguous axis it is at a whole piece.
    pub(super) origin: [u32; D],
    /// The source's, but a constant wherever it can be.
    pub(super) is_column_major: bool,
    layout: PhantomData<L>,
}

impl<T: Number, const R: usize, const C: usize, const D: usize> GlobalTile<'_, T, R, C, D> {
    /// The tile that ends just before `row`, with the same columns. Rows before the first are zeros.
    ///
    /// Tiles that are counted back from the last row in use never hold a later one.
    #[inline(always)]
    #[must_use]
    pub fn ending_at(mut self, row: usize) -> Self {
        self.origin[D - 2] = (row.min(MOST_EXTENT + R) as u32).wrapping_sub(R as u32);
        self
    }
}

impl<T: Number, const R: usize, const C: usize, const D: usize, L: Layout>
    GlobalTile<'_, T, R, C, D, L>
{
    /// Loads it into shared memory, and lends that to `body`. For one tile after another, use a [`Pipeline`].
    #[inline(always)]
    pub fn load<X>(self, body: impl FnOnce(SharedTile<'_, T, R, C, L>) -> X) -> X {
        Pipeline::<1>::once(self, body)
    }

    /// Reads it into registers, an element at a time.
    #[inline]
    pub fn to_registers(self) -> Tile<T, R, C> {
        self.agree();
        let window = self.window();
        Tile::<(), R, C>::splat(()).map(|[row, column], ()| window.get([row as u32, column as u32]))
    }

    #[inline(always)]
    pub(super) fn agree(&self) {
        agree(self.source.elements.as_slice().as_ptr().addr() as u64);
        unrolled!(for axis in D as u32 => { agree(self.origin[axis as usize].into()) });
    }

    /// Its matrix in the batch, which is empty if there is none.
    #[inline(always)]
    pub(super) fn window(&self) -> Window<T> {
        let Source { elements, strides, extents, .. } = self.source;
        let (mut start, mut exists) = (elements.as_slice().as_ptr(), true);
        unrolled!(for axis in D as u32 - 2 => {
            let axis = axis as usize;
            let index = self.origin[axis];
            exists &= index < extents[axis];
            start = start.wrapping_add((index as usize).wrapping_mul(strides[axis]));
        });
        Window {
            start,
            origin: [self.origin[D - 2], self.origin[D - 1]],
            extents: [if exists { extents[D - 2] } else { 0 }, extents[D - 1]],
            strides: if self.is_column_major { [1, strides[D - 1]] } else { [strides[D - 2], 1] },
        }
    }
}

/// One matrix in global memory, and the corner of a tile in it.
#[derive(Clone, Copy)]
pub struct Window<T> {
    pub start: *const T,
    pub origin: [u32; 2],
    pub extents: [u32; 2],
    pub strides: [usize; 2],
}

impl<T: Number> Window<T> {
    #[inline(always)]
    pub fn transposed(self) -> Self {
        let Self { start, origin: [top, left], extents: [rows, columns], strides: [down, across] } =
            self;
        Self { start, origin: [left, top], extents: [columns, rows], strides: [across, down] }
    }

    /// The address of an element of the tile, and whether the matrix has it.
    #[inline(always)]
    pub fn find(&self, [row, column]: [u32; 2]) -> (*const T, bool) {
        let (row, column) = (self.origin[0].wrapping_add(row), self.origin[1].wrapping_add(column));
        let along =
            |index: u32, axis: usize| (index as i32 as usize).wrapping_mul(self.strides[axis]);
        let address = self.start.wrapping_add(along(row, 0)).wrapping_add(along(column, 1));
        (address, (row < self.extents[0]) & (column < self.extents[1]))
    }

    #[inline(always)]
    pub fn get(&self, index: [u32; 2]) -> T {
        match self.find(index) {
            // SAFETY: the matrix has it.
            (address, true) => unsafe { *address },
            _ => T::default(),
        }
    }
}
