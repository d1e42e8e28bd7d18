//! What we use of `hip_runtime_api.h`, under its names. `tests/libhip` compares this file with that one.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};

use super::header::{aliases, calls, constants};

aliases! {
    *mut c_void: hipDeviceptr_t hipEvent_t hipFunction_t hipGraph_t hipGraphExec_t hipModule_t hipStream_t;
    Option<unsafe extern "C" fn(*mut c_void)>: hipHostFn_t;
    c_uint: hipFunction_attribute hipLimit_t hipMemcpyKind hipPointer_attribute hipStreamCaptureMode
        hipStreamCaptureStatus;
}

/// The form that HIP 6 keeps for programs built before it, and so the one that does not change.
#[repr(C)]
pub struct hipDeviceProp_tR0000 {
    pub name: [u8; 256],
    totalGlobalMem: usize,
    pub sharedMemPerBlock: usize,
    regsPerBlock: u32,
    pub warpSize: u32,
    pub maxThreadsPerBlock: u32,
    pub maxThreadsDim: [u32; 3],
    pub maxGridSize: [u32; 3],
    clocks_and_version: [u32; 7],
    pub multiProcessorCount: u32,
    l2CacheSize: u32,
    pub maxThreadsPerMultiProcessor: u32,
    modes_and_bus: [u32; 12],
    pub gcnArchName: [u8; 256],
    rest: [u32; 35],
}

constants! {
    HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES = 2;
    HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3;
    HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;
    HIP_FUNC_ATTRIBUTE_NUM_REGS = 4;
    HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1;
    HIP_POINTER_ATTRIBUTE_IS_MANAGED = 8;
    HIP_POINTER_ATTRIBUTE_MEMORY_TYPE = 2;
    hipDeviceScheduleMask = 7;
    hipErrorInvalidDevice = 101;
    hipErrorNoDevice = 100;
    hipErrorNotReady = 600;
    hipHostMallocCoherent = 0x4000_0000;
    hipHostMallocMapped = 2;
    hipHostMallocPortable = 1;
    hipLimitStackSize = 0;
    hipMemcpyDeviceToDevice = 3;
    hipMemcpyDeviceToHost = 2;
    hipMemcpyHostToDevice = 1;
    hipMemoryTypeDevice = 2;
    hipStreamCaptureModeRelaxed = 2;
    hipStreamNonBlocking = 1;
}

calls! {
    hipRuntimeGetVersion(*mut c_int);
    hipGetDeviceCount(*mut c_int);
    hipSetDevice(c_int);
    hipGetDevicePropertiesR0000(*mut hipDeviceProp_tR0000, c_int);
    hipDeviceSynchronize();
    hipDeviceGetLimit(*mut usize, hipLimit_t);
    hipDeviceSetLimit(hipLimit_t, usize);
    hipGetDeviceFlags(*mut c_uint);
    hipSetDeviceFlags(c_uint);
    hipMalloc(*mut *mut c_void, usize);
    hipFree(*mut c_void);
    hipMemGetInfo(*mut usize, *mut usize);
    hipDeviceCanAccessPeer(*mut c_int, c_int, c_int);
    hipDeviceEnablePeerAccess(c_int, c_uint);
    hipDeviceDisablePeerAccess(c_int);
    hipHostMalloc(*mut *mut c_void, usize, c_uint);
    hipHostFree(*mut c_void);
    hipPointerGetAttribute(*mut c_void, hipPointer_attribute, hipDeviceptr_t);
    hipMemcpyAsync(*mut c_void, *const c_void, usize, hipMemcpyKind, hipStream_t);
    hipMemcpyPeerAsync(*mut c_void, c_int, *const c_void, c_int, usize, hipStream_t);
    hipMemsetAsync(*mut c_void, c_int, usize, hipStream_t);
    hipStreamCreateWithFlags(*mut hipStream_t, c_uint);
    hipStreamDestroy(hipStream_t);
    hipStreamSynchronize(hipStream_t);
    hipStreamWaitEvent(hipStream_t, hipEvent_t, c_uint);
    hipLaunchHostFunc(hipStream_t, hipHostFn_t, *mut c_void);
    hipStreamBeginCapture(hipStream_t, hipStreamCaptureMode);
    hipStreamIsCapturing(hipStream_t, *mut hipStreamCaptureStatus);
    hipStreamEndCapture(hipStream_t, *mut hipGraph_t);
    hipGraphInstantiateWithFlags(*mut hipGraphExec_t, hipGraph_t, c_ulonglong);
    hipGraphDestroy(hipGraph_t);
    hipGraphLaunch(hipGraphExec_t, hipStream_t);
    hipGraphExecDestroy(hipGraphExec_t);
    hipEventCreateWithFlags(*mut hipEvent_t, c_uint);
    hipEventDestroy(hipEvent_t);
    hipEventRecord(hipEvent_t, hipStream_t);
    hipEventSynchronize(hipEvent_t);
    hipEventQuery(hipEvent_t);
    hipEventElapsedTime(*mut f32, hipEvent_t, hipEvent_t);
    hipModuleLoadData(*mut hipModule_t, *const c_void);
    hipModuleUnload(hipModule_t);
    hipModuleGetGlobal(*mut hipDeviceptr_t, *mut usize, hipModule_t, *const c_char);
    hipModuleGetFunction(*mut hipFunction_t, hipModule_t, *const c_char);
    hipFuncGetAttribute(*mut c_int, hipFunction_attribute, hipFunction_t);
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, hipFunction_t, c_int, usize);
    hipModuleLaunchKernel(
        hipFunction_t, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, hipStream_t,
        *mut *mut c_void, *mut *mut c_void
    );
}
