//! Launches with attributes, and tensor maps.

use std::slice;

use warplift_sim::{Shape, TensorAxis, TensorMap};

use crate::header::*;
use crate::state::{Handle, Outcome, code, put, valid};

/// `CUlaunchConfig`
#[repr(C)]
struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared: u32,
    stream: Handle,
    attributes: *const Attribute,
    count: u32,
}

/// `CUlaunchAttribute`
#[repr(C)]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

/// # Safety
/// `config` and its attributes must be readable.
unsafe fn shape(config: *const Config) -> Outcome<Shape> {
    // SAFETY: the caller's promise.
    let config = unsafe { config.as_ref() }.ok_or(CUDA_ERROR_INVALID_VALUE)?;
    let mut shape = Shape::new(config.grid, config.block, config.shared);
    for index in 0..config.count as usize {
        // SAFETY: the caller's promise.
        let &Attribute { id, value: [x, y, z, ..], .. } = unsafe { &*config.attributes.add(index) };
        match id {
            CU_LAUNCH_ATTRIBUTE_COOPERATIVE => shape.cooperative = x != 0,
            CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION => shape.cluster = Some([x, y, z]),
            CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION => shape.dependent = x != 0,
            _ => return Err(CUDA_ERROR_INVALID_VALUE),
        }
    }
    Ok(shape)
}

calls! { state;
    fn cuLaunchKernelEx(
        config: *const Config, function: Handle, params: *const *const u8, extra: usize
    ) {
        let (shape, stream) = (shape(config)?, (*config).stream);
        if shape.dependent && state.version() < 12_030 && state.captures.contains_key(&stream) {
            return Err(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        }
        state.launch(function, shape, stream, params, extra)
    }

    fn cuOccupancyMaxPotentialClusterSize(out: *mut u32, function: Handle, config: *const Config) {
        shape(config)?;
        put(out, state.kernel(function)?.potential_cluster_size())
    }

    fn cuOccupancyMaxActiveClusters(out: *mut u32, function: Handle, config: *const Config) {
        let kernel = state.kernel(function)?;
        let shape = shape(config)?;
        shape.cluster.or(kernel.required_cluster()).ok_or(CUDA_ERROR_INVALID_CLUSTER_SIZE)?;
        put(out, kernel.resident_clusters(&shape).map_err(code)?)
    }

    fn cuTensorMapEncodeTiled(
        out: *mut [u64; 16], data_type: u32, rank: u32, address: u64, sizes: *const u64,
        strides: *const u64, tile: *const u32, steps: *const u32, interleave: u32, swizzle: u32,
        promotion: u32, fill: u32
    ) {
        state.current()?;
        if !state.simulator.properties().has_clusters() {
            return Err(CUDA_ERROR_NOT_SUPPORTED);
        }
        valid(out.addr().is_multiple_of(64) && (1..=5).contains(&rank))?;
        let strides = [&[0], slice::from_raw_parts(strides, rank as usize - 1)].concat();
        let axes = strides.into_iter().enumerate().map(|(i, stride)| {
            TensorAxis { size: *sizes.add(i), stride, tile: *tile.add(i), step: *steps.add(i) }
        });
        let axes: Vec<_> = axes.collect();
        let is_small = axes.iter().all(|axis| axis.size.saturating_mul(axis.stride.max(8)) < 16 << 10);
        let map = TensorMap { data_type, address, axes, interleave, swizzle, promotion, fill };
        let mut words = map.encode().map_err(code)?;
        // NVIDIA's driver can wrongly set this bit for a small tensor on Blackwell. The simulator
        // then faults, as the GPU may.
        words[1] |= u64::from(is_small && state.simulator.properties().architecture >= 100) << 21;
        put(out, words)
    }
}
