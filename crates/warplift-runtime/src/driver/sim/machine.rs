//! The machine that the simulator emulates: its devices, and the host memory that they can all access.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{LazyLock, Mutex};

use warplift_abi::observe;
use warplift_sim::{Device, Properties, Tool};

use super::errors::convert;
use crate::driver::{self, ALIGNMENT, DeviceLaunchLimits, TensorMap, code, toolkit};
use crate::error::Result;
use crate::{DriverError, lock};

/// The layout of each host allocation, by its address.
static HOST: Mutex<BTreeMap<usize, Layout>> = Mutex::new(BTreeMap::new());

/// The devices. All contexts of one share it, so that they can use each other's buffers.
pub(super) fn devices() -> Result<&'static [Device]> {
    static DEVICES: LazyLock<Result<Vec<Device>>> = LazyLock::new(|| {
        let mut properties = emulated_gpu()?;
        properties.ptxas = toolkit::find_tool("ptxas");
        let count = number("WARPLIFT_SIM_DEVICES", 1..=16)?;
        let sees_host = number("WARPLIFT_SIM_HMM", 0..=1)? == 1;
        let devices = (0..count).map(|_| device(properties.clone())).collect::<Result<Vec<_>>>()?;
        for device in devices.iter().filter(|_| sees_host) {
            // SAFETY: a safe launch refuses host addresses, and other launches vouch for theirs.
            unsafe { device.share_host_memory() };
        }
        Ok(devices)
    });
    DEVICES.as_deref().map_err(Clone::clone)
}

/// The GPU that `WARPLIFT_SIM_ARCH` names, as `sm_80` or `80`, or else the default one.
fn emulated_gpu() -> Result<Properties> {
    let name = std::env::var_os("WARPLIFT_SIM_ARCH").unwrap_or_default();
    if name.is_empty() {
        return Ok(Properties::default());
    }
    let digits = name.to_str().map(|name| name.strip_prefix("sm_").unwrap_or(name));
    let number = digits.and_then(|text| text.strip_suffix('a').unwrap_or(text).parse().ok());
    number.and_then(Properties::of).ok_or_else(|| {
        let known = Vec::from_iter(Properties::architectures().map(|sm| format!("sm_{sm}")));
        let known = known.join(", ");
        DriverError::invalid(format!("WARPLIFT_SIM_ARCH is {name:?}, and must be one of {known}"))
    })
}

pub(super) fn properties(ordinal: usize, device: &'static Device) -> driver::Properties {
    let gpu = device.properties();
    driver::Properties {
        device: ordinal as i32,
        context: std::ptr::from_ref(device).expose_provenance(),
        name: format!("Warplift simulator (sm_{})", gpu.architecture),
        driver: env!("CARGO_PKG_VERSION").into(),
        arch: format!("sm_{}", gpu.architecture),
        capability: (gpu.architecture / 10, gpu.architecture % 10),
        subgroup_size: 32,
        limits: DeviceLaunchLimits {
            threads: gpu.max_threads_per_block,
            block: gpu.max_block.into(),
            grid: gpu.max_grid.into(),
            shared_memory: gpu.shared_per_block,
        },
        opt_in_shared_memory: gpu.shared_per_block_opt_in,
        multiprocessors: gpu.multiprocessors,
        threads_per_multiprocessor: gpu.max_threads_per_multiprocessor,
        cooperative: true,
        clusters: gpu.has_clusters(),
    }
}

pub(super) fn encode_tensor_map(device: &Device, map: &TensorMap) -> Result<[u64; 16]> {
    if !device.properties().has_clusters() {
        return Err(DriverError::unsupported("the simulator has tensor maps only from sm_90"));
    }
    let &TensorMap { data_type, address, interleave, swizzle, promotion, fill, .. } = map;
    let axes = (0..map.rank).map(|axis| warplift_sim::TensorAxis {
        size: map.sizes[axis],
        stride: axis.checked_sub(1).map_or(0, |outer| map.strides[outer]),
        tile: map.tile[axis],
        step: map.steps[axis],
    });
    let axes = axes.collect();
    warplift_sim::TensorMap { data_type, address, axes, interleave, swizzle, promotion, fill }
        .encode()
        .map_err(convert)
}

/// A device, which is watched if `cargo warplift sanitize` or `profile` runs this program.
fn device(properties: Properties) -> Result<Device> {
    let Some(folder) = std::env::var_os(observe::FOLDER) else {
        let device = Device::new(properties);
        device.check_undefined_values();
        return Ok(device);
    };
    let asked = std::env::var(observe::TOOL).unwrap_or_default();
    let tool = match asked.split_once(' ').map(|(name, number)| (name, number.parse())) {
        Some((observe::SANITIZE, Ok(seed))) => Tool::Sanitize { races: true, seed },
        Some((observe::SANITIZE_WITHOUT_RACES, Ok(seed))) => Tool::Sanitize { races: false, seed },
        Some((observe::PROFILE, Ok(blocks))) => {
            Tool::Profile { sample: (blocks != 0).then_some(blocks) }
        }
        _ => {
            return Err(DriverError::invalid(format_args!(
                "`cargo warplift` asks for {asked:?}, which this `warplift` library does not know: \
                 use the same version of both"
            )));
        }
    };
    Device::observed(properties, tool, folder.as_ref()).map_err(convert)
}

/// A setting from the environment, which is the least allowed if it is unset or empty.
fn number(variable: &str, allowed: RangeInclusive<u32>) -> Result<u32> {
    let (least, most) = allowed.clone().into_inner();
    let Some(text) = std::env::var_os(variable).filter(|text| !text.is_empty()) else {
        return Ok(least);
    };
    let value = text.to_str().and_then(|text| text.parse().ok());
    value.filter(|value| allowed.contains(value)).ok_or_else(|| {
        DriverError::invalid(format_args!(
            "{variable} is {text:?}, and must be a number from {least} to {most}"
        ))
    })
}

/// Allocates host memory, which every device has at the same address.
pub(super) fn allocate_host(bytes: usize) -> Result<u64> {
    let full = || DriverError(code::OUT_OF_MEMORY);
    let layout = Layout::from_size_align(bytes.max(1), ALIGNMENT).map_err(|_| full())?;
    // SAFETY: the layout is not empty, and `free_host` unmaps the memory before freeing it.
    unsafe {
        let pointer = std::ptr::NonNull::new(std::alloc::alloc(layout)).ok_or_else(full)?.as_ptr();
        lock(&HOST).insert(pointer.addr(), layout);
        for device in devices()? {
            device.map_host(pointer, layout.size()).map_err(|error| {
                let _ = free_host(pointer);
                convert(error)
            })?;
        }
        Ok(pointer as u64)
    }
}

/// # Safety
/// Nothing may use the memory any longer.
pub(super) unsafe fn free_host(pointer: *mut u8) -> Result<()> {
    let layout = lock(&HOST).remove(&pointer.addr());
    let layout = layout.ok_or(DriverError(code::INVALID_VALUE))?;
    let unmapped = devices()?.iter().map(|device| device.unmap_host(pointer).map_err(convert));
    let unmapped = unmapped.fold(Ok(()), Result::and);
    // SAFETY: `allocate_host` made it with this layout.
    unsafe { std::alloc::dealloc(pointer, layout) };
    unmapped
}
