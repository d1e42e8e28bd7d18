use warplift::prelude::*;

#[kernel]
fn used_twice(mut first: DisjointSlice<u32>, mut second: DisjointSlice<u32>) {
    let index = thread::index_1d();
    first.get_mut(index);
    second.get_mut(index);
}

#[kernel]
fn cloned() {
    thread::index_1d().clone();
}

#[kernel]
fn slice_cloned(out: DisjointSlice<u32>) {
    out.clone();
}

#[kernel]
fn one_element_twice(mut out: DisjointSlice<u32>) {
    let (first, second) = (out.get_mut(thread::index_1d()), out.get_mut(thread::index_1d()));
    drop((first, second));
}

fn main() {}
