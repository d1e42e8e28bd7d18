//! Writes a register tile to its output. Each warp passes its strips through shared memory, so that
//! whole lines go to global memory together.

use std::marker::PhantomData;

use warplift_device::__private::tile::{Need, is_elected};

use super::block::{Scope, Team, has_wgmma, lane, rank, sync_warp, uniform_warp};
use super::element::{from_word, to_word};
use super::input::widen;
use super::layout::PIECE;
use super::{Number, Output, OutputTile, Tile};
use crate::barrier::fence_proxy_async_shared_cta;
use crate::tma::*;
use crate::vector::{U32x2, U32x4};

/// The words from one row of a warp's buffer to the next, with which neither side has a bank conflict.
const PITCH: u32 = 40;

/// `BYTES` for each warp.
struct Buffers<const R: usize, const BYTES: u32>;

impl<const R: usize, const BYTES: u32> Need for Buffers<R, BYTES> {
    const STAGE: u32 = Team::<R>::WARPS * BYTES;
}

/// `N` numbers that one instruction loads or stores.
struct Run<T, const N: usize>(PhantomData<T>);

impl<T: Number, const N: usize> Run<T, N> {
    /// # Safety
    /// `from` must be readable, and aligned to the run's size.
    #[inline(always)]
    unsafe fn read(from: *const T) -> [T; N] {
        // SAFETY: the caller's promise.
        unsafe {
            match size_of::<[T; N]>() {
                16 => std::mem::transmute_copy(&from.cast::<U32x4>().read()),
                8 => std::mem::transmute_copy(&from.cast::<u64>().read()),
                _ => std::mem::transmute_copy(&from.cast::<u32>().read()),
            }
        }
    }

    /// # Safety
    /// `to` must be writable, and aligned to the run's size.
    #[inline(always)]
    unsafe fn write(to: *mut T, run: [T; N]) {
        let mut words = [0; 4];
        let per_word = 4 / size_of::<T>() as u32;
        unrolled!(for at in N as u32 => {
            words[(at / per_word) as usize] |= to_word(run[at as usize]) << (at % per_word * 32 / per_word);
        });
        // SAFETY: the caller's promise.
        unsafe {
            match size_of::<[T; N]>() {
                16 => to.cast::<U32x4>().write(U32x4(words)),
                8 => to.cast::<U32x2>().write(U32x2([words[0], words[1]])),
                4 => to.cast::<u32>().write(words[0]),
                _ => to.cast::<u16>().write(words[0] as u16),
            }
        }
    }
}

