//! What only HIP has.

use std::ffi::{c_int, c_uint, c_void};

aliases! {
    usize: hipModule_t hipStream_t;
    c_uint: hipMemcpyKind;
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
    hipErrorInvalidDevice = 101;
    hipErrorNoDevice = 100;
    hipHostMallocCoherent = 0x4000_0000;
    hipMemcpyDeviceToDevice = 3;
    hipMemcpyDeviceToHost = 2;
    hipMemcpyHostToDevice = 1;
}

calls! {
    hipSetDevice(c_int);
    hipGetDevicePropertiesR0000(*mut hipDeviceProp_tR0000, c_int);
    hipGetDeviceFlags(*mut c_uint);
    hipSetDeviceFlags(c_uint);
    hipDeviceEnablePeerAccess(c_int, c_uint);
    hipDeviceDisablePeerAccess(c_int);
    hipMemcpyAsync(*mut c_void, *const c_void, usize, hipMemcpyKind, hipStream_t);
    hipMemcpyPeerAsync(*mut c_void, c_int, *const c_void, c_int, usize, hipStream_t);
    hipMemsetAsync(*mut c_void, c_int, usize, hipStream_t);
    hipModuleLoadData(*mut hipModule_t, *const c_void);
}
