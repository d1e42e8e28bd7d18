//! Checks a launch's sizes against its kernel's contract, its kernel's code and the device.

use std::sync::Arc;

use super::LaunchContractError::{self, *};
use super::LaunchDimension::{self, Block, Cluster, Grid};
use super::typed::Kernel;
use super::{LaunchAxis, LaunchConfig, rules};
use crate::driver::{Dim, Properties, Shape, volume};
use crate::modules::instance::Function;
use crate::{CudaFunction, CudaModule, CudaStream, sys};

type Checked = Result<(), LaunchContractError>;

/// A block of this many fits on an NVIDIA GPU even if each thread has all 255 registers.
const THREADS_WITH_ANY_REGISTERS: u64 = 256;

/// Returns the refusal unless the condition holds.
macro_rules! require {
    ($holds:expr, $refusal:expr) => {
        let holds: bool = $holds;
        if !holds {
            return Err($refusal);
        }
    };
}

pub(super) fn axes(a: Dim, b: Dim) -> [(LaunchAxis, u32, u32); 3] {
    [(LaunchAxis::X, a.0, b.0), (LaunchAxis::Y, a.1, b.1), (LaunchAxis::Z, a.2, b.2)]
}

#[inline]
pub(super) fn stream(kernel: &'static str, module: &CudaModule, stream: &CudaStream) -> Checked {
    let function_device = module.context().ordinal();
    let stream_device = stream.context().ordinal();
    require!(
        function_device == stream_device,
        ContextMismatch { kernel, function_device, stream_device }
    );
    Ok(())
}

/// Makes every check, and raises the kernel's limit on dynamic shared memory to the most that its
/// contract allows.
pub(super) fn launch(
    own: &Kernel,
    config: LaunchConfig,
    module: &Arc<CudaModule>,
    loaded: &Arc<Function>,
) -> Checked {
    let Kernel { name: kernel, ref contract, .. } = *own;
    let shape = own.shape(config);
    require!(!kernel.trim_ascii().is_empty(), EmptyKernelName);
    sizes(kernel, Grid, config.grid_dim)?;
    sizes(kernel, Block, config.block_dim)?;
    shape.cluster.map_or(Ok(()), |cluster| sizes(kernel, Cluster, cluster))?;
    let mut most_shared = config.shared_mem_bytes;
    if contract.domain != 0 {
        let alignment = contract.bounds.dynamic_shared_alignment;
        require!(alignment.is_power_of_two(), InvalidSharedMemoryAlignment { kernel, alignment });
        let [min_bytes, max_bytes] = contract.dynamic_shared;
        require!(min_bytes <= max_bytes, InvalidSharedMemoryRange { kernel, min_bytes, max_bytes });
        most_shared = max_bytes;
    }
    rules::contract(kernel, contract, &config)?;
    device(kernel, &shape, contract.capability.into(), &module.instance.session.properties)?;
    function(kernel, module, loaded, &shape, most_shared)
}

fn sizes(kernel: &'static str, dimension: LaunchDimension, sizes: Dim) -> Checked {
    for (axis, size, _) in axes(sizes, sizes) {
        require!(size != 0, ZeroDimension { kernel, dimension, axis });
    }
    let area = u64::from(sizes.0) * u64::from(sizes.1);
    require!(
        area.checked_mul(sizes.2.into()).is_some(),
        DimensionProductOverflow { kernel, dimension }
    );
    Ok(())
}

/// Checks a launch against the device, whose compute capability must be at least `required`.
fn device(
    kernel: &'static str,
    shape: &Shape,
    required: (u32, u32),
    device: &Properties,
) -> Checked {
    let config = &shape.config;
    let limits = device.limits;
    for (dimension, sizes, most) in
        [(Grid, config.grid_dim, limits.grid), (Block, config.block_dim, limits.block)]
    {
        for (axis, actual, max) in axes(sizes, most) {
            require!(
                actual <= max,
                DeviceDimensionExceeded { kernel, dimension, axis, actual, max }
            );
        }
    }
    let actual = config.threads();
    let max = limits.threads;
    require!(actual <= max.into(), DeviceThreadsPerBlockExceeded { kernel, actual, max });
    let actual = device.capability;
    require!(actual >= required, ComputeCapabilityTooLow { kernel, required, actual });
    require!(shape.cluster.is_none() || device.clusters, ClusterLaunchUnsupported { kernel });
    require!(!shape.cooperative || device.cooperative, CooperativeLaunchUnsupported { kernel });
    Ok(())
}

/// Checks a launch against one entry's code, and lets it have `dynamic_bytes` of shared memory.
pub(super) fn function(
    kernel: &'static str,
    module: &Arc<CudaModule>,
    function: &Arc<Function>,
    shape: &Shape,
    dynamic_bytes: u32,
) -> Checked {
    // Most launches ask the driver nothing, so they need not clone these.
    let held = || CudaFunction { function: function.clone(), module: module.clone() };
    let needs = &function.needs;
    let actual = shape.config.threads();
    let max = match actual > THREADS_WITH_ANY_REGISTERS {
        true => held().max_threads_per_block()?,
        false => needs.max_threads,
    };
    require!(actual <= max.into(), FunctionThreadsPerBlockExceeded { kernel, actual, max });

    let device = &module.instance.session.properties;
    let static_bytes = function.fixed_shared();
    let total = static_bytes.checked_add(dynamic_bytes);
    let total = total.ok_or(SharedMemoryTotalOverflow { kernel, static_bytes, dynamic_bytes })?;
    let max = device.opt_in_shared_memory.max(device.limits.shared_memory);
    let opt_in = max > device.limits.shared_memory;
    require!(total <= max, DeviceSharedMemoryExceeded { kernel, total: total.into(), max, opt_in });

    if let Some(declared) = shape.cluster {
        let required =
            needs.cluster.ok_or(RequiredClusterDimensionsMissing { kernel, declared })?;
        require!(declared == required, FunctionClusterShapeMismatch { kernel, declared, required });
    }
    module.instance.allow_dynamic_shared(function, dynamic_bytes)?;
    if shape.cluster.is_some() || shape.cooperative {
        residency(kernel, shape, &held())?;
    }
    Ok(())
}

/// Checks that a cluster, and all of a cooperative grid, fits on the device at once.
fn residency(kernel: &'static str, shape: &Shape, function: &CudaFunction) -> Checked {
    let config = shape.config;
    let LaunchConfig { grid_dim: grid, block_dim: block, shared_mem_bytes: shared } = config;
    let resident_capacity = if let Some(cluster) = shape.cluster {
        let blocks = volume(cluster);
        let max = function.max_potential_cluster_size(grid, block, shared)?;
        require!(blocks <= max.into(), ClusterSizeExceeded { kernel, blocks, max });
        let clusters = match function.max_active_clusters(grid, block, shared, cluster) {
            Err(error) if error.0 == sys::cudaError_enum_CUDA_ERROR_INVALID_CLUSTER_SIZE => {
                return Err(ClusterShapeUnsupported { kernel, cluster });
            }
            clusters => clusters?,
        };
        require!(clusters > 0, ClusterHasNoResidency { kernel, cluster });
        u64::from(clusters) * blocks
    } else {
        let each =
            function.max_active_blocks_per_multiprocessor(config.threads() as u32, shared)?;
        u64::from(each) * u64::from(function.context().multiprocessor_count()?)
    };
    let blocks = volume(grid);
    require!(
        !shape.cooperative || blocks <= resident_capacity,
        CooperativeGridTooLarge { kernel, blocks, resident_capacity }
    );
    Ok(())
}
