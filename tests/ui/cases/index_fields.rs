//! rustc checks a struct expression's privacy only once nothing else is wrong.
use warplift::prelude::*;

#[kernel]
fn from_fields(mut out: DisjointSlice<u32>) {
    out.get_mut(thread::ThreadIndex { raw: 0, ..thread::index_1d() });
}

fn main() {}
