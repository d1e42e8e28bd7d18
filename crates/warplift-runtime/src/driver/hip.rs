//! The driver trait on an AMD GPU.

use std::collections::HashMap;
use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use super::ffi;
use super::hip_api::{self, Runtime};
use super::hip_h::*;
use super::{
    Driver, Handle, Needs, Occupancy, Properties, Resource, Setting, Shape, Source, Transfer,
};
use crate::error::Result;
use crate::{DeviceLaunchLimits, DriverError, LaunchConfig, lock};

/// Some versions of ROCm take a larger stack, and give a launch this much.
const MOST_STACK: usize = 16 << 10;

pub(super) struct Hip {
    runtime: &'static Runtime,
    device: c_int,
    properties: Properties,
    /// Each module's code, which HIP may read until the module is unloaded.
    code: Mutex<HashMap<Handle, Vec<u64>>>,
}

/// Calls the runtime. With `=>`, the first argument is where the call writes its result.
macro_rules! call {
    ($runtime:expr, $name:ident($($arg:expr),*)) => {
        // SAFETY: the trait requires handles and memory to be live; other pointers are to locals.
        $runtime.check(unsafe { ($runtime.api.$name)($($arg),*) })
    };
    ($runtime:expr => $name:ident($($arg:expr),*)) => {
        // SAFETY: the trait requires handles and memory to be live; other pointers are to locals.
        $runtime.get(|out| unsafe { ($runtime.api.$name)(out, $($arg),*) })
    };
}

fn lacks(what: &str) -> DriverError {
    let details = format_args!("an AMD GPU has no {what}");
    DriverError::detailed(ffi::cudaError_enum_CUDA_ERROR_NOT_SUPPORTED, details)
}

/// Fails with `ABSENT` unless some device has one of these architectures.
pub(super) fn find(archs: &[&str]) -> Result<()> {
    let devices = (0..hip_api::load()?.devices).map(|it| Ok(Hip::open(it)?.properties.arch));
    let found = devices.collect::<Result<Vec<_>>>()?;
    if found.iter().any(|arch| archs.contains(&&**arch)) {
        return Ok(());
    }
    let details = format_args!(
        "the kernels were not built for this AMD GPU ({}): build them with `--arch {}`",
        found.join(", "),
        found[0]
    );
    Err(DriverError::detailed(super::ABSENT, details))
}

impl Hip {
    pub fn open(ordinal: usize) -> Result<Self> {
        let runtime = hip_api::load()?;
        if ordinal >= runtime.devices {
            return Err(super::no_such_device(ordinal, runtime.devices));
        }
        let device = ordinal as c_int;
        // SAFETY: it holds only numbers.
        let mut is: hipDeviceProp_tR0000 = unsafe { std::mem::zeroed() };
        call!(runtime, hipGetDevicePropertiesR0000(&raw mut is, device))?;
        let text = |bytes| CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy();
        // The compiler counts on CUDA's limits.
        let within =
            |[x, y, z]: [u32; 3], most: [u32; 3]| (x.min(most[0]), y.min(most[1]), z.min(most[2]));
        let shared_memory = is.sharedMemPerBlock as u32;
        let properties = Properties {
            name: text(&is.name).into(),
            // Features follow the name, as in `gfx90a:xnack-`. Our code runs with any.
            arch: text(&is.gcnArchName).split(':').take(1).collect(),
            // HIP's numbers would pass for NVIDIA's, and promise its features.
            capability: (0, 0),
            subgroup_size: is.warpSize,
            limits: DeviceLaunchLimits {
                threads: is.maxThreadsPerBlock.min(1024),
                block: within(is.maxThreadsDim, [1024, 1024, 64]),
                grid: within(is.maxGridSize, [0x7fff_ffff, 0xffff, 0xffff]),
                shared_memory,
            },
            opt_in_shared_memory: shared_memory,
            multiprocessors: is.multiProcessorCount,
            threads_per_multiprocessor: is.maxThreadsPerMultiProcessor,
            cooperative: false,
            clusters: false,
        };
        Ok(Self { runtime, device, properties, code: Mutex::default() })
    }

    fn attribute(&self, function: Handle, attribute: hipFunction_attribute) -> Result<u32> {
        Ok(call!(self.runtime => hipFuncGetAttribute(attribute, function as _))? as u32)
    }

