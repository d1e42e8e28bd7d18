use warplift::prelude::*;

type Tile = SharedArray<u32, 8>;

struct Erased(#[expect(dead_code)] *const ());
unsafe impl Sync for Erased {}

static mut TILE: Tile = Tile::UNINIT;
static mut MIXED: (Tile, u32) = (Tile::UNINIT, 7);
static mut ZEROED: (Tile, u64) = (Tile::UNINIT, 0);
static mut MANY: ([Tile; 20], u64) = ([const { Tile::UNINIT }; 20], 0);
static ERASED: Erased = Erased((&raw const TILE).cast());
const TYPED: [*mut Tile; 3] = [&raw mut TILE; 3];

#[kernel]
fn mixed(i: usize) {
    unsafe { MIXED.0[i] = MIXED.1 };
    unsafe { ZEROED.0[i] = 1 };
    unsafe { MANY.0[i][i] = 1 };
}

#[kernel]
fn pointers(i: usize) {
    std::hint::black_box(&ERASED);
    std::hint::black_box(TYPED[i]);
}

#[kernel]
fn local(i: usize) {
    let mut tile = Tile::UNINIT;
    tile[i] = 1;
}

fn main() {}
