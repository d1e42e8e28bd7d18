//! The one test command, and the lints.

use std::process::Command;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use warplift_test_support::{Run, artifacts, cargo, command, nvidia, warplift};

use crate::{fetch, show, step};

/// Rust's two profiles give the device compiler very different code.
pub const PROFILES: [&str; 2] = ["dev", "release"];

const EXAMPLES: &str = "warplift-examples";

/// A test target that needs compiled kernels, which it says by `test = false`.
pub struct Suite {
    package: String,
    pub name: String,
}

impl Suite {
    /// All of them in the workspace.
    pub fn all() -> Result<Vec<Self>> {
        let metadata = cargo().args(["metadata", "--no-deps", "--format-version=1"]).succeeds();
        let metadata: Value = serde_json::from_str(&metadata.stdout)?;
        let name = |of: &Value| of["name"].as_str().unwrap_or_default().to_owned();
        let mut suites = Vec::new();
        for package in metadata["packages"].as_array().context("no packages")? {
            for target in package["targets"].as_array().context("no targets")? {
                if target["kind"][0] == "test" && target["test"] == false {
                    suites.push(Self { package: name(package), name: name(target) });
                }
            }
        }
        Ok(suites)
    }

    /// `cargo warplift SUBCOMMAND` on it.
    pub fn command(&self, subcommand: &str, profile: &str) -> Command {
        let mut command = warplift();
        command.args([subcommand, "-p", &self.package, "--test", &self.name, "--profile", profile]);
        command
    }
}

pub fn all() -> Result<()> {
    step("NVIDIA's tools", fetch::run)?;
    step("plain tests", || {
        // Alone, xtask's dependencies have the features that they were just built with.
        show(cargo().args(["test", "--package", "xtask"]))?;
        show(cargo().args(["test", "--workspace", "--exclude", "xtask", "--no-fail-fast"]))
    })?;
    kernels()
}

pub fn kernels() -> Result<()> {
    for suite in Suite::all()? {
        let name = &suite.name;
        for profile in PROFILES {
            step(&format!("`{name}` tests, {profile}, on the simulator"), || {
                show(suite.command("test", profile).on_simulator())
            })?;
            step(&format!("`{name}` tests, {profile}, through ptxas"), || {
                assemble(&mut suite.command("inspect", profile))
            })?;
        }
        step(&format!("`{name}` tests, through cudarc on the test driver"), || {
            show(suite.command("test", "release").on_test_driver())
        })?;
    }
    for example in artifacts(warplift().args(["build", "-p", EXAMPLES, "--examples"])) {
        step(&format!("example `{}`", example.name), || {
            // An example may write its results where it runs.
            let folder = tempfile::tempdir()?;
            show(command(&example.file).current_dir(&folder).on_simulator())?;
            assemble(warplift().args(["inspect", "-p", EXAMPLES, "--example", &example.name]))
        })?;
    }
    Ok(())
}

/// Passes what `inspect` prints through `ptxas`, for the module's own architecture.
fn assemble(inspect: &mut Command) -> Result<()> {
    let ptx = inspect.succeeds().stdout;
    nvidia::try_ptxas(&ptx, nvidia::target_of(&ptx)).map(drop).map_err(|log| anyhow!(log))
}

pub fn lint() -> Result<()> {
    step("rustfmt", || show(cargo().args(["fmt", "--all", "--check"])))?;
    step("clippy", || {
        // `--all-targets` passes over those with `test = false`, which the pattern takes in.
        let targets = ["--lib", "--bins", "--examples", "--tests", "--benches", "--test", "*"];
        show(cargo().args(["clippy", "--workspace"]).args(targets).args(["--", "-D", "warnings"]))
    })
}
