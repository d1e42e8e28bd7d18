//! Builds both sides of `bench/`, and runs them against each other.

use std::ffi::OsString;
use std::fmt::Debug;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use warplift_test_support::{
    Artifact, Run, artifacts, command, lock, nvidia, root, target_dir, test_driver_folder,
    unless_done, warplift,
};

use crate::show;

/// Builds the benchmark's programs that `targets` selects.
pub fn programs(targets: &[&str]) -> Vec<Artifact> {
    artifacts(warplift().args(["build", "--package", "warplift-bench"]).args(targets))
}

/// Where what nvcc made is kept.
pub fn nvidia_folder() -> PathBuf {
    target_dir().join("bench-nvidia")
}

/// Gives the file `name` of [`nvidia_folder`], which `make` writes if its `sources` have changed.
pub fn cached(
    name: &str,
    sources: impl Debug,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let _alone = lock("bench-nvidia");
    fs::create_dir_all(nvidia_folder())?;
    let file = nvidia_folder().join(name);
    // These files hold the version of nvcc, and its flags.
    let nvcc =
        [include_str!("../../tests/support/requirements/nvidia.txt"), include_str!("benchmark.rs")];
    unless_done(&file.with_added_extension("stamp"), (sources, nvcc), || make(&file))?;
    Ok(file)
}

/// The PTX of all the twins: a module for any card, and one for those with `bf16` instructions.
pub fn twins() -> Result<Vec<PathBuf>> {
    ["sm_75", "sm_80"].into_iter().map(twins_for).collect()
}

pub fn twins_for(arch: &str) -> Result<PathBuf> {
    let folder = root().join("bench/twins");
    let mut sources = Vec::new();
    for entry in fs::read_dir(&folder)? {
        let entry = entry?;
        sources.push((entry.file_name().display().to_string(), fs::read(entry.path())?));
    }
    sources.sort();
    cached(&format!("twins-{arch}.ptx"), &sources, |file| {
        let kernels = sources.iter().filter(|(name, _)| name.ends_with(".cu"));
        let all = nvidia_folder().join("twins.cu");
        fs::write(
            &all,
            String::from_iter(kernels.map(|(name, _)| format!("#include \"{name}\"\n"))),
        )?;
        let folder = folder.to_str().context("the checkout's path is not UTF-8")?;
        let ptx = nvidia::nvcc_ptx(&all, arch, &["-O3", "-I", folder]);
        // nvcc names its newest version, which the drivers of CUDA 12 refuse, and needs none of it.
        Ok(fs::write(file, ptx.replacen(".version 9.0", ".version 8.0", 1))?)
    })
}

/// CUB's algorithms as a library, with NVIDIA's runtime inside it.
pub fn cub() -> Result<PathBuf> {
    let sources = ["cub.cu", "iterators.cu"];
    cached("libcub.so", texts(&sources)?, |file| {
        eprintln!("Compiling CUB, which is done once");
        let mut nvcc = nvidia::tool("nvcc");
        // CUB is tuned for each architecture. Cards after these compile the last one's PTX.
        nvcc.args(["-gencode=arch=compute_75,code=sm_75", "-gencode=arch=compute_80,code=sm_80"]);
        nvcc.arg("-gencode=arch=compute_90,code=[sm_90,compute_90]");
        nvcc.args(["-O3", "-shared", "-Xcompiler=-fPIC", "-L"]);
        nvcc.arg(nvidia::toolkit().join("lib")).current_dir(root().join("bench"));
        show(nvcc.args(sources).arg("-o").arg(file))
    })
}

/// The iterators' rivals as a library that launches on the simulator, with their PTX beside it.
pub fn simulated_cub() -> Result<PathBuf> {
    let sources = ["iterators.cu", "simulated_runtime.cpp"];
    cached("libcub-simulated.so", texts(&sources)?, |file| {
        let kept = tempfile::tempdir()?;
        let mut nvcc = nvidia::tool("nvcc");
        nvcc.args([
            "-gencode=arch=compute_90,code=compute_90",
            "-O3",
            "-shared",
            "-Xcompiler=-fPIC",
        ]);
        nvcc.args(["-cudart=none", "--keep", "--keep-dir"]).arg(kept.path());
        show(nvcc.current_dir(root().join("bench")).args(sources).arg("-o").arg(file))?;
        fs::copy(kept.path().join("iterators.ptx"), file.with_extension("ptx"))?;
        Ok(())
    })
}

/// The contents of some files of `bench/`, and of the header that they share.
fn texts(names: &[&str]) -> Result<Vec<String>> {
    let read = |name| Ok(fs::read_to_string(root().join("bench").join(name))?);
    names.iter().chain(&["cub.cuh"]).map(read).collect()
}

/// Checks both sides' results at tiny sizes, on the simulator. cuBLAS's side is the test driver's stand-in.
pub fn check() -> Result<()> {
    twins()?;
    for program in programs(&["--bins"]) {
        let mut run = command(&program.file);
        run.args(["--tiny", "--nvidia"]).arg(nvidia_folder());
        if program.name != "tiles" {
            show(run.on_simulator())?;
            continue;
        }
        let folder = tempfile::tempdir()?;
        symlink(test_driver_folder().join("libcuda.so"), folder.path().join("libcublas.so.13"))?;
        let libraries = env::join_paths([test_driver_folder(), folder.path()])?;
        let printed = run.on_test_driver().env("LD_LIBRARY_PATH", libraries).succeeds().stdout;
        print!("{printed}");
        ensure!(!printed.contains("cuBLAS is left out"), "the stand-in for cuBLAS was not found");
    }
    Ok(())
}

/// `cargo xtask race`: checks and times both sides, on a GPU if there is one.
pub fn race(args: &[OsString]) -> Result<()> {
    twins()?;
    // CUB is slow to compile, and runs only on NVIDIA's driver, under Linux or WSL2.
    if ["/dev/nvidiactl", "/dev/dxg"].iter().any(|device| Path::new(device).exists()) {
        cub()?;
    }
    for program in programs(&["--bins"]) {
        show(command(program.file).arg("--nvidia").arg(nvidia_folder()).args(args))?;
    }
    Ok(())
}
