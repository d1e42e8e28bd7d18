//! What both harnesses need for a launch: a context, and a check that the launch was accepted.

use std::sync::{Arc, OnceLock};

use warplift::{Backend, CudaContext, DriverError, LaunchContractError};

/// A new context, in which kernels' statics start afresh.
pub fn context() -> Result<Arc<CudaContext>, DriverError> {
    // A GPU's primary context is destroyed with its last handle, and is slow to create again.
    static KEPT: OnceLock<Arc<CudaContext>> = OnceLock::new();
    if KEPT.get().is_none() {
        let first = CudaContext::new(0)?;
        if !matches!(first.backend(), Backend::Cuda | Backend::Hip) {
            return Ok(first);
        }
        KEPT.get_or_init(|| first);
    }
    CudaContext::new(0)
}

/// Panics if a safe launch was refused, so that no test mistakes a refusal for a kernel's panic.
#[track_caller]
pub fn accepted(launch: Result<(), LaunchContractError>) -> Result<(), DriverError> {
    match launch {
        Ok(()) => Ok(()),
        Err(LaunchContractError::Driver(error)) => Err(error),
        Err(refusal) => panic!("{refusal}"),
    }
}
