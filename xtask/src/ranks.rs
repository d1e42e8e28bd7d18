//! The examples that call NCCL and cuBLAS, on the test driver's stand-ins for those.

use std::env;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Result, ensure};
use warplift_test_support::{Run, command, test_driver_folder};

/// Runs them from the `interop` suite's executable, on four devices.
pub fn check(suite: &Path) -> Result<()> {
    // Other tests would call more of cuBLAS than there is, so the driver's folder lacks this name.
    let folder = tempfile::tempdir()?;
    symlink(test_driver_folder().join("libcuda.so"), folder.path().join("libcublas.so"))?;
    let mut tests = command(suite);
    tests.args(["--show-output", "--test-threads=1", "ranks::", "cublas"]).on_test_driver();
    tests.env("LD_LIBRARY_PATH", env::join_paths([test_driver_folder(), folder.path()])?);
    let printed = tests.env("WARPLIFT_TEST_DRIVER", "four").succeeds().stdout;
    print!("{printed}");
    ensure!(printed.contains("4 ranks: 4096 cells"), "the solver did not run on four devices");
    Ok(())
}