    /// HIP takes larger launches than the code was compiled for, and counts an axis in 32 bits.
    fn check_shape(&self, function: Handle, shape: &Shape) -> Result<()> {
        // HIP refuses this with the code of a kernel's fault, which would be final.
        let most = self.attribute(function, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        if shape.config.threads() > most.into() {
            return Err(DriverError::invalid(format_args!(
                "a block of it has at most {most} threads"
            )));
        }
        if shape.cluster.is_some() || shape.cooperative {
            return Err(lacks("clusters or cooperative launches"));
        }
        let (LaunchConfig { grid_dim, block_dim, .. }, limits) =
            (shape.config, self.properties.limits);
        let [grid, block, most_grid, most_block] =
            [grid_dim, block_dim, limits.grid, limits.block].map(<[u32; 3]>::from);
        let fits = |axis: usize| {
            grid[axis] <= most_grid[axis]
                && block[axis] <= most_block[axis]
                && grid[axis].checked_mul(block[axis]).is_some()
        };
        (0..3).all(fits).then_some(()).ok_or_else(|| {
            DriverError::invalid(format_args!(
                "the most are {:?} blocks of {:?}, and fewer than 2^32 threads along each axis",
                limits.grid, limits.block
            ))
        })
    }
}

impl Driver for Hip {
    fn bind(&self) -> Result<()> {
        call!(self.runtime, hipSetDevice(self.device))
    }

    /// HIP has no contexts, so the device stands for one.
    fn handles(&self) -> (i32, Handle) {
        (self.device, self.device as Handle)
    }

    fn properties(&self) -> Result<Properties> {
        Ok(self.properties.clone())
    }

    fn setting(&self, setting: Setting) -> Result<usize> {
        match setting {
            Setting::StackSize => call!(self.runtime => hipDeviceGetLimit(hipLimitStackSize)),
            Setting::HeapSize => Err(lacks("heap")),
            Setting::SyncPolicy => {
                Ok((call!(self.runtime => hipGetDeviceFlags())? & hipDeviceScheduleMask) as usize)
            }
        }
    }

    fn set(&self, setting: Setting, value: usize) -> Result<()> {
        match setting {
            Setting::StackSize if value > MOST_STACK => Err(DriverError::invalid(format_args!(
                "a thread on an AMD GPU has at most {MOST_STACK} bytes of stack"
            ))),
            Setting::StackSize => call!(self.runtime, hipDeviceSetLimit(hipLimitStackSize, value)),
            Setting::HeapSize => Err(lacks("heap")),
            Setting::SyncPolicy => call!(self.runtime, hipSetDeviceFlags(value as u32)),
        }
    }

    fn synchronize(&self) -> Result<()> {
        call!(self.runtime, hipDeviceSynchronize())
    }

    fn allocate(&self, bytes: usize, source: Source) -> Result<u64> {
        match source {
            Source::Device | Source::Pool(_) => Ok(call!(self.runtime => hipMalloc(bytes))? as u64),
            // Most AMD GPUs can't move pages on demand, and HIP's managed memory is then this.
            Source::Managed => Ok(self.allocate_host(bytes)?.1),
        }
    }

    unsafe fn free(&self, address: u64, source: Source) -> Result<()> {
        match source {
            Source::Managed => return call!(self.runtime, hipHostFree(address as _)),
            Source::Pool(stream) => call!(self.runtime, hipStreamSynchronize(stream as _))?,
            Source::Device => {}
        }
        call!(self.runtime, hipFree(address as _))
    }

    fn memory_info(&self) -> Result<(usize, usize)> {
        let mut total = 0;
        let free = call!(self.runtime => hipMemGetInfo(&raw mut total))?;
        Ok((free, total))
    }

    fn can_reach(&self, device: i32) -> Result<bool> {
        Ok(call!(self.runtime => hipDeviceCanAccessPeer(self.device, device))? != 0)
    }

    unsafe fn reach(&self, context: Handle, allowed: bool) -> Result<()> {
        if allowed {
            call!(self.runtime, hipDeviceEnablePeerAccess(context as c_int, 0))
        } else {
            call!(self.runtime, hipDeviceDisablePeerAccess(context as c_int))
        }
    }

    fn allocate_host(&self, bytes: usize) -> Result<(*mut u8, u64)> {
        // Without the last, the host may not see a kernel's writes until it ends.
        let flags = hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent;
        let host = call!(self.runtime => hipHostMalloc(bytes, flags))?;
        Ok((host.cast(), host.expose_provenance() as u64))
    }

