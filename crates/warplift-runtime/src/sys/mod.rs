//! The CUDA driver's handle types, flags, error codes and functions, spelt as bindgen spells them.
//!
//! Without `compat/` there are two functions. With it, as `cuda_core::sys`, there are those for
//! devices, contexts, limits, memory, streams, events, graphs, modules and launches. On an NVIDIA GPU
//! they reach the driver. On the simulator and other devices the runtime emulates them.
//!
//! A function returns only a code. So if a kernel has panicked, or the device can't do what was asked,
//! the reason goes to stderr.

#![allow(non_snake_case)]

#[cfg(feature = "compat")]
pub(crate) mod api;

use std::ffi::{c_int, c_void};

#[cfg(feature = "compat")]
pub use self::api::exports::*;
pub use crate::driver::ffi::*;
use crate::driver::{MAX_RANK, TensorMap};
use crate::streams::session::Session;

/// Stores the number of devices, as [`CudaContext::device_count`](crate::CudaContext::device_count)
/// gives it.
///
/// # Safety
/// `count` must be null or writable.
pub unsafe fn cuDeviceGetCount(count: *mut c_int) -> CUresult {
    match crate::CudaContext::device_count() {
        Ok(_) if count.is_null() => cudaError_enum_CUDA_ERROR_INVALID_VALUE,
        Ok(devices) => {
            // SAFETY: the caller's promise.
            unsafe { count.write(devices as c_int) };
            cudaError_enum_CUDA_SUCCESS
        }
        Err(error) => error.0,
    }
}

/// Describes a tiled tensor, for the device of the context that the thread is bound to.
///
/// # Safety
/// `tensorMap` must be writable. Each array must have `tensorRank` elements, apart from
/// `globalStrides`, which leaves out the first axis.
#[allow(clippy::too_many_arguments)]
pub unsafe fn cuTensorMapEncodeTiled(
    tensorMap: *mut CUtensorMap,
    tensorDataType: CUtensorMapDataType,
    tensorRank: u32,
    globalAddress: *mut c_void,
    globalDim: *const u64,
    globalStrides: *const u64,
    boxDim: *const u32,
    elementStrides: *const u32,
    interleave: CUtensorMapInterleave,
    swizzle: CUtensorMapSwizzle,
    l2Promotion: CUtensorMapL2promotion,
    oobFill: CUtensorMapFloatOOBfill,
) -> CUresult {
    /// # Safety
    /// `from` must be null, or hold `count` elements.
    unsafe fn axes<T: Copy + Default>(from: *const T, count: usize) -> Option<[T; MAX_RANK]> {
        // SAFETY: the caller's promise.
        let axis = |index| if index < count { unsafe { *from.add(index) } } else { T::default() };
        (count == 0 || !from.is_null()).then(|| std::array::from_fn(axis))
    }
    let rank = tensorRank as usize;
    let is_valid = (1..=MAX_RANK).contains(&rank) && !tensorMap.is_null() && tensorMap.is_aligned();
    // SAFETY: the caller's promise.
    let read = || unsafe {
        Some(TensorMap {
            data_type: tensorDataType,
            address: globalAddress as u64,
            rank,
            sizes: axes(globalDim, rank)?,
            strides: axes(globalStrides, rank - 1)?,
            tile: axes(boxDim, rank)?,
            steps: axes(elementStrides, rank)?,
            interleave,
            swizzle,
            promotion: l2Promotion,
            fill: oobFill,
        })
    };
    let Some(map) = is_valid.then(read).flatten() else {
        return cudaError_enum_CUDA_ERROR_INVALID_VALUE;
    };
    match Session::current()
        .and_then(|session| session.call(|driver| driver.encode_tensor_map(&map)))
    {
        Ok(opaque) => {
            // SAFETY: the caller's promise.
            unsafe { tensorMap.write(CUtensorMap { opaque }) };
            cudaError_enum_CUDA_SUCCESS
        }
        Err(error) => error.0,
    }
}
