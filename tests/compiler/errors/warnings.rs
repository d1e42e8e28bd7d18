// flags: --arch sm_75
use warplift::prelude::*;

#[kernel]
fn newer(x: u32) {
    std::hint::black_box(warp::redux_sync_add(u32::MAX, x));
}

#[kernel]
fn unbounded(turns: u32) {
    #[unroll]
    for turn in 0..turns {
        std::hint::black_box(turn);
    }
}

fn main() {}
