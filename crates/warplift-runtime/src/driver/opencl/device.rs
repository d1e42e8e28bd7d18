//! The OpenCL devices that can run our kernels, and the shared virtual memory of each.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, OnceLock};

use cl3::device::*;
use cl3::memory::{CL_MEM_READ_WRITE, CL_MEM_SVM_ATOMICS, CL_MEM_SVM_FINE_GRAIN_BUFFER};

use super::objects::{Owned, convert, number, text};
use crate::driver::DeviceLaunchLimits;
use crate::driver::{ALIGNMENT, Properties, code};
use crate::error::Result;
use crate::{DriverError, lock};

/// A device that has what our kernels need.
struct Listed {
    id: usize,
    is_gpu: bool,
    opened: OnceLock<Result<Device>>,
}

/// A device's one context, which lasts as long as the process, so that all our own share memory.
pub struct Device {
    id: usize,
    pub context: Owned,
    pub properties: Properties,
    pub allocations: Mutex<Allocations>,
}

#[derive(Default)]
pub struct Allocations {
    /// By the address that was handed out.
    live: BTreeMap<u64, Allocation>,
    /// How often one has come or gone.
    pub changes: u64,
}

struct Allocation {
    /// OpenCL's own address, as it may refuse an alignment of over 128.
    start: u64,
    end: u64,
    is_shared_with_host: bool,
}

impl Allocations {
    /// OpenCL's addresses of them all.
    pub fn starts(&self) -> Vec<u64> {
        self.live.values().map(|allocation| allocation.start).collect()
    }
}

/// The devices, GPUs first, or why there are none.
fn all() -> Result<&'static [Listed]> {
    static ALL: OnceLock<Result<Vec<Listed>>> = OnceLock::new();
    let list = || {
        if !cl3::is_opencl_runtime_available() {
            return Err(DriverError::no_device(
                "OpenCL is not installed: `libOpenCL.so.1` does not load",
            ));
        }
        let platforms = cl3::platform::get_platform_ids().unwrap_or_default().into_iter();
        let ids = platforms.flat_map(|platform| get_device_ids(platform, CL_DEVICE_TYPE_ALL));
        let mut usable = Vec::new();
        let mut why = String::from("there is no OpenCL device to use");
        for id in ids.flatten() {
            if let Some(lack) = lack(id) {
                why += &format!("; {} has no {lack}", text(get_device_data(id, CL_DEVICE_NAME))?);
                continue;
            }
            let is_gpu = number(get_device_data(id, CL_DEVICE_TYPE))? & CL_DEVICE_TYPE_GPU != 0;
            usable.push(Listed { id: id.expose_provenance(), is_gpu, opened: OnceLock::new() });
        }
        usable.sort_by_key(|device| !device.is_gpu);
        if usable.is_empty() { Err(DriverError::no_device(why)) } else { Ok(usable) }
    };
    ALL.get_or_init(list).as_deref().map_err(Clone::clone)
}

/// What a device lacks, if anything. A query that fails is one that its version does not have.
fn lack(id: *mut c_void) -> Option<&'static str> {
    const EXACT: u64 = CL_FP_DENORM | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    let get = |what| number(get_device_data(id, what)).unwrap_or(0);
    let versions = text(get_device_data(id, CL_DEVICE_IL_VERSION)).unwrap_or_default();
    let needs = [
        (versions.split(' ').any(|version| version == "SPIR-V_1.2"), "SPIR-V 1.2"),
        (get(CL_DEVICE_ADDRESS_BITS) == 64, "64-bit addresses"),
        (
            get(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0,
            "fine-grained shared virtual memory",
        ),
        (get(CL_DEVICE_SINGLE_FP_CONFIG) & EXACT == EXACT, "exact `f32` arithmetic"),
    ];
    needs.into_iter().find_map(|(has, what)| (!has).then_some(what))
}

pub fn count() -> Result<usize> {
    all().map(<[_]>::len)
}

pub fn has_gpu() -> bool {
    all().is_ok_and(|all| all[0].is_gpu)
}

