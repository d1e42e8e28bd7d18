//! Finds out what would run the kernels of a program started now, by asking the same runtime.

use std::env;
use std::sync::Arc;

use warplift_runtime::__private::choose_backend;
use warplift_runtime::sys::cudaError_enum_CUDA_ERROR_NO_DEVICE as NO_DEVICE;
use warplift_runtime::{Backend, CudaContext, DriverError};

/// What would run kernels.
pub enum Device {
    /// The first GPU.
    Gpu(Arc<CudaContext>),
    /// The simulator, and why.
    Simulator(String),
}

/// The device, or why a program with code of these families would get none.
pub fn find(families: u32) -> Result<Device, DriverError> {
    // This tool has no simulator of its own to fall back on.
    let forced = env::var_os("WARPLIFT_DEVICE").unwrap_or_default();
    if forced == "sim" {
        return Ok(Device::Simulator("WARPLIFT_DEVICE is `sim`".into()));
    }
    match choose_backend(families).and_then(|_| CudaContext::new(0)) {
        Ok(context) if context.backend() != Backend::Simulator => Ok(Device::Gpu(context)),
        Ok(_) => Ok(Device::Simulator("no GPU was found".into())),
        Err(absent) if absent.0 == NO_DEVICE && forced.is_empty() => {
            Ok(Device::Simulator(absent.to_string()))
        }
        Err(error) => Err(error),
    }
}
