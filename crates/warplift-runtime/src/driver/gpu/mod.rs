//! The driver trait on CUDA, and on HIP, which has most of CUDA's driver API under other names.

pub(super) mod cuda;
mod headers;
pub(super) mod hip;
mod library;
mod pool;
mod tensor_map;
mod virtual_memory;

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::ptr::null_mut;

use self::headers::shared::*;
use self::library::{Table, call};
use self::pool::Pool;
use super::*;

/// What differs between the two. A method that [`Driver`] has too is as it is there.
trait Vendor: Send + Sync {
    fn bind(&self) -> Result<()>;
    /// The context's flags.
    fn flags(&self) -> Result<c_uint>;
    fn set_sync_policy(&self, policy: c_uint) -> Result<()>;
    /// The driver's number for the size of the stack or the heap, unless that can't be this large.
    fn limit(&self, setting: Setting, bytes: usize) -> Result<CUlimit>;
    fn set_peer_access(&self, context: Handle, allowed: bool) -> Result<()>;
    unsafe fn transfer(&self, transfer: Transfer, bytes: usize, stream: Handle) -> Result<()>;
    fn encode_tensor_map(&self, map: &TensorMap) -> Result<[u64; 16]>;
    fn load_module(&self, code: &[u8]) -> Result<Handle>;
    /// Gives up what was kept for a module, to be dropped once that is unloaded.
    fn take_code(&self, _module: Handle) -> Option<Vec<u64>> {
        None
    }
    /// A kernel's first limit on dynamic shared memory, and the cluster that it requires.
    fn launch_limits(&self, function: Handle) -> Result<(u32, Option<Dim>)>;
    fn allow_dynamic_shared(&self, function: Handle, bytes: u32) -> Result<()>;
    fn cluster_occupancy(&self, function: Handle, what: Occupancy, shape: &Shape) -> Result<c_int>;
    /// Queues or refuses a launch that the plain call can't be given, and says whether this was one.
    unsafe fn launch(
        &self,
        function: Handle,
        shape: &Shape,
        stream: Handle,
        params: *mut *mut c_void,
    ) -> Result<bool>;
}

/// A context on one of either's devices.
struct Gpu {
    api: &'static Table<Calls>,
    device: c_int,
    /// It comes before `vendor`, to be dropped while the context lives.
    pool: Option<Pool>,
    /// Allocates managed memory, if the host can use that while kernels run. Pinned memory stands in.
    allocate_managed: Option<fn(usize) -> Result<u64>>,
    /// Beyond those for portable, mapped memory.
    pinned_flags: c_uint,
    vendor: Box<dyn Vendor>,
}

impl Table<Calls> {
    fn attribute(&self, function: Handle, attribute: CUfunction_attribute) -> Result<u32> {
        Ok(call!(self => cuFuncGetAttribute(attribute, function))? as u32)
    }

    fn is_capturing(&self, stream: Handle) -> Result<bool> {
        let mut status = 0;
        call!(self, cuStreamIsCapturing(stream, &raw mut status)).map(|()| status != 0)
    }
}

/// The text before the first NUL.
fn c_text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into()
}

