//! The host's side of an input: a view that the copy instructions can read, or else a copy of it that they can.

use std::marker::PhantomData;

use warplift_runtime::__private::stream_of_view;

use super::block::check_size;
use super::element::to_word;
use super::input::Source;
use super::layout::{PIECE, Panels};
use super::{Input, Layout, Number, RowMajor};
use crate::memory::Scratch;
use crate::vector::U32x4;
use crate::{Auto, CudaContext, CudaStream, DisjointSlice, Error, NdView, Result, Shape, View};
use crate::{TmaDescriptor, TmaLayout, cuda_module, kernel};

/// The most indices along an axis of a matrix. TMA's coordinates are `i32`s, and a tile may overhang.
pub const MOST_EXTENT: usize = (1 << 31) - 1024;

/// A view of two to four axes, ready to be read in [`tiles`](Self::tiles). The last two are its rows and
/// columns, and each has at most 2³¹ − 1024 indices.
///
/// Any view will do. A kernel reads it where it is if it has the [`Layout`] `L`, and if its start, its
/// other strides and its length along the contiguous axis all come to multiples of 16 bytes. Otherwise `new`
/// queues a copy, into memory that the stream lends and reuses. A graph can use such a copy only if it
/// captures the `new` too.
///
/// ```no_run
/// use warplift::prelude::*;
/// use warplift::tile::{ColumnMajor, Input, Matrix, bf16};
///
/// # fn example(stream: &CudaStream, weights: &NdBuffer<bf16, 2>) -> warplift::Result {
/// let matrix = Matrix::new(stream, weights.view().transposed())?;
/// let argument: Input<bf16, 64, 128, 2, ColumnMajor> = matrix.tiles()?;
/// # Ok(()) }
/// ```
pub struct Matrix<'a, T, const D: usize = 2, L = RowMajor> {
    context: &'a CudaContext,
    source: Source<'a, T, D>,
    /// What `source` points into, if that is not the view.
    _copy: Option<Scratch<'a, U32x4>>,
    layout: PhantomData<L>,
}

/// The same axes with the contiguous one last.
pub fn in_memory_order<X, const D: usize>(mut axes: [X; D], is_column_major: bool) -> [X; D] {
    if is_column_major {
        axes.swap(D - 2, D - 1);
    }
    axes
}

/// The extents of a shape, as kernels count them.
pub fn narrow_extents<const D: usize>(shape: Shape<D>) -> Result<[u32; D]> {
    const { assert!(D >= 2, "a matrix has at least two axes") };
    if shape.extents().iter().any(|&extent| extent > MOST_EXTENT) {
        return Err(Error::TooLarge { parameter: "a matrix's extent", most: MOST_EXTENT });
    }
    Ok(shape.extents().map(|extent| extent as u32))
}

/// The strides of elements that lie in whole, aligned pieces along the last axis, if they do. An axis with
/// one index gets a stride that TMA takes.
pub fn aligned_strides<T, const D: usize>(
    start: *const T,
    extents: [usize; D],
    mut strides: [usize; D],
) -> Option<[usize; D]> {
    let per_piece = PIECE as usize / size_of::<T>();
    for axis in (0..D - 1).filter(|&axis| extents[axis] == 1) {
        strides[axis] = extents[D - 1];
    }
    let (outer, line) = (&strides[..D - 1], extents[D - 1]);
    let is_aligned = start.addr().is_multiple_of(PIECE as usize)
        && outer.iter().chain([&line]).all(|elements| elements.is_multiple_of(per_piece));
    (is_aligned && strides[D - 1] == 1 && !extents.contains(&0)).then_some(strides)
}

/// The tensor map that moves one panel at a time, if the device is one whose code may need it.
pub fn tensor_map<T: Number, const D: usize>(
    context: &CudaContext,
    (start, len): (*const T, usize),
    [mut extents, mut strides]: [[usize; D]; 2],
    panels: Panels,
) -> Result<Option<TmaDescriptor>> {
    if context.compute_capability()? != (9, 0) {
        return Ok(None);
    }
    extents.reverse();
    strides.reverse();
    let mut tile = [1; D];
    (tile[0], tile[1]) = (panels.span() as usize / size_of::<T>(), panels.lines as usize);
    let layout = TmaLayout::new(extents, tile).strides(strides).swizzle(panels.swizzle());
    Ok(Some(layout.describe_at::<T::Bits>(context, start.addr() as u64, len)?))
}

impl<'a, T: Number, const D: usize, L: Layout> Matrix<'a, T, D, L> {
    const PER_PIECE: usize = PIECE as usize / size_of::<T>();

