//! Runs the whole pack, alone in an empty folder, with the stand-in drivers in place of a GPU.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use warplift_test_support::{Run, test_hip_folder};

use super::{Options, make};
use crate::checks::{Check, Folder};
use crate::suite::Depth;

/// The runner's status when the deadline came first.
const UNFINISHED: i32 = 3;

/// A simulator needs longer than a GPU, and loads no machine code.
const ON_THE_TEST_DRIVER: &str = "--tiny --timeout 600 --skip fatbin --skip CuPy --skip PyTorch";

pub fn check(depth: Depth) -> Check {
    Check::new("the pack, on the test driver", move || pack_and_run(depth))
        .building_in(Folder::Kernels("release"))
}

fn pack_and_run(depth: Depth) -> Result<()> {
    let folder = tempfile::TempDir::with_prefix("GPU pack é ")?;
    let (built, pack) = (folder.path().join("built"), folder.path().join("moved"));
    // CUB can't run on the test driver, and `cargo xtask fuzz` runs the fuzzer's programs by the hundred.
    make(&Options { suites: Vec::new(), archs: Vec::new(), fuzz: 4, no_cub: true }, depth, &built)?;
    fs::rename(built, &pack)?;
    stops_and_resumes(&pack)?;
    times_older_cards(&pack)?;
    runs_on_amd(&pack)?;
    keeps_its_context(&pack)
}

fn script(pack: &Path, args: &str) -> Command {
    let mut script = Command::new(pack.join("run.sh"));
    script.current_dir("/").args(ON_THE_TEST_DRIVER.split(' ')).args(args.split(' '));
    script.on_test_driver().env_remove("WARPLIFT_DEVICE").env("WARPLIFT_TEST_DRIVER", "new");
    script
}

fn rows(pack: &Path) -> Result<Vec<Value>> {
    let results: Value = serde_json::from_slice(&fs::read(pack.join("results/results.json"))?)?;
    results["tests"].as_array().cloned().context("no tests are listed")
}

/// Runs the script, which must succeed. The runner has then checked each skip against the device.
fn run(pack: &Path, script: &mut Command) -> Result<Vec<Value>> {
    let ran = script.ran();
    let failures = fs::read_to_string(pack.join("results/failures.log")).unwrap_or_default();
    let summary = ran.stdout.lines().rfind(|line| line.ends_with(" not run")).unwrap_or_default();
    ensure!(ran.status.success(), "{failures}{}{summary}", ran.stderr);
    println!("{summary}");
    rows(pack)
}

fn stops_and_resumes(pack: &Path) -> Result<()> {
    // This unpacks the programs, which a busy machine might not do within the short deadline.
    run(pack, &mut script(pack, "--suite examples"))?;
    let cut = script(pack, "--resume --deadline 3 --jobs 1").ran();
    ensure!(cut.status.code() == Some(UNFINISHED), "it did not stop at the deadline: {cut:?}");
    let before = rows(pack)?;
    let after = run(pack, &mut script(pack, "--resume --deadline 3600"))?;
    ensure!(after.starts_with(&before), "the earlier results were not kept");
    // The runner accepts whatever some GPU may lack. On the newest test driver far less is expected.
    for row in after.iter().filter(|row| row["verdict"] == "skipped") {
        println!(
            "{} {}:\nskipped: {}",
            row["suite"],
            row["name"],
            row["notes"][0].as_str().unwrap_or_default()
        );
    }

    let names = after.iter().map(|row| format!("{} {}", row["suite"], row["name"]));
    let (ran, distinct) = (after.len(), BTreeSet::from_iter(names).len());
    let listed = script(pack, "--list").succeeds().stdout.lines().count();
    ensure!([ran, distinct] == [listed; 2], "of {listed} tests, {distinct} ran, in {ran} runs");
    Ok(())
}

fn times_older_cards(pack: &Path) -> Result<()> {
    for (arch, of_gemm) in [("sm_75", "skipped"), ("sm_86", "passed")] {
        let mut script = script(pack, "--suite bench saxpy algo::reduce 4096x4096x4096");
        let rows = run(pack, script.env("WARPLIFT_TEST_DRIVER", arch))?;
        let verdicts = Vec::from_iter(rows.iter().map(|row| &row["verdict"]));
        ensure!(verdicts == ["passed", "passed", "passed", of_gemm], "on {arch}: {rows:?}");
        ensure!(rows[0]["figures"]["speed"].is_number(), "on {arch}, saxpy has no rival");
    }
    // These are the tests that need newer cards or drivers, and each skip must be an expected one.
    ["sm_75", "sm_90"].into_iter().try_for_each(|arch| {
        let mut script = script(pack, "--suite numbers-release");
        run(pack, script.env("WARPLIFT_TEST_DRIVER", arch)).map(drop)
    })
}

/// The stand-in for HIP loads AMD's code and takes launches. As it runs none, answers are wrong.
fn runs_on_amd(pack: &Path) -> Result<()> {
    let ran = script(pack, "--suite examples").env("LD_LIBRARY_PATH", test_hip_folder()).ran();
    if ran.stdout.contains("with CUDA") {
        println!("skipped: this machine has a CUDA driver of its own");
        return Ok(());
    }
    let rows = rows(pack)?;
    let launched = rows[0]["output"].as_str().is_some_and(|text| text.contains("right: 168.0"));
    ensure!(ran.stdout.contains("gfx942") && rows.len() == 2 && launched, "{ran:?}\n{rows:?}");
    Ok(())
}

/// A GPU takes a good part of a second to make its primary context, so the harness does that once.
fn keeps_its_context(pack: &Path) -> Result<()> {
    // A pair for each of the two harnesses.
    for tests in [
        ["language::wide_integers", "language::trait_objects_and_function_pointers"],
        ["lanes::a_warp_has_32_lanes", "lanes::a_subgroup_has_the_devices_width"],
    ] {
        let mut suite = Command::new(pack.join("unpacked/portable-release"));
        suite.args(["--exact", "--test-threads=1"]).args(tests).on_test_driver();
        let ran = suite.env("WARPLIFT_TEST_DRIVER", "trace").succeeds();
        ensure!(ran.stdout.contains(" 2 passed"), "the suite lacks one of {tests:?}");
        let made = ran.stderr.matches("cuDevicePrimaryCtxRetain").count();
        ensure!(made == 1, "{tests:?} made the primary context {made} times");
    }
    Ok(())
}
