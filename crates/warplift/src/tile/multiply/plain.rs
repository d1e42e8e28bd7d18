//! Multiplies without tensor cores. The factors pass through shared memory as accumulators, a slice of
//! `k` at a time, so that any tile fits on any target.

use warplift_device::__private::tile::{Count, Need};

use super::Factor;
use crate::sync_threads;
use crate::tile::block::{Scope, Team, lane, rank};
use crate::tile::registers::row;
use crate::tile::shared::Staged;
use crate::tile::{Accumulator, Element, Tile};

const SLICE: u32 = 8;

struct Slices<const R: usize, const C: usize>;

impl<const R: usize, const C: usize> Need for Slices<R, C> {
    const STAGE: u32 = (R + C) as u32 * SLICE * 4;
}

/// Adds the product.
///
/// # Safety
/// The whole block must call it.
#[inline]
pub unsafe fn multiply<T: Element, const R: usize, const K: usize, const C: usize>(
    sum: &mut Tile<T::Sum, R, C>,
    a: Factor<T, R, K>,
    b: Staged<T>,
) {
    let (rows, columns, threads) = (R as u32, C as u32, Team::<R>::COUNT);
    // SAFETY: the caller's promise. Each element of a slice has one writer, and barriers keep it apart from
    // the readers.
    unsafe {
        let scope = Scope::open::<Slices<R, C>>();
        let left = |row: u32, k: u32| scope.at::<T::Sum>(0).add((k * rows + row) as usize);
        let right = |k: u32, column: u32| left(0, SLICE).add((k * columns + column) as usize);
        rolled!(for first in 0, K as u32, SLICE => {
            match a {
                Factor::Shared(a) => rolled!(for at in rank(), rows * SLICE, threads => {
                    *left(at / SLICE, at % SLICE) = a.window.get([at / SLICE, first + at % SLICE]).cast();
                }),
                Factor::Registers(a) => unrolled!(for at in 4 * Team::<R>::STRIPS => {
                    let held = |slice: u32| a.held(at / 4 * (K as u32 / 2) + 4 * slice + at % 4);
                    let mut element = held(0);
                    unrolled!(for slice in K as u32 / SLICE => {
                        let other = held(slice);
                        element = if slice * SLICE <= first { other } else { element };
                    });
                    *left(row::<R>(at / 2), lane() % 4 * 2 + at % 2) = element.cast();
                }),
            }
            rolled!(for at in rank(), SLICE * columns, threads => {
                *right(at / columns, at % columns) = b.window.get([first + at / columns, at % columns]).cast();
            });
            sync_threads();
            rolled!(for k in 0, SLICE, 1 => {
                *sum = sum.map(|[row, column], sum| {
                    sum.plus_product(*left(row as u32, k), *right(k, column as u32))
                });
            });
            sync_threads();
        });
        scope.close();
    }
}
