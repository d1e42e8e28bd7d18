//! The skips that are expected. Any other fails its check.
//!
//! A test skips by printing a line like `skipped: this needs two GPUs`.

use warplift_test_support::conda;

/// What is skipped on every machine: part of a check's title, the reason that the test gives, and why
/// that is accepted.
const ALWAYS: &[(&str, &str, &str)] = &[
    ("`interop` tests", "this needs the CUDA driver", "the pack runs these on the test driver"),
    ("on PoCL", "this needs masks of lanes", "the simulator runs these"),
    ("the benchmark's results", "this needs the CUDA driver, for launch", "the pack runs that row"),
    ("the pack", "this needs the plain simulator", "the suite runs these on the simulator"),
    ("the pack", "this needs cuBLAS", "the test driver has only the call that another test makes"),
    (
        "the Python example",
        "this needs CuPy, PyTorch or the simulator",
        "their GPU arrays need a GPU, and `test-builds` has the last",
    ),
];

/// What a developer's machine may skip, and CI may not.
const OUTSIDE_CI: [&str; 3] = [
    conda::MISSING,
    "HIP's headers are not installed, nor under ROCM_PATH",
    "this machine has a CUDA driver of its own",
];

/// Why the check of this title may skip for this reason, if it may.
pub fn excuse(title: &str, reason: &str, is_ci: bool) -> Option<&'static str> {
    let listed = ALWAYS.iter().find(|row| title.contains(row.0) && reason == row.1);
    let is_the_machines = !is_ci && OUTSIDE_CI.contains(&reason);
    listed.map(|row| row.2).or(is_the_machines.then_some("CI runs it"))
}
