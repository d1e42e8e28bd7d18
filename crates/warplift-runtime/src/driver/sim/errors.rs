//! Gives the simulator's errors CUDA's codes, and their places in the Rust source.

use warplift_abi::lines::{Lines, Place};
use warplift_sim::{Error, ErrorKind, Kernel};

use crate::DriverError;
use crate::driver::code;

/// The simulator's words, under the code that a GPU would give.
pub(super) fn convert(error: Error) -> DriverError {
    let is_before_launch = error.place().is_none();
    let status = match error.kind() {
        ErrorKind::Unsupported if is_before_launch => code::NOT_SUPPORTED,
        ErrorKind::OutOfMemory if is_before_launch => code::OUT_OF_MEMORY,
        ErrorKind::InvalidPtx if is_before_launch => code::INVALID_PTX,
        ErrorKind::NotFound => code::NOT_FOUND,
        ErrorKind::InvalidValue | ErrorKind::InvalidLaunch => code::INVALID_VALUE,
        ErrorKind::OutOfResources => code::LAUNCH_OUT_OF_RESOURCES,
        ErrorKind::InvalidCluster => code::INVALID_CLUSTER_SIZE,
        ErrorKind::GridTooLarge => code::COOPERATIVE_LAUNCH_TOO_LARGE,
        ErrorKind::Trap => code::LAUNCH_FAILED,
        ErrorKind::AssertionFailed => code::ASSERT,
        ErrorKind::IllegalAddress => code::ILLEGAL_ADDRESS,
        ErrorKind::MisalignedAddress => code::MISALIGNED_ADDRESS,
        ErrorKind::InvalidCall => code::INVALID_PC,
        ErrorKind::StackOverflow => code::HARDWARE_STACK_ERROR,
        ErrorKind::Deadlock => code::LAUNCH_TIMEOUT,
        _ => code::ILLEGAL_INSTRUCTION,
    };
    DriverError::detailed(status, error)
}

/// A launch's error, with its lines of source if the kernel has line information.
pub(super) fn explain(error: Error, kernel: &Kernel) -> DriverError {
    // A panic has a report of its own.
    if error.place().is_none()
        || matches!(error.kind(), ErrorKind::Trap | ErrorKind::AssertionFailed)
    {
        return convert(error);
    }
    let lines = Lines::new(kernel.ptx());
    let site = |(label, ptx_lines): (&str, Vec<u32>)| {
        let Place { file, line, column } = *lines.trace(&ptx_lines).first()?;
        Some(format!("\n  {}", format!("{label} at {file}:{line}:{column}").trim_start()))
    };
    let mut sites: String = error.sites().filter_map(site).collect();
    if sites.is_empty() {
        sites.push_str("\n  build with `--lineinfo` to see the line of source");
    }
    DriverError::detailed(convert(error.clone()).0, format_args!("{error}{sites}"))
}
