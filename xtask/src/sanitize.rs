//! Runs `cargo warplift sanitize` on the repository's own kernels, which must be clean.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use warplift_test_support::{Run, root, warplift};

use crate::checks::{Check, Folder};
use crate::suite::{self, Depth, Suite, package_flags};
use crate::{benchmark, tiles};

/// The tests that misbehave on purpose, each with its suite and the kind of finding that it must give.
const ON_PURPOSE: [(&str, &str, &str); 2] = [
    ("run", "a_cell_that_nobody_wrote_has_one_value", "uninitialised"),
    ("programs", "a_sweep_without_colours", "race"),
];

/// The suites that launch nothing without a CUDA driver.
const NOT_SIMULATED: [&str; 1] = ["interop"];

/// The checks of `cargo xtask sanitize`.
pub fn all() -> Vec<Check> {
    let suites =
        Suite::all(Depth::Usual).into_iter().filter(|suite| !NOT_SIMULATED.contains(&&*suite.name));
    suites
        .map(of_suite)
        .chain([examples(), check("the benchmark and its twins", benchmark)])
        .collect()
}

/// Those that CI has time for.
pub fn quick() -> Vec<Check> {
    let suites = Suite::all(Depth::Usual).into_iter().filter(|suite| suite.name == "programs");
    suites.map(of_suite).chain([examples()]).collect()
}

fn of_suite(suite: &'static Suite) -> Check {
    check(&format!("`{}` tests", suite.name), move || {
        judge(&suite.name, &mut suite.test_with(sanitize(), "release"), &[])
    })
}

fn check(subject: &str, work: impl Fn() -> Result<()> + 'static) -> Check {
    Check::new(format!("{subject}, sanitized"), work).building_in(Folder::Kernels("release"))
}

fn sanitize() -> Command {
    let mut command = warplift();
    command.arg("sanitize").on_simulator();
    command
}

fn examples() -> Check {
    check("the examples", || {
        for (package, example) in suite::examples() {
            // An example may write its results where it runs.
            let folder = tempfile::tempdir()?;
            let mut command = sanitize();
            command
                .current_dir(&folder)
                .args(package_flags(package))
                .args(["--example", &example.name]);
            command.arg("--manifest-path").arg(root().join("Cargo.toml"));
            if tiles::EXAMPLES.contains(&&*example.name) {
                let mut older = sanitize();
                older.args(command.get_args().skip(sanitize().get_args().len()));
                judge(&example.name, older.env("WARPLIFT_SIM_ARCH", "sm_80"), &[])?;
            }
            judge(&example.name, &mut command, &[])?;
        }
        Ok(())
    })
}

fn benchmark() -> Result<()> {
    benchmark::twins()?;
    let folder = benchmark::nvidia_folder().display().to_string();
    for program in benchmark::programs(&["--bins", "--lineinfo"]) {
        let mut command = sanitize();
        command.args(["-p", "warplift-bench", "--bin", &program.name]);
        judge(&program.name, &mut command, &["--tiny", "--nvidia", &folder])?;
    }
    Ok(())
}

/// Runs a program with `args` in two schedules. It must succeed, with only the expected findings.
fn judge(name: &str, command: &mut Command, args: &[&str]) -> Result<()> {
    let ran = command.args(["--json", "--seeds", "2", "--"]).args(args).ran();
    let report: Value = serde_json::from_str(&ran.stdout).with_context(|| ran.stderr.clone())?;
    ensure!(report["program_succeeded"] == true, "`{name}` failed:\n{}", ran.stderr);
    let mut findings = report["findings"].as_array().context("no findings are listed")?.clone();
    for (_, test, kind) in ON_PURPOSE.iter().filter(|row| row.0 == name) {
        let is_planted = |finding: &mut Value| {
            finding["kind"] == *kind
                && finding["kernel"].as_str().is_some_and(|path| path.contains(test))
        };
        ensure!(findings.extract_if(.., is_planted).count() == 1, "`{test}` must give one finding");
    }
    ensure!(findings.is_empty(), "`{name}` has findings: {:#}", Value::from(findings));
    eprintln!("`{name}` is clean in {} launches", report["launches"]);
    Ok(())
}