/// The answer to a query, for which "not yet" is no failure.
fn is_ready(outcome: Result<()>) -> Result<bool> {
    match outcome {
        Err(error) if error.0 == code::NOT_READY => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

impl Driver for Gpu {
    fn bind(&self) -> Result<()> {
        self.vendor.bind()
    }

    fn setting(&self, setting: Setting) -> Result<usize> {
        if setting == Setting::SyncPolicy {
            return Ok((self.vendor.flags()? & CU_CTX_SCHED_MASK) as usize);
        }
        let limit = self.vendor.limit(setting, 0)?;
        call!(self.api => cuCtxGetLimit(limit))
    }

    fn set(&self, setting: Setting, value: usize) -> Result<()> {
        if setting == Setting::SyncPolicy {
            return self.vendor.set_sync_policy(value as c_uint);
        }
        call!(self.api, cuCtxSetLimit(self.vendor.limit(setting, value)?, value))
    }

    fn synchronize(&self) -> Result<()> {
        call!(self.api, cuCtxSynchronize())
    }

    fn allocate(&self, bytes: usize, source: Source) -> Result<u64> {
        let plain = || call!(self.api => cuMemAlloc_v2(bytes));
        match source {
            Source::Pool(stream) if let Some(pool) = &self.pool => pool.allocate(bytes, stream),
            Source::Device | Source::Pool(_) => plain().or_else(|error| {
                let may_fit =
                    error.0 == code::OUT_OF_MEMORY && self.pool.as_ref().is_some_and(Pool::trim);
                if may_fit { plain() } else { Err(error) }
            }),
            Source::Managed if let Some(allocate) = self.allocate_managed => allocate(bytes),
            // With unified addressing, the device has this memory at the host's address.
            Source::Managed | Source::Pinned => {
                let flags =
                    CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | self.pinned_flags;
                Ok(call!(self.api => cuMemHostAlloc(bytes, flags))? as u64)
            }
        }
    }

    unsafe fn free(&self, address: u64, source: Source) -> Result<()> {
        match source {
            Source::Pool(stream) if let Some(pool) = &self.pool => {
                return pool.free(address, stream);
            }
            Source::Pool(stream) => call!(self.api, cuStreamSynchronize(stream))?,
            Source::Device => {}
            Source::Managed if self.allocate_managed.is_some() => {}
            Source::Managed | Source::Pinned => {
                return call!(self.api, cuMemFreeHost(address as _));
            }
        }
        call!(self.api, cuMemFree_v2(address))
    }

    fn memory_info(&self) -> Result<(usize, usize)> {
        let mut total = 0;
        let free = call!(self.api => cuMemGetInfo_v2(&raw mut total))?;
        Ok((free + self.pool.as_ref().map_or(Ok(0), Pool::idle_bytes)?, total))
    }

    fn can_access_peer(&self, device: i32) -> Result<bool> {
        Ok(call!(self.api => cuDeviceCanAccessPeer(self.device, device))? != 0)
    }

    unsafe fn set_peer_access(&self, context: Handle, allowed: bool) -> Result<()> {
        self.vendor.set_peer_access(context, allowed)
    }

    fn is_device_memory(&self, address: u64) -> bool {
        let get = |attribute| {
            let mut value = 0_u32;
            call!(self.api, cuPointerGetAttribute((&raw mut value).cast(), attribute, address))
                .map(|()| value)
        };
        // The driver counts managed memory as the device's, though the host can borrow from it.
        get(CU_POINTER_ATTRIBUTE_MEMORY_TYPE) == Ok(CU_MEMORYTYPE_DEVICE)
            && get(CU_POINTER_ATTRIBUTE_IS_MANAGED) == Ok(0)
    }

    unsafe fn transfer(&self, transfer: Transfer, bytes: usize, stream: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { self.vendor.transfer(transfer, bytes, stream) }
    }

    fn create_stream(&self) -> Result<Handle> {
        call!(self.api => cuStreamCreate(CU_STREAM_NON_BLOCKING))
    }

    fn create_stream_with(&self, flags: u32, priority: i32) -> Result<Handle> {
        call!(self.api => cuStreamCreateWithPriority(flags, priority))
    }

    fn priority_range(&self) -> Result<(i32, i32)> {
        let mut greatest = 0;
        Ok((call!(self.api => cuCtxGetStreamPriorityRange(&raw mut greatest))?, greatest))
    }

    unsafe fn priority(&self, stream: Handle) -> Result<i32> {
        let mut priority = 0;
        call!(self.api, cuStreamGetPriority(stream, &raw mut priority)).map(|()| priority)
    }

    unsafe fn is_idle(&self, stream: Handle) -> Result<bool> {
        is_ready(call!(self.api, cuStreamQuery(stream)))
    }

    unsafe fn destroy_stream(&self, stream: Handle) -> Result<()> {
        call!(self.api, cuStreamDestroy_v2(stream))
    }

    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()> {
        call!(self.api, cuStreamSynchronize(stream))
    }

    unsafe fn wait(&self, stream: Handle, event: Handle) -> Result<()> {
        call!(self.api, cuStreamWaitEvent(stream, event, 0))
    }

    /// The function leaks if queueing it fails, as the error may be an earlier launch's.
    unsafe fn call_host(&self, stream: Handle, function: Box<dyn FnOnce() + Send>) -> Result<()> {
        unsafe extern "C" fn run(function: *mut c_void) {
            // SAFETY: the driver passes on the box from below, at most once.
            (unsafe { Box::<Box<dyn FnOnce() + Send>>::from_raw(function.cast()) })();
        }
        call!(
            self.api,
            cuLaunchHostFunc(stream, Some(run), Box::into_raw(Box::new(function)).cast())
        )
    }

    unsafe fn begin_capture(&self, stream: Handle) -> Result<()> {
        // The other modes forbid allocating meanwhile, in this thread or in all.
        call!(self.api, cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_RELAXED))
    }

    unsafe fn is_capturing(&self, stream: Handle) -> Result<bool> {
        self.api.is_capturing(stream)
    }

    unsafe fn end_capture(&self, stream: Handle) -> Result<Handle> {
        let mut graph = 0;
        call!(self.api, cuStreamEndCapture(stream, &raw mut graph))?;
        let executable = call!(self.api => cuGraphInstantiateWithFlags(graph, 0));
        let _ = call!(self.api, cuGraphDestroy(graph));
        executable
    }

    unsafe fn launch_graph(&self, graph: Handle, stream: Handle) -> Result<()> {
        call!(self.api, cuGraphLaunch(graph, stream))
    }

    unsafe fn destroy_graph(&self, graph: Handle) -> Result<()> {
        call!(self.api, cuGraphExecDestroy(graph))
    }

    fn create_event(&self, flags: u32) -> Result<Handle> {
        call!(self.api => cuEventCreate(flags))
    }

    unsafe fn destroy_event(&self, event: Handle) -> Result<()> {
        call!(self.api, cuEventDestroy_v2(event))
    }

    unsafe fn record(&self, event: Handle, stream: Handle) -> Result<()> {
        call!(self.api, cuEventRecord(event, stream))
    }

    unsafe fn synchronize_event(&self, event: Handle) -> Result<()> {
        call!(self.api, cuEventSynchronize(event))
    }

    unsafe fn is_complete(&self, event: Handle) -> Result<bool> {
        is_ready(call!(self.api, cuEventQuery(event)))
    }

    unsafe fn elapsed_ms(&self, start: Handle, end: Handle) -> Result<f32> {
        call!(self.api => cuEventElapsedTime(start, end))
    }

    fn encode_tensor_map(&self, map: &TensorMap) -> Result<[u64; 16]> {
        self.vendor.encode_tensor_map(map)
    }

    fn load_module(&self, code: &[u8]) -> Result<Handle> {
        self.vendor.load_module(code)
    }

    unsafe fn unload_module(&self, module: Handle) -> Result<()> {
        // Taken first, as the driver may give the handle out again at once.
        let _code = self.vendor.take_code(module);
        call!(self.api, cuModuleUnload(module))
    }

    unsafe fn global(&self, module: Handle, name: &CStr) -> Result<(u64, usize)> {
        let mut size = 0;
        Ok((call!(self.api => cuModuleGetGlobal_v2(&raw mut size, module, name.as_ptr()))?, size))
    }

    unsafe fn function(&self, module: Handle, name: &CStr) -> Result<(Handle, Needs)> {
        let function = call!(self.api => cuModuleGetFunction(module, name.as_ptr()))?;
        let max_threads = self.api.attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        let static_shared = self.api.attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        let (dynamic_shared, cluster) = self.vendor.launch_limits(function)?;
        Ok((function, Needs { max_threads, static_shared, dynamic_shared, cluster }))
    }

    unsafe fn resource(&self, function: Handle, resource: Resource) -> Result<u32> {
        let attribute = match resource {
            Resource::Registers => CU_FUNC_ATTRIBUTE_NUM_REGS,
            Resource::MaxThreads => CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            Resource::LocalBytes => CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
            Resource::ConstantBytes => CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES,
            #[cfg(feature = "compat")]
            Resource::StaticShared => CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            #[cfg(feature = "compat")]
            Resource::DynamicShared => return Ok(self.vendor.launch_limits(function)?.0),
            #[cfg(feature = "compat")]
            Resource::Parameters => {
                return Err(DriverError::unsupported("this driver lists no kernel's parameters"));
            }
        };
        self.api.attribute(function, attribute)
    }

    unsafe fn allow_dynamic_shared(&self, function: Handle, bytes: u32) -> Result<()> {
        self.vendor.allow_dynamic_shared(function, bytes)
    }

    unsafe fn occupancy(&self, function: Handle, what: Occupancy, shape: &Shape) -> Result<u32> {
        let threads = c_int::try_from(shape.config.threads()).unwrap_or(c_int::MAX);
        let shared = shape.config.shared_mem_bytes as usize;
        let count = match what {
            Occupancy::BlocksPerMultiprocessor => {
                call!(self.api => cuOccupancyMaxActiveBlocksPerMultiprocessor(function, threads, shared))
            }
            _ => self.vendor.cluster_occupancy(function, what, shape),
        };
        Ok(count? as u32)
    }

    unsafe fn launch(
        &self,
        function: Handle,
        shape: &Shape,
        stream: Handle,
        params: &mut [*mut c_void],
    ) -> Result<()> {
        let params = params.as_mut_ptr();
        // SAFETY: the trait's contract.
        if unsafe { self.vendor.launch(function, shape, stream, params) }? {
            return Ok(());
        }
        let LaunchConfig { grid_dim: (gx, gy, gz), block_dim: (x, y, z), .. } = shape.config;
        let shared = shape.config.shared_mem_bytes;
        call!(
            self.api,
            cuLaunchKernel(function, gx, gy, gz, x, y, z, shared, stream, params, null_mut())
        )
    }
}
