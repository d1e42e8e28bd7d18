//! An output, and the schedule that gives each of its tiles to one block, once.

use std::marker::PhantomData;

use warplift_device::__private::descriptor::Partition;
use warplift_device::__private::{Demand, Found};

use super::Number;
use super::block::{Team, agree, check_size, has_wgmma};
use super::input::{tile_size, widen};
use super::layout::Panels;
use super::matrix::{aligned_strides, narrow_extents, tensor_map};
use crate::{
    CudaStream, Error, NdOutput, Outputs, Owners, PerBlock, Result, TmaDescriptor, thread, tma,
};

/// Tiles go column by column within bands of this many rows. Those in progress then form roughly a
/// square, whose inputs fit the L2 cache.
const BAND_ROWS: u32 = 2048;

/// A kernel's parameter: a matrix of `T` that it writes in tiles of `R` rows and `C` columns. With `D` of
/// 3 or 4 it is a batch of matrices.
///
/// A kernel takes its tiles through [`each_tile`](Self::each_tile) or
/// [`Pipeline::multiply`](super::Pipeline::multiply). An `Auto` launch has a block for each.
#[repr(C)]
pub struct Output<'a, T, const R: usize, const C: usize, const D: usize = 2> {
    pub(super) map: TmaDescriptor,
    pub(super) start: *mut T,
    pub(super) strides: [usize; D],
    pub(super) extents: [u32; D],
    /// How many there are, which is below 2³¹.
    tiles: u32,
    blocks: u32,
    /// Whether its rows are whole, aligned pieces of 16 bytes.
    pub(super) is_aligned: bool,
    pub(super) has_map: bool,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T: Number, const R: usize, const C: usize, const D: usize> Output<'a, T, R, C, D> {
    /// What one bulk store moves: a strip of one panel.
    pub(super) const STORED: Panels = Panels::of::<T>([16, C], false);

    /// Takes an output of two to four axes, for a launch on `stream`'s device. Each has at most 2³¹ − 1024 indices.
    ///
    /// Any strides will do. Stores are fastest if the rows are contiguous, and if the start, the other strides
    /// and a row's length all come to multiples of 16 bytes.
    pub fn new(stream: &CudaStream, output: NdOutput<'a, T, D>) -> Result<Self> {
        const { check_size(C) };
        let (shape, extents) = (output.shape(), narrow_extents(output.shape())?);
        let mut elements = output.into_storage();
        let counts = (0..D).map(|axis| shape.extents()[axis].div_ceil(tile_size::<R, C, D>(axis)));
        let tiles = i32::try_from(counts.product::<usize>()).map_err(|_| Error::TooLarge {
            parameter: "an output's number of tiles",
            most: i32::MAX as usize,
        })?;
        let (start, tiles) = (elements.as_mut_ptr(), tiles as u32);
        let aligned = aligned_strides(start, shape.extents(), shape.strides());
        let map = match aligned.filter(|_| Self::STORED.line_bytes.is_multiple_of(32)) {
            Some(strides) => tensor_map::<T, D>(
                stream.context(),
                (start, elements.len()),
                [shape.extents(), strides],
                Self::STORED,
            )?,
            None => None,
        };
        Ok(Self {
            map: map.unwrap_or(TmaDescriptor::UNINIT),
            start,
            strides: shape.strides(),
            extents,
            tiles,
            blocks: tiles,
            is_aligned: aligned.is_some(),
            has_map: map.is_some(),
            borrow: PhantomData,
        })
    }

    /// Asks a launch for at most this many blocks, each of which then takes one tile after another. On
    /// sm_90a, [`Pipeline::multiply`](super::Pipeline::multiply) is fastest with as many as can run at once.
    #[must_use]
    pub fn at_most_blocks(self, blocks: u32) -> Self {
        Self { blocks: self.tiles.min(blocks.max(1)), ..self }
    }

    /// The number of elements along each axis.
    #[inline(always)]
    pub fn extents(&self) -> [usize; D] {
        widen(self.extents)
    }

    /// Calls `body` with each of this block's tiles.
    #[inline(always)]
    pub fn each_tile(self, mut body: impl FnMut(OutputTile<'_, T, R, C, D>)) {
        rolled!(for number in self.first(), self.tiles, thread::gridDim_x() => {
            // SAFETY: no other block has this number, and the output is used up.
            body(unsafe { self.tile(self.locate(number)) });
        });
        self.finish();
    }

    /// The number of this block's first tile. The others follow at the grid's size.
    #[inline(always)]
    pub(super) fn first(&self) -> u32 {
        Team::<R>::together();
        agree(self.start.addr() as u64);
        if thread::blockIdx_y() | thread::blockIdx_z() == 0 {
            thread::blockIdx_x()
        } else {
            self.tiles
        }
    }

    #[inline(always)]
    pub(super) fn has(&self, number: u32) -> bool {
        number < self.tiles
    }

    /// # Safety
    /// The output must have that tile, and only this block may take it, once.
    #[inline(always)]
    pub(super) unsafe fn tile(&self, index: [u32; D]) -> OutputTile<'_, T, R, C, D> {
        OutputTile { output: self, index }
    }

    /// The index of a tile that it has. No other number has that index.
    #[inline(always)]
    pub(super) fn locate(&self, number: u32) -> [u32; D] {
        // No divisor is 0. `max` proves it, which keeps a panic out of the kernel.
        let divide = |number: u32, by: u32| (number / by.max(1), number % by.max(1));
        let (down, across) =
            (self.extents[D - 2].div_ceil(R as u32), self.extents[D - 1].div_ceil(C as u32));
        let mut index = [0; D];
        let (mut matrix, within) = if D == 2 { (0, number) } else { divide(number, down * across) };
        if D == 4 {
            (matrix, index[1]) = divide(matrix, self.extents[1]);
        }
        index[0] = matrix;
        let height = (BAND_ROWS / R as u32).min(down);
        let (band, within) = divide(within, height * across);
        let (column, row) = divide(within, height.min(down - band * height));
        // The last rows come first, as under a causal mask they take longest.
        (index[D - 2], index[D - 1]) = (down - 1 - (band * height + row), column);
        index
    }

    /// Waits for this thread's bulk stores.
    #[inline(always)]
    pub(super) fn finish(&self) {
        if has_wgmma() {
            tma::cp_async_bulk_wait_group(0);
        }
    }
}

