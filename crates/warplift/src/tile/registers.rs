//! A tile that is spread over a block's registers.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Number;
use super::block::{Team, check_size, lane, rank};

/// `R` rows and `C` columns, of which each thread of the block holds some in its registers.
///
/// `R` is 64, 128, 192 or 256, and `C` is a multiple of 16 up to 256. A thread has 255 registers, and with
/// 256 threads a 128 × 256 tile of `f32` takes 128 of them. A closure runs once for each element, in the
/// thread that holds it, and is unrolled.
///
/// ```
/// use warplift::tile::Tile;
///
/// /// Over the first `columns`. The rest overhang the matrix, and their zeros must not count.
/// fn softmax(scores: Tile<f32, 64, 128>, columns: isize) -> Tile<f32, 64, 128> {
///     let scores = scores.mask(f32::NEG_INFINITY, |_| 0..columns);
///     let weights = scores.zip_rows(scores.row_max(), |score, max| (score - max).exp());
///     weights.zip_rows(weights.row_sum(), |weight, sum| weight / sum)
/// }
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct Tile<T: Copy, const R: usize, const C: usize> {
    /// Each of this thread's strips has `C / 2`, in fragments of four as `mma.sync` has them. Stable Rust
    /// can't compute an array's length, so with one strip half are unused.
    elements: [MaybeUninit<T>; C],
}

impl<T: Copy, const R: usize, const C: usize> Tile<T, R, C> {
    /// How many elements a thread holds.
    pub(super) const HELD: u32 = {
        check_size(C);
        Team::<R>::STRIPS * Self::IN_STRIP
    };
    pub(super) const IN_STRIP: u32 = C as u32 / 2;

    /// # Safety
    /// Each element must be written before it is read.
    #[inline(always)]
    pub(super) unsafe fn uninit() -> Self {
        Self { elements: [const { MaybeUninit::uninit() }; C] }
    }

    /// The tile whose elements in this thread are `element` of their numbers.
    #[inline(always)]
    pub(super) fn from_held(mut element: impl FnMut(u32) -> T) -> Self {
        // SAFETY: the loop writes each.
        let mut tile = unsafe { Self::uninit() };
        unrolled!(for at in Self::HELD => { tile.elements[at as usize].write(element(at)); });
        tile
    }

    #[inline(always)]
    pub(super) fn held(&self, at: u32) -> T {
        assert!(at < Self::HELD);
        // SAFETY: those are written.
        unsafe { self.elements[at as usize].assume_init() }
    }

    #[inline(always)]
    pub(super) fn as_mut_ptr(&mut self) -> *mut T {
        self.elements.as_mut_ptr().cast()
    }

    /// Which of this thread's rows an element is in. Each strip has two.
    #[inline(always)]
    pub(super) fn row_of(at: u32) -> u32 {
        at / Self::IN_STRIP * 2 + at / 2 % 2
    }

    /// The row and the column of one of this thread's elements.
    #[inline(always)]
    fn position(at: u32) -> [usize; 2] {
        let column = at % Self::IN_STRIP / 4 * 8 + at % 2 + lane() % 4 * 2;
        [row::<R>(Self::row_of(at)) as usize, column as usize]
    }

    /// The tile with one value everywhere.
    #[inline]
    pub fn splat(value: T) -> Self {
        Team::<R>::together();
        Self::from_held(|_| value)
    }

    /// Applies `f` to each element, and its row and column in the tile.
    #[inline]
    pub fn map<U: Copy>(self, mut f: impl FnMut([usize; 2], T) -> U) -> Tile<U, R, C> {
        Tile::from_held(|at| f(Self::position(at), self.held(at)))
    }

    /// Keeps the columns that `kept` gives for each row of the tile, and puts `fill` in the others. A range
    /// may reach past the tile. It is what a causal mask needs, in half the instructions of [`map`](Self::map).
    #[inline]
    pub fn mask(self, fill: T, mut kept: impl FnMut(usize) -> Range<isize>) -> Self {
        // A bit for each of this thread's columns that come before this one.
        let before = |column: isize| {
            let column = column.clamp(0, C as isize) as u32;
            let count = column / 8 * 2 + (column % 8).saturating_sub(lane() % 4 * 2).min(2);
            if C <= 128 {
                (!u32::MAX.unbounded_shl(count)).into()
            } else {
                !u64::MAX.unbounded_shl(count)
            }
        };
        let mut bits = [0_u64; 4];
        unrolled!(for held in 2 * Team::<R>::STRIPS => {
            let Range { start, end } = kept(row::<R>(held) as usize);
            bits[held as usize] = before(end) & !before(start);
        });
        Self::from_held(|at| {
            let (bit, element) = (at % Self::IN_STRIP / 4 * 2 + at % 2, self.held(at));
            let word = (bits[Self::row_of(at) as usize] >> (bit / 32 * 32)) as u32;
            if word & 1 << (bit % 32) != 0 { element } else { fill }
        })
    }

    /// Applies `f` to each element and the one at its place in `other`.
    #[inline]
    pub fn zip<U: Copy, V: Copy>(
        self,
        other: Tile<U, R, C>,
        mut f: impl FnMut(T, U) -> V,
    ) -> Tile<V, R, C> {
        Tile::from_held(|at| f(self.held(at), other.held(at)))
    }
}

/// The number in the tile of one of this thread's rows.
#[inline(always)]
pub fn row<const R: usize>(held: u32) -> u32 {
    Team::<R>::top(rank() / 32, held / 2) + held % 2 * 8 + lane() / 4
}

impl<T: Number, const R: usize, const C: usize> Tile<T, R, C> {
    /// Converts each element, as [`Number::cast`] does.
    #[inline]
    pub fn cast<U: Number>(self) -> Tile<U, R, C> {
        Tile::from_held(|at| match U::IS_INTEGER {
            true => self.held(at).cast(),
            false => U::from_pair([self.held(at & !1).to_f32(), self.held(at | 1).to_f32()])
                [at as usize % 2],
        })
    }
}
