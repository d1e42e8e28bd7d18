// flags: --arch sm_80
use warplift::prelude::*;
use warplift::tile::{Input, Output, Tile, bf16};

#[kernel]
#[launch_contract(domain = 1, block = (256, 1, 1))]
pub fn too_large(a: Input<bf16, 256, 256>, b: Input<bf16, 256, 16>, out: Output<f32, 256, 16>) {
    out.each_tile(|out| {
        a.tile([0, 0]).load(|a| b.tile([0, 0]).load(|b| out.store(Tile::product(a, b))));
    });
}

#[kernel]
#[launch_contract(domain = 1, block = (128, 1, 1), dynamic_shared = 4)]
pub fn with_dynamic_memory(out: Output<f32, 64, 16>) {
    DynamicSharedCells::<u32>::new().set(0, 1);
    out.each_tile(|out| out.store(Tile::splat(1.0)));
}

fn main() {}
