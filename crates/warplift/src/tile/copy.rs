//! Starts to copy a tile from global to shared memory, by TMA or by `cp.async`.

use warplift_device::__private::tile::{cp_async_or_zeros, note_read, threads};

use super::block::rank;
use super::layout::{PIECE, Panels};
use super::{GlobalTile, Layout, Number};
use crate::{Barrier, tma};

impl<T: Number, const R: usize, const C: usize, const D: usize, L: Layout>
    GlobalTile<'_, T, R, C, D, L>
{
    #[inline(always)]
    pub(super) fn panels(&self) -> Panels {
        Panels::of::<T>([R, C], self.is_column_major)
    }

    /// # Safety
    /// One thread calls it. `to` must be free and aligned for a swizzle, and `full` must expect the bytes.
    #[inline]
    pub(super) unsafe fn copy_in_bulk(self, to: *mut u8, full: *mut Barrier) {
        note_read(self.source.elements.as_ptr().cast());
        let (map, panels) = (&raw const self.source.map, self.panels());
        let at = |back: usize| self.origin[D.saturating_sub(back)] as i32;
        let (inner, line) = if self.is_column_major { (at(2), at(1)) } else { (at(1), at(2)) };
        unrolled!(for panel in panels.count() => {
            let to = to.wrapping_add((panel * panels.stride()) as usize);
            let inner = inner.wrapping_add((panel * panels.span() / size_of::<T>() as u32) as i32);
            // SAFETY: the map is of one such panel, and `inner` is at a whole piece.
            unsafe {
                match D {
                    2 => tma::cp_async_bulk_tensor_2d_g2s(to, map, inner, line, full),
                    3 => tma::cp_async_bulk_tensor_3d_g2s(to, map, inner, line, at(3), full),
                    _ => tma::cp_async_bulk_tensor_4d_g2s(to, map, inner, line, at(3), at(4), full),
                }
            }
        });
    }

    /// Copies this thread's share of the tile, or else zeros.
    ///
    /// # Safety
    /// `to` must be free, and aligned for a swizzle.
    #[inline]
    pub(super) unsafe fn copy_in_pieces(self, to: *mut u8, is_wanted: bool) {
        let (panels, window) = (self.panels(), self.window());
        let window = if self.is_column_major { window.transposed() } else { window };
        let size = size_of::<T>() as u32;
        let pieces = panels.span() / PIECE;
        let (line, piece, lines_at_once) = (rank() / pieces, rank() % pieces, threads() / pieces);
        let to = to.wrapping_add(panels.offset(line, piece) as usize);
        let mut from = window.find([line, piece * PIECE / size]).0;
        unrolled!(for pass in panels.lines.div_ceil(lines_at_once) => {
            let down = pass * lines_at_once;
            if down + lines_at_once <= panels.lines || down + line < panels.lines {
                unrolled!(for panel in panels.count() => {
                    let across = panel * panels.span() / size;
                    let exists = window.find([line + down, piece * PIECE / size + across]).1;
                    let to = to.wrapping_add((panel * panels.stride() + down * panels.span()) as usize);
                    let from = from.wrapping_add(across as usize).cast();
                    // SAFETY: lines are whole pieces, so one that starts in the matrix is all there.
                    unsafe { cp_async_or_zeros(to, from, !(exists & is_wanted)) };
                });
            }
            from = from.wrapping_add(window.strides[0].wrapping_mul(lines_at_once as usize));
        });
    }
}
