//! The Python extension in `examples/python`, built by maturin and run by its own tests.

use std::fs;
use std::process::Command;

use warplift_test_support::{Project, Run, python, root};

use crate::assert_has;

fn tests(project: &Project) -> Command {
    project.command(&python::with_numpy().join("python"), "-m unittest -v test_kernels")
}

/// The example in `warplift-dlpack`'s docs, which only an extension can link.
fn documented() -> String {
    let source = fs::read_to_string(root().join("crates/warplift-dlpack/src/lib.rs")).unwrap();
    let code = source.split("//! ```").nth(1).unwrap().replace("//!", "");
    format!("pub mod documented {{ {code} }}")
}

#[test]
#[ignore = "needs Python: `.ci/run` and `cargo xtask test-builds` run it"]
fn host_and_gpu_arrays_and_pytorch_on_the_test_driver() {
    let project = python::extension("python", "--no-default-features", &documented());
    let report = tests(&project).on_test_driver().succeeds().stderr;
    assert_has(&report, "OK (skipped=3)");
    let mut operator = project.command(&python::with_torch().join("python"), "test_torch.py cpu");
    assert_has(&operator.on_test_driver().succeeds().stdout, "all agree");
    println!("skipped: this needs CuPy, PyTorch or the simulator");
}

#[test]
#[ignore = "run `cargo xtask test-builds`"]
fn a_release_wheel_on_the_simulator() {
    let project = python::extension("python-release", "--release", "");
    let report = tests(&project).on_simulator().succeeds().stderr;
    assert_has(&report, "test_numpy_array_changes_in_place) ... ok");
    assert_has(&report, "test_refused_without_the_driver) ... ok");
}
