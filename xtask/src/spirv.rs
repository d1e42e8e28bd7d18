//! Passes SPIR-V through `spirv-val`, and runs suites on PoCL.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use warplift_abi::bundle::Bundle;
use warplift_abi::target;
use warplift_test_support::{Run, conda};

use crate::checks::Check;
use crate::suite::{Depth, PORTABLE, Suite, image};
use crate::test::run_tests;

/// One more suite that needs nothing of NVIDIA's.
const LANGUAGE: &str = "language";

/// The checks of `cargo xtask test-opencl`.
pub fn all() -> Vec<Check> {
    let mut all = Vec::new();
    let runs = |suite: &&Suite| suite.name == LANGUAGE || suite.is_for_every_target;
    for suite in Suite::all(Depth::Full).into_iter().filter(runs) {
        let suite = Box::leak(Box::new(suite.clone()));
        suite.archs = vec!["spirv".into()];
        for profile in suite.profiles {
            all.push(suite.build(profile));
            all.extend(checks(suite, profile));
        }
    }
    all
}

/// Does what needs LLVM's tools or PoCL, or else says that it is skipped.
pub fn with_tools(work: impl FnOnce() -> Result<()>) -> Result<()> {
    if conda::client().is_some() {
        return work();
    }
    println!("skipped: {}", conda::MISSING);
    Ok(())
}

pub fn checks(suite: &'static Suite, profile: &'static str) -> Vec<Check> {
    let usual = move || run_tests(conda::on_pocl(&mut suite.test(profile)), &[]);
    let mut checks = vec![
        suite.inspect(profile, "through spirv-val", |file| with_tools(|| validate(file))),
        suite.run(profile, "on PoCL", move || with_tools(usual)),
    ];
    if suite.name == PORTABLE.0 {
        // PoCL has two ways to run a block's threads, and picks this one for only some kernels.
        let other = move || {
            let mut test = suite.test(profile);
            run_tests(conda::on_pocl(&mut test).env("POCL_WORK_GROUP_METHOD", "cbs"), &["barrier"])
        };
        checks.push(suite.run(profile, "on PoCL, by its other method", move || with_tools(other)));
    }
    checks
}

/// Checks every kernel of an executable.
pub fn validate(executable: &Path) -> Result<()> {
    let module = image(executable)?.modules.into_iter().find(|module| module.is_for(target::SPIRV));
    let module = module.context("the program has no SPIR-V")?;
    let bundle = Bundle::decode(&module.code).context("the bundle is damaged")?;
    ensure!(bundle.entries.len() == module.kernels.len(), "a kernel has no SPIR-V");
    let file = tempfile::NamedTempFile::new()?;
    for entry in bundle.entries {
        fs::write(&file, entry.spirv)?;
        // Its OpenCL environments know none of the extensions, such as that for 64-bit atomics.
        let ran = conda::tool("spirv-val").args(["--target-env", "spv1.2"]).arg(file.path()).ran();
        ensure!(ran.status.success(), "`{}` is invalid: {}{}", entry.name, ran.stdout, ran.stderr);
    }
    Ok(())
}
