//! A tile that has been loaded, as the multiplies read it.

use std::marker::PhantomData;

use super::block::agree;
use super::input::Window;
use super::{Layout, Number, RowMajor};

/// `R` rows and `C` columns in shared memory, swizzled to suit their size. A
/// [`Pipeline`](super::Pipeline) lends one to a closure, as a factor for [`Tile::mma`](super::Tile::mma).
#[derive(Clone, Copy)]
pub struct SharedTile<'s, T, const R: usize, const C: usize, L = RowMajor> {
    pub(super) staged: Staged<T>,
    lent: PhantomData<(&'s (), L)>,
}

impl<'s, T: Number, const R: usize, const C: usize, L: Layout> SharedTile<'s, T, R, C, L> {
    /// # Safety
    /// The tile must have this size and layout, and stay loaded for `'s`.
    #[inline(always)]
    pub(super) unsafe fn new(staged: Staged<T>) -> Self {
        Self { staged, lent: PhantomData }
    }

    /// The same elements, with rows as columns. Nothing moves.
    #[inline(always)]
    pub fn transposed(self) -> SharedTile<'s, T, C, R, L::Transposed> {
        let Staged { is_column_major, window, .. } = self.staged;
        let window = window.transposed();
        // SAFETY: its lines are the same.
        unsafe {
            SharedTile::new(Staged { is_column_major: !is_column_major, window, ..self.staged })
        }
    }
}

/// A stage of a ring, or a tile's place in one.
#[derive(Clone, Copy)]
pub struct Place {
    pub start: *mut u8,
    /// The ring's address as the field of a `wgmma` descriptor, and what this place adds to that.
    pub field: u32,
    pub offset: u64,
    /// From `uniform_warp`, which is too slow to ask for each multiply.
    pub warp: u32,
}

impl Place {
    #[inline(always)]
    pub fn plus(self, bytes: u32) -> Self {
        let offset = self.offset.wrapping_add((bytes / 16).into());
        Self { start: self.start.wrapping_add(bytes as usize), offset, ..self }
    }
}

/// Where a loaded tile is. Without tensor cores it stays in global memory until it is multiplied.
#[derive(Clone, Copy)]
pub struct Staged<T> {
    pub place: Place,
    pub is_column_major: bool,
    pub window: Window<T>,
}

impl<T> Staged<T> {
    #[inline(always)]
    pub fn at(place: Place, is_column_major: bool) -> Self {
        let window =
            Window { start: std::ptr::null(), origin: [0; 2], extents: [0; 2], strides: [0; 2] };
        Self { place, is_column_major, window }
    }

    #[inline(always)]
    pub fn in_place(window: Window<T>) -> Self {
        let place = Place { start: std::ptr::null_mut(), field: 0, offset: 0, warp: 0 };
        Self { place, is_column_major: false, window }
    }

    #[inline(always)]
    pub fn agree(&self) {
        agree(self.place.start.addr() as u64);
        agree(self.window.start.addr() as u64);
        agree(u64::from(self.window.origin[0]) << 32 | u64::from(self.window.origin[1]));
    }
}
