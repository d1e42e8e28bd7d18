//! The one trait that the runtime needs of a device, and the choice of who implements it.

mod choice;
mod cuda;
mod cuda_api;
mod cuda_h;
mod cuda_pool;
mod cuda_tensor_map;
pub(crate) mod embedded;
pub mod error;
pub(crate) mod ffi;
mod ffi_tensor_map;
mod handle;
mod header;
mod hip;
mod hip_api;
mod hip_h;
pub(crate) mod host_function;
mod opencl;
#[cfg(feature = "sim")]
mod pose;
pub(crate) mod replay;
mod shape;
#[cfg(feature = "sim")]
mod sim;
#[cfg(feature = "sim")]
mod sim_fault;
#[cfg(feature = "sim")]
mod sim_machine;
pub(crate) mod toolkit;
pub(crate) mod virtual_memory;

use std::ffi::{CStr, c_void};

pub use choice::Backend;
pub(crate) use choice::{backend, backend_for};
pub use shape::{DeviceLaunchLimits, LaunchConfig};
pub(crate) use shape::{Dim, Shape, volume};

use crate::DriverError;
use crate::error::Result;

/// A driver's name for a context, stream, event, module or function. Stream 0 is the default one.
pub(crate) type Handle = usize;

/// What a device is and can do.
#[derive(Clone, Debug)]
pub(crate) struct Properties {
    pub name: String,
    /// As `--arch` names it.
    pub arch: String,
    pub capability: (u32, u32),
    pub subgroup_size: u32,
    pub limits: crate::DeviceLaunchLimits,
    pub opt_in_shared_memory: u32,
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
    pub cooperative: bool,
    pub clusters: bool,
}

/// What a compiled kernel needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    /// The simulator leaves registers out of this, as counting them is slow.
    pub max_threads: u32,
    pub static_shared: u32,
    /// The most dynamic shared memory that a launch may ask for, until that is raised.
    pub dynamic_shared: u32,
    pub cluster: Option<Dim>,
}

/// A figure that only a compiler to machine code knows.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Resource {
    Registers,
    /// In a block, registers counted.
    MaxThreads,
    LocalBytes,
    ConstantBytes,
}

/// A question about how much of a launch fits on the device at once.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Occupancy {
    BlocksPerMultiprocessor,
    LargestCluster,
    ActiveClusters,
}

/// A number that a context keeps.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Setting {
    StackSize,
    HeapSize,
    /// A [`SyncPolicy`](crate::SyncPolicy)'s discriminant.
    SyncPolicy,
}

/// The most axes that a tensor has.
pub(crate) const MAX_RANK: usize = 5;

/// The arguments of `cuTensorMapEncodeTiled`. `strides` starts at the second axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TensorMap {
    pub data_type: u32,
    pub address: u64,
    /// From 1 to [`MAX_RANK`].
    pub rank: usize,
    pub sizes: [u64; MAX_RANK],
    pub strides: [u64; MAX_RANK],
    pub tile: [u32; MAX_RANK],
    pub steps: [u32; MAX_RANK],
    pub interleave: u32,
    pub swizzle: u32,
    pub promotion: u32,
    pub fill: u32,
}

/// A transfer of some number of bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Transfer {
    Upload {
        to: u64,
        from: *const u8,
    },
    Download {
        to: *mut u8,
        from: u64,
    },
    Copy {
        to: u64,
        from: u64,
    },
    /// A copy from the device of another context.
    Fetch {
        to: u64,
        from: u64,
        context: Handle,
    },
    Fill {
        to: u64,
        byte: u8,
    },
}

/// Where an allocation comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Device,
    /// The device's memory, in the order of this live stream. Either of these frees the other.
    Pool(Handle),
    /// Memory that the host can use at the same address, while other kernels run.
    Managed,
}

/// One context on one device.
///
/// Every method but `bind` may assume that `bind` ran on this thread. Handles must be live ones
/// from the same device, which is all that the `unsafe` methods require unless they say more.
pub(crate) trait Driver: Send + Sync {
    /// Makes this the calling thread's context.
    fn bind(&self) -> Result<()>;
    /// The driver's own names for the device and the context.
    fn handles(&self) -> (i32, Handle);
    fn properties(&self) -> Result<Properties>;
    fn setting(&self, setting: Setting) -> Result<usize>;
    fn set(&self, setting: Setting, value: usize) -> Result<()>;
    /// Waits for every stream.
    fn synchronize(&self) -> Result<()>;
    /// The entry that faulted, if the driver knows.
    fn faulted_kernel(&self) -> Option<&str> {
        None
    }

    /// Allocates at least one byte, aligned to [`ALIGNMENT`].
    fn allocate(&self, bytes: usize, source: Source) -> Result<u64>;
    unsafe fn free(&self, address: u64, source: Source) -> Result<()>;
    /// Free bytes, and all bytes.
    fn memory_info(&self) -> Result<(usize, usize)>;
    /// Whether this device can be given access to another's memory.
    fn can_reach(&self, device: i32) -> Result<bool>;
    /// Gives or withdraws access to the memory of another context's device.
    unsafe fn reach(&self, context: Handle, allowed: bool) -> Result<()>;
    /// Allocates host memory, aligned to [`ALIGNMENT`], and gives the device's address of it too.
    fn allocate_host(&self, bytes: usize) -> Result<(*mut u8, u64)>;
    unsafe fn free_host(&self, pointer: *mut u8) -> Result<()>;
    /// Whether an address that the host has a page at only stands for a live device allocation.
    fn is_device_memory(&self, address: u64) -> bool;
    /// Queues a transfer, whose memory must stay valid and unshared until it has run.
    unsafe fn transfer(&self, transfer: Transfer, bytes: usize, stream: Handle) -> Result<()>;

