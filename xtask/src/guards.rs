//! Checks that the benchmark's kernels take their unchecked loops, which machine code can't show.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use warplift_test_support::{Run, warplift};

use crate::benchmark;

/// The kernels whose guards stand for all their checks.
const WHOLLY_GUARDED: [&str; 5] =
    ["convolution", "matmul_naive", "matmul_registers", "matmul_tiled", "stencil"];

/// The others check outside their loops. A checked loop has a check in every ten or so instructions.
const INSTRUCTIONS_A_CHECK: u64 = 30;

pub fn check() -> Result<()> {
    benchmark::twins()?;
    let mut profile = warplift();
    profile.args("profile --json -p warplift-bench --bin kernels -- --tiny --nvidia".split(' '));
    let report: Value =
        serde_json::from_str(&profile.arg(benchmark::nvidia_folder()).succeeds().stdout)?;
    let mut guarded = Vec::new();
    for kernel in report["kernels"].as_array().context("no kernels are listed")? {
        // The twins have no Rust path.
        let Some((_, name)) = kernel["kernel"].as_str().and_then(|path| path.rsplit_once("::"))
        else {
            continue;
        };
        let count = |what: &str| kernel["counts"][what].as_u64().context("a count is missing");
        let (checks, instructions) = (count("checks")?, count("instructions")?);
        let is_guarded = WHOLLY_GUARDED.contains(&name);
        let most = if is_guarded { 0 } else { instructions / INSTRUCTIONS_A_CHECK };
        ensure!(checks <= most, "`{name}` made {checks} checks in {instructions} instructions");
        guarded.extend(is_guarded.then_some(name));
    }
    guarded.sort();
    ensure!(guarded == WHOLLY_GUARDED, "the guarded kernels that ran are {guarded:?}");
    Ok(())
}
