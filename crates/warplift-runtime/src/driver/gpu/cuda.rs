//! What is particular to CUDA: its start, its primary contexts, and its launches with attributes.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use smallvec::SmallVec;
use warplift_abi::image::for_cuda_12_0;

use super::headers::{cuda::*, shared};
use super::library::{Library, Table, call};
use super::{Gpu, Pool, Vendor, c_text, tensor_map, virtual_memory};
use crate::driver::*;

pub(in crate::driver) const CUDA: Provider = Provider {
    backend: Backend::Cuda,
    device_count: || Ok(api()?.devices),
    open,
    capabilities: Capabilities {
        traps: true,
        stops_at_fault: true,
        has_primary_context: true,
        keeps_running_graphs: true,
        keeps_time: true,
        has_blocking_streams: true,
        has_cuda_api: true,
        virtual_memory: Some(virtual_memory::send),
    },
};

/// CUDA 12.0, as `cuDriverGetVersion` gives it.
const OLDEST_VERSION: c_int = 12_000;

/// The first whose graphs have edges for dependent launches.
const DEPENDENT_GRAPHS_VERSION: c_int = 12_030;

/// The driver is installed under the first. The second is for linking, and may be the toolkit's stub.
const NAMES: [&str; 2] = ["libcuda.so.1", "libcuda.so"];

/// The most of the PTX compiler's log that an error shows.
const LOG_BYTES: usize = 16 * 1024;

type Api = super::library::Api<Calls>;

pub(super) fn api() -> Result<&'static Api> {
    static API: OnceLock<Result<Api>> = OnceLock::new();
    API.get_or_init(initialise).as_ref().map_err(Clone::clone)
}

/// One of the driver's functions, if it has that one.
#[cfg(feature = "compat")]
pub(crate) fn symbol(name: &str) -> Option<*const ()> {
    // SAFETY: any function's address is a pointer.
    unsafe { api().ok()?.own.library.get(name) }
}

fn initialise() -> Result<Api> {
    let library = Library::open("CUDA driver", &NAMES)?;
    let find = |names: &[&str]| {
        let name = names[0];
        let why = format_args!(
            "the CUDA driver lacks `{name}`: Warplift needs one for CUDA 12.0 or newer"
        );
        // SAFETY: any function's address is a pointer.
        unsafe { library.get(name) }
            .ok_or_else(|| DriverError::detailed(code::SHARED_OBJECT_SYMBOL_NOT_FOUND, why))
    };
    // SAFETY: the library is the driver.
    let (own, shared) = unsafe { (Calls::resolve(find)?, shared::Calls::resolve(find)?) };
    let own = Table { calls: own, library, explain };
    let shared = Table { calls: shared, library, explain };
    let no_gpu = || DriverError::no_device("no NVIDIA GPU was found");
    call!(own, cuInit(0)).map_err(|error| match error.0 {
        code::NO_DEVICE => no_gpu(),
        code::STUB_LIBRARY => {
            DriverError::no_device("the CUDA driver that was found is the toolkit's stub")
        }
        _ => error.during("the CUDA driver did not start"),
    })?;
    let version = call!(shared => cuDriverGetVersion())?;
    if version < OLDEST_VERSION {
        let release = format!("{}.{}", version / 1000, version % 1000 / 10);
        let why = format_args!("the driver is for CUDA {release}: Warplift needs 12.0 or newer");
        return Err(DriverError::unsupported(why));
    }
    let devices = call!(shared => cuDeviceGetCount())? as usize;
    (devices != 0).then_some(Api { own, shared, devices }).ok_or_else(no_gpu)
}

/// Uses the driver's own words for a code that we have none for.
#[cold]
fn explain(library: Library, status: c_uint) -> DriverError {
    type Describe = unsafe extern "C" fn(c_uint, *mut *const c_char) -> c_uint;
    let error = DriverError(status);
    let mut text = std::ptr::null();
    // SAFETY: the C function takes any number, and gives a static string or null.
    unsafe {
        if error.error_name().is_err()
            && let Some(describe) = library.get::<Describe>("cuGetErrorString")
        {
            describe(status, &raw mut text);
        }
        text.as_ref().map_or(error, |text| {
            DriverError::detailed(status, CStr::from_ptr(text).to_string_lossy())
        })
    }
}

