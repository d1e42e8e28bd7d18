//! What we use of `cuda.h`, under its names. `tests/libcuda` compares this file with that one.
//!
//! cudarc has the same declarations, but only once a feature has chosen a CUDA version and a way to
//! link. A program's own choice would clash with ours. Enums are plain numbers here, as a newer
//! driver may give a value that we don't know.

#![allow(non_camel_case_types, non_snake_case)]

use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};

use super::header::{aliases, calls, constants};

aliases! {
    c_int: CUdevice;
    u64: CUdeviceptr;
    *mut c_void: CUcontext CUevent CUfunction CUgraph CUgraphExec CUmemoryPool CUmodule CUstream;
    Option<unsafe extern "C" fn(*mut c_void)>: CUhostFn;
    c_uint: CUresult CUdevice_attribute CUfunction_attribute CUjit_option CUlimit
        CUmemPool_attribute CUpointer_attribute CUstreamCaptureMode CUstreamCaptureStatus
        CUtensorMapDataType CUtensorMapFloatOOBfill CUtensorMapInterleave CUtensorMapL2promotion
        CUtensorMapSwizzle;
}

/// Newer headers ask for this alignment.
#[repr(C, align(128))]
pub struct CUtensorMap(pub [u64; 16]);

#[repr(C, align(8))]
pub struct CUlaunchAttribute {
    pub id: c_uint,
    pub pad: u32,
    /// A union, of which we use only members that are made of words.
    pub value: [u32; 16],
}

#[repr(C)]
pub struct CUlaunchConfig {
    pub gridDimX: c_uint,
    pub gridDimY: c_uint,
    pub gridDimZ: c_uint,
    pub blockDimX: c_uint,
    pub blockDimY: c_uint,
    pub blockDimZ: c_uint,
    pub sharedMemBytes: c_uint,
    pub hStream: CUstream,
    pub attrs: *mut CUlaunchAttribute,
    pub numAttrs: c_uint,
}

constants! {
    CU_CTX_MAP_HOST = 8;
    CU_CTX_SCHED_MASK = 7;
    CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH = 120;
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75;
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76;
    CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89;
    CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH = 95;
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2;
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 3;
    CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4;
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5;
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y = 6;
    CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z = 7;
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8;
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97;
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1;
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR = 39;
    CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED = 115;
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16;
    CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES = 2;
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3;
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;
    CU_FUNC_ATTRIBUTE_NUM_REGS = 4;
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH = 13;
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT = 12;
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH = 11;
    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1;
    CU_JIT_ERROR_LOG_BUFFER = 5;
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6;
    CU_JIT_GENERATE_DEBUG_INFO = 11;
    CU_JIT_GENERATE_LINE_INFO = 13;
    CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4;
    CU_LAUNCH_ATTRIBUTE_COOPERATIVE = 2;
    CU_LIMIT_MALLOC_HEAP_SIZE = 2;
    CU_LIMIT_STACK_SIZE = 0;
    CU_MEMHOSTALLOC_DEVICEMAP = 2;
    CU_MEMHOSTALLOC_PORTABLE = 1;
    CU_MEMORYTYPE_DEVICE = 2;
    CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4;
    CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT = 5;
    CU_MEMPOOL_ATTR_USED_MEM_CURRENT = 7;
    CU_MEM_ATTACH_GLOBAL = 1;
    CU_POINTER_ATTRIBUTE_IS_MANAGED = 8;
    CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2;
    CU_STREAM_CAPTURE_MODE_RELAXED = 2;
    CU_STREAM_NON_BLOCKING = 1;
}

calls! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuGetErrorString(CUresult, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxRelease_v2(CUdevice);
    cuDevicePrimaryCtxGetState(CUdevice, *mut c_uint, *mut c_int);
    cuDevicePrimaryCtxSetFlags_v2(CUdevice, c_uint);
    cuCtxGetCurrent(*mut CUcontext);
    cuCtxSetCurrent(CUcontext);
    cuCtxSynchronize();
    cuCtxGetLimit(*mut usize, CUlimit);
    cuCtxSetLimit(CUlimit, usize);
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemAllocAsync(*mut CUdeviceptr, usize, CUstream);
    cuMemFreeAsync(CUdeviceptr, CUstream);
    cuDeviceGetMemPool(*mut CUmemoryPool, CUdevice);
    cuMemPoolGetAttribute(CUmemoryPool, CUmemPool_attribute, *mut c_void);
    cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, *mut c_void);
    cuMemPoolTrimTo(CUmemoryPool, usize);
    cuMemAllocManaged(*mut CUdeviceptr, usize, c_uint);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuDeviceCanAccessPeer(*mut c_int, CUdevice, CUdevice);
    cuCtxEnablePeerAccess(CUcontext, c_uint);
    cuCtxDisablePeerAccess(CUcontext);
    cuMemcpyPeerAsync(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, usize, CUstream);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemHostGetDevicePointer_v2(*mut CUdeviceptr, *mut c_void, c_uint);
    cuMemFreeHost(*mut c_void);
    cuPointerGetAttribute(*mut c_void, CUpointer_attribute, CUdeviceptr);
    cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    cuMemcpyDtoDAsync_v2(CUdeviceptr, CUdeviceptr, usize, CUstream);
    cuMemsetD8Async(CUdeviceptr, u8, usize, CUstream);
    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamDestroy_v2(CUstream);
    cuStreamSynchronize(CUstream);
    cuStreamWaitEvent(CUstream, CUevent, c_uint);
    cuLaunchHostFunc(CUstream, CUhostFn, *mut c_void);
    cuStreamBeginCapture_v2(CUstream, CUstreamCaptureMode);
    cuStreamIsCapturing(CUstream, *mut CUstreamCaptureStatus);
    cuStreamEndCapture(CUstream, *mut CUgraph);
    cuGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, c_ulonglong);
    cuGraphDestroy(CUgraph);
    cuGraphLaunch(CUgraphExec, CUstream);
    cuGraphExecDestroy(CUgraphExec);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventDestroy_v2(CUevent);
    cuEventRecord(CUevent, CUstream);
    cuEventSynchronize(CUevent);
    cuEventQuery(CUevent);
    cuEventElapsedTime(*mut f32, CUevent, CUevent);
    cuModuleLoadDataEx(*mut CUmodule, *const c_void, c_uint, *mut CUjit_option, *mut *mut c_void);
    cuModuleUnload(CUmodule);
    cuModuleGetGlobal_v2(*mut CUdeviceptr, *mut usize, CUmodule, *const c_char);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
    cuFuncSetAttribute(CUfunction, CUfunction_attribute, c_int);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, CUfunction, c_int, usize);
    cuOccupancyMaxPotentialClusterSize(*mut c_int, CUfunction, *const CUlaunchConfig);
    cuOccupancyMaxActiveClusters(*mut c_int, CUfunction, *const CUlaunchConfig);
    cuTensorMapEncodeTiled(
        *mut CUtensorMap, CUtensorMapDataType, u32, *mut c_void, *const u64, *const u64,
        *const u32, *const u32, CUtensorMapInterleave, CUtensorMapSwizzle,
        CUtensorMapL2promotion, CUtensorMapFloatOOBfill
    );
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void, *mut *mut c_void
    );
    cuLaunchKernelEx(*const CUlaunchConfig, CUfunction, *mut *mut c_void, *mut *mut c_void);
}
