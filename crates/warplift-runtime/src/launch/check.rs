//! Checks a launch's sizes against its kernel's contract, its kernel's code and the device.

use super::LaunchContractError::{self, *};
use super::LaunchDimension::{self, Block, Cluster, Grid};
use super::{
    BlockRequirement, CoordinateRequirement, DynamicSharedMemoryRequirement as Shared, LaunchAxis,
    LaunchConfig, LaunchContractSpec,
};
use crate::driver::{Dim, Needs, Properties, volume};
use crate::{CudaFunction, CudaModule, CudaStream, sys};

type Checked<T = ()> = Result<T, LaunchContractError>;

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

fn axes(a: Dim, b: Dim) -> [(LaunchAxis, u32, u32); 3] {
    [(LaunchAxis::X, a.0, b.0), (LaunchAxis::Y, a.1, b.1), (LaunchAxis::Z, a.2, b.2)]
}

#[inline]
pub(super) fn stream(kernel: &'static str, module: &CudaModule, stream: &CudaStream) -> Checked {
    let (function_device, stream_device) = (module.context().ordinal(), stream.context().ordinal());
    require!(
        function_device == stream_device,
        ContextMismatch { kernel, function_device, stream_device }
    );
    Ok(())
}

/// Refuses a launch that uses more than the first `rank` axes.
pub(super) fn rank(kernel: &'static str, rank: usize, config: &LaunchConfig) -> Checked {
    match extra_axis(rank, config) {
        Some((dimension, axis)) => Err(RankExceeded { kernel, rank, dimension, axis }),
        None => Ok(()),
    }
}

/// Where a launch extends beyond the first `rank` axes, if it does.
pub(super) fn extra_axis(
    rank: usize,
    config: &LaunchConfig,
) -> Option<(LaunchDimension, LaunchAxis)> {
    let mut others = axes(config.grid_dim, config.block_dim).into_iter().skip(rank);
    let (axis, grid, _) = others.find(|&(_, grid, block)| grid > 1 || block > 1)?;
    Some((if grid > 1 { Grid } else { Block }, axis))
}

/// Makes every check, and raises the kernel's limit on dynamic shared memory if need be.
pub(super) fn launch(
    spec: &LaunchContractSpec,
    config: &LaunchConfig,
    function: &CudaFunction,
) -> Checked {
    let instance = &function.module.instance;
    let most_shared = contract(spec, config)?;
    let mut needs = function.function.needs;
    if config.threads() > THREADS_WITH_ANY_REGISTERS {
        needs.max_threads = function.max_threads_per_block()?;
    }
    device(spec, config, most_shared, &needs, &instance.session.properties)?;
    instance.allow_dynamic_shared(&function.function, most_shared)?;
    residency(spec, config, function)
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

/// The checks that need no device. Gives the most dynamic shared memory that the contract allows.
fn contract(spec: &LaunchContractSpec, config: &LaunchConfig) -> Checked<u32> {
    let kernel = spec.kernel;
    require!(!kernel.trim_ascii().is_empty(), EmptyKernelName);
    sizes(kernel, Grid, config.grid_dim)?;
    sizes(kernel, Block, config.block_dim)?;
    if spec.coordinates == CoordinateRequirement::U32 {
        for (axis, grid, block) in axes(config.grid_dim, config.block_dim) {
            let positions = u64::from(grid) * u64::from(block);
            require!(
                positions <= 1 << 32,
                CoordinateRangeExceedsU32 { kernel, axis, grid, block, positions }
            );
        }
    }
    match spec.block {
        BlockRequirement::Exact(required) => {
            let actual = config.block_dim;
            require!(actual == required, BlockShapeMismatch { kernel, required, actual });
        }
        BlockRequirement::MaxThreads(max) => {
            let actual = config.threads();
            require!(actual <= max.into(), BlockThreadsExceedContract { kernel, actual, max });
        }
    }
    if let Some(shape) = spec.cluster {
        sizes(kernel, Cluster, shape)?;
        for (axis, grid, cluster) in axes(config.grid_dim, shape) {
            require!(grid % cluster == 0, ClusterDoesNotDivideGrid { kernel, axis, grid, cluster });
        }
    }
    let (Shared::Exact { min_alignment: alignment, .. }
    | Shared::Range { min_alignment: alignment, .. }) = spec.shared;
    require!(alignment.is_power_of_two(), InvalidSharedMemoryAlignment { kernel, alignment });
    let actual = config.shared_mem_bytes;
    match spec.shared {
        Shared::Exact { bytes: required, .. } => {
            require!(
                actual == required,
                DynamicSharedMemoryExactMismatch { kernel, required, actual }
            );
            Ok(required)
        }
        Shared::Range { min_bytes: min, max_bytes: max, .. } => {
            require!(
                min <= max,
                InvalidSharedMemoryRange { kernel, min_bytes: min, max_bytes: max }
            );
            require!(
                (min..=max).contains(&actual),
                DynamicSharedMemoryOutsideRange { kernel, min, max, actual }
            );
            Ok(max)
        }
    }
}

fn device(
    spec: &LaunchContractSpec,
    config: &LaunchConfig,
    dynamic_bytes: u32,
    needs: &Needs,
    device: &Properties,
) -> Checked {
    let (kernel, limits) = (spec.kernel, device.limits);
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
    let (actual, max) = (config.threads(), limits.threads);
    require!(actual <= max.into(), DeviceThreadsPerBlockExceeded { kernel, actual, max });
    let max = needs.max_threads;
    require!(actual <= max.into(), FunctionThreadsPerBlockExceeded { kernel, actual, max });

    let static_bytes = needs.static_shared;
    let total = static_bytes.checked_add(dynamic_bytes);
    let total = total.ok_or(SharedMemoryTotalOverflow { kernel, static_bytes, dynamic_bytes })?;
    let max = device.opt_in_shared_memory.max(limits.shared_memory);
    let opt_in = max > limits.shared_memory;
    require!(total <= max, DeviceSharedMemoryExceeded { kernel, total: total.into(), max, opt_in });

    if let Some(required) = spec.capability {
        let actual = device.capability;
        require!(actual >= required, ComputeCapabilityTooLow { kernel, required, actual });
    }
    if let Some(declared) = spec.cluster {
        require!(device.clusters, ClusterLaunchUnsupported { kernel });
        let required =
            needs.cluster.ok_or(RequiredClusterDimensionsMissing { kernel, declared })?;
        require!(declared == required, FunctionClusterShapeMismatch { kernel, declared, required });
    }
    require!(!spec.cooperative || device.cooperative, CooperativeLaunchUnsupported { kernel });
    Ok(())
}

/// Checks that a cluster, and all of a cooperative grid, fits on the device at once.
fn residency(spec: &LaunchContractSpec, config: &LaunchConfig, function: &CudaFunction) -> Checked {
    let kernel = spec.kernel;
    let LaunchConfig { grid_dim: grid, block_dim: block, shared_mem_bytes: shared } = *config;
    let resident_capacity = if let Some(cluster) = spec.cluster {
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
    } else if spec.cooperative {
        let each =
            function.max_active_blocks_per_multiprocessor(config.threads() as u32, shared)?;
        u64::from(each) * u64::from(function.context().multiprocessor_count()?)
    } else {
        return Ok(());
    };
    let blocks = volume(grid);
    require!(
        !spec.cooperative || blocks <= resident_capacity,
        CooperativeGridTooLarge { kernel, blocks, resident_capacity }
    );
    Ok(())
}
