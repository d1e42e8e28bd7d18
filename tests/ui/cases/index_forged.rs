use warplift::prelude::*;
use warplift::thread::{LaunchContext, ThreadIndex};

#[kernel]
fn overwritten(mut out: DisjointSlice<u32>) {
    let mut index = thread::index_1d();
    index.raw = 0;
    out.get_mut(index);
}

#[kernel]
fn from_a_number(mut out: DisjointSlice<u32>) {
    out.get_mut(0);
}

#[kernel]
fn by_default(mut out: DisjointSlice<u32>) {
    out.get_mut(Default::default());
}

#[kernel]
fn from_the_constructor(mut out: DisjointSlice<u32>) {
    out.get_mut(ThreadIndex::new_unchecked(0));
}

#[kernel]
fn context_from_nothing() {
    thread::index_1d_u32(&thread::__internal::make_kernel_scope());
}

#[kernel]
fn context_by_default() {
    thread::index_1d_u32(&LaunchContext::default());
}

#[kernel]
fn uniform_from_a_thread() {
    Uniform::new_unchecked(thread::threadIdx_x());
}

fn main() {}
