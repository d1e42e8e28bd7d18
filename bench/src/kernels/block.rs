//! Combines a value from each thread of a block, for the kernels that give a block a row.

use warplift::prelude::*;

/// The threads in such a block.
pub const THREADS: usize = 256;

/// Gives every thread the result of `over_warp`, as if a warp were the whole block.
pub fn combine(value: f32, neutral: f32, over_warp: impl Fn(f32) -> f32) -> f32 {
    static PARTS: SharedCells<f32, { THREADS / 32 }> = SharedCells::UNINIT;
    let t = thread::threadIdx_x() as usize;
    let (lane, part) = (t % 32, over_warp(value));
    sync_threads();
    if lane == 0 {
        PARTS.set(t / 32, part);
    }
    sync_threads();
    over_warp(if lane < PARTS.len() { PARTS.get(lane) } else { neutral })
}
