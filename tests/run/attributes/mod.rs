//! What the attributes generate, launched: parameters, instances, modules, contracts and constants.

mod constants;
mod contracts;
mod generics;
mod modules;
mod parameters;
mod safe;

use warplift::prelude::*;

use crate::harness::{Outcome, fill, line, stream};

/// One block of `threads` threads.
fn block(threads: u32) -> LaunchConfig {
    line(1, threads, 0)
}
