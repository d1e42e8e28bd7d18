//! One value for each row of a register tile: reductions give them, and broadcasts take them.

use super::block::{Team, lane, shuffle_xor};
use super::element::{from_word, to_word};
use super::registers::row;
use super::{Accumulator, Number, Tile};

/// A value for each of a [`Tile`]'s `R` rows. Each of the four threads that hold a row has a copy, so a
/// closure runs four times for a row unless its method says otherwise.
#[derive(Clone, Copy)]
#[must_use]
pub struct RowValues<T, const R: usize> {
    /// With one strip, the last two repeat the first.
    values: [T; 4],
}

impl<T: Copy, const R: usize> RowValues<T, R> {
    #[inline(always)]
    fn from_held(mut value: impl FnMut(u32) -> T) -> Self {
        let mut values = [value(0); 4];
        unrolled!(for at in 2 * Team::<R>::STRIPS - 1 => { values[at as usize + 1] = value(at + 1) });
        Self { values }
    }

    /// One value for every row.
    #[inline]
    pub fn splat(value: T) -> Self {
        Team::<R>::together();
        Self { values: [value; 4] }
    }

    /// Applies `f` to each row's number in the tile, and its value.
    #[inline]
    pub fn map<U: Copy>(self, mut f: impl FnMut(usize, T) -> U) -> RowValues<U, R> {
        RowValues::from_held(|at| f(row::<R>(at) as usize, self.values[at as usize]))
    }

    /// Applies `f` to each row's value and its value in `other`.
    #[inline]
    pub fn zip<U: Copy, V: Copy>(
        self,
        other: RowValues<U, R>,
        mut f: impl FnMut(T, U) -> V,
    ) -> RowValues<V, R> {
        RowValues::from_held(|at| f(self.values[at as usize], other.values[at as usize]))
    }

    /// Calls `f` once for each row, in one thread, with the row's number in the tile.
    #[inline]
    pub fn for_each(self, mut f: impl FnMut(usize, T)) {
        if lane().is_multiple_of(4) {
            unrolled!(for at in 2 * Team::<R>::STRIPS => { f(row::<R>(at) as usize, self.values[at as usize]) });
        }
    }
}

impl<T: Copy, const R: usize, const C: usize> Tile<T, R, C> {
    /// Applies `f` to each element and its row's value.
    #[inline]
    pub fn zip_rows<U: Copy, V: Copy>(
        self,
        rows: RowValues<U, R>,
        mut f: impl FnMut(T, U) -> V,
    ) -> Tile<V, R, C> {
        Tile::from_held(|at| f(self.held(at), rows.values[Self::row_of(at) as usize]))
    }
}

impl<T: Number, const R: usize, const C: usize> Tile<T, R, C> {
    /// Combines each row's elements by `f`, which should be associative and commutative.
    ///
    /// That includes the zeros of a tile that overhangs its matrix. [`mask`](Self::mask) can replace them first.
    #[inline]
    pub fn reduce_rows(self, mut f: impl FnMut(T, T) -> T) -> RowValues<T, R> {
        Team::<R>::together();
        RowValues::from_held(|row| {
            let first = row / 2 * Self::IN_STRIP + row % 2 * 2;
            // Two chains of dependent instructions run side by side.
            let (mut even, mut odd) = (self.held(first), self.held(first + 1));
            unrolled!(for fragment in C as u32 / 8 - 1 => {
                let at = first + 4 * (fragment + 1);
                (even, odd) = (f(even, self.held(at)), f(odd, self.held(at + 1)));
            });
            let mut value = f(even, odd);
            unrolled!(for bit in 2 => {
                // SAFETY: the whole block is here.
                value = f(value, from_word(unsafe { shuffle_xor(to_word(value), 1 << bit) }));
            });
            value
        })
    }
}

impl<T: Accumulator, const R: usize, const C: usize> Tile<T, R, C> {
    /// Each row's greatest element. A NaN counts only if the row has nothing else. The zeros past a matrix's
    /// edge count, unless they are [masked](Self::mask).
    #[inline]
    pub fn row_max(self) -> RowValues<T, R> {
        self.reduce_rows(T::greater)
    }

    /// Each row's sum.
    #[inline]
    pub fn row_sum(self) -> RowValues<T, R> {
        self.reduce_rows(T::plus)
    }
}
