//! How many steps each point of a square takes to escape the Mandelbrot set.

use warplift::prelude::*;

/// The steps of the point in column `col` and row `row`, up to `limit`.
pub fn steps(col: u32, row: u32, pitch: f32, limit: u32) -> u32 {
    let (cx, cy) = (col as f32 * pitch - 2.0, row as f32 * pitch - 1.5);
    let (mut x, mut y, mut steps) = (0.0f32, 0.0f32, 0);
    while steps < limit && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
        steps += 1;
    }
    steps
}

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn mandelbrot(pitch: f32, limit: u32, mut out: DisjointSlice<u32, Runtime2DIndex>) {
        let (row, col) = (thread::index_2d_row() as u32, thread::index_2d_col() as u32);
        if let Some(pixel) = thread::index_2d_runtime(&out).and_then(|index| out.get_mut(index)) {
            *pixel = steps(col, row, pitch, limit);
        }
    }
}