    /// Takes a view for launches on `stream`.
    pub fn new(stream: &'a CudaStream, view: NdView<'a, T, D>) -> Result<Self> {
        let extents = narrow_extents(view.shape())?;
        let owner = stream_of_view(view.into_storage().as_ptr().addr());
        if owner.is_some_and(|owner| owner.context().ordinal() != stream.context().ordinal()) {
            return Err(Error::Argument { parameter: "view", rule: "be on the stream's device" });
        }
        // The stride of an axis with one index says nothing.
        let step = |axis: usize| (extents[axis] == 1, view.shape().strides()[axis]);
        let is_column_major = L::IS_COLUMN_MAJOR.unwrap_or(step(D - 2) < step(D - 1));
        let view =
            view.permuted(in_memory_order(std::array::from_fn(|axis| axis), is_column_major))?;
        let (mut elements, mut copy) = (view.into_storage(), None);
        let mut strides = [1; D];
        match aligned_strides(elements.as_ptr(), view.extents(), view.shape().strides()) {
            Some(own) => strides = own,
            None => {
                let (pieces, shape) = Self::copy(stream, view)?;
                let (start, len) = (pieces.view().as_ptr().cast(), pieces.len() * Self::PER_PIECE);
                // SAFETY: the memory is exposed, and lasts as long as the matrix, which every user borrows.
                elements = unsafe { View::from_raw_parts(start, len) };
                (0..D - 1).for_each(|axis| strides[axis] = shape.strides()[axis] * Self::PER_PIECE);
                copy = Some(pieces);
            }
        }
        let strides = in_memory_order(strides, is_column_major);
        let source =
            Source { map: TmaDescriptor::UNINIT, elements, strides, extents, is_column_major };
        Ok(Self { context: stream.context(), source, _copy: copy, layout: PhantomData })
    }

    /// Pads each line with zeros to whole pieces. An empty view gets one piece, as a tensor map can't be empty.
    fn copy(stream: &'a CudaStream, view: NdView<T, D>) -> Result<(Scratch<'a, U32x4>, Shape<D>)> {
        let mut pieces = if view.shape().is_empty() { [1; D] } else { view.extents() };
        pieces[D - 1] = pieces[D - 1].div_ceil(Self::PER_PIECE);
        let shape = Shape::new(pieces)?;
        let mut pieces = stream.scratch(shape.len())?;
        let module = kernels::LoadedModule::new(stream.context())?;
        module.align_matrix_checked(stream, Auto, view.with_leading_axes(), &mut pieces)?;
        Ok((pieces, shape))
    }

    /// The argument for a kernel that reads it in tiles of `R` rows and `C` columns.
    pub fn tiles<const R: usize, const C: usize>(&self) -> Result<Input<'_, T, R, C, D, L>> {
        const {
            check_size(R);
            check_size(C);
            let (by_rows, by_columns) =
                (Panels::of::<T>([R, C], false), Panels::of::<T>([R, C], true));
            assert!(
                (by_rows.line_bytes.is_multiple_of(32) || matches!(L::IS_COLUMN_MAJOR, Some(true)))
                    && (by_columns.line_bytes.is_multiple_of(32)
                        || matches!(L::IS_COLUMN_MAJOR, Some(false))),
                "a tile of 8-bit elements has a multiple of 32 along its contiguous axis"
            );
        };
        let Source { elements, strides, extents, is_column_major, .. } = self.source;
        let extents =
            if extents.contains(&0) { [1; D] } else { extents.map(|extent| extent as usize) };
        let shape = [extents, strides].map(|axes| in_memory_order(axes, is_column_major));
        let panels = Panels::of::<T>([R, C], is_column_major);
        let map = tensor_map(self.context, (elements.as_ptr(), elements.len()), shape, panels)?;
        Ok(Input::new(Source { map: map.unwrap_or(TmaDescriptor::UNINIT), ..self.source }))
    }

    /// Whether the elements of a column are neighbours.
    pub fn is_column_major(&self) -> bool {
        self.source.is_column_major
    }

    /// Its elements 16 bytes at a time, for a kernel that reads them without tiles. The contiguous axis
    /// comes last, and is padded with zeros.
    pub fn pieces(&self) -> Result<NdView<'_, U32x4, D>> {
        let Source { elements, strides, extents, is_column_major, .. } = self.source;
        let mut extents = in_memory_order(extents.map(|extent| extent as usize), is_column_major);
        let mut strides =
            in_memory_order(strides.map(|stride| stride / Self::PER_PIECE), is_column_major);
        (extents[D - 1], strides[D - 1]) = (extents[D - 1].div_ceil(Self::PER_PIECE), 1);
        // SAFETY: the same bytes, which are aligned, and any of which are integers.
        let pieces = unsafe {
            View::from_raw_parts(elements.as_ptr().cast(), elements.len() / Self::PER_PIECE)
        };
        Ok(pieces.with_shape(Shape::strided(extents, strides)?)?)
    }
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub(super) fn align_matrix<T: Number>(from: NdView<T, 4>, mut to: DisjointSlice<U32x4>) {
        let Some((index, piece)) = to.mine() else { return };
        let per_word = 4 / size_of::<T>();
        let [_, second, lines, len] = from.extents().map(|extent| extent.max(1));
        let pieces = len.div_ceil(4 * per_word);
        let (line, first) = (index / pieces, index % pieces * 4 * per_word);
        let (matrix, line) = (line / lines, line % lines);
        let mut words = [0; 4];
        unrolled!(for at in 4 * per_word as u32 => {
            let at = at as usize;
            let element = from.get([matrix / second, matrix % second, line, first + at]);
            words[at / per_word] |= element.map_or(0, |&x| to_word(x)) << (at % per_word * 32 / per_word);
        });
        *piece = U32x4(words);
    }
}
