//! What is particular to HIP, AMD's runtime: its start, and the limits that it does not check itself.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::{Mutex, OnceLock};

use super::headers::hip::{Calls, *};
use super::headers::shared::{self, *};
use super::library::{Library, Table, call};
use super::{Gpu, Vendor, c_text};
use crate::driver::*;
use crate::lock;

pub(in crate::driver) const HIP: Provider = Provider {
    backend: Backend::Hip,
    device_count: || Ok(api()?.devices),
    open,
    capabilities: Capabilities {
        // ROCm answers a trap by ending the process.
        traps: false,
        stops_at_fault: false,
        has_primary_context: true,
        // ROCm 6.0 and 6.1 delete a graph at once, so this can change when we require 6.2.
        keeps_running_graphs: false,
        keeps_time: true,
        has_blocking_streams: true,
        has_cuda_api: false,
        virtual_memory: None,
    },
};

/// HIP 6.0, as `hipRuntimeGetVersion` gives it.
const OLDEST_VERSION: c_int = 60_000_000;

/// The name with no version is for linking, and may be an older runtime's. ROCm puts its libraries
/// on the loader's path only if it is asked to.
const NAMES: [&str; 4] =
    ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so", "/opt/rocm/lib/libamdhip64.so"];

/// Some versions of ROCm accept a larger stack, and still give a launch only this much.
const MAX_STACK: usize = 16 << 10;

type Api = super::library::Api<Calls>;

fn api() -> Result<&'static Api> {
    static API: OnceLock<Result<Api>> = OnceLock::new();
    API.get_or_init(initialise).as_ref().map_err(Clone::clone)
}

fn initialise() -> Result<Api> {
    const COUNT: &str = "hipGetDeviceCount";
    let library = Library::open("HIP runtime", &NAMES)?;
    let too_old = |why: String| {
        DriverError::unsupported(format!(
            "AMD's HIP runtime {why}: Warplift needs ROCm 6.0 or newer"
        ))
    };
    let lacks = |name: &str| too_old(format!("lacks `{name}`"));
    // SAFETY: the library is the runtime, so each function has its declared type.
    let (own, shared) = unsafe {
        // Asked first, since an old runtime matters only if there is a GPU.
        let count_devices = library.get::<unsafe extern "C" fn(*mut c_int) -> c_uint>(COUNT);
        let mut count = 0;
        let status = count_devices.ok_or_else(|| lacks(COUNT))?(&raw mut count);
        if [0, hipErrorNoDevice, hipErrorInvalidDevice].contains(&status) && count == 0 {
            return Err(DriverError::no_device("no AMD GPU was found"));
        }
        let find = |names: &[&str]| {
            let name = names[names.len() - 1];
            library.get(name).ok_or_else(|| lacks(name))
        };
        (Calls::resolve(find)?, shared::Calls::resolve(find)?)
    };
    let shared = Table { calls: shared, library, explain };
    let devices =
        call!(shared => cuDeviceGetCount()).map_err(|error| error.during("HIP did not start"))?;
    let version = call!(shared => cuDriverGetVersion())?;
    if version < OLDEST_VERSION {
        return Err(too_old(format!("is version {}", version / 10_000_000)));
    }
    Ok(Api { own: Table { calls: own, library, explain }, shared, devices: devices as usize })
}

#[cold]
fn explain(library: Library, status: c_uint) -> DriverError {
    type Describe = unsafe extern "C" fn(c_uint) -> *const c_char;
    // SAFETY: the C function takes any number, and gives a static string.
    let text = unsafe {
        let describe = library.get::<Describe>("hipGetErrorString");
        describe.map(|describe| CStr::from_ptr(describe(status)).to_string_lossy())
    };
    DriverError::detailed(status, format_args!("HIP: {}", text.unwrap_or_default()))
}

fn lacks(what: &str) -> DriverError {
    DriverError::unsupported(format_args!("an AMD GPU has no {what}"))
}