/// A hold on a device's primary context.
struct Cuda {
    api: &'static Api,
    device: CUdevice,
    context: Handle,
    /// The major version of its compute capability.
    major: u32,
    clusters: bool,
    version: c_int,
}

/// An attribute along x, and the two that follow it for y and z.
fn axes(get: impl Fn(c_uint) -> Result<u32>, x: c_uint) -> Result<Dim> {
    Ok((get(x)?, get(x + 1)?, get(x + 2)?))
}

fn open(ordinal: usize) -> Result<Opened> {
    let api = api()?;
    let device = call!(api.own => cuDeviceGet(ordinal as c_int))?;
    let get = |what| call!(api.own => cuDeviceGetAttribute(what, device)).map(|value| value as u32);
    let major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let clusters = get(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)? != 0;
    let version = call!(api.shared => cuDriverGetVersion())?;
    let context = call!(api.own => cuDevicePrimaryCtxRetain(device))?;
    let vendor = Box::new(Cuda { api, device, context, major, clusters, version });
    let mut name = [0_u8; 256];
    call!(api.own, cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
    let minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let properties = Properties {
        device,
        context,
        name: c_text(&name),
        driver: version.to_string(),
        arch: format!("sm_{major}{minor}"),
        capability: (major, minor),
        subgroup_size: 32,
        limits: DeviceLaunchLimits {
            threads: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            block: axes(get, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            grid: axes(get, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            shared_memory: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
        },
        opt_in_shared_memory: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        threads_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
        cooperative: get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
        clusters,
    };
    let has_pool = get(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
    let pool = has_pool.then(|| Pool::new(&api.own, device));
    // Under WSL2 it has none.
    let has_managed = get(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0;
    let allocate_managed = has_managed.then_some(allocate_managed as _);
    let gpu = Gpu { api: &api.shared, device, pool, allocate_managed, pinned_flags: 0, vendor };
    Ok((Box::new(gpu), properties))
}

fn allocate_managed(bytes: usize) -> Result<u64> {
    let api = &api()?.own;
    call!(api => cuMemAllocManaged(bytes, CU_MEM_ATTACH_GLOBAL))
}

impl Drop for Cuda {
    fn drop(&mut self) {
        let _ = call!(self.api.own, cuDevicePrimaryCtxRelease_v2(self.device));
    }
}

/// Runs `call` on the extensible form of a launch's shape.
fn extended<T>(shape: &Shape, stream: Handle, call: impl FnOnce(&CUlaunchConfig) -> T) -> T {
    let attribute = |id, start: [u32; 3]| {
        let mut value = [0; 16];
        value[..3].copy_from_slice(&start);
        CUlaunchAttribute { id, pad: 0, value }
    };
    let flag = |id, is_set: bool| is_set.then(|| attribute(id, [1, 0, 0]));
    let all = [
        shape.cluster.map(|sizes| attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, sizes.into())),
        flag(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, shape.cooperative),
        flag(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, shape.dependent),
    ];
    let mut used: SmallVec<[_; 3]> = all.into_iter().flatten().collect();
    call(&CUlaunchConfig {
        gridDim: shape.config.grid_dim.into(),
        blockDim: shape.config.block_dim.into(),
        sharedMemBytes: shape.config.shared_mem_bytes,
        hStream: stream,
        numAttrs: used.len() as u32,
        attrs: used.as_mut_ptr(),
    })
}

impl Vendor for Cuda {
    fn bind(&self) -> Result<()> {
        // Asked each time, since other libraries in the process may switch contexts too.
        if call!(self.api.own => cuCtxGetCurrent())? == self.context {
            return Ok(());
        }
        call!(self.api.own, cuCtxSetCurrent(self.context))
    }

    fn flags(&self) -> Result<c_uint> {
        let mut flags = 0;
        call!(self.api.own, cuDevicePrimaryCtxGetState(self.device, &raw mut flags, &mut 0))?;
        Ok(flags)
    }

    fn set_sync_policy(&self, policy: c_uint) -> Result<()> {
        // A primary context reports `CU_CTX_MAP_HOST`, and refuses to be given it.
        let flags = self.flags()? & !(CU_CTX_SCHED_MASK | CU_CTX_MAP_HOST) | policy;
        call!(self.api.own, cuDevicePrimaryCtxSetFlags_v2(self.device, flags))
    }

    fn limit(&self, setting: Setting, _: usize) -> Result<CUlimit> {
        Ok(if setting == Setting::HeapSize {
            CU_LIMIT_MALLOC_HEAP_SIZE
        } else {
            CU_LIMIT_STACK_SIZE
        })
    }

    fn set_peer_access(&self, context: Handle, allowed: bool) -> Result<()> {
        match allowed {
            true => call!(self.api.own, cuCtxEnablePeerAccess(context, 0)),
            false => call!(self.api.own, cuCtxDisablePeerAccess(context)),
        }
    }

    unsafe fn transfer(&self, transfer: Transfer, bytes: usize, stream: Handle) -> Result<()> {
        let api = &self.api.own;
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
            Transfer::PeerCopy { to, from, context } => {
                call!(api, cuMemcpyPeerAsync(to, self.context, from, context, bytes, stream))
            }
            Transfer::Fill { to, byte } => call!(api, cuMemsetD8Async(to, byte, bytes, stream)),
        }
    }

    fn encode_tensor_map(&self, map: &TensorMap) -> Result<[u64; 16]> {
        tensor_map::encode(&self.api.own, self.major, map)
    }

    fn load_module(&self, code: &[u8]) -> Result<Handle> {
        let text = str::from_utf8(code).ok().filter(|_| self.version == OLDEST_VERSION);
        let text = text.map(for_cuda_12_0);
        let code = [text.as_ref().map_or(code, String::as_bytes), &[0]].concat();
        let mut log = vec![0_u8; LOG_BYTES + 1];
        // Unless it is told, the driver drops the code's debug information and line numbers.
        let has = |sign: &str| str::from_utf8(&code).is_ok_and(|text| text.contains(sign));
        let source =
            [(", debug\n", CU_JIT_GENERATE_DEBUG_INFO), ("\t.loc\t", CU_JIT_GENERATE_LINE_INFO)];
        let mut options = vec![CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        options.extend(source.into_iter().find_map(|(sign, option)| has(sign).then_some(option)));
        let mut values =
            [log.as_mut_ptr() as usize, LOG_BYTES, 1].map(|value| value as *mut c_void);
        let loaded = call!(self.api.own => cuModuleLoadDataEx(
            code.as_ptr().cast(), options.len() as u32, options.as_mut_ptr(), values.as_mut_ptr()
        ));
        loaded.map_err(|error| match &*c_text(&log) {
            "" => error,
            log => DriverError::detailed(error.0, format_args!("{}\n{log}", error.text())),
        })
    }

    fn launch_limits(&self, function: Handle) -> Result<(u32, Option<Dim>)> {
        let get = |attribute| self.api.shared.attribute(function, attribute);
        let cluster = self.clusters.then(|| axes(get, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH));
        let cluster = cluster.transpose()?.filter(|&cluster| cluster != (0, 0, 0));
        Ok((get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?, cluster))
    }

    fn allow_dynamic_shared(&self, function: Handle, bytes: u32) -> Result<()> {
        let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let bytes = c_int::try_from(bytes).unwrap_or(c_int::MAX);
        call!(self.api.own, cuFuncSetAttribute(function, attribute, bytes))
    }

    fn cluster_occupancy(&self, function: Handle, what: Occupancy, shape: &Shape) -> Result<c_int> {
        let api = &self.api.own;
        extended(shape, 0, |config| match what {
            Occupancy::ActiveClusters => {
                call!(api => cuOccupancyMaxActiveClusters(function, config))
            }
            _ => call!(api => cuOccupancyMaxPotentialClusterSize(function, config)),
        })
    }

    unsafe fn launch(
        &self,
        function: Handle,
        shape: &Shape,
        stream: Handle,
        params: *mut *mut c_void,
    ) -> Result<bool> {
        let mut shape = *shape;
        if shape.dependent && self.version < DEPENDENT_GRAPHS_VERSION {
            shape.dependent = !self.api.shared.is_capturing(stream)?;
        }
        if shape.cluster.is_none() && !shape.cooperative && !shape.dependent {
            return Ok(false);
        }
        extended(&shape, stream, |config| {
            call!(self.api.own, cuLaunchKernelEx(config, function, params, null_mut()))
                .map(|()| true)
        })
    }
}
