// flags: --arch sm_75
use warplift::prelude::*;

#[kernel]
fn newer(x: u32) {
    std::hint::black_box(warp::redux_sync_add(u32::MAX, x));
}

#[kernel]
fn unbounded(count: u32) {
    #[unroll]
    for i in 0..count {
        std::hint::black_box(i);
    }
}

fn main() {}
