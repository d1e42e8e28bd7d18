//! Cuts a shaped output into a grid of tiles. Elements, runs and rows are tiles of special sizes.
//!
//! The array's last axis lies along the launch's x, the one before along y, and so on, leaving out
//! an axis that a tile covers whole. So a position needs no division, unless four axes share three.

use core::marker::PhantomData;

use super::{Owner, Owners, PerThread, SpaceLayout, TileMut};
use crate::shape::for_axes;
use crate::{DisjointSlice, Shape};

/// The size of a [tile](Tiles) that is as long as the output's axis.
pub const WHOLE: usize = usize::MAX;

/// Each owner has one element of a `D`-dimensional output.
///
/// A thread's part is a `&mut T`. That of a warp or a block is an `Option<&mut T>`, which only its
/// first thread has.
///
/// ```
/// use warplift_device::{DisjointSlice, Elements, NdView};
///
/// fn difference(field: NdView<f32, 3>, mut out: DisjointSlice<f32, Elements<3>>) {
///     if let Some(([i, j, k], element)) = out.mine() {
///         *element = field[[i + 1, j, k]] - field[[i, j, k]];
///     }
/// }
/// ```
pub struct Elements<const D: usize, By = PerThread>(PhantomData<By>);

/// Each owner has `N` neighbours along the last axis.
///
/// A thread's part is a `&mut [T; N]`, so that axis must have stride 1 and a multiple of `N`
/// elements. That of a warp or a block is a [`TileMut`], and has no such limits.
///
/// ```
/// use warplift_device::{DisjointSlice, Runs};
///
/// fn count(mut out: DisjointSlice<usize, Runs<1, 4>>) {
///     if let Some(([first], run)) = out.mine() {
///         *run = [first, first + 1, first + 2, first + 3];
///     }
/// }
/// ```
pub struct Runs<const D: usize, const N: usize, By = PerThread>(PhantomData<By>);

/// Each owner has all the elements along the last axis.
///
/// A thread's part is a `&mut [T]`, so that axis must have stride 1. That of a warp or a block is
/// a [`TileMut`], and has no such limit.
///
/// ```
/// use warplift_device::{DisjointSlice, PerWarp, Rows};
///
/// fn scale_rows(scales: &[f32], mut out: DisjointSlice<f32, Rows<2, PerWarp>>) {
///     let Some(([row, _], elements)) = out.mine() else { return };
///     for (_, element) in elements {
///         *element *= scales[row];
///     }
/// }
/// ```
pub struct Rows<const D: usize, By = PerThread>(PhantomData<By>);

/// Each owner has a [`TileMut`] of `ROWS` by `COLUMNS` in the last two axes, which the output's
/// edges clip. Either size may be [`WHOLE`], and the strides may be any.
///
/// ```
/// use warplift_device::{DisjointSlice, Tiles, WHOLE};
///
/// fn sum_down_columns(mut out: DisjointSlice<f32, Tiles<2, WHOLE, 1>>) {
///     let Some((_, mut column)) = out.mine() else { return };
///     for row in 1..column.extents()[0] {
///         column[[row, 0]] += column[[row - 1, 0]];
///     }
/// }
/// ```
pub struct Tiles<const D: usize, const ROWS: usize, const COLUMNS: usize, By = PerThread>(
    PhantomData<By>,
);

/// The arithmetic of tiles of `R` by `C`.
pub(super) struct Grid<const D: usize, const R: usize, const C: usize>;

impl<const D: usize, const R: usize, const C: usize> Grid<D, R, C> {
    /// A tile's size along each axis.
    const SIZES: [usize; D] = {
        assert!(R != 0 && C != 0, "a tile or a run can't be empty");
        assert!(
            (R == WHOLE || R <= 1 << 24) && (C == WHOLE || C <= 1 << 24),
            "a tile's size is `WHOLE`, or at most 2^24"
        );
        assert!(D > 1 || R == 1, "a tile of a one-dimensional output has one row");
        let mut sizes = [1; D];
        sizes[D.saturating_sub(2)] = R;
        sizes[D - 1] = C;
        sizes
    };

    /// How many of the array's axes are cut.
    const CUTS: usize = D - (R == WHOLE) as usize - (C == WHOLE) as usize;

    /// How many of the launch's axes they take.
    pub const RANK: usize = if Self::CUTS == 4 { 3 } else { Self::CUTS };

