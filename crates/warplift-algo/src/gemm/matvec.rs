//! Multiplies a matrix by a few rows. Reading it takes all the time, so this needs no tensor cores.
//!
//! A block has 16 columns. Its threads share out `k`, and read 16 bytes at a time along whichever axis
//! is contiguous. Later rows find the block's columns in the caches.

use warplift::prelude::*;
use warplift::tile::{Accumulator, AnyMajor, Element, Matrix, Number, RowMajor};
use warplift::vector::U32x4;
use warplift::{Result, SharedSlice};

use super::{Epilogue, Finish, Job};

const THREADS: usize = 256;
const COLUMNS: usize = 16;
/// The threads that add up one column.
const TEAM: usize = THREADS / COLUMNS;
const MOST_ROWS: usize = 8;

pub fn run<T: Element, O: Number, E: Epilogue<T::Sum>>(
    Job { stream, a, b, c, finish }: Job<T, O, E>,
) -> Result {
    let a = Matrix::<_, 3, RowMajor>::new(stream, a)?;
    let b = Matrix::<_, 3, AnyMajor>::new(stream, b)?;
    let module = kernels::LoadedModule::new(stream.context())?;
    let by_columns = b.is_column_major();
    Ok(module.matvec_checked::<T, O, E>(
        stream,
        Auto,
        a.pieces()?,
        b.pieces()?,
        by_columns,
        c,
        finish,
    )?)
}

/// An element of a piece, as an accumulator.
#[inline(always)]
fn element<T: Element>(piece: &U32x4, at: usize) -> T::Sum {
    bytemuck::cast_slice::<_, T>(std::slice::from_ref(piece))[at].cast()
}

/// This thread's part of the product of `x` and a column that is contiguous.
#[device]
#[inline(always)]
fn along_column<T: Element>(
    x: NdView<U32x4, 1>,
    column: Option<NdView<U32x4, 1>>,
    thread: usize,
) -> T::Sum {
    let mut sum = T::Sum::default();
    let Some(column) = column else { return sum };
    for at in (thread % TEAM..x.extents()[0].min(column.extents()[0])).step_by(TEAM) {
        let (x, weights) = (x[[at]], column[[at]]);
        #[unroll]
        for at in 0..16 / size_of::<T>() {
            sum = sum.plus_product(element::<T>(&x, at), element::<T>(&weights, at));
        }
    }
    sum
}

/// The same where rows are contiguous. A thread then multiplies squares of several columns, and the block
/// regroups their sums by column.
#[device]
#[inline(always)]
fn along_rows<T: Element>(
    x: NdView<U32x4, 1>,
    matrix: NdView<U32x4, 2>,
    [left, thread]: [usize; 2],
    exchange: SharedSlice<T::Sum>,
) -> T::Sum {
    let side = 16 / size_of::<T>();
    let (across, slices) = (COLUMNS / side, TEAM * side);
    let (slice, piece) = (thread / across, thread % across);
    let mut sums = [T::Sum::default(); COLUMNS];
    for at in (slice..x.extents()[0]).step_by(slices) {
        let x = x[[at]];
        #[unroll]
        for row in 0..side {
            let weights =
                matrix.get([at * side + row, left / side + piece]).copied().unwrap_or_default();
            #[unroll]
            for column in 0..side {
                sums[column] = sums[column]
                    .plus_product(element::<T>(&x, row), element::<T>(&weights, column));
            }
        }
    }
    #[unroll]
    for column in 0..side {
        exchange.set((piece * side + column) * slices + slice, sums[column]);
    }
    sync_threads();
    let first = thread / TEAM * slices + thread % TEAM;
    let sum = (1..side)
        .fold(exchange.get(first), |sum, part| sum.plus(exchange.get(first + part * TEAM)));
    sync_threads();
    sum
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel(dependent_launch)]
    #[launch_contract(domain = 2, block = (THREADS, 1, 1))]
    pub(super) fn matvec<T: Element, O: Number, E: Epilogue<T::Sum>>(
        a: NdView<U32x4, 3>,
        b: NdView<U32x4, 3>,
        by_columns: bool,
        mut c: DisjointSlice<O, Tiles<3, WHOLE, COLUMNS, PerBlock>>,
        finish: Finish<E>,
    ) {
        let Some(([batch, _, left], tile)) = c.mine() else { return };
        let own = |all: NdView<'_, U32x4, 3>| if all.extents()[0] == 1 { 0 } else { batch };
        let (Ok(a), Ok(b)) = (a.index_axis(0, own(a)), b.index_axis(0, own(b))) else { return };
        let thread = thread::threadIdx_x() as usize;
        let exchange = shared![T::Sum; THREADS * 16 / size_of::<T>()];
        let parts = shared![T::Sum; MOST_ROWS * COLUMNS * (TEAM + 1)];
        for row in 0..a.extents()[0] {
            let Ok(x) = a.index_axis(0, row) else { return };
            let part = match by_columns {
                true => along_column::<T>(x, b.index_axis(0, left + thread / TEAM).ok(), thread),
                false => along_rows::<T>(x, b, [left, thread], exchange),
            };
            parts.set((row * COLUMNS + thread / TEAM) * (TEAM + 1) + thread % TEAM, part);
        }
        sync_threads();
        for ([_, row, column], element) in tile {
            let first = (row * COLUMNS + column - left) * (TEAM + 1);
            let sum =
                (1..TEAM).fold(parts.get(first), |sum, part| sum.plus(parts.get(first + part)));
            *element = finish.apply([batch, row, column], sum, *element);
        }
    }
}
