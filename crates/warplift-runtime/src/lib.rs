//! Warplift's contexts, streams, buffers and launches.
//!
//! Everything here runs on CUDA, HIP, OpenCL or the simulator, through the one trait in `driver`.

#![cfg_attr(feature = "compat", allow(clippy::clone_on_copy, reason = "for errors"))]

// Imports run one way: driver, reports, streams, memory, modules, sys, launch, compat,
// asynchronous, failure, append_queue, autotune.
mod append_queue;
pub mod asynchronous;
mod autotune;
#[cfg(feature = "compat")]
pub mod compat;
mod driver;
mod failure;
pub mod launch;
pub mod memory;
mod modules;
mod reports;
mod streams;
pub mod sys;

#[doc(hidden)]
pub mod __private;

pub use append_queue::AppendQueue;
pub use driver::error::{self, DriverError};
pub use driver::{Backend, LaunchConfig, SyncPolicy};
pub use failure::{Error, Result};
pub use launch::raw::{launch_kernel, launch_kernel_on_stream};
pub use launch::{
    Auto, LaunchConfig1D, LaunchConfig2D, LaunchConfig3D, LaunchContractError, LaunchShape,
    PreparedLaunch, RowWidth,
};
#[cfg(feature = "ndarray")]
pub use memory::arrays::ToNdarray;
pub use memory::buffer_view::{DeviceSlice, DeviceSliceMut};
pub use memory::device_buffer::{AtomicElement, DeviceBuffer, DeviceCopy};
pub use memory::device_range::DeviceRange;
pub use memory::nd_buffer::NdBuffer;
pub use memory::offsets::Offsets;
pub use memory::pinned_host_buffer::PinnedHostBuffer;
pub use memory::tma_layout::{TmaElement, TmaLayout, TmaSwizzle};
pub use memory::{peer, vmm};
pub use modules::module::{CudaFunction, CudaModule};
pub use streams::context::CudaContext;
pub use streams::event::CudaEvent;
pub use streams::graph::CudaGraph;
pub use streams::priority::StreamPriorityRange;
pub use streams::stream::CudaStream;

/// A context on any vendor's device.
pub type GpuContext = CudaContext;
/// A stream on any vendor's device.
pub type GpuStream = CudaStream;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex. No user code runs under ours, so a poisoned one still holds a usable value.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic if that is closed.
fn warn(text: impl std::fmt::Display) {
    let _ =
        std::io::Write::write_all(&mut std::io::stderr(), format!("warplift: {text}\n").as_bytes());
}
