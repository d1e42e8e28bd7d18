//! The Sobel filter: a kernel that is tuned for the memory system, and a plain loop that checks it.

use std::array;

use anyhow::{Result, ensure};
use warplift::prelude::*;
use warplift::{LocalIndex32, RuntimeRowMajorTiles, sys};

use crate::picture::Grey;

/// A thread's tile is `ROWS` rows of `RUN` pixels, so it loads each input row once for three outputs.
const ROWS: usize = 4;
const RUN: usize = 8;

/// The kernel's contract repeats this. A warp lies along a row, where its accesses coalesce.
const BLOCK: (u32, u32) = (32, 4);

/// A launch takes a band of about this many pixels, so that any picture fits on any device.
const BAND_PIXELS: usize = 1 << 26;

/// This keeps a narrow picture's band well within the 65,535 blocks that a grid has along y.
const MAX_BAND_ROWS: usize = 1 << 14;

/// Neighbouring pixels of a row, aligned so that one instruction loads or stores them.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(16))]
pub struct Run([u16; RUN]);

/// The length of a gradient, rounded, and at most white.
fn strength(across: i32, down: i32) -> u16 {
    let (across, down) = (across as f32, down as f32);
    // `mul_add` and `sqrt` round in one way everywhere, so the device gives the CPU's bits. The
    // eighth is rounded away, and keeps flat areas off a GPU's slow path for the root of zero.
    across.mul_add(across, down.mul_add(down, 0.125)).sqrt().round_ties_even() as u16
}

#[cuda_module]
mod kernels {
    use super::*;

    /// `input` has a border of one pixel, so no thread tests for the picture's sides. Each of its
    /// rows has `pitch` runs.
    #[kernel(launch_context = context)]
    #[launch_contract(domain = 2, block = (32, 4, 1), coordinates = u32)]
    pub fn edges(
        input: &[Run],
        pitch: u32,
        mut out: DisjointSlice<Run, RuntimeRowMajorTiles<ROWS, 1>>,
    ) {
        let place = thread::coord_2d_u32(context);
        let (top, left) = (place.row() as usize * ROWS, place.col() as usize);
        let Some(mut tile) = out.tile_2d32_rt(place) else { return };

        let mut rows = [[0; RUN + 2]; ROWS + 2];
        #[unroll]
        for (y, row) in rows.iter_mut().enumerate() {
            let at = (top + y) * pitch as usize + left;
            let (Run(own), Run(next)) = (input[at], input[at + 1]);
            *row = array::from_fn(|x| i32::from(if x < RUN { own[x] } else { next[x - RUN] }));
        }

        // The filter is separable, and each column's two sums serve three pixels.
        #[unroll]
        for y in 0..ROWS {
            let (above, level, below) = (rows[y], rows[y + 1], rows[y + 2]);
            let smooth: [i32; RUN + 2] = array::from_fn(|x| above[x] + 2 * level[x] + below[x]);
            let slope: [i32; RUN + 2] = array::from_fn(|x| below[x] - above[x]);
            let run = array::from_fn(|x| {
                strength(smooth[x + 2] - smooth[x], slope[x] + 2 * slope[x + 1] + slope[x + 2])
            });
            let row = LocalIndex32::new(y as u32).unwrap();
            tile.at(row, LocalIndex32::constant::<0>()).write(Run(run));
        }
    }
}

/// The picture's edges, and the milliseconds that the kernel took.
pub fn on_device(stream: &CudaStream, picture: &Grey) -> Result<(Grey, f32)> {
    let band_rows = (BAND_PIXELS / picture.width() as usize).clamp(ROWS, MAX_BAND_ROWS);
    in_bands(stream, picture, band_rows)
}

/// The same, in one launch for each `band_rows` rows.
pub fn in_bands(stream: &CudaStream, picture: &Grey, band_rows: usize) -> Result<(Grey, f32)> {
    let kernels = kernels::LoadedModule::new(stream.context())?;
    let now = || stream.record_event(Some(sys::CUevent_flags_enum_CU_EVENT_DEFAULT));
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let runs = width.div_ceil(RUN);
    let (mut edges, mut milliseconds) = (Grey::new(picture.width(), picture.height()), 0.0);

    for (top, band) in (0..height).step_by(band_rows).zip(edges.chunks_mut(band_rows * width)) {
        let tiles = (band.len() / width).div_ceil(ROWS);
        let input = DeviceBuffer::from_host(stream, &with_border(picture, top, tiles * ROWS))?;
        let mut out = DeviceBuffer::<Run>::zeroed(stream, tiles * ROWS * runs)?;
        let grid = ((runs as u32).div_ceil(BLOCK.0), (tiles as u32).div_ceil(BLOCK.1));
        let launch = kernels.prepare_edges(LaunchConfig2D::new(grid, BLOCK, 0))?;

        let start = now()?;
        let runs_wide = runs as u32;
        let rows = RowWidth::new(&mut out, runs_wide);
        kernels.edges(stream, &launch, &input, runs_wide + 1, rows)?;
        milliseconds += start.elapsed_ms(&now()?)?;

        for (row, found) in band.chunks_mut(width).zip(out.to_host_vec(stream)?.chunks(runs)) {
            for (pixels, Run(run)) in row.chunks_mut(RUN).zip(found) {
                pixels.copy_from_slice(&run[..pixels.len()]);
            }
        }
    }
    Ok((edges, milliseconds))
}

/// The kernel's input for `rows` rows from `top`. Past a side of the picture, that side repeats.
fn with_border(picture: &Grey, top: usize, rows: usize) -> Vec<Run> {
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let inside = |bordered: usize, len: usize| bordered.saturating_sub(1).min(len - 1);
    let row = |y| {
        let pixels = &picture.as_raw()[inside(y, height) * width..][..width];
        let run = move |run| Run(array::from_fn(|x| pixels[inside(run * RUN + x, width)]));
        (0..=width.div_ceil(RUN)).map(run)
    };
    (top..top + rows + 2).flat_map(row).collect()
}

/// Fails unless every pixel of `edges` is what the filter's definition gives on the CPU.
pub fn check(picture: &Grey, edges: &Grey) -> Result<()> {
    for (x, y, found) in edges.enumerate_pixels() {
        let at = |wanted, down| {
            let x = x.saturating_add_signed(wanted).min(picture.width() - 1);
            let y = y.saturating_add_signed(down).min(picture.height() - 1);
            i32::from(picture[(x, y)][0])
        };
        let (mut across, mut down) = (0, 0);
        for (offset, weight) in [(-1, 1), (0, 2), (1, 1)] {
            across += weight * (at(1, offset) - at(-1, offset));
            down += weight * (at(offset, 1) - at(offset, -1));
        }
        let (found, wanted) = (found[0], strength(across, down));
        ensure!(found == wanted, "at ({x}, {y}) the device gives {found}, and the CPU {wanted}");
    }
    Ok(())
}
