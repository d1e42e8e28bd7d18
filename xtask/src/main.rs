//! The repository's own commands, run as `cargo xtask NAME`.

mod aarch64;
mod amd;
mod assemble;
mod benchmark;
mod candle;
mod checks;
mod fuzz;
mod gpt2;
mod interop;
mod pack;
mod proxy;
mod ranks;
mod rebuild;
mod sanitize;
mod scaling;
mod skips;
mod spirv;
mod suite;
mod test;
mod tiles;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use warplift_test_support::{cargo, nvidia};

use checks::Filter;
use suite::Depth;

/// The repository's own commands
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the tests that need no GPU
    Test(Filter),
    /// The same, with each suite in every profile on every target. Run it before a release
    TestFull(Filter),
    /// Only the suites, examples and benchmark that have kernels
    TestKernels(Filter),
    /// Only the GPU pack, on the test driver
    TestPack(Filter),
    /// Run the `portable`, `iterators` and `language` suites on PoCL (docs/tasks/other-gpus.md)
    TestOpencl(Filter),
    /// Build suites for AArch64, and run them under QEMU
    TestAarch64(Filter),
    /// Install from packages and from git, and run and install new projects
    TestInstall,
    /// Try linkers, maturin, rust-analyzer and another Rust release
    TestBuilds,
    /// Run the candle example on the test driver
    TestCandle {
        /// The release of candle, as in a manifest
        #[arg(default_value = candle::OLDEST)]
        requirement: String,
    },
    /// Compile an exported header as CUDA with $CLANG or clang++
    TestClang,
    /// Sanitize the suites, the examples and the benchmark
    Sanitize(Filter),
    /// Check formatting, and run clippy, ruff and mypy
    Lint(Filter),
    /// What .ci/run runs, once it has set the machine up
    Ci(Filter),
    /// Make target/gpu-pack, which runs tests and benchmark on a GPU
    Pack(pack::Options),
    /// Measure the ratios that the docs quote
    Bench,
    /// Measure only a rebuild's time
    BenchRebuild {
        /// How many rebuilds of each program to time
        #[arg(long, default_value_t = rebuild::ROUNDS)]
        rounds: std::num::NonZero<usize>,
    },
    /// Measure only how compiling kernels grows with the program
    BenchScaling {
        /// Only the rows whose kind has this in its name: kernels, strings, loops or bytes
        #[arg(default_value = "")]
        filter: String,
    },
    /// Count machine instructions beside nvcc's (docs/contributing/benchmark.md)
    Proxy(proxy::Options),
    /// Check and time the benchmark beside nvcc, CUB and cuBLAS
    Race {
        /// The benchmark's own arguments, such as a filter or --tiny
        #[arg(allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Compare generated programs on the CPU and as kernels (docs/contributing/fuzzing.md)
    Fuzz(fuzz::Options),
    /// Pass each kernel's module in these programs through `ptxas`
    Assemble {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Install NVIDIA's tools into target/, and print their folder
    Fetch,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test(filter) => checks::run(test::all(Depth::Usual, Vec::new()), &filter, false),
        Task::TestFull(filter) => checks::run(test::all(Depth::Full, Vec::new()), &filter, true),
        Task::TestKernels(filter) => {
            let (mut building, assembling) = test::kernels(Depth::Usual);
            building.extend(assembling);
            checks::run(building, &filter, false)
        }
        Task::TestPack(filter) => checks::run(vec![pack::check(Depth::Usual)], &filter, false),
        Task::TestOpencl(filter) => checks::run(spirv::all(), &filter, true),
        Task::TestAarch64(filter) => checks::run(aarch64::all(), &filter, true),
        Task::TestInstall => test::slow_projects(&["install::"]),
        Task::TestBuilds => test::slow_projects(&["editors::", "matrix::", "python::"]),
        Task::TestCandle { requirement } => candle::check(&requirement),
        Task::TestClang => test::slow_projects(&["in_clang"]),
        Task::Sanitize(filter) => checks::run(sanitize::all(), &filter, false),
        Task::Lint(filter) => checks::run(test::lint(), &filter, false),
        Task::Ci(filter) => checks::run(test::all(Depth::Usual, test::only_in_ci()), &filter, true),
        Task::Pack(options) => pack::run(&options),
        Task::Bench => bench(),
        Task::BenchRebuild { rounds } => rebuild::run(rounds),
        Task::BenchScaling { filter } => scaling::run(&filter),
        Task::Proxy(options) => proxy::run(&options),
        Task::Race { args } => benchmark::race(&args),
        Task::Fuzz(options) => fuzz::run(options),
        Task::Assemble { files } => {
            files.iter().try_for_each(|file| assemble::run(file, assemble::Share::All))
        }
        Task::Fetch => {
            println!("{}", nvidia::toolkit().display());
            Ok(())
        }
    }
}

fn bench() -> Result<()> {
    let matmul = ["bench", "--package", "warplift-sim", "--bench", "matmul"];
    show(cargo().args(matmul))?;
    rebuild::run(rebuild::ROUNDS)?;
    scaling::run("")
}

/// Runs a command with its output on ours.
fn show(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("could not run `{program}`"))?;
    ensure!(status.success(), "`{program}` ended with {status}");
    Ok(())
}
