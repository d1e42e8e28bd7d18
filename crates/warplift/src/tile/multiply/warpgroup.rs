//! Multiplies by `wgmma`, where each warpgroup takes 64 rows at a time.

use std::mem::MaybeUninit;

use warplift_device::__private::tile::{opaque, pinned};

use super::{Factor, STEP, fragment, steps};
use crate::tile::block::Team;
use crate::tile::layout::Panels;
use crate::tile::shared::Staged;
use crate::tile::{Element, Tile};
use crate::wgmma::{Left, multiply_in_place, wgmma_commit_group, wgmma_fence};

/// A factor as a descriptor sees it. Its *outer* axis is the one that is not `k`.
#[derive(Clone, Copy)]
struct Described {
    panels: Panels,
    /// Whether the outer axis is the contiguous one.
    is_transposed: bool,
    descriptor: u64,
}

impl Described {
    /// The factor from a place on its outer axis, which is a multiple of 64.
    #[inline(always)]
    fn new<T>(tile: Staged<T>, size: [usize; 2], is_transposed: bool, outer: u32) -> Self {
        let panels = Panels::of::<T>(size, tile.is_column_major);
        let mode = u64::from(8 - panels.span().trailing_zeros());
        let strides =
            u64::from(panels.stride() / 16) << 16 | u64::from(8 * panels.span() / 16) << 32;
        let mut described = Self { panels, is_transposed, descriptor: 0 };
        let fixed =
            u64::from(tile.place.field.wrapping_add(described.outer(outer))) | strides | mode << 62;
        described.descriptor = opaque(fixed).wrapping_add(tile.place.offset);
        described
    }

    /// What a multiple of 64 along the outer axis adds to a descriptor.
    #[inline(always)]
    fn outer(self, outer: u32) -> u32 {
        let Self { panels, .. } = self;
        let per_64 = if self.is_transposed {
            128 / panels.span() * panels.stride()
        } else {
            64 * panels.span()
        };
        (outer / 64).wrapping_mul(per_64 / 16)
    }

    #[inline(always)]
    fn at(self, outer: u32, step: u32) -> u64 {
        let (span, bytes) = (self.panels.span(), step * STEP);
        let along = match self.is_transposed {
            true => 16 * step * span,
            false => bytes / span * self.panels.stride() + bytes % span,
        };
        self.descriptor.wrapping_add((self.outer(outer) + along / 16).into())
    }
}

/// Starts one batch of multiplies.
///
/// # Safety
/// The whole block calls it, with full stages. Until the batch is waited for, they must stay so, and only
/// another such batch may use `sum`.
#[inline]
pub unsafe fn start<T: Element, const R: usize, const K: usize, const C: usize>(
    sum: &mut Tile<T::Sum, R, C>,
    a: Factor<T, R, K>,
    b: Staged<T>,
    adds: bool,
) {
    let (strips, steps) = (Team::<R>::STRIPS, const { steps::<T, K>() });
    let right = Described::new(b, [K, C], !b.is_column_major, 0);
    let mut lefts = [const { MaybeUninit::uninit() }; K];
    unrolled!(for at in steps * strips => {
        let (step, strip) = (at / strips, at % strips);
        lefts[at as usize].write(match a {
            Factor::Shared(a) => {
                let top = Team::<R>::top(b.place.warp & !3, 0);
                Left::Descriptor(Described::new(a, [R, K], a.is_column_major, top).at(64 * strip, step))
            }
            Factor::Registers(a) => {
                // SAFETY: the caller's promise.
                let [w, x, y, z] = unsafe { fragment(a, strip, step) };
                Left::Registers([pinned(w), pinned(x), pinned(y), pinned(z)])
            }
        });
    });
    let transposed = [matches!(a, Factor::Shared(a) if a.is_column_major), right.is_transposed];
    wgmma_fence();
    unrolled!(for at in steps * strips => {
        let (step, strip) = (at / strips, at % strips);
        // SAFETY: the caller's promise. The descriptors are within the tiles.
        unsafe {
            let sum = sum.as_mut_ptr().add(strip as usize * (C / 2));
            let left = lefts[at as usize].assume_init();
            multiply_in_place::<T::Wgmma, C>(sum, left, right.at(0, step), transposed, adds || step > 0);
        }
    });
    wgmma_commit_group();
}
