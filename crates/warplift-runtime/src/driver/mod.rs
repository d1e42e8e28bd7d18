//! The one trait that the runtime needs of a device, and those who implement it.

mod choice;
pub(crate) mod embedded;
pub mod error;
pub(crate) mod ffi;
mod ffi_tensor_map;
mod gpu;
mod handle;
pub(crate) mod host_function;
mod opencl;
pub(crate) mod replay;
mod shape;
#[cfg(feature = "sim")]
mod sim;
pub(crate) mod toolkit;
mod types;
pub(crate) mod virtual_memory;

use std::ffi::{CStr, c_void};

pub use self::choice::Backend;
pub(crate) use self::choice::{provider, provider_for};
use self::error::{DriverError, Result};
pub(crate) use self::ffi::code;
#[cfg(feature = "compat")]
pub(crate) use self::gpu::cuda::symbol as cuda_symbol;
use self::replay::Node;
pub use self::shape::{DeviceLaunchLimits, LaunchConfig};
pub(crate) use self::shape::{Dim, Shape, volume};
pub use self::types::SyncPolicy;
pub(crate) use self::types::*;

/// The least alignment of an allocation.
pub(crate) const ALIGNMENT: usize = 256;

/// A backend as a whole.
pub(crate) struct Provider {
    pub backend: Backend,
    /// Starts it. It fails with `NO_DEVICE` if it is not installed or has no device, and with another
    /// code if it is broken.
    pub device_count: fn() -> Result<usize>,
    /// Opens a context on a device that exists.
    pub open: fn(usize) -> Result<Opened>,
    pub capabilities: Capabilities,
}

type Opened = (Box<dyn Driver>, Properties);

/// How backends differ in ways that the rest of the runtime must allow for.
pub(crate) struct Capabilities {
    /// Whether a kernel's panic makes a wait fail. If not, the runtime looks for a report itself.
    pub traps: bool,
    /// Whether a kernel's fault keeps the work that its context has queued from running.
    pub stops_at_fault: bool,
    /// Whether all contexts of a device are one, which a fault in any of them ends.
    pub has_primary_context: bool,
    /// Whether a graph can be destroyed while its launches are still running.
    pub keeps_running_graphs: bool,
    /// Whether the time between two events says how fast a device is.
    pub keeps_time: bool,
    /// Whether a stream can be in order with the default stream, with no events.
    #[cfg_attr(not(feature = "compat"), expect(dead_code))]
    pub has_blocking_streams: bool,
    /// Whether it is NVIDIA's driver, which `sys` passes its calls to.
    #[cfg_attr(not(feature = "compat"), expect(dead_code))]
    pub has_cuda_api: bool,
    pub virtual_memory: Option<fn(virtual_memory::Request) -> Result<u64>>,
}

/// One context on one device.
///
/// Every method but `bind` may assume that `bind` ran on this thread. Handles must be live ones
/// from the same device, which is all that the `unsafe` methods require unless they say more.
/// By default a graph is a list of calls, which [`replay`] makes again.
pub(crate) trait Driver: Send + Sync {
    /// Makes this the calling thread's context.
    fn bind(&self) -> Result<()> {
        Ok(())
    }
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
    fn can_access_peer(&self, device: i32) -> Result<bool>;
    /// Gives or withdraws access to the memory of another context's device.
    unsafe fn set_peer_access(&self, context: Handle, allowed: bool) -> Result<()>;
    /// Whether an address is in device memory. A driver may reserve the host's page at such an address.
    fn is_device_memory(&self, address: u64) -> bool;
    /// Whether a copy within the device can use an address.
    #[cfg(feature = "compat")]
    fn can_copy_at(&self, address: u64) -> bool {
        self.is_device_memory(address)
    }
    /// Says that the allocation at an address holds values with padding, which a checker must allow for.
    fn allow_padding(&self, _address: u64) {}
    /// Queues a transfer, whose memory must stay valid and unshared until it has run.
    unsafe fn transfer(&self, transfer: Transfer, bytes: usize, stream: Handle) -> Result<()>;

    fn create_stream(&self) -> Result<Handle>;
    /// The same with `cuStreamCreate`'s flags, and a priority that is clamped to the device's range.
    fn create_stream_with(&self, _flags: u32, _priority: i32) -> Result<Handle> {
        self.create_stream()
    }
    /// The lowest priority, and the highest, which is the smaller number.
    fn priority_range(&self) -> Result<(i32, i32)> {
        Ok((0, 0))
    }
    unsafe fn priority(&self, _stream: Handle) -> Result<i32> {
        Ok(0)
    }
    /// Whether all its work has run.
    unsafe fn is_idle(&self, stream: Handle) -> Result<bool>;
    unsafe fn destroy_stream(&self, stream: Handle) -> Result<()>;
    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()>;
    unsafe fn wait(&self, stream: Handle, event: Handle) -> Result<()>;
    /// Queues a function, which must not unwind. After a fault it never runs.
    unsafe fn call_host(&self, stream: Handle, function: Box<dyn FnOnce() + Send>) -> Result<()>;

    /// From now on, the stream's launches and transfers go into a graph.
    unsafe fn begin_capture(&self, stream: Handle) -> Result<()> {
        replay::begin(stream);
        Ok(())
    }
    /// Whether anyone is capturing the stream.
    unsafe fn is_capturing(&self, stream: Handle) -> Result<bool> {
        Ok(replay::is_capturing(stream))
    }
    /// Gives that graph, ready to launch.
    unsafe fn end_capture(&self, stream: Handle) -> Result<Handle> {
        Ok(handle::into_handle(replay::end(stream)))
    }
    /// Queues a graph, whose modules and memory must stay valid until it has run.
    unsafe fn launch_graph(&self, graph: Handle, stream: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe {
            handle::borrow::<Vec<Node>>(graph).iter().try_for_each(|node| node.replay(self, stream))
        }
    }
    unsafe fn destroy_graph(&self, graph: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { handle::destroy::<Vec<Node>>(graph) }
    }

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

/// Fails unless a device is among the first `count`.
pub(crate) fn require_device(ordinal: usize, count: usize) -> Result<()> {
    let why = format_args!("there is no device {ordinal}: the last is device {}", count - 1);
    if ordinal < count { Ok(()) } else { Err(DriverError::detailed(code::INVALID_DEVICE, why)) }
}
