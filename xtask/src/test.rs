//! The one test command, and the lints.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use serde_json::Value;
use warplift_abi::image::{Image, SECTION};
use warplift_test_support::{Run, artifacts, cargo, command, nvidia, warplift};

use crate::{benchmark, fetch, fuzz, gemm, show, step};

/// Rust's two profiles give the device compiler very different code.
pub const PROFILES: [&str; 2] = ["dev", "release"];

const EXAMPLES: &str = "warplift-examples";

/// A test target that needs compiled kernels, which it says by `test = false`.
pub struct Suite {
    package: String,
    pub name: String,
    /// Those that it is built in. A slow one sets `release-only` in `[package.metadata.xtask]`.
    pub profiles: &'static [&'static str],
}

impl Suite {
    /// All of them in the workspace.
    pub fn all() -> Result<Vec<Self>> {
        let metadata = cargo().args(["metadata", "--no-deps", "--format-version=1"]).succeeds();
        let metadata: Value = serde_json::from_str(&metadata.stdout)?;
        let name = |of: &Value| of["name"].as_str().unwrap_or_default().to_owned();
        let mut suites = Vec::new();
        for package in metadata["packages"].as_array().context("no packages")? {
            let release_only = package["metadata"]["xtask"]["release-only"] == true;
            let profiles: &[_] = if release_only { &["release"] } else { &PROFILES };
            for target in package["targets"].as_array().context("no targets")? {
                if target["kind"][0] == "test" && target["test"] == false {
                    suites.push(Self { package: name(package), name: name(target), profiles });
                }
            }
        }
        Ok(suites)
    }

    /// `cargo warplift test` on it.
    fn test(&self, profile: &str) -> Command {
        let mut command = warplift();
        command.args(["test", "-p", &self.package, "--test", &self.name, "--profile", profile]);
        command
    }

    /// Builds it.
    pub fn executable(&self, profile: &str) -> Result<PathBuf> {
        let mut built = artifacts(self.test(profile).arg("--no-run")).into_iter();
        Ok(built.rfind(|it| it.name == self.name).context("Cargo built no test")?.file)
    }
}

pub fn all() -> Result<()> {
    step("NVIDIA's tools", fetch::run)?;
    step("plain tests", || {
        // Alone, xtask's dependencies have the features that they were just built with.
        show(cargo().args(["test", "--package", "xtask"]))?;
        show(cargo().args(["test", "--workspace", "--exclude", "xtask", "--no-fail-fast"]))
    })?;
    kernels()?;
    step("the benchmark's results, on the simulator", benchmark::check)?;
    step("generated programs, on the CPU and the simulator", fuzz::short)
}

pub fn kernels() -> Result<()> {
    for suite in Suite::all()? {
        let name = &suite.name;
        for profile in suite.profiles {
            step(&format!("`{name}` tests, {profile}, on the simulator"), || {
                show(suite.test(profile).on_simulator())
            })?;
            step(&format!("`{name}` tests, {profile}, through ptxas"), || {
                let multiplies = assemble(&suite.executable(profile)?)?;
                ensure!(name != "primitives" || multiplies == 4, "{multiplies} GEMMs were checked");
                Ok(())
            })?;
        }
        step(&format!("`{name}` tests, through cudarc on the test driver"), || {
            show(suite.test("release").on_test_driver())
        })?;
    }
    for example in artifacts(warplift().args(["build", "-p", EXAMPLES, "--examples"])) {
        step(&format!("example `{}`", example.name), || {
            // An example may write its results where it runs.
            let folder = tempfile::tempdir()?;
            show(command(&example.file).current_dir(&folder).on_simulator())?;
            assemble(&example.file).map(drop)
        })?;
    }
    Ok(())
}

pub fn install() -> Result<()> {
    show(cargo().args(["test", "--package", "warplift-cargo-tests", "install", "--", "--ignored"]))
}

/// The kernels that are embedded in an executable.
pub fn image(executable: &Path) -> Result<Image> {
    let bytes = fs::read(executable)?;
    let file = ElfFile64::<Endianness>::parse(&*bytes)?;
    let section = file.section_by_name(SECTION).context("the executable has no image")?;
    Ok(Image::decode(section.data()?)?)
}

/// Passes every module in an executable through `ptxas`, each for its own architecture.
/// Gives the number of matrix multiplies, whose machine code it also checks.
fn assemble(executable: &Path) -> Result<usize> {
    let mut multiplies = 0;
    for module in image(executable)?.modules {
        let cubin = nvidia::try_ptxas(str::from_utf8(&module.code)?, &module.arch);
        multiplies += gemm::check(&module, &cubin.map_err(|log| anyhow!(log))?)?;
    }
    Ok(multiplies)
}

pub fn lint() -> Result<()> {
    step("rustfmt", || show(cargo().args(["fmt", "--all", "--check"])))?;
    step("clippy", || {
        // `--all-targets` passes over those with `test = false`, which the pattern takes in.
        let targets = ["--lib", "--bins", "--examples", "--tests", "--benches", "--test", "*"];
        show(cargo().args(["clippy", "--workspace"]).args(targets).args(["--", "-D", "warnings"]))
    })
}