    pub fn owners<By: Owner>(len: usize, shape: Shape<D>) -> Result<Owners, &'static str> {
        if shape.span() > len {
            return Err("its shape reaches past the end of its buffer");
        }
        let mut counts = [1; 3];
        let axes = shape.extents().into_iter().zip(Self::SIZES).rev();
        for (cut, (extent, size)) in axes.filter(|&(_, size)| size != WHOLE).enumerate() {
            counts[cut.min(2)] *= extent.div_ceil(size);
        }
        let mut owners = Owners::new::<By>(&counts[..Self::RANK]);
        if shape.is_empty() {
            owners.counts[0] = 0;
        }
        Ok(owners)
    }

    /// The first index of the tile at a position, and its extents, if the shape has that tile.
    #[inline(always)]
    pub fn locate(shape: &Shape<D>, [x, y, z]: [usize; 3]) -> Option<([usize; D], [usize; D])> {
        let mut extents = shape.extents();
        let tiles = match Self::CUTS {
            4 => [x, y, z.checked_rem(extents[1 % D])?, z / extents[1 % D]],
            _ => [x, y, z, 0],
        };
        let mut origin = [0; D];
        let mut is_within = true;
        for_axes!(back in D => {
            let axis = D - 1 - back;
            let size = Self::SIZES[axis];
            if size != WHOLE {
                let wholes = usize::from(back > 0 && C == WHOLE) + usize::from(back > 1 && R == WHOLE);
                origin[axis] = tiles[back - wholes].checked_mul(size)?;
            }
            is_within &= origin[axis] < extents[axis];
            let left = extents[axis].wrapping_sub(origin[axis]);
            extents[axis] = if size == 1 { 1 } else { left.min(size) };
        });
        is_within.then_some((origin, extents))
    }

    /// The tile of the calling thread's owner.
    #[inline(always)]
    fn tile<'s, T, By: Owner>(
        output: &'s mut DisjointSlice<'_, T, impl SpaceLayout>,
        shape: Shape<D>,
    ) -> Option<TileMut<'s, T, D, R, C, By>> {
        let (origin, extents) = Self::locate(&shape, By::position(Self::RANK)?)?;
        let last = shape.last_offset(origin, extents);
        let corner = output.span(true, shape.wrapping_offset(origin), last)?;
        // SAFETY: the tile is in the slice. Other owners have other positions, and so other indices,
        // to which a shape gives other offsets.
        Some(unsafe { TileMut::new(corner, origin, extents, shape.strides()) })
    }
}

/// Whether neighbours along the last axis are neighbours in memory.
#[inline(always)]
fn has_dense_rows<const D: usize>(shape: &Shape<D>) -> bool {
    (shape.strides()[D - 1] == 1) | (shape.extents()[D - 1] <= 1)
}

const SPREAD: &str = "a thread's run or row is a plain slice, so the last axis must have stride 1. \
                      `Tiles` takes any strides";
const UNEVEN: &str = "a thread's run is a plain array, so the last axis must be a whole number of \
                      runs. `Tiles` clips the last one";

/// Each row gives a space's tile, what makes a shape unfit for a thread's part, and the part.
macro_rules! spaces {
    ($(
        $space:ident<$($size:ident),*>: $rows:tt by $columns:tt,
        |$shape:pat_param| [$($refusal:ident if $is_unfit:expr),*],
        |$tile:ident| -> $part:ty $make:block
    )*) => {$(
        // SAFETY: a part is all or some of the thread's share of its owner's tile.
        unsafe impl<const D: usize, $(const $size: usize,)* By: Owner> SpaceLayout
            for $space<D, $($size,)* By>
        {
            type Data = Shape<D>;
            const EMPTY: Shape<D> = Shape::EMPTY;
            type Index = [usize; D];
            type Part<'s, T: 's> = $part;

            fn owners(len: usize, shape: Shape<D>) -> Result<Owners, &'static str> {
                let $shape = &shape;
                $(if By::UNIT == PerThread::UNIT && !shape.is_empty() && $is_unfit {
                    return Err($refusal);
                })*
                Grid::<D, $rows, $columns>::owners::<By>(len, shape)
            }

            #[inline(always)]
            unsafe fn part<'s, T>(
                output: &'s mut DisjointSlice<'_, T, Self>,
                shape: Shape<D>,
            ) -> Option<([usize; D], $part)> {
                let $shape = &shape;
                $(if By::UNIT == PerThread::UNIT && $is_unfit {
                    return None;
                })*
                let $tile = Grid::<D, $rows, $columns>::tile::<T, By>(output, shape)?;
                Some(($tile.origin(), $make))
            }
        }
    )*};
}

spaces! {
    Elements<>: 1 by 1, |_| [], |tile| -> By::Choose<&'s mut T, Option<&'s mut T>> {
        let element = tile.first_row().cast::<T>();
        // SAFETY: it is the owner's, of whose threads only one takes it.
        let take = || unsafe { &mut *element };
        By::choose(take, || (By::member().0 == 0).then(take))
    }
    Runs<N>: 1 by N,
    |shape| [SPREAD if !has_dense_rows(shape), UNEVEN if !shape.extents()[D - 1].is_multiple_of(N)],
    |tile| -> By::Choose<&'s mut [T; N], TileMut<'s, T, D, 1, N, By>> {
        let run = tile.first_row().cast::<[T; N]>();
        // SAFETY: a thread's run is its own, dense and not clipped.
        By::choose(|| unsafe { &mut *run }, || tile)
    }
    Rows<>: 1 by WHOLE, |shape| [SPREAD if !has_dense_rows(shape)],
    |tile| -> By::Choose<&'s mut [T], TileMut<'s, T, D, 1, WHOLE, By>> {
        let row = tile.first_row();
        // SAFETY: a thread's row is its own, and dense.
        By::choose(|| unsafe { &mut *row }, || tile)
    }
    Tiles<R, C>: R by C, |_| [], |tile| -> TileMut<'s, T, D, R, C, By> { tile }
}