/// No limit is past CUDA's, which the compiler counts on.
fn properties(ordinal: usize, id: *mut c_void, context: &Owned) -> Result<Properties> {
    let at_most = |what, most: u32| {
        number(get_device_data(id, what)).map(|value| value.min(most.into()) as u32)
    };
    let sizes = get_device_data(id, CL_DEVICE_MAX_WORK_ITEM_SIZES).map_err(convert)?;
    let size = |axis: usize, most: u64| {
        let size = sizes.as_chunks().0.get(axis).map_or(1, |&bytes| u64::from_ne_bytes(bytes));
        size.min(most) as u32
    };
    let threads = at_most(CL_DEVICE_MAX_WORK_GROUP_SIZE, 1024)?;
    let shared_memory = at_most(CL_DEVICE_LOCAL_MEM_SIZE, u32::MAX)?;
    Ok(Properties {
        device: ordinal as i32,
        context: context.0.expose_provenance(),
        name: text(get_device_data(id, CL_DEVICE_NAME))?,
        driver: text(get_device_data(id, CL_DRIVER_VERSION))?,
        arch: "spirv".into(),
        capability: (0, 0),
        subgroup_size: 32,
        limits: DeviceLaunchLimits {
            threads,
            block: (size(0, 1024), size(1, 1024), size(2, 64)),
            grid: (0x7fff_ffff, 0xffff, 0xffff),
            shared_memory,
        },
        opt_in_shared_memory: shared_memory,
        multiprocessors: at_most(CL_DEVICE_MAX_COMPUTE_UNITS, u32::MAX)?,
        threads_per_multiprocessor: threads,
        cooperative: false,
        clusters: false,
    })
}

impl Device {
    pub fn open(ordinal: usize) -> Result<&'static Self> {
        let &Listed { id, ref opened, .. } = &all()?[ordinal];
        let open = || {
            let pointer = std::ptr::with_exposed_provenance_mut(id);
            let made = cl3::context::create_context(&[pointer], null(), None, null_mut());
            // SAFETY: the call makes a context.
            let context = unsafe { Owned::new(made, cl3::context::release_context) }?;
            let properties = properties(ordinal, pointer, &context)?;
            Ok(Self { id, context, properties, allocations: Mutex::default() })
        };
        opened.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    pub fn id(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.id)
    }

    pub fn get(&self, what: u32) -> Result<u64> {
        number(get_device_data(self.id(), what))
    }

    /// Memory that is shared with the host needs no call before the host uses it.
    pub fn allocate(&self, bytes: usize, align: usize, is_shared_with_host: bool) -> Result<u64> {
        let has_atomics = self.get(CL_DEVICE_SVM_CAPABILITIES)? & CL_DEVICE_SVM_ATOMICS != 0;
        let flags = match (is_shared_with_host, has_atomics) {
            (false, _) => 0,
            (true, false) => CL_MEM_SVM_FINE_GRAIN_BUFFER,
            (true, true) => CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS,
        };
        let align = align.max(ALIGNMENT);
        let padded = bytes.saturating_add(align);
        // SAFETY: the context is live, and the device has what the flags ask for.
        let start =
            unsafe { cl3::memory::svm_alloc(self.context.0, CL_MEM_READ_WRITE | flags, padded, 0) };
        let start = start.map_err(|_| DriverError(code::OUT_OF_MEMORY))?;
        let start = start.expose_provenance() as u64;
        let address = start.next_multiple_of(align as u64);
        let mut allocations = lock(&self.allocations);
        let end = address + bytes as u64;
        allocations.live.insert(address, Allocation { start, end, is_shared_with_host });
        allocations.changes += 1;
        Ok(address)
    }

    /// # Safety
    /// Nothing may use the memory again, nor be queued to.
    pub unsafe fn free(&self, address: u64) -> Result<()> {
        let mut allocations = lock(&self.allocations);
        let allocation = allocations.live.remove(&address);
        let allocation = allocation
            .ok_or_else(|| DriverError::invalid(format_args!("{address:#x} is no allocation's")))?;
        allocations.changes += 1;
        // SAFETY: the caller's promise. No launch is naming it to the driver, as that takes the lock.
        unsafe { cl3::memory::svm_free(self.context.0, allocation.start as _) }.map_err(convert)
    }

    /// Whether an address is in, or just past, an allocation that the host can't borrow from.
    pub fn owns(&self, address: u64) -> bool {
        let allocations = lock(&self.allocations);
        let nearest = allocations.live.range(..=address).next_back();
        nearest.is_some_and(|(_, found)| address <= found.end && !found.is_shared_with_host)
    }

    /// Free bytes, and all bytes. OpenCL does not say what other programs hold.
    pub fn memory_info(&self) -> Result<(usize, usize)> {
        let total = self.get(CL_DEVICE_GLOBAL_MEM_SIZE)?;
        let used: u64 =
            lock(&self.allocations).live.values().map(|live| live.end - live.start).sum();
        Ok((total.saturating_sub(used) as usize, total as usize))
    }
}
