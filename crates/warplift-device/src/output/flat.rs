//! The spaces of a slice with no [`Shape`](crate::Shape), which also have accessors that take a witness.

use warplift_abi::descriptor::Partition;

use super::{Owner, Owners, PerBlock, PerThread, PerWarp, SpaceLayout, TileMut};
use crate::DisjointSlice;
use crate::sealed::Sealed;
use crate::thread::{self, Index1D, Index2D, Runtime2DIndex, WarpIndex};
use crate::view::{
    BlockRowMut, BlockRows, LinearTiles, RowMajorTiles, RuntimeRowMajorTiles, tile_corner,
};

/// One of those spaces.
pub trait FlatSpace: SpaceLayout + Sealed {}

/// A space that a launch contract with `domain = DOMAIN` can use.
#[diagnostic::on_unimplemented(
    message = "the index space `{Self}` does not suit this launch contract's `domain`",
    note = "`Index1D`, `WarpIndex`, `LinearTiles` and `BlockRows` need `domain = 1`; the tiles of a \
            matrix need `domain = 2`; `Index2D` and `Runtime2DIndex` take either"
)]
pub trait InDomain<const DOMAIN: u8>: SpaceLayout {}

macro_rules! spaces {
    ($(
        $space:ident<$($n:ident),*>: $data:ty = $empty:expr, domains $domains:tt, $partition:expr,
        |$len:ident, $width:pat_param| $owners:expr,
        |$output:ident| -> ($index:ty, $part:ty) $find:block
    )*) => {$(
        impl<$(const $n: usize),*> Sealed for $space<$($n),*> {}
        impl<$(const $n: usize),*> FlatSpace for $space<$($n),*> {}
        // SAFETY: a part holds what the space's accessors open to this thread's witness.
        unsafe impl<$(const $n: usize),*> SpaceLayout for $space<$($n),*> {
            type Data = $data;
            const EMPTY: $data = $empty;
            type Index = $index;
            type Part<'s, T: 's> = $part;
            const PARTITION: Partition = $partition;

            fn owners($len: usize, $width: $data) -> Result<Owners, &'static str> {
                Ok($owners)
            }

            #[inline(always)]
            unsafe fn part<'s, T>(
                $output: &'s mut DisjointSlice<'_, T, Self>,
                _: $data,
            ) -> Option<($index, $part)> $find
        }
        spaces!(@domains $space<$($n),*> $domains);
    )*};
    (@domains $space:ident<$($n:ident),*> []) => {};
    (@domains $space:ident<$($n:ident),*> [$first:literal $($rest:literal)*]) => {
        impl<$(const $n: usize),*> InDomain<$first> for $space<$($n),*> {}
        spaces!(@domains $space<$($n),*> [$($rest)*]);
    };
}

spaces! {
    Index1D<>: () = (), domains [1], Partition::LINE,
    |len, ()| Owners::new::<PerThread>(&[len]),
    |output| -> (usize, &'s mut T) {
        output.get_mut_indexed().map(|(element, index)| (index.raw, element))
    }
    Index2D<S>: () = (), domains [1 2], Partition::plane(1, 1, S),
    |len, ()| plane(len, S, 1, 1),
    |output| -> ([usize; 2], &'s mut T) {
        Some(([thread::index_2d_row(), thread::index_2d_col()], output.get_mut_indexed()?.0))
    }
    Runtime2DIndex<>: u32 = 0, domains [1 2], Partition::plane(1, 1, 0),
    |len, width| plane(len, width as usize, 1, 1),
    |output| -> ([usize; 2], &'s mut T) {
        let index = thread::index_2d_runtime(output)?;
        Some(([index.row(), index.col()], output.get_mut(index)?))
    }
    WarpIndex<>: () = (), domains [1], Partition::LINE,
    |len, ()| Owners::new::<PerWarp>(&[len]),
    |output| -> (usize, &'s mut T) {
        output.get_mut_indexed().map(|(element, index)| (index.raw, element))
    }
    LinearTiles<N>: () = (), domains [1], Partition::LINE,
    |len, ()| Owners::new::<PerThread>(&[len.div_ceil(N.max(1))]),
    |output| -> (usize, &'s mut [T]) {
        let first = PerThread::position(1)?[0].checked_mul(N)?;
        let run = output.span(true, first, first)?;
        // SAFETY: no more is borrowed than the slice has of this thread's run.
        Some((first, unsafe { core::slice::from_raw_parts_mut(run, N.min(output.len() - first)) }))
    }
    RowMajorTiles<R, C, S>: () = (), domains [2], Partition::plane(R, C, S),
    |len, ()| plane(len, S, R, C),
    |output| -> ([usize; 2], TileMut<'s, T, 2, R, C>) { tile(output, S) }
    RuntimeRowMajorTiles<R, C>: u32 = 0, domains [2], Partition::plane(R, C, 0),
    |len, width| plane(len, width as usize, R, C),
    |output| -> ([usize; 2], TileMut<'s, T, 2, R, C>) { tile(output, output.row_width() as usize) }
    BlockRows<>: u32 = 0, domains [1], Partition::LINE,
    |len, width| Owners::new::<PerBlock>(&[len.checked_div(width as usize).unwrap_or(0)]),
    |output| -> (usize, BlockRowMut<'s, T>) { output.block_row().map(|row| (row.row(), row)) }
}

/// A thread for each tile of a matrix.
fn plane(len: usize, width: usize, rows: usize, columns: usize) -> Owners {
    let height = len.div_ceil(width.max(1));
    Owners::new::<PerThread>(&[width / columns.max(1), height / rows.max(1)])
}

#[inline(always)]
fn tile<'s, T, const R: usize, const C: usize>(
    output: &'s mut DisjointSlice<'_, T, impl SpaceLayout>,
    width: usize,
) -> Option<([usize; 2], TileMut<'s, T, 2, R, C>)> {
    let [x, y, _] = PerThread::position(2)?;
    let (row, column) = (u32::try_from(y).ok()?, u32::try_from(x).ok()?);
    // SAFETY: no other thread has this position.
    let witness = unsafe { thread::ThreadCoord2D32::new_unchecked(row, column) };
    let corner = tile_corner::<T, R, C>(output, witness, width)?;
    let origin = [y * R, x * C];
    // SAFETY: the tile is within the rows and the slice, and is this thread's.
    Some((origin, unsafe { TileMut::new(corner, origin, [R, C], [width, 1]) }))
}
