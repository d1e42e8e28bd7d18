//! What `cuDeviceGetAttribute` answers for a device that is not NVIDIA's.

use super::constants::*;
use crate::driver::Properties;
use crate::streams::session::Session;

pub(super) fn attribute(session: &Session, attribute: CUdevice_attribute) -> Option<i32> {
    let device = &session.properties;
    let limits = &device.limits;
    let value = match attribute {
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK => limits.threads,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X => limits.block.0,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y => limits.block.1,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z => limits.block.2,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X => limits.grid.0,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y => limits.grid.1,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z => limits.grid.2,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK => {
            limits.shared_memory
        }
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => {
            device.opt_in_shared_memory
        }
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_WARP_SIZE => device.subgroup_size,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT => device.multiprocessors,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR => {
            device.threads_per_multiprocessor
        }
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => device.capability.0,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR => device.capability.1,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH => device.cooperative.into(),
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH => device.clusters.into(),
        _ => simulated(device, attribute)?,
    };
    Some(value.try_into().unwrap_or(i32::MAX))
}

/// Those of the GPU that the simulator emulates. Other vendors' devices have no compute capability,
/// and so none of these.
fn simulated(device: &Properties, attribute: CUdevice_attribute) -> Option<u32> {
    let (major, minor) = device.capability;
    let gpu = warplift_sim::Properties::of(major * 10 + minor)?;
    let reserved = if major >= 8 { 1024 } else { 0 };
    Some(match attribute {
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY => gpu.constant_memory,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR => {
            gpu.max_blocks_per_multiprocessor
        }
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR => {
            gpu.shared_per_block_opt_in + reserved
        }
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK => reserved,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR => 64 << 10,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_PITCH => u32::MAX,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT => 512,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED => {
            gpu.has_clusters().into()
        }
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED => 1,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COMPUTE_MODE
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_ECC_ENABLED
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_INTEGRATED
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID
        | CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_TCC_DRIVER => 0,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_PCI_BUS_ID => device.device as u32,
        // The simulator has no clocks, bus or cache. These four are typical, as programs divide by them.
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CLOCK_RATE => 1_500_000,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE => 1_000_000,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH => 4096,
        CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE => 32 << 20,
        _ => return None,
    })
}
