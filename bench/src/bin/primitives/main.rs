//! Checks and times the iterators and the algorithms beside NVIDIA's libraries.

mod algorithms;
mod cub;
mod iterators;
mod simulated;

use warplift_bench::{Bench, Result};

fn main() -> std::process::ExitCode {
    warplift_bench::main("NVIDIA", &[iterators::rows(), algorithms::rows()].concat(), run)
}

fn run(bench: &Bench) -> Result {
    iterators::run(bench)?;
    algorithms::run(bench)
}
