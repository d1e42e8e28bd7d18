//! Checks and times Warplift's kernels beside NVIDIA's. `docs/contributing/benchmark.md` gives the method.

mod bench;
mod cases;
mod ceilings;
mod check;
mod kernels;
mod launch_cost;
mod twins;

pub use bench::{Bench, Work, main};
pub use cases::{kernel_rows, run_kernels};
pub use check::{check, is_close};

/// The benchmark's errors are only ever printed.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
