//! What CUDA and HIP have alike, by CUDA's name and then HIP's.

use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};

aliases! {
    u64: CUdeviceptr;
    usize: CUevent CUfunction CUgraph CUgraphExec CUmodule CUstream;
    Option<unsafe extern "C" fn(*mut c_void)>: CUhostFn;
    c_uint: CUfunction_attribute CUlimit CUpointer_attribute CUstreamCaptureMode CUstreamCaptureStatus;
}

constants! {
    CU_CTX_SCHED_MASK | hipDeviceScheduleMask = 7;
    CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES | HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES = 2;
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES | HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3;
    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK | HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;
    CU_FUNC_ATTRIBUTE_NUM_REGS | HIP_FUNC_ATTRIBUTE_NUM_REGS = 4;
    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES | HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1;
    CU_LIMIT_STACK_SIZE | hipLimitStackSize = 0;
    CU_MEMHOSTALLOC_DEVICEMAP | hipHostMallocMapped = 2;
    CU_MEMHOSTALLOC_PORTABLE | hipHostMallocPortable = 1;
    CU_MEMORYTYPE_DEVICE | hipMemoryTypeDevice = 2;
    CU_POINTER_ATTRIBUTE_IS_MANAGED | HIP_POINTER_ATTRIBUTE_IS_MANAGED = 8;
    CU_POINTER_ATTRIBUTE_MEMORY_TYPE | HIP_POINTER_ATTRIBUTE_MEMORY_TYPE = 2;
    CU_STREAM_CAPTURE_MODE_RELAXED | hipStreamCaptureModeRelaxed = 2;
    CU_STREAM_NON_BLOCKING | hipStreamNonBlocking = 1;
}

calls! {
    cuDriverGetVersion | hipRuntimeGetVersion(*mut c_int);
    cuDeviceGetCount | hipGetDeviceCount(*mut c_int);
    cuDeviceCanAccessPeer | hipDeviceCanAccessPeer(*mut c_int, c_int, c_int);
    cuCtxSynchronize | hipDeviceSynchronize();
    cuCtxGetLimit | hipDeviceGetLimit(*mut usize, CUlimit);
    cuCtxSetLimit | hipDeviceSetLimit(CUlimit, usize);
    cuMemAlloc_v2 | hipMalloc(*mut CUdeviceptr, usize);
    cuMemFree_v2 | hipFree(CUdeviceptr);
    cuMemGetInfo_v2 | hipMemGetInfo(*mut usize, *mut usize);
    cuMemHostAlloc | hipHostMalloc(*mut *mut c_void, usize, c_uint);
    cuMemFreeHost | hipHostFree(*mut c_void);
    cuPointerGetAttribute | hipPointerGetAttribute(*mut c_void, CUpointer_attribute, CUdeviceptr);
    cuStreamCreate | hipStreamCreateWithFlags(*mut CUstream, c_uint);
    cuStreamCreateWithPriority | hipStreamCreateWithPriority(*mut CUstream, c_uint, c_int);
    cuCtxGetStreamPriorityRange | hipDeviceGetStreamPriorityRange(*mut c_int, *mut c_int);
    cuStreamGetPriority | hipStreamGetPriority(CUstream, *mut c_int);
    cuStreamQuery | hipStreamQuery(CUstream);
    cuStreamDestroy_v2 | hipStreamDestroy(CUstream);
    cuStreamSynchronize | hipStreamSynchronize(CUstream);
    cuStreamWaitEvent | hipStreamWaitEvent(CUstream, CUevent, c_uint);
    cuLaunchHostFunc | hipLaunchHostFunc(CUstream, CUhostFn, *mut c_void);
    cuStreamBeginCapture_v2 | hipStreamBeginCapture(CUstream, CUstreamCaptureMode);
    cuStreamIsCapturing | hipStreamIsCapturing(CUstream, *mut CUstreamCaptureStatus);
    cuStreamEndCapture | hipStreamEndCapture(CUstream, *mut CUgraph);
    cuGraphInstantiateWithFlags | hipGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, c_ulonglong);
    cuGraphDestroy | hipGraphDestroy(CUgraph);
    cuGraphLaunch | hipGraphLaunch(CUgraphExec, CUstream);
    cuGraphExecDestroy | hipGraphExecDestroy(CUgraphExec);
    cuEventCreate | hipEventCreateWithFlags(*mut CUevent, c_uint);
    cuEventDestroy_v2 | hipEventDestroy(CUevent);
    cuEventRecord | hipEventRecord(CUevent, CUstream);
    cuEventSynchronize | hipEventSynchronize(CUevent);
    cuEventQuery | hipEventQuery(CUevent);
    cuEventElapsedTime | hipEventElapsedTime(*mut f32, CUevent, CUevent);
    cuModuleUnload | hipModuleUnload(CUmodule);
    cuModuleGetGlobal_v2 | hipModuleGetGlobal(*mut CUdeviceptr, *mut usize, CUmodule, *const c_char);
    cuModuleGetFunction | hipModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuFuncGetAttribute | hipFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
    cuOccupancyMaxActiveBlocksPerMultiprocessor | hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        *mut c_int, CUfunction, c_int, usize
    );
    cuLaunchKernel | hipModuleLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void, *mut *mut c_void
    );
}
