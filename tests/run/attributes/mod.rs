//! What the attributes generate, launched: parameters, instances, modules, contracts and constants.

mod constants;
mod contracts;
mod generics;
mod modules;
mod parameters;
mod safe;

use warplift::prelude::*;

use crate::harness::{line, stream};

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// One block of `threads` threads.
fn block(threads: u32) -> LaunchConfig {
    line(1, threads, 0)
}

/// Sets this thread's element, if it has one, from its index.
fn fill<T>(mut out: DisjointSlice<T>, value: impl FnOnce(usize) -> T) {
    if let Some((cell, index)) = out.get_mut_indexed() {
        *cell = value(index.get());
    }
}