    unsafe fn free_host(&self, pointer: *mut u8) -> Result<()> {
        call!(self.runtime, hipHostFree(pointer.cast()))
    }

    fn is_device_memory(&self, address: u64) -> bool {
        let get = |attribute| {
            let mut value = 0_u32;
            call!(
                self.runtime,
                hipPointerGetAttribute((&raw mut value).cast(), attribute, address as _)
            )
            .map(|()| value)
        };
        get(HIP_POINTER_ATTRIBUTE_MEMORY_TYPE) == Ok(hipMemoryTypeDevice)
            && get(HIP_POINTER_ATTRIBUTE_IS_MANAGED) == Ok(0)
    }

    unsafe fn transfer(&self, transfer: Transfer, bytes: usize, stream: Handle) -> Result<()> {
        let (runtime, stream) = (self.runtime, stream as hipStream_t);
        let (to, from, kind) = match transfer {
            Transfer::Upload { to, from } => (to as _, from.cast(), hipMemcpyHostToDevice),
            Transfer::Download { to, from } => (to.cast(), from as _, hipMemcpyDeviceToHost),
            Transfer::Copy { to, from } => (to as _, from as _, hipMemcpyDeviceToDevice),
            Transfer::Fetch { to, from, context } => {
                let (here, there) = (self.device, context as c_int);
                return call!(
                    runtime,
                    hipMemcpyPeerAsync(to as _, here, from as _, there, bytes, stream)
                );
            }
            Transfer::Fill { to, byte } => {
                return call!(runtime, hipMemsetAsync(to as _, byte.into(), bytes, stream));
            }
        };
        call!(runtime, hipMemcpyAsync(to, from, bytes, kind, stream))
    }

    fn create_stream(&self) -> Result<Handle> {
        Ok(call!(self.runtime => hipStreamCreateWithFlags(hipStreamNonBlocking))? as Handle)
    }

    unsafe fn destroy_stream(&self, stream: Handle) -> Result<()> {
        call!(self.runtime, hipStreamDestroy(stream as _))
    }

    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()> {
        call!(self.runtime, hipStreamSynchronize(stream as _))
    }

    unsafe fn wait(&self, stream: Handle, event: Handle) -> Result<()> {
        call!(self.runtime, hipStreamWaitEvent(stream as _, event as _, 0))
    }

    unsafe fn call_host(&self, stream: Handle, function: Box<dyn FnOnce() + Send>) -> Result<()> {
        let (run, function) = super::for_c(function);
        call!(self.runtime, hipLaunchHostFunc(stream as _, Some(run), function))
    }

    unsafe fn begin_capture(&self, stream: Handle) -> Result<()> {
        call!(self.runtime, hipStreamBeginCapture(stream as _, hipStreamCaptureModeRelaxed))
    }

    unsafe fn is_capturing(&self, stream: Handle) -> Result<bool> {
        let mut status = 0;
        call!(self.runtime, hipStreamIsCapturing(stream as _, &raw mut status))
            .map(|()| status != 0)
    }

    unsafe fn end_capture(&self, stream: Handle) -> Result<Handle> {
        let mut graph = null_mut();
        call!(self.runtime, hipStreamEndCapture(stream as _, &raw mut graph))?;
        let ready = call!(self.runtime => hipGraphInstantiateWithFlags(graph, 0));
        let _ = call!(self.runtime, hipGraphDestroy(graph));
        Ok(ready? as Handle)
    }

    unsafe fn launch_graph(&self, graph: Handle, stream: Handle) -> Result<()> {
        call!(self.runtime, hipGraphLaunch(graph as _, stream as _))
    }

    unsafe fn destroy_graph(&self, graph: Handle) -> Result<()> {
        call!(self.runtime, hipGraphExecDestroy(graph as _))
    }

    fn create_event(&self, flags: u32) -> Result<Handle> {
        Ok(call!(self.runtime => hipEventCreateWithFlags(flags))? as Handle)
    }

    unsafe fn destroy_event(&self, event: Handle) -> Result<()> {
        call!(self.runtime, hipEventDestroy(event as _))
    }

    unsafe fn record(&self, event: Handle, stream: Handle) -> Result<()> {
        call!(self.runtime, hipEventRecord(event as _, stream as _))
    }

    unsafe fn synchronize_event(&self, event: Handle) -> Result<()> {
        call!(self.runtime, hipEventSynchronize(event as _))
    }

