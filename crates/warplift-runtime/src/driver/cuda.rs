//! The driver trait on an NVIDIA GPU's primary context.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use super::cuda_api::{self, Api, call};
use super::cuda_h::*;
use super::cuda_pool::Pool;
use super::ffi;
use super::{
    Driver, Handle, Needs, Occupancy, Properties, Resource, Setting, Shape, Source, Transfer,
};
use crate::error::Result;
use crate::{DeviceLaunchLimits, DriverError, LaunchConfig};

/// The most of the PTX compiler's log that an error shows.
const LOG_BYTES: usize = 16 * 1024;

pub(super) struct Cuda {
    api: &'static Api,
    device: CUdevice,
    context: Handle,
    pool: Option<Pool>,
    /// Whether the host can use managed memory while kernels run. Under WSL2 it can't.
    shares_managed: bool,
}

pub(super) fn device_count() -> Result<usize> {
    let api = cuda_api::load()?;
    Ok(call!(api => cuDeviceGetCount())? as usize)
}

impl Cuda {
    pub fn open(ordinal: usize) -> Result<Self> {
        let (api, count) = (cuda_api::load()?, device_count()?);
        if ordinal >= count {
            return Err(super::no_such_device(ordinal, count));
        }
        let device = call!(api => cuDeviceGet(ordinal as c_int))?;
        let has = |what| call!(api => cuDeviceGetAttribute(what, device)).map(|value| value != 0);
        let pool = has(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)?.then(|| Pool::new(api, device));
        let shares_managed = has(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)?;
        let context = call!(api => cuDevicePrimaryCtxRetain(device))? as Handle;
        Ok(Self { api, device, context, pool, shares_managed })
    }

    fn flags(&self) -> Result<u32> {
        let (mut flags, mut active) = (0, 0);
        call!(self.api, cuDevicePrimaryCtxGetState(self.device, &raw mut flags, &raw mut active))?;
        Ok(flags)
    }

    fn attribute(&self, attribute: CUdevice_attribute) -> Result<u32> {
        Ok(call!(self.api => cuDeviceGetAttribute(attribute, self.device))? as u32)
    }

    fn function_attribute(&self, function: Handle, attribute: CUfunction_attribute) -> Result<u32> {
        Ok(call!(self.api => cuFuncGetAttribute(attribute, function as _))? as u32)
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // The pool is the device's, and would keep its memory after the context.
        self.pool.as_ref().map(Pool::trim);
        let _ = call!(self.api, cuDevicePrimaryCtxRelease_v2(self.device));
    }
}

/// Runs `call` on the extensible form of a launch's shape.
fn extended<T>(shape: &Shape, stream: Handle, call: impl FnOnce(&CUlaunchConfig) -> T) -> T {
    let attribute = |id, start: [u32; 3]| {
        let mut value = [0; 16];
        value[..3].copy_from_slice(&start);
        CUlaunchAttribute { id, pad: 0, value }
    };
    let mut all = [
        attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, shape.cluster.unwrap_or_default().into()),
        attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, [1, 0, 0]),
    ];
    let used = &mut all[usize::from(shape.cluster.is_none())..1 + usize::from(shape.cooperative)];
    let LaunchConfig { grid_dim: grid, block_dim: block, shared_mem_bytes } = shape.config;
    call(&CUlaunchConfig {
        gridDimX: grid.0,
        gridDimY: grid.1,
        gridDimZ: grid.2,
        blockDimX: block.0,
        blockDimY: block.1,
        blockDimZ: block.2,
        sharedMemBytes: shared_mem_bytes,
        hStream: stream as _,
        numAttrs: used.len() as u32,
        attrs: used.as_mut_ptr(),
    })
}

impl Driver for Cuda {
    fn bind(&self) -> Result<()> {
        // Asked each time, since other libraries in the process may switch contexts too.
        if call!(self.api => cuCtxGetCurrent())? as Handle == self.context {
            return Ok(());
        }
        call!(self.api, cuCtxSetCurrent(self.context as _))
    }

    fn handles(&self) -> (i32, Handle) {
        (self.device, self.context)
    }

