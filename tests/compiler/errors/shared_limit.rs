use warplift::prelude::*;

static LARGE: SharedCells<f32, 10_240> = SharedCells::UNINIT;
static SMALL: SharedCells<f32, 2_048> = SharedCells::UNINIT;
static LAST: SharedCells<f32, 2> = SharedCells::UNINIT;

#[kernel]
fn fits(i: usize) {
    LARGE.set(i, SMALL.get(i));
}

#[kernel]
fn too_large(i: usize) {
    LARGE.set(i, SMALL.get(i) + LAST.get(i));
}

fn main() {}