    unsafe fn is_complete(&self, event: Handle) -> Result<bool> {
        match call!(self.runtime, hipEventQuery(event as _)) {
            Err(error) if error.0 == hipErrorNotReady => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    unsafe fn elapsed_ms(&self, start: Handle, end: Handle) -> Result<f32> {
        call!(self.runtime => hipEventElapsedTime(start as _, end as _))
    }

    fn encode_tensor_map(&self, _: &super::TensorMap) -> Result<[u64; 16]> {
        Err(lacks("tensor maps"))
    }

    fn load_module(&self, code: &[u8]) -> Result<Handle> {
        // HIP is told no length, and would take one from whatever stands in the header's place.
        if !code.starts_with(b"\x7fELF") && !code.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") {
            let details = "an AMD GPU loads only code objects, which `--arch` makes for it";
            return Err(DriverError::detailed(
                ffi::cudaError_enum_CUDA_ERROR_INVALID_IMAGE,
                details,
            ));
        }
        // Whole words, for the headers' alignment, and the final NUL that the trait drops.
        let mut words = vec![0_u64; code.len() / 8 + 1];
        // SAFETY: the words have room for the bytes.
        unsafe { words.as_mut_ptr().cast::<u8>().copy_from(code.as_ptr(), code.len()) };
        let module = call!(self.runtime => hipModuleLoadData(words.as_ptr().cast()))? as Handle;
        lock(&self.code).insert(module, words);
        Ok(module)
    }

    unsafe fn unload_module(&self, module: Handle) -> Result<()> {
        // Taken first, as HIP may give the handle out again at once.
        let _code = lock(&self.code).remove(&module);
        call!(self.runtime, hipModuleUnload(module as _))
    }

    unsafe fn global(&self, module: Handle, name: &CStr) -> Result<(u64, usize)> {
        let mut size = 0;
        let address =
            call!(self.runtime => hipModuleGetGlobal(&raw mut size, module as _, name.as_ptr()))?;
        Ok((address as u64, size))
    }

    unsafe fn function(&self, module: Handle, name: &CStr) -> Result<(Handle, Needs)> {
        let function =
            call!(self.runtime => hipModuleGetFunction(module as _, name.as_ptr()))? as Handle;
        let static_shared = self.attribute(function, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        let needs = Needs {
            max_threads: self.attribute(function, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            static_shared,
            dynamic_shared: self.properties.limits.shared_memory.saturating_sub(static_shared),
            cluster: None,
        };
        Ok((function, needs))
    }

    unsafe fn resource(&self, function: Handle, resource: Resource) -> Result<u32> {
        let attribute = match resource {
            Resource::Registers => HIP_FUNC_ATTRIBUTE_NUM_REGS,
            Resource::MaxThreads => HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            Resource::LocalBytes => HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
            Resource::ConstantBytes => HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES,
        };
        self.attribute(function, attribute)
    }

    /// A kernel has all that there is from the start.
    unsafe fn allow_dynamic_shared(&self, _: Handle, _: u32) -> Result<()> {
        let most = self.properties.limits.shared_memory;
        Err(DriverError::invalid(format_args!("a block has {most} bytes of shared memory in all")))
    }

    unsafe fn occupancy(&self, function: Handle, what: Occupancy, shape: &Shape) -> Result<u32> {
        let Occupancy::BlocksPerMultiprocessor = what else { return Err(lacks("clusters")) };
        let threads = c_int::try_from(shape.config.threads()).unwrap_or(c_int::MAX);
        let (function, shared) = (function as _, shape.config.shared_mem_bytes as usize);
        let count = call!(self.runtime => hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(function, threads, shared))?;
        Ok(count as u32)
    }

    unsafe fn launch(
        &self,
        function: Handle,
        shape: &Shape,
        stream: Handle,
        params: &mut [*mut c_void],
    ) -> Result<()> {
        self.check_shape(function, shape)?;
        let LaunchConfig { grid_dim: (gx, gy, gz), block_dim: (x, y, z), .. } = shape.config;
        let (function, shared, stream) =
            (function as _, shape.config.shared_mem_bytes, stream as _);
        let (params, extra) = (params.as_mut_ptr(), null_mut());
        call!(
            self.runtime,
            hipModuleLaunchKernel(function, gx, gy, gz, x, y, z, shared, stream, params, extra)
        )
    }
}
