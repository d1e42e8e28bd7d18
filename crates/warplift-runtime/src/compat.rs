//! The methods that only cuda-oxide's programs call. `compat/` can't add them to this crate's types.

use std::ffi::c_void;
use std::sync::Arc;

use crate::error::IntoResult;
use crate::memory::loan::foreign_stream;
use crate::{CudaContext, CudaEvent, CudaModule, CudaStream, DriverError, sys};

/// A device, by its number. It holds no context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    ordinal: usize,
    device: sys::CUdevice,
}

impl Device {
    /// Finds a device, counting from 0.
    pub fn new(ordinal: usize) -> Result<Self, DriverError> {
        crate::driver::require_device(ordinal, CudaContext::device_count()?)?;
        let mut device = 0;
        // SAFETY: it writes to a local.
        unsafe { sys::cuDeviceGet(&raw mut device, ordinal as i32) }.result()?;
        Ok(Self { ordinal, device })
    }

    /// How many devices there are.
    pub fn device_count() -> Result<i32, DriverError> {
        CudaContext::device_count().map(|count| count as i32)
    }

    /// Its number.
    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// The driver's name for it.
    pub fn cu_device(&self) -> sys::CUdevice {
        self.device
    }

    /// Its product name.
    pub fn name(&self) -> Result<String, DriverError> {
        let mut name = [0_u8; 256];
        // SAFETY: the array has that room.
        unsafe { sys::cuDeviceGetName(name.as_mut_ptr().cast(), 256, self.device) }.result()?;
        Ok(std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into())
    }

    /// Opens it, as [`CudaContext::new`] does.
    pub fn primary_context(&self) -> Result<Arc<CudaContext>, DriverError> {
        CudaContext::new(self.ordinal)
    }
}

/// A limit of a context. [`sys::cuCtxSetLimit`] says which ones the simulator obeys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ContextLimit {
    /// The bytes of each thread's stack.
    StackSize = sys::CUlimit_enum_CU_LIMIT_STACK_SIZE,
    /// The bytes that hold what CUDA C++ prints. Setting it can also grow Rust's print buffer.
    PrintfFifoSize = sys::CUlimit_enum_CU_LIMIT_PRINTF_FIFO_SIZE,
    /// The bytes of the heap that kernels allocate from.
    MallocHeapSize = sys::CUlimit_enum_CU_LIMIT_MALLOC_HEAP_SIZE,
    /// How deeply kernels that wait for their own launches can nest.
    DevRuntimeSyncDepth = sys::CUlimit_enum_CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH,
    /// How many launches by kernels can be pending.
    DevRuntimePendingLaunchCount = sys::CUlimit_enum_CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT,
    /// The bytes that L2 fetches at once.
    MaxL2FetchGranularity = sys::CUlimit_enum_CU_LIMIT_MAX_L2_FETCH_GRANULARITY,
    /// The bytes of L2 that are kept for persisting accesses.
    PersistingL2CacheSize = sys::CUlimit_enum_CU_LIMIT_PERSISTING_L2_CACHE_SIZE,
}

impl CudaContext {
    /// Its device.
    pub fn device(&self) -> Device {
        Device { ordinal: self.ordinal(), device: self.cu_device() }
    }

    /// The driver's name for the device of this number.
    pub fn raw_device(ordinal: usize) -> Result<sys::CUdevice, DriverError> {
        Ok(Device::new(ordinal)?.device)
    }

    /// As [`device_name`](Self::device_name).
    pub fn name(&self) -> Result<String, DriverError> {
        self.device_name()
    }

    /// The size of the device's L2 cache.
    pub fn l2_cache_size_bytes(&self) -> Result<usize, DriverError> {
        let which = sys::CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
        let mut bytes = 0;
        // SAFETY: it writes to a local.
        unsafe { sys::cuDeviceGetAttribute(&raw mut bytes, which, self.cu_device()) }.result()?;
        Ok(bytes as usize)
    }

    /// The value of a limit.
    pub fn limit(&self, limit: ContextLimit) -> Result<usize, DriverError> {
        self.bind_to_thread()?;
        let mut value = 0;
        // SAFETY: it writes to a local.
        unsafe { sys::cuCtxGetLimit(&raw mut value, limit as u32) }.result()?;
        Ok(value)
    }

    /// Sets a limit.
    pub fn set_limit(&self, limit: ContextLimit, value: usize) -> Result<(), DriverError> {
        match limit {
            ContextLimit::StackSize => return self.set_stack_size(value),
            ContextLimit::MallocHeapSize => return self.set_heap_size(value),
            ContextLimit::PrintfFifoSize if value > self.print_buffer_size() => {
                self.set_print_buffer_size(value)?;
            }
            _ => {}
        }
        self.bind_to_thread()?;
        // SAFETY: it takes no handle and no memory.
        unsafe { sys::cuCtxSetLimit(limit as u32, value) }.result()
    }

    /// As [`new_event`](Self::new_event).
    pub fn new_event_with_flags(
        self: &Arc<Self>,
        flags: Option<sys::CUevent_flags>,
    ) -> Result<CudaEvent, DriverError> {
        self.new_event(flags)
    }

    /// As [`load_module_from_image`](Self::load_module_from_image).
    ///
    /// # Safety
    /// It has no conditions, and is `unsafe` as cuda-oxide's is.
    pub unsafe fn load_module_from_bytes(
        self: &Arc<Self>,
        image: &[u8],
    ) -> Result<Arc<CudaModule>, DriverError> {
        self.load_module_from_image(image)
    }
}

impl CudaEvent {
    /// As [`elapsed_ms`](Self::elapsed_ms).
    pub fn elapsed_time(&self, end: &Self) -> Result<f32, DriverError> {
        self.elapsed_ms(end)
    }
}

impl CudaStream {
    /// A stream that is someone else's to destroy.
    ///
    /// # Safety
    /// The handle must name one stream of this context, on every thread, for as long as the result
    /// or any buffer that it has used lives.
    pub unsafe fn borrow_raw(stream: *mut c_void, context: &Arc<CudaContext>) -> Arc<Self> {
        // SAFETY: the caller's promise.
        unsafe { foreign_stream(context, stream.cast(), ()) }
    }

    /// As [`wait`](Self::wait).
    pub fn wait_event(&self, event: &CudaEvent) -> Result<(), DriverError> {
        self.wait(event)
    }

    /// Sends its work into a graph until [`end_capture`](Self::end_capture).
    ///
    /// # Safety
    /// As for [`sys::cuStreamBeginCapture_v2`].
    pub unsafe fn begin_capture(&self, mode: sys::CUstreamCaptureMode) -> Result<(), DriverError> {
        self.context().bind_to_thread()?;
        // SAFETY: the caller's promise.
        unsafe { sys::cuStreamBeginCapture_v2(self.cu_stream(), mode) }.result()
    }

    /// Ends its capture, and gives the graph.
    ///
    /// # Safety
    /// As for [`sys::cuStreamEndCapture`].
    pub unsafe fn end_capture(&self) -> Result<sys::CUgraph, DriverError> {
        self.context().bind_to_thread()?;
        let mut graph = std::ptr::null_mut();
        // SAFETY: the caller's promise.
        unsafe { sys::cuStreamEndCapture(self.cu_stream(), &raw mut graph) }.result()?;
        Ok(graph)
    }
}