/// Fails with `NO_DEVICE` unless some device has one of these architectures.
pub(in crate::driver) fn find(archs: &[&str]) -> Result<()> {
    let devices = (0..api()?.devices).map(|ordinal| Ok(open(ordinal)?.1.arch));
    let found = devices.collect::<Result<Vec<_>>>()?;
    if found.iter().any(|arch| archs.contains(&&**arch)) {
        return Ok(());
    }
    Err(DriverError::no_device(format_args!(
        "the kernels were not built for this AMD GPU ({}): build them with `--arch {}`",
        found.join(", "),
        found[0]
    )))
}

struct Hip {
    api: &'static Api,
    device: c_int,
    limits: DeviceLaunchLimits,
    /// Each module's code, which HIP may read until the module is unloaded.
    code: Mutex<HashMap<Handle, Vec<u64>>>,
}

fn open(ordinal: usize) -> Result<Opened> {
    let api = api()?;
    let device = ordinal as c_int;
    // SAFETY: it holds only numbers.
    let mut info: hipDeviceProp_tR0000 = unsafe { std::mem::zeroed() };
    call!(api.own, hipGetDevicePropertiesR0000(&mut info, device))?;
    // The compiler counts on CUDA's limits.
    let within =
        |[x, y, z]: [u32; 3], most: [u32; 3]| (x.min(most[0]), y.min(most[1]), z.min(most[2]));
    let shared_memory = info.sharedMemPerBlock as u32;
    let properties = Properties {
        driver: call!(api.shared => cuDriverGetVersion())?.to_string(),
        device,
        // HIP has no contexts, so the device stands for one.
        context: ordinal,
        name: c_text(&info.name),
        // Features follow the name, as in `gfx90a:xnack-`. Our code runs with any.
        arch: c_text(&info.gcnArchName).split(':').take(1).collect(),
        // HIP's numbers would pass for NVIDIA's, and promise its features.
        capability: (0, 0),
        subgroup_size: info.warpSize,
        limits: DeviceLaunchLimits {
            threads: info.maxThreadsPerBlock.min(1024),
            block: within(info.maxThreadsDim, [1024, 1024, 64]),
            grid: within(info.maxGridSize, [0x7fff_ffff, 0xffff, 0xffff]),
            shared_memory,
        },
        opt_in_shared_memory: shared_memory,
        multiprocessors: info.multiProcessorCount,
        threads_per_multiprocessor: info.maxThreadsPerMultiProcessor,
        cooperative: false,
        clusters: false,
    };
    let gpu = Gpu {
        api: &api.shared,
        device,
        pool: None,
        // Most AMD GPUs can't move pages on demand, and HIP's managed memory is then pinned memory.
        allocate_managed: None,
        // Without it, the host may not see a kernel's writes until the kernel ends.
        pinned_flags: hipHostMallocCoherent,
        vendor: Box::new(Hip { api, device, limits: properties.limits, code: Mutex::default() }),
    };
    Ok((Box::new(gpu), properties))
}

impl Vendor for Hip {
    fn bind(&self) -> Result<()> {
        call!(self.api.own, hipSetDevice(self.device))
    }

    fn flags(&self) -> Result<c_uint> {
        call!(self.api.own => hipGetDeviceFlags())
    }

    fn set_sync_policy(&self, policy: c_uint) -> Result<()> {
        call!(self.api.own, hipSetDeviceFlags(policy))
    }

    fn limit(&self, setting: Setting, bytes: usize) -> Result<CUlimit> {
        match setting {
            Setting::HeapSize => Err(lacks("heap")),
            _ if bytes > MAX_STACK => Err(DriverError::invalid(format_args!(
                "a thread on an AMD GPU has at most {MAX_STACK} bytes of stack"
            ))),
            _ => Ok(CU_LIMIT_STACK_SIZE),
        }
    }

