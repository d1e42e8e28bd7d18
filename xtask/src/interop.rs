//! What other languages need: their part of the GPU pack, and Python's lints.

use std::fs;
use std::path::Path;

use anyhow::Result;
use warplift_test_support::{Project, Run, artifacts, command, nvidia, pip_install, root};
use warplift_test_support::{python, target_dir, test_driver_folder};

use crate::show;

/// Fills `folder` with the programs of the suite `foreign`, and what they load.
pub fn pack(folder: &Path) -> Result<()> {
    let (lines, linking) = (Project::lines("exported"), Project::linking());
    lines.warplift("export --lib -o").arg(folder).env("CUDA_HOME", nvidia::toolkit()).succeeds();
    fs::copy(root().join("xtask/pack/load_kernels.py"), folder.join("load_kernels.py"))?;

    // A machine with no toolkit has the driver by this name alone.
    let mut compiler = lines.command("g++".as_ref(), "host.cpp -l:libcuda.so.1 -I");
    compiler.arg(folder).arg("-I").arg(nvidia::toolkit().join("include"));
    compiler.arg("-L").arg(test_driver_folder());
    show(compiler.arg("-o").arg(folder.join("host")))?;

    let extension = python::extension("pack-python", "--no-default-features", "").folder;
    fs::copy(extension.join("rust_kernels/rust_kernels.abi3.so"), folder.join("rust_kernels.so"))?;
    for script in ["torch_silu.py", "test_torch.py"] {
        fs::copy(extension.join(script), folder.join(script))?;
    }

    let program = artifacts(linking.warplift("build").env("CUDA_HOME", nvidia::toolkit()));
    Ok(fs::copy(&program[0].file, folder.join("linking")).map(drop)?)
}

/// Runs ruff and mypy, which it fetches on first use, on every Python file.
pub fn lint() -> Result<()> {
    let tools = pip_install("lint", &[]);
    let files = command("git").args(["ls-files", "*.py", "*.pyi"]).succeeds().stdout;
    let run = |program: &Path, args: &str| {
        let mut tool = command(program);
        tool.env("PYTHONPATH", &tools).env("MYPY_CACHE_DIR", target_dir().join("mypy"));
        show(tool.args(args.split(' ')).args(files.lines()))
    };
    let ruff = tools.join("bin/ruff");
    run(&ruff, "format --check --no-cache --line-length=100")?;
    run(&ruff, "check --no-cache --line-length=100")?;
    run("python3".as_ref(), "-m mypy --strict --ignore-missing-imports --no-site-packages")
}
