// flags: --arch sm_80
use warplift::prelude::*;
use warplift::tile::{Input, Output, Tile, bf16};

#[kernel]
pub fn no_block(out: Output<f32, 128, 16>) {
    out.each_tile(|out| out.store(Tile::splat(1.0)));
}

#[kernel]
#[launch_contract(domain = 1, block = (128, 1, 1))]
pub fn two_blocks(short: Output<f32, 64, 16>, tall: Output<f32, 128, 16>) {
    short.each_tile(|out| out.store(Tile::splat(1.0)));
    tall.each_tile(|out| out.store(Tile::splat(1.0)));
}

#[kernel]
#[launch_contract(domain = 1, block = (128, 1, 1))]
pub fn by_what_each_loads(flags: &[u32], out: Output<f32, 64, 16>) {
    if flags[thread::threadIdx_x() as usize] != 0 {
        out.each_tile(|out| out.store(Tile::splat(1.0)));
    }
    sync_threads();
}

#[kernel]
#[launch_contract(domain = 1, block = (128, 1, 1))]
pub fn returns_early(threads: u32, out: Output<f32, 64, 16>) {
    if thread::threadIdx_x() >= threads {
        return;
    }
    out.each_tile(|out| out.store(Tile::splat(1.0)));
}

#[kernel]
#[launch_contract(domain = 1, block = (128, 1, 1))]
pub fn own_tile(a: Input<bf16, 64, 64>, out: Output<f32, 64, 64>) {
    out.each_tile(|out| {
        let tile = a.tile([thread::threadIdx_x() as usize / 32, 0]);
        tile.load(|a| out.store(Tile::product(a, a)));
    });
}

#[kernel]
#[launch_contract(domain = 1, block = (128, 1, 1))]
pub fn waits_in_an_epilogue(out: Output<f32, 64, 16>) {
    out.each_tile(|out| {
        out.update(Tile::splat(1.0), |_, new: f32, _| {
            sync_threads();
            new
        })
    });
}

/// This one is right.
#[kernel]
#[launch_contract(domain = 1, block = (128, 1, 1))]
pub fn by_a_table(rows: &[u32], a: Input<bf16, 64, 64>, out: Output<f32, 64, 64>) {
    out.each_tile(|out| {
        let row = rows[out.index()[0]] as usize;
        if row != 0 {
            a.tile([row, 0]).load(|a| out.store(Tile::product(a, a)));
        }
    });
}

fn main() {}
