//! Multiplies tiles, with the best instructions that the GPU has.

pub(super) mod plain;
pub(super) mod warp;
pub(super) mod warpgroup;

use super::block::{Team, has_tensor_cores, has_wgmma, lane, rank};
use super::element::to_word;
use super::sealed::Sealed;
use super::shared::Staged;
use super::{Element, Layout, SharedTile, Tile};
use crate::warp::unchecked::shuffle;
use crate::wgmma::wgmma_wait_group;

/// The bytes of `k` that one instruction takes.
const STEP: u32 = 32;

/// How many instructions take `K` elements.
pub const fn steps<T, const K: usize>() -> u32 {
    (K * size_of::<T>()) as u32 / STEP
}

/// The left factor of a product, of `R` rows and `K` columns: a [`SharedTile`], or a [`Tile`].
pub trait LeftFactor<T: Element, const R: usize, const K: usize>: Sealed {
    #[doc(hidden)]
    const IS_COLUMN_MAJOR: Option<bool>;

    #[doc(hidden)]
    fn factor(&self) -> Factor<'_, T, R, K>;
}

/// Where a left factor is.
#[derive(Clone, Copy)]
pub enum Factor<'a, T: Copy, const R: usize, const K: usize> {
    Shared(Staged<T>),
    Registers(&'a Tile<T, R, K>),
}

impl<T, const R: usize, const K: usize, L> Sealed for SharedTile<'_, T, R, K, L> {}

impl<T: Element, const R: usize, const K: usize, L: Layout> LeftFactor<T, R, K>
    for SharedTile<'_, T, R, K, L>
{
    const IS_COLUMN_MAJOR: Option<bool> = L::IS_COLUMN_MAJOR;

    #[inline(always)]
    fn factor(&self) -> Factor<'_, T, R, K> {
        self.staged.agree();
        Factor::Shared(self.staged)
    }
}

impl<T: Copy, const R: usize, const K: usize> Sealed for Tile<T, R, K> {}

impl<T: Element, const R: usize, const K: usize> LeftFactor<T, R, K> for Tile<T, R, K> {
    const IS_COLUMN_MAJOR: Option<bool> = Some(false);

    #[inline(always)]
    fn factor(&self) -> Factor<'_, T, R, K> {
        Factor::Registers(self)
    }
}

/// Fails the build unless tensor cores can multiply such factors.
pub const fn check_factors<T>(k: usize, are_column_major: [Option<bool>; 2]) {
    assert!(
        size_of::<T>() == 2 || matches!(are_column_major, [Some(false), Some(true)]),
        "unless the elements have 16 bits, the left factor must be `RowMajor` and the right one `ColumnMajor`"
    );
    assert!(
        (k * size_of::<T>()).is_multiple_of(32),
        "with 8-bit elements, `k` is a multiple of 32"
    );
}

impl<S: Copy + Default, const R: usize, const C: usize> Tile<S, R, C> {
    /// `a * b`.
    #[inline]
    pub fn product<T, const K: usize, A, L>(a: A, b: SharedTile<'_, T, K, C, L>) -> Self
    where
        T: Element<Sum = S>,
        A: LeftFactor<T, R, K>,
        L: Layout,
    {
        let mut product = match has_wgmma() {
            // SAFETY: `wgmma` writes each without reading it.
            true => unsafe { Self::uninit() },
            false => Self::splat(S::default()),
        };
        product.multiply(a, b, false);
        product
    }

    /// Adds `a * b`, and waits for the result.
    #[inline]
    pub fn mma<T, const K: usize, A, L>(&mut self, a: A, b: SharedTile<'_, T, K, C, L>)
    where
        T: Element<Sum = S>,
        A: LeftFactor<T, R, K>,
        L: Layout,
    {
        self.multiply(a, b, true);
    }

    /// Only `wgmma` heeds `adds`.
    #[inline(always)]
    fn multiply<T, const K: usize, A, L>(&mut self, a: A, b: SharedTile<'_, T, K, C, L>, adds: bool)
    where
        T: Element<Sum = S>,
        A: LeftFactor<T, R, K>,
        L: Layout,
    {
        const { check_factors::<T>(K, [A::IS_COLUMN_MAJOR, L::IS_COLUMN_MAJOR]) };
        Team::<R>::together();
        b.staged.agree();
        let (a, b) = (a.factor(), b.staged);
        // SAFETY: the whole block is here with the same tiles, which are lent until this returns.
        unsafe {
            if has_wgmma() {
                // Whatever holds a tile in flight stays in memory for long, with all else that it holds.
                let mut in_flight = *self;
                warpgroup::start::<T, R, K, C>(&mut in_flight, a, b, adds);
                wgmma_wait_group::<0>();
                *self = in_flight;
            } else if has_tensor_cores() {
                let part = warp::Part::strips::<R, C>(rank() / 32);
                warp::multiply::<T, R, K, C>(self, a, b, part, 0..steps::<T, K>());
            } else {
                plain::multiply::<T, R, K, C>(self, a, b);
            }
        }
    }
}

/// The registers that an instruction takes for one step of one strip of a left factor. They hold four
/// bytes of each row side by side, where an accumulator's hold two elements.
///
/// # Safety
/// The whole warp must call it.
#[inline]
unsafe fn fragment<T: Element, const R: usize, const K: usize>(
    tile: &Tile<T, R, K>,
    strip: u32,
    step: u32,
) -> [u32; 4] {
    let mut registers = [0; 4];
    let (size, lane) = (size_of::<T>() as u32, lane());
    unrolled!(for register in 4 => {
        let column = (2 * step + register / 2) * 16 / size;
        let first = strip * Tile::<T, R, K>::IN_STRIP + column / 8 * 4 + register % 2 * 2;
        let word = |offset: u32| to_word(tile.held(first + offset));
        // SAFETY: the caller's promise.
        let from = |word: u32, quad_lane: u32| unsafe { shuffle(u32::MAX, word, lane & !3 | quad_lane) };
        registers[register as usize] = match size {
            2 => word(0) | word(1) << 16,
            4 => {
                let owner = column % 8 / 2 + lane % 4 / 2;
                let (even, odd) = (from(word(0), owner), from(word(1), owner));
                if lane % 2 == 0 { even } else { odd }
            }
            _ => {
                let pairs = word(0) | word(1) << 8 | word(4) << 16 | word(5) << 24;
                let pair = |owner| from(pairs, owner) >> ((lane & 2) * 8);
                pair(lane % 2 * 2) & 0xffff | pair(lane % 2 * 2 + 1) << 16
            }
        };
    });
    registers
}