// SAFETY: it is made to have a copy in each thread, and its methods give each element one writer.
unsafe impl<T, const R: usize, const C: usize, const D: usize> Outputs for Output<'_, T, R, C, D> {
    type Part<'s>
        = ()
    where
        Self: 's;
    type Index<Later> = Later;
    type Sent = T;
    const HAS_OUTPUTS: bool = true;

    #[inline(always)]
    fn __find<Later>(&mut self, later: Found<Later>) -> (Found<Later>, Option<()>) {
        (later, Some(()))
    }

    fn __list(&self, field: &'static str, visit: &mut dyn FnMut(Demand)) {
        let owners = Ok(Owners::new::<PerBlock>(&[self.blocks as usize]));
        visit(Demand {
            field,
            len: self.tiles as usize,
            owners,
            partition: Partition::NONE,
            width: 0,
        });
    }
}

/// The right to write one tile of an [`Output`], once. If it is dropped, the tile keeps its elements.
#[must_use]
pub struct OutputTile<'o, T, const R: usize, const C: usize, const D: usize = 2> {
    pub(super) output: &'o Output<'o, T, R, C, D>,
    index: [u32; D],
}

impl<T, const R: usize, const C: usize, const D: usize> OutputTile<'_, T, R, C, D> {
    /// Which tile it is. The last two numbers count tiles, as for [`Input::tile`](super::Input::tile).
    #[inline(always)]
    pub fn index(&self) -> [usize; D] {
        widen(self.index)
    }

    /// The index of its first element.
    #[inline(always)]
    pub fn origin(&self) -> [usize; D] {
        widen(self.corner())
    }

    #[inline(always)]
    pub(super) fn corner(&self) -> [u32; D] {
        let mut corner = self.index;
        corner[D - 2] = corner[D - 2].wrapping_mul(R as u32);
        corner[D - 1] = corner[D - 1].wrapping_mul(C as u32);
        corner
    }

    #[inline(always)]
    pub(super) fn agree(&self) {
        Team::<R>::together();
        agree(self.output.start.addr() as u64);
        unrolled!(for axis in D as u32 => { agree(self.index[axis as usize].into()) });
    }
}
