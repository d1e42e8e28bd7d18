use warplift::prelude::*;

#[constant]
static LIMIT: ConstantMemory<Option<u32>> = ConstantMemory::UNINIT;

fn main() {}
