//! Profiles the `gpt2` example's prefill, which must not waste its work on padding.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use warplift_test_support::{Run, warplift};

use crate::suite::Suite;

/// Its package.
pub const GPT2: &str = "warplift-gpt2";

/// It runs one prefill and nothing else, and prints the operations that this needs.
const TEST: &str = "a_prefill_at_full_width";

pub fn check_work(suite: &Suite) -> Result<()> {
    let mut profile = warplift();
    profile.arg("profile").on_simulator();
    let mut profile = suite.test_with(profile, "release");
    let ran = profile.args(["--json", "--", "--exact", TEST, "--show-output"]).succeeds();
    let printed = ran.stderr.lines().find_map(|line| line.strip_prefix("useful operations: "));
    let useful: f64 = printed.with_context(|| ran.stderr.clone())?.parse()?;

    let report: Value = serde_json::from_str(&ran.stdout)?;
    let kernels = report["kernels"].as_array().context("no kernels are listed")?;
    // These include the tensor cores' operations.
    let flops = kernels.iter().filter_map(|kernel| kernel["counts"]["flops"].as_f64());
    let ratio = flops.sum::<f64>() / useful;
    eprintln!("the prefill does {ratio:.2} times the useful work");
    ensure!((1.0..=2.0).contains(&ratio), "that should be from 1 to 2");
    Ok(())
}
