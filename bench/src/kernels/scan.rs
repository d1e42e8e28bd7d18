//! Inclusive prefix sums within each block of 256: shuffles in a warp, then over the warps' totals.

use warplift::prelude::*;

const WARPS: usize = 8;

fn scan_warp(mut value: u32, lane: usize) -> u32 {
    for distance in [1, 2, 4, 8, 16] {
        let below = warp::shuffle_up(value, distance);
        if lane >= distance as usize {
            value += below;
        }
    }
    value
}

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn scan(input: &[u32], mut out: DisjointSlice<u32>) {
        static TOTALS: SharedCells<u32, WARPS> = SharedCells::UNINIT;
        let (t, i) = (thread::threadIdx_x() as usize, thread::index_1d().get());
        let (lane, warp) = (t % 32, t / 32);
        let mut value = scan_warp(if i < input.len() { input[i] } else { 0 }, lane);
        if lane == 31 {
            TOTALS.set(warp, value);
        }
        sync_threads();
        if warp == 0 {
            let total = scan_warp(if lane < WARPS { TOTALS.get(lane) } else { 0 }, lane);
            if lane < WARPS {
                TOTALS.set(lane, total);
            }
        }
        sync_threads();
        if warp > 0 {
            value += TOTALS.get(warp - 1);
        }
        if let Some((element, _)) = out.get_mut_indexed() {
            *element = value;
        }
    }
}
