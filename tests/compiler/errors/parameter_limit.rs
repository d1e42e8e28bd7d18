use warplift::prelude::*;

#[kernel]
fn greedy(_table: [u64; 512], _one_more: u8) {}

fn main() {}
