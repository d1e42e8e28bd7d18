//! Warplift's runtime, under the names that cuda-oxide programs use.
//!
//! Upstream has moved its names twice, and all three layouts work here:
//!
//! | Release | Its names |
//! | --- | --- |
//! | 0.2 | [`CudaContext`], [`LaunchConfig`] and [`memory`] at the root |
//! | 0.3 and 0.4 | The same under [`simt`] |
//! | 0.5 | [`Context`], [`Device`], [`Stream`], [`Event`], [`Module`] and [`Function`] |
//!
//! Where 0.5 changed what a name means, the earlier meaning holds:
//!
//! | In 0.5 | Here |
//! | --- | --- |
//! | `context.new_event()` | `context.new_event_with_flags(Some(0))`, which upstream has too |
//! | `Context::device_count()` is an `i32` | It is a `usize`, and `Device::device_count()` an `i32` |
//! | `buffer.slice(range)?` | `buffer.slice(range)`, which panics if the range is out of bounds |
//!
//! [`DeviceBuffer`] and [`PinnedHostBuffer`] take cuda-oxide's [`DeviceCopy`], and dereference to
//! Warplift's. For enums or other crates' vectors, make a [`warplift::DeviceBuffer`]: `into()` converts
//! either way.
//!
//! [`DriverError`] is `Copy`, so each distinct message is kept until the process ends. The pattern
//! `DriverError(code)` is written `DriverError { 0: code, .. }`.
//!
//! | Missing | Instead |
//! | --- | --- |
//! | `MemPool`, `RawDeviceBuffer`, `DeviceRepr`, cuRAND, and what else only cuTile uses | [`DeviceBuffer`], [`malloc_async`] |
//! | `borrow_raw`, except a stream's | Contexts are primary ones, which other libraries share |
//! | `EmbeddedModule`, and listing a program's bundles | One image holds every kernel |
//! | `ConstantHandle` | A constant's setters |
//! | In [`sys`]: textures, IPC, pools, `cuCtxCreate`, `cuLaunchKernelEx`, and graphs built node by node | [`launch_kernel_ex`], stream capture, [`vmm`] |

pub mod device_buffer;
mod element;
pub mod pinned_host_buffer;
mod raw;

pub use cuda_derive::DeviceCopy;
#[doc(hidden)]
pub use warplift::__private;
pub use warplift_runtime::compat::{ContextLimit, Device};
pub use warplift_runtime::error::{EmbeddedModuleError, IntoResult};
pub use warplift_runtime::launch::*;
pub use warplift_runtime::{
    Backend, CudaContext, CudaEvent, CudaFunction, CudaGraph, CudaModule, CudaStream, DeviceRange,
    DriverError, StreamPriorityRange, SyncPolicy, TmaLayout, TmaSwizzle, asynchronous, error,
    launch, memory, peer, sys, vmm,
};

pub use warplift_runtime::{
    CudaContext as Context, CudaEvent as Event, CudaFunction as Function, CudaModule as Module,
    CudaStream as Stream,
};

pub use self::context::init;
pub use self::device_buffer::DeviceBuffer;
pub use self::element::{CastElement, DeviceCopy};
pub use self::pinned_host_buffer::PinnedHostBuffer;
pub use self::raw::*;

/// Everything, where releases 0.3 and 0.4 have it.
pub mod simt {
    pub use crate::*;
}

/// Loaders of the program's own kernels. One image holds those of every package, so all load that.
pub mod embedded {
    use std::sync::Arc;

    pub use warplift::error::EmbeddedModuleError;
    use warplift::{CudaContext, CudaModule};

    /// Loads the program's kernels, which include those of the package.
    pub fn load_embedded_module(
        ctx: &Arc<CudaContext>,
        _package: &str,
    ) -> Result<Arc<CudaModule>, EmbeddedModuleError> {
        load_first_embedded_module(ctx)
    }

    /// Loads the program's kernels.
    pub fn load_first_embedded_module(
        ctx: &Arc<CudaContext>,
    ) -> Result<Arc<CudaModule>, EmbeddedModuleError> {
        warplift::__private::load(ctx)
    }
}

/// Devices.
pub mod context {
    pub use crate::{Backend, Context, ContextLimit, CudaContext, StreamPriorityRange, SyncPolicy};
    use warplift_runtime::{DriverError, sys};

    /// Chooses and starts the driver, as [`CudaContext::new`] does anyway. `flags` must be 0.
    ///
    /// # Safety
    /// It has no conditions, and is `unsafe` as cuda-oxide's is.
    pub unsafe fn init(flags: std::ffi::c_uint) -> Result<(), DriverError> {
        match flags {
            0 => CudaContext::device_count().map(drop),
            _ => Err(DriverError(sys::cudaError_enum_CUDA_ERROR_INVALID_VALUE)),
        }
    }
}

/// Events.
pub mod event {
    pub use crate::{CudaEvent, Event};
}

/// Loaded code.
pub mod module {
    pub use crate::{CudaFunction, CudaModule, Function, Module};
}

/// Streams.
pub mod stream {
    pub use crate::{CudaStream, Stream};
}