    fn properties(&self) -> Result<Properties> {
        let get = |attribute| self.attribute(attribute);
        let mut name = [0_u8; 256];
        call!(self.api, cuDeviceGetName(name.as_mut_ptr().cast::<c_char>(), 255, self.device))?;
        let major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Properties {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            arch: format!("sm_{major}{minor}"),
            capability: (major, minor),
            subgroup_size: 32,
            limits: DeviceLaunchLimits {
                threads: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                block: (
                    get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                    get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                    get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
                ),
                grid: (
                    get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                    get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                    get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
                ),
                shared_memory: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
            },
            opt_in_shared_memory: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            cooperative: get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
            clusters: get(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)? != 0,
        })
    }

    fn setting(&self, setting: Setting) -> Result<usize> {
        match setting {
            Setting::StackSize => {
                call!(self.api => cuCtxGetLimit(CU_LIMIT_STACK_SIZE))
            }
            Setting::HeapSize => {
                call!(self.api => cuCtxGetLimit(CU_LIMIT_MALLOC_HEAP_SIZE))
            }
            Setting::SyncPolicy => Ok((self.flags()? & CU_CTX_SCHED_MASK) as usize),
        }
    }

    fn set(&self, setting: Setting, value: usize) -> Result<()> {
        match setting {
            Setting::StackSize => {
                call!(self.api, cuCtxSetLimit(CU_LIMIT_STACK_SIZE, value))
            }
            Setting::HeapSize => {
                call!(self.api, cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, value))
            }
            Setting::SyncPolicy => {
                // A primary context reports this flag, and refuses to be given it.
                let map_host = CU_CTX_MAP_HOST;
                let flags = self.flags()? & !(CU_CTX_SCHED_MASK | map_host) | value as u32;
                call!(self.api, cuDevicePrimaryCtxSetFlags_v2(self.device, flags))
            }
        }
    }

    fn synchronize(&self) -> Result<()> {
        call!(self.api, cuCtxSynchronize())
    }

    fn allocate(&self, bytes: usize, source: Source) -> Result<u64> {
        let plain = || call!(self.api => cuMemAlloc_v2(bytes));
        match source {
            Source::Pool(stream) if let Some(pool) = &self.pool => pool.allocate(bytes, stream),
            Source::Device | Source::Pool(_) => plain().or_else(|error| {
                let is_full = error.0 == ffi::cudaError_enum_CUDA_ERROR_OUT_OF_MEMORY;
                if is_full && self.pool.as_ref().is_some_and(Pool::trim) {
                    plain()
                } else {
                    Err(error)
                }
            }),
            Source::Managed if self.shares_managed => {
                let flags = CU_MEM_ATTACH_GLOBAL;
                call!(self.api => cuMemAllocManaged(bytes, flags))
            }
            // With unified addressing, the device has this memory at the host's address.
            Source::Managed => Ok(self.allocate_host(bytes)?.0.expose_provenance() as u64),
        }
    }

    unsafe fn free(&self, address: u64, source: Source) -> Result<()> {
        match source {
            Source::Pool(stream) if self.pool.is_some() => {
                return call!(self.api, cuMemFreeAsync(address, stream as _));
            }
            Source::Managed if !self.shares_managed => {
                return call!(self.api, cuMemFreeHost(address as _));
            }
            Source::Pool(stream) => call!(self.api, cuStreamSynchronize(stream as _))?,
            Source::Device | Source::Managed => {}
        }
        call!(self.api, cuMemFree_v2(address))
    }

    fn memory_info(&self) -> Result<(usize, usize)> {
        let mut total = 0;
        let free = call!(self.api => cuMemGetInfo_v2(&raw mut total))?;
        Ok((free + self.pool.as_ref().map_or(Ok(0), Pool::idle_bytes)?, total))
    }

    fn can_reach(&self, device: i32) -> Result<bool> {
        Ok(call!(self.api => cuDeviceCanAccessPeer(self.device, device))? != 0)
    }

    unsafe fn reach(&self, context: Handle, allowed: bool) -> Result<()> {
        if allowed {
            call!(self.api, cuCtxEnablePeerAccess(context as _, 0))
        } else {
            call!(self.api, cuCtxDisablePeerAccess(context as _))
        }
    }

    fn allocate_host(&self, bytes: usize) -> Result<(*mut u8, u64)> {
        let flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
        let host = call!(self.api => cuMemHostAlloc(bytes, flags))?;
        let mapped = call!(self.api => cuMemHostGetDevicePointer_v2(host, 0));
        if mapped.is_err() {
            let _ = call!(self.api, cuMemFreeHost(host));
        }
        Ok((host.cast(), mapped?))
    }

    unsafe fn free_host(&self, pointer: *mut u8) -> Result<()> {
        call!(self.api, cuMemFreeHost(pointer.cast()))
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
        let (api, stream) = (self.api, stream as CUstream);
        match transfer {
            Transfer::Upload { to, from } => {
                call!(api, cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream))
            }
            Transfer::Download { to, from } => {
                call!(api, cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream))
            }
            Transfer::Copy { to, from } => {
                call!(api, cuMemcpyDtoDAsync_v2(to, from, bytes, stream))
            }
            Transfer::Fetch { to, from, context } => {
                call!(
                    api,
                    cuMemcpyPeerAsync(to, self.context as _, from, context as _, bytes, stream)
                )
            }
            Transfer::Fill { to, byte } => call!(api, cuMemsetD8Async(to, byte, bytes, stream)),
        }
    }

    fn create_stream(&self) -> Result<Handle> {
        let flags = CU_STREAM_NON_BLOCKING;
        Ok(call!(self.api => cuStreamCreate(flags))? as Handle)
    }

    unsafe fn destroy_stream(&self, stream: Handle) -> Result<()> {
        call!(self.api, cuStreamDestroy_v2(stream as _))
    }

    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()> {
        call!(self.api, cuStreamSynchronize(stream as _))
    }

    unsafe fn wait(&self, stream: Handle, event: Handle) -> Result<()> {
        call!(self.api, cuStreamWaitEvent(stream as _, event as _, 0))
    }

    unsafe fn call_host(&self, stream: Handle, function: Box<dyn FnOnce() + Send>) -> Result<()> {
        let (run, function) = super::for_c(function);
        call!(self.api, cuLaunchHostFunc(stream as _, Some(run), function))
    }

    unsafe fn begin_capture(&self, stream: Handle) -> Result<()> {
        // The other modes forbid allocating meanwhile, in this thread or in all.
        let mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        call!(self.api, cuStreamBeginCapture_v2(stream as _, mode))
    }

    unsafe fn is_capturing(&self, stream: Handle) -> Result<bool> {
        let mut status = 0;
        call!(self.api, cuStreamIsCapturing(stream as _, &raw mut status)).map(|()| status != 0)
    }

    unsafe fn end_capture(&self, stream: Handle) -> Result<Handle> {
        let mut graph = null_mut();
        call!(self.api, cuStreamEndCapture(stream as _, &raw mut graph))?;
        let ready = call!(self.api => cuGraphInstantiateWithFlags(graph, 0));
        let _ = call!(self.api, cuGraphDestroy(graph));
        Ok(ready? as Handle)
    }

    unsafe fn launch_graph(&self, graph: Handle, stream: Handle) -> Result<()> {
        call!(self.api, cuGraphLaunch(graph as _, stream as _))
    }

    unsafe fn destroy_graph(&self, graph: Handle) -> Result<()> {
        call!(self.api, cuGraphExecDestroy(graph as _))
    }

    fn create_event(&self, flags: u32) -> Result<Handle> {
        Ok(call!(self.api => cuEventCreate(flags))? as Handle)
    }

    unsafe fn destroy_event(&self, event: Handle) -> Result<()> {
        call!(self.api, cuEventDestroy_v2(event as _))
    }

    unsafe fn record(&self, event: Handle, stream: Handle) -> Result<()> {
        call!(self.api, cuEventRecord(event as _, stream as _))
    }

    unsafe fn synchronize_event(&self, event: Handle) -> Result<()> {
        call!(self.api, cuEventSynchronize(event as _))
    }

    unsafe fn is_complete(&self, event: Handle) -> Result<bool> {
        match call!(self.api, cuEventQuery(event as _)) {
            Err(error) if error.0 == ffi::cudaError_enum_CUDA_ERROR_NOT_READY => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    unsafe fn elapsed_ms(&self, start: Handle, end: Handle) -> Result<f32> {
        call!(self.api => cuEventElapsedTime(start as _, end as _))
    }

    fn encode_tensor_map(&self, map: &super::TensorMap) -> Result<[u64; 16]> {
        let major = self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        super::cuda_tensor_map::encode(self.api, major, map)
    }

    fn load_module(&self, code: &[u8]) -> Result<Handle> {
        let code = [code, &[0]].concat();
        let mut log = vec![0_u8; LOG_BYTES + 1];
        // Unless it is told, the driver drops what the code says of its source.
        let has = |sign: &str| str::from_utf8(&code).is_ok_and(|text| text.contains(sign));
        let source =
            [(", debug\n", CU_JIT_GENERATE_DEBUG_INFO), ("\t.loc\t", CU_JIT_GENERATE_LINE_INFO)];
        let source = source.into_iter().find_map(|(sign, option)| has(sign).then_some(option));
        let mut options = vec![CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        options.extend(source);
        let mut values = [log.as_mut_ptr() as usize, LOG_BYTES, 1].map(|it| it as *mut c_void);
        let (count, options, values) =
            (options.len() as u32, options.as_mut_ptr(), values.as_mut_ptr());
        match call!(self.api => cuModuleLoadDataEx(code.as_ptr().cast(), count, options, values)) {
            Ok(module) => Ok(module as Handle),
            Err(error) if log[0] == 0 => Err(error),
            Err(error) => {
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
                Err(DriverError::detailed(error.0, format_args!("{}\n{log}", error.text())))
            }
        }
    }

    unsafe fn unload_module(&self, module: Handle) -> Result<()> {
        call!(self.api, cuModuleUnload(module as _))
    }

    unsafe fn global(&self, module: Handle, name: &CStr) -> Result<(u64, usize)> {
        let mut size = 0;
        let address =
            call!(self.api => cuModuleGetGlobal_v2(&raw mut size, module as _, name.as_ptr()))?;
        Ok((address, size))
    }

    unsafe fn function(&self, module: Handle, name: &CStr) -> Result<(Handle, Needs)> {
        let function =
            call!(self.api => cuModuleGetFunction(module as _, name.as_ptr()))? as Handle;
        let get = |attribute| self.function_attribute(function, attribute);
        let mut cluster = (0, 0, 0);
        if self.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)? != 0 {
            cluster = (
                get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH)?,
                get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT)?,
                get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)?,
            );
        }
        let needs = Needs {
            max_threads: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            static_shared: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            dynamic_shared: get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?,
            cluster: (cluster != (0, 0, 0)).then_some(cluster),
        };
        Ok((function, needs))
    }

    unsafe fn resource(&self, function: Handle, resource: Resource) -> Result<u32> {
        let attribute = match resource {
            Resource::Registers => CU_FUNC_ATTRIBUTE_NUM_REGS,
            Resource::MaxThreads => CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            Resource::LocalBytes => CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
            Resource::ConstantBytes => CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES,
        };
        self.function_attribute(function, attribute)
    }

    unsafe fn allow_dynamic_shared(&self, function: Handle, bytes: u32) -> Result<()> {
        let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let bytes = c_int::try_from(bytes).unwrap_or(c_int::MAX);
        call!(self.api, cuFuncSetAttribute(function as _, attribute, bytes))
    }

    unsafe fn occupancy(&self, function: Handle, what: Occupancy, shape: &Shape) -> Result<u32> {
        let (api, function) = (self.api, function as CUfunction);
        let threads = c_int::try_from(shape.config.threads()).unwrap_or(c_int::MAX);
        let shared = shape.config.shared_mem_bytes as usize;
        let count = extended(shape, 0, |config| match what {
            Occupancy::BlocksPerMultiprocessor => {
                call!(api => cuOccupancyMaxActiveBlocksPerMultiprocessor(function, threads, shared))
            }
            Occupancy::LargestCluster => {
                call!(api => cuOccupancyMaxPotentialClusterSize(function, config))
            }
            Occupancy::ActiveClusters => {
                call!(api => cuOccupancyMaxActiveClusters(function, config))
            }
        })?;
        Ok(count as u32)
    }

    unsafe fn launch(
        &self,
        function: Handle,
        shape: &Shape,
        stream: Handle,
        params: &mut [*mut c_void],
    ) -> Result<()> {
        let (api, function, params) = (self.api, function as CUfunction, params.as_mut_ptr());
        if shape.cluster.is_some() || shape.cooperative {
            return extended(shape, stream, |config| {
                call!(api, cuLaunchKernelEx(config, function, params, null_mut()))
            });
        }
        let LaunchConfig { grid_dim: (gx, gy, gz), block_dim: (x, y, z), .. } = shape.config;
        let (shared, stream) = (shape.config.shared_mem_bytes, stream as CUstream);
        call!(
            api,
            cuLaunchKernel(function, gx, gy, gz, x, y, z, shared, stream, params, null_mut())
        )
    }
}