    fn create_stream(&self) -> Result<Handle>;
    unsafe fn destroy_stream(&self, stream: Handle) -> Result<()>;
    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()>;
    unsafe fn wait(&self, stream: Handle, event: Handle) -> Result<()>;
    /// Queues a function, which must not unwind. After a fault it never runs.
    unsafe fn call_host(&self, stream: Handle, function: Box<dyn FnOnce() + Send>) -> Result<()>;

    /// From now on, the stream's launches and transfers go into a graph.
    unsafe fn begin_capture(&self, stream: Handle) -> Result<()>;
    /// Whether anyone is capturing the stream. Only a driver that other libraries share need answer.
    unsafe fn is_capturing(&self, _stream: Handle) -> Result<bool> {
        Ok(false)
    }
    /// Gives that graph, ready to launch.
    unsafe fn end_capture(&self, stream: Handle) -> Result<Handle>;
    /// Queues a graph, whose modules and memory must stay valid until it has run.
    unsafe fn launch_graph(&self, graph: Handle, stream: Handle) -> Result<()>;
    unsafe fn destroy_graph(&self, graph: Handle) -> Result<()>;

    fn create_event(&self, flags: u32) -> Result<Handle>;
    unsafe fn destroy_event(&self, event: Handle) -> Result<()>;
    unsafe fn record(&self, event: Handle, stream: Handle) -> Result<()>;
    unsafe fn synchronize_event(&self, event: Handle) -> Result<()>;
    unsafe fn is_complete(&self, event: Handle) -> Result<bool>;
    unsafe fn elapsed_ms(&self, start: Handle, end: Handle) -> Result<f32>;

    fn encode_tensor_map(&self, map: &TensorMap) -> Result<[u64; 16]>;

    /// Loads text with no final NUL, or a binary.
    fn load_module(&self, code: &[u8]) -> Result<Handle>;
    unsafe fn unload_module(&self, module: Handle) -> Result<()>;
    unsafe fn global(&self, module: Handle, name: &CStr) -> Result<(u64, usize)>;
    unsafe fn function(&self, module: Handle, name: &CStr) -> Result<(Handle, Needs)>;
    unsafe fn resource(&self, function: Handle, resource: Resource) -> Result<u32>;
    unsafe fn allow_dynamic_shared(&self, function: Handle, bytes: u32) -> Result<()>;
    unsafe fn occupancy(&self, function: Handle, what: Occupancy, shape: &Shape) -> Result<u32>;
    /// Queues a launch. `params` points to each parameter's bytes, which are copied at once.
    unsafe fn launch(
        &self,
        function: Handle,
        shape: &Shape,
        stream: Handle,
        params: &mut [*mut c_void],
    ) -> Result<()>;
}

/// The least alignment of an allocation.
pub(crate) const ALIGNMENT: usize = 256;

/// The code of the error when there is no driver or no GPU, as opposed to a broken driver.
const ABSENT: ffi::CUresult = ffi::cudaError_enum_CUDA_ERROR_NO_DEVICE;

/// Opens a context on a device of this backend.
pub(crate) fn open(backend: Backend, ordinal: usize) -> Result<Box<dyn Driver>> {
    match backend {
        Backend::Cuda => Ok(Box::new(cuda::Cuda::open(ordinal)?)),
        Backend::Hip => Ok(Box::new(hip::Hip::open(ordinal)?)),
        Backend::OpenCl => Ok(Box::new(opencl::OpenCl::open(ordinal)?)),
        #[cfg(feature = "sim")]
        Backend::Simulator => Ok(Box::new(sim::Simulator::open(ordinal)?)),
        #[cfg(not(feature = "sim"))]
        Backend::Simulator => Err(no_simulator()),
    }
}

/// How many devices the backend of this process has.
pub(crate) fn device_count() -> Result<usize> {
    match backend()? {
        Backend::Cuda => cuda::device_count(),
        Backend::Hip => Ok(hip_api::load()?.devices),
        Backend::OpenCl => opencl::device_count(),
        #[cfg(feature = "sim")]
        Backend::Simulator => sim_machine::devices().map(<[_]>::len),
        #[cfg(not(feature = "sim"))]
        Backend::Simulator => Err(no_simulator()),
    }
}

#[cfg(not(feature = "sim"))]
fn no_simulator() -> DriverError {
    DriverError::detailed(
        ffi::cudaError_enum_CUDA_ERROR_NOT_SUPPORTED,
        "this program was built without the simulator: turn on Warplift's `sim` feature",
    )
}

/// A callback for C, and the argument with which it must be called at most once.
///
/// The function leaks if queueing it fails, as the error may be an earlier launch's.
fn for_c(function: Box<dyn FnOnce() + Send>) -> (unsafe extern "C" fn(*mut c_void), *mut c_void) {
    unsafe extern "C" fn run(function: *mut c_void) {
        // SAFETY: the driver passes on the box from below, at most once.
        (unsafe { Box::<Box<dyn FnOnce() + Send>>::from_raw(function.cast()) })();
    }
    (run, Box::into_raw(Box::new(function)).cast())
}

fn no_such_device(ordinal: usize, count: usize) -> DriverError {
    DriverError::detailed(
        ffi::cudaError_enum_CUDA_ERROR_INVALID_DEVICE,
        format_args!("there is no device {ordinal}: the last is device {}", count - 1),
    )
}
