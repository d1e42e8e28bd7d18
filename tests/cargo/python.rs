//! The Python extension in `examples/python`, built by maturin and run by its own tests.

use std::fs;

use warplift_test_support::{Project, Run, path_with, root, tool};

use crate::assert_has;
use crate::tools::python;

const FILES: [&str; 7] = [
    ".cargo/config.toml",
    "Cargo.toml",
    "pyproject.toml",
    "rust_kernels.pyi",
    "src/dlpack.rs",
    "src/lib.rs",
    "test_kernels.py",
];

/// A copy of the example with its wheel unpacked in it, as built with these options.
fn built(name: &str, options: &str) -> Project {
    let project = Project::empty(name);
    let bin = python();
    for file in FILES {
        let text = fs::read_to_string(root().join("examples/python").join(file)).unwrap();
        project.write(file, text.replace("../..", root().to_str().unwrap()));
    }
    let mut maturin = project.command(&bin.join("maturin"), &format!("build --out dist {options}"));
    maturin.env("PATH", path_with(tool().parent().unwrap())).succeeds();
    let wheel = fs::read_dir(project.folder.join("dist")).unwrap().next().unwrap().unwrap().path();
    project.command(&bin.join("python"), "-m zipfile -e").arg(wheel).arg(".").succeeds();
    project
}

fn tests(project: &Project) -> std::process::Command {
    project.command(&python().join("python"), "-m unittest -v test_kernels")
}

#[test]
#[ignore = "needs Python: `.ci/run` and `cargo xtask test-builds` run it"]
fn host_and_gpu_arrays_on_the_test_driver() {
    let project = built("python", "--no-default-features");
    let report = tests(&project).on_test_driver().succeeds().stderr;
    assert_has(&report, "OK (skipped=3)");
    println!("skipped: this needs CuPy, PyTorch or the simulator");
}

#[test]
#[ignore = "run `cargo xtask test-builds`"]
fn a_release_wheel_on_the_simulator() {
    let project = built("python-release", "--release");
    let report = tests(&project).on_simulator().succeeds().stderr;
    assert_has(&report, "test_numpy_array_changes_in_place) ... ok");
    assert_has(&report, "test_refused_without_the_driver) ... ok");
}