    fn set_peer_access(&self, context: Handle, allowed: bool) -> Result<()> {
        match allowed {
            true => call!(self.api.own, hipDeviceEnablePeerAccess(context as c_int, 0)),
            false => call!(self.api.own, hipDeviceDisablePeerAccess(context as c_int)),
        }
    }

    unsafe fn transfer(&self, transfer: Transfer, bytes: usize, stream: Handle) -> Result<()> {
        let api = &self.api.own;
        let copy = |to, from, kind| call!(api, hipMemcpyAsync(to, from, bytes, kind, stream));
        match transfer {
            Transfer::Upload { to, from } => copy(to as _, from.cast(), hipMemcpyHostToDevice),
            Transfer::Download { to, from } => copy(to.cast(), from as _, hipMemcpyDeviceToHost),
            Transfer::Copy { to, from } => copy(to as _, from as _, hipMemcpyDeviceToDevice),
            Transfer::PeerCopy { to, from, context } => {
                let peer = context as c_int;
                call!(api, hipMemcpyPeerAsync(to as _, self.device, from as _, peer, bytes, stream))
            }
            Transfer::Fill { to, byte } => {
                call!(api, hipMemsetAsync(to as _, byte.into(), bytes, stream))
            }
        }
    }

    fn encode_tensor_map(&self, _: &TensorMap) -> Result<[u64; 16]> {
        Err(lacks("tensor maps"))
    }

    fn load_module(&self, code: &[u8]) -> Result<Handle> {
        // HIP reads the code's length from its header, so any other bytes would be misread.
        if !code.starts_with(b"\x7fELF") && !code.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") {
            let details = "an AMD GPU loads only code objects, which `--arch` makes for it";
            return Err(DriverError::detailed(code::INVALID_IMAGE, details));
        }
        // Whole words, for the headers' alignment, and the final NUL that the trait drops.
        let mut words = vec![0_u64; code.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..code.len()].copy_from_slice(code);
        let module = call!(self.api.own => hipModuleLoadData(words.as_ptr().cast()))?;
        lock(&self.code).insert(module, words);
        Ok(module)
    }

    fn take_code(&self, module: Handle) -> Option<Vec<u64>> {
        lock(&self.code).remove(&module)
    }

    fn launch_limits(&self, function: Handle) -> Result<(u32, Option<Dim>)> {
        let used = self.api.shared.attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        Ok((self.limits.shared_memory.saturating_sub(used), None))
    }

    /// A kernel has all that there is from the start.
    fn allow_dynamic_shared(&self, _: Handle, _: u32) -> Result<()> {
        let most = self.limits.shared_memory;
        Err(DriverError::invalid(format_args!("a block has {most} bytes of shared memory in all")))
    }

    fn cluster_occupancy(&self, _: Handle, _: Occupancy, _: &Shape) -> Result<c_int> {
        Err(lacks("clusters"))
    }

    /// HIP takes larger launches than the code was compiled for, and counts an axis in 32 bits.
    unsafe fn launch(
        &self,
        function: Handle,
        shape: &Shape,
        _: Handle,
        _: *mut *mut c_void,
    ) -> Result<bool> {
        // HIP refuses this with the code of a kernel's fault, which would be final.
        let most = self.api.shared.attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        if shape.config.threads() > most.into() {
            let why = format_args!("a block of it has at most {most} threads");
            return Err(DriverError::invalid(why));
        }
        if shape.cluster.is_some() || shape.cooperative {
            return Err(lacks("clusters or cooperative launches"));
        }
        let LaunchConfig { grid_dim: grid, block_dim: block, .. } = shape.config;
        let threads =
            [grid.0.checked_mul(block.0), grid.1.checked_mul(block.1), grid.2.checked_mul(block.2)];
        if self.limits.allow(&shape.config) && !threads.contains(&None) {
            return Ok(false);
        }
        Err(DriverError::invalid(format_args!(
            "the most are {:?} blocks of {:?}, and fewer than 2^32 threads along each axis",
            self.limits.grid, self.limits.block
        )))
    }
}
