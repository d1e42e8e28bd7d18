//! Checks and times GEMM beside cuBLAS, and attention beside PyTorch.
//!
//! A program with tiles is compiled for three architectures, so these rows have one to themselves.

mod attention;
mod gemm;

use warplift_bench::{Bench, Result};

fn main() -> std::process::ExitCode {
    warplift_bench::main("library", &[gemm::rows(), attention::rows()].concat(), run)
}

fn run(bench: &Bench) -> Result {
    // The rivals need it for `bf16`.
    if bench.stream.context().compute_capability()? < (8, 0) {
        bench.skip("GEMM and attention", "sm_80");
        return Ok(());
    }
    gemm::run(bench)?;
    attention::run(bench)
}