impl<T: Number, const R: usize, const C: usize, const D: usize> OutputTile<'_, T, R, C, D> {
    /// Writes the elements that are within the output.
    #[inline]
    pub fn store(self, tile: Tile<T, R, C>) {
        self.agree();
        if has_wgmma() && self.output.has_map {
            // SAFETY: the whole block is here with this tile.
            unsafe { self.store_in_bulk(tile) }
        } else {
            self.update(tile, |_, new, _| new);
        }
    }

    /// Sets each element that is within the output to `f(index, value, old)`, where `index` is its place in
    /// the output, `value` is the register tile's, and `old` is what was there.
    ///
    /// So `f` never sees an index past the edge, and may use it in a bias or a residual. Neighbouring
    /// threads have neighbouring columns. `old` is not loaded unless `f` uses it.
    #[inline]
    pub fn update<V: Number>(self, tile: Tile<V, R, C>, mut f: impl FnMut([usize; D], V, T) -> T) {
        self.agree();
        let Output { start, strides, extents, is_aligned, .. } = self.output;
        let width = if C.is_multiple_of(32) { 32 } else { 16 };
        let (across, corner, warp, lane) = (C as u32 / width, self.corner(), rank() / 32, lane());
        let locate = |row: u32, column: u32, step: usize| {
            let mut index = corner;
            (index[D - 2], index[D - 1]) = (row, column);
            let mut element = start.wrapping_add((column as usize).wrapping_mul(step));
            unrolled!(for axis in D as u32 - 1 => {
                let axis = axis as usize;
                element = element.wrapping_add((index[axis] as usize).wrapping_mul(strides[axis]));
            });
            (widen(index), element)
        };
        // SAFETY: the whole block is here. A warp has its own buffer, whose reads and writes are kept apart,
        // and each element of the tile that the output has is taken by one lane, once.
        unsafe {
            let scope = Scope::open::<Buffers<R, { 16 * PITCH * 4 }>>();
            let buffer =
                |row: u32, column: u32| scope.at::<u32>(((warp * 16 + row) * PITCH + column) * 4);
            rolled!(for chunk in 0, Team::<R>::STRIPS * across, 1 => {
                unrolled!(for which in Team::<R>::STRIPS * across => {
                    if which == chunk {
                        unrolled!(for pair in width / 4 => {
                            let at = which * width / 2 + 2 * pair;
                            let to = buffer(lane / 4, lane % 4 * 2).add((pair % 2 * 8 * PITCH + pair / 2 * 8) as usize);
                            to.cast::<U32x2>().write(U32x2([to_word(tile.held(at)), to_word(tile.held(at + 1))]));
                        });
                    }
                });
                sync_warp();
                let top = corner[D - 2] + Team::<R>::top(warp, chunk / across);
                let left = corner[D - 1] + chunk % across * width;
                if *is_aligned && top + 16 <= extents[D - 2] && left + width <= extents[D - 1] {
                    let (lanes, mut runs) = (width / 4, [[T::default(); 4]; 4]);
                    let (row, column) = (|pass: u32| pass * (32 / lanes) + lane / lanes, lane % lanes * 4);
                    // No store comes before a load, so that the loads are all in flight together.
                    unrolled!(for pass in width / 8 => {
                        let values = buffer(row(pass), column).cast::<U32x4>().read().0;
                        let (mut index, first) = locate(top + row(pass), left + column, 1);
                        let old = Run::<T, 4>::read(first);
                        unrolled!(for at in 4 => {
                            let at = at as usize;
                            index[D - 1] = (left + column) as usize + at;
                            runs[pass as usize][at] = f(index, from_word(values[at]), old[at]);
                        });
                    });
                    unrolled!(for pass in width / 8 => {
                        Run::write(locate(top + row(pass), left + column, 1).1, runs[pass as usize]);
                    });
                } else {
                    // If lanes left this loop apart, `ptxas` would give up the uniform registers of loops around it.
                    rolled!(for first in 0, 16, 32 / width => {
                        let (row, column) = (first + lane / width, lane % width);
                        if top + row < extents[D - 2] && left + column < extents[D - 1] {
                            let (index, element) = locate(top + row, left + column, strides[D - 1]);
                            *element = f(index, from_word(*buffer(row, column)), *element);
                        }
                    });
                }
                sync_warp();
            });
            scope.close();
        }
    }

    /// Each warp alternates between two buffers, so that it fills one while TMA reads the other.
    ///
    /// # Safety
    /// The whole block must call it, and the output must have a tensor map.
    #[inline]
    unsafe fn store_in_bulk(self, tile: Tile<T, R, C>) {
        const BUFFER: u32 = 16 * 128;
        let panels = Output::<T, R, C, D>::STORED;
        let (size, corner, lane) = (size_of::<T>() as u32, self.corner(), lane());
        let (map, width) = (&raw const self.output.map, panels.span() / size);
        // SAFETY: the caller's promise. A buffer is written only when its last copy has read it, and those
        // writes are fenced before its next. The map leaves out what overhangs.
        unsafe {
            let scope = Scope::open::<Buffers<R, { 2 * BUFFER }>>();
            let warp = uniform_warp();
            unrolled!(for chunk in Team::<R>::STRIPS * panels.count() => {
                let buffer = scope.at::<u8>(2 * BUFFER * warp).add((chunk % 2 * BUFFER) as usize);
                if chunk >= 2 {
                    cp_async_bulk_wait_group_read(1);
                    sync_warp();
                }
                unrolled!(for pair in width / 4 => {
                    let byte = (pair / 2 * 8 + lane % 4 * 2) * size;
                    let to = buffer.add((panels.offset(lane / 4, byte / PIECE) + byte % PIECE) as usize);
                    let at = chunk * width / 2 + 2 * pair;
                    Run::write(to.add((pair % 2 * 8 * panels.span()) as usize).cast(), [tile.held(at), tile.held(at + 1)]);
                });
                fence_proxy_async_shared_cta();
                sync_warp();
                if is_elected() {
                    let row = (corner[D - 2] + Team::<R>::top(warp, chunk / panels.count())) as i32;
                    let column = (corner[D - 1] + chunk % panels.count() * width) as i32;
                    let batch = |axis: usize| corner[axis] as i32;
                    match D {
                        2 => cp_async_bulk_tensor_2d_s2g(buffer, map, column, row),
                        3 => cp_async_bulk_tensor_3d_s2g(buffer, map, column, row, batch(0)),
                        _ => cp_async_bulk_tensor_4d_s2g(buffer, map, column, row, batch(1), batch(0)),
                    }
                    cp_async_bulk_commit_group();
                }
            });
            cp_async_bulk_wait_group_read(0);
            scope.close();
        }
    }
}
