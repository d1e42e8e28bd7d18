//! The CUDA driver's handle types, flags and error codes, spelt as bindgen spells them.

#![allow(non_camel_case_types, non_upper_case_globals)]

use std::ffi::{CStr, c_int, c_uint};

pub use super::ffi_tensor_map::*;

/// The outcome of a driver call: zero, or an error code.
pub type CUresult = c_uint;
/// Another name of [`CUresult`].
pub type cudaError_enum = CUresult;
/// An address in device memory.
pub type CUdeviceptr = u64;
/// The driver's number for a device.
pub type CUdevice = c_int;
/// The flags of an event.
pub type CUevent_flags = c_uint;

macro_rules! handles {
    ($($name:ident => $pointee:ident,)*) => {$(
        #[doc(hidden)]
        #[repr(C)]
        pub struct $pointee([u8; 0]);
        /// An opaque handle. Only those of a context on a GPU mean anything to the CUDA driver.
        pub type $name = *mut $pointee;
    )*};
}

handles! {
    CUcontext => CUctx_st,
    CUevent => CUevent_st,
    CUfunction => CUfunc_st,
    CUgraph => CUgraph_st,
    CUgraphExec => CUgraphExec_st,
    CUmodule => CUmod_st,
    CUstream => CUstream_st,
}

/// An event that records its time.
pub const CUevent_flags_enum_CU_EVENT_DEFAULT: CUevent_flags = 0;
/// Waiting for the event sleeps instead of spinning.
pub const CUevent_flags_enum_CU_EVENT_BLOCKING_SYNC: CUevent_flags = 1;
/// An event that only orders work, which is cheaper.
pub const CUevent_flags_enum_CU_EVENT_DISABLE_TIMING: CUevent_flags = 2;

macro_rules! codes {
    ($($name:ident $(as $short:ident)? = $code:literal, $meaning:literal;)*) => {
        $(
            #[doc = concat!("Code ", $code, ".")]
            pub const $name: CUresult = $code;
        )*

        /// Short names for the codes that the runtime itself uses.
        #[allow(dead_code, reason = "some are only the simulator's, or `compat/`'s")]
        pub(crate) mod code {
            $($(pub const $short: super::CUresult = $code;)?)*
        }

        /// A code's name in `cuda.h`, and its meaning.
        pub(crate) fn describe(code: CUresult) -> Option<(&'static CStr, &'static CStr)> {
            let (name, meaning) = match code {
                $($name => (concat!(stringify!($name), "\0"), $meaning),)*
                _ => return None,
            };
            let name = name.strip_prefix("cudaError_enum_")?;
            Some((CStr::from_bytes_with_nul(name.as_bytes()).ok()?, meaning))
        }
    };
}

codes! {
    cudaError_enum_CUDA_SUCCESS = 0, c"no error";
    cudaError_enum_CUDA_ERROR_INVALID_VALUE as INVALID_VALUE = 1, c"an argument is out of range";
    cudaError_enum_CUDA_ERROR_OUT_OF_MEMORY as OUT_OF_MEMORY = 2, c"out of memory";
    cudaError_enum_CUDA_ERROR_NOT_INITIALIZED = 3, c"the driver is not initialised";
    cudaError_enum_CUDA_ERROR_DEINITIALIZED = 4, c"the driver is shutting down";
    cudaError_enum_CUDA_ERROR_STUB_LIBRARY as STUB_LIBRARY = 34, c"the driver is the toolkit's stub";
    cudaError_enum_CUDA_ERROR_DEVICE_UNAVAILABLE = 46, c"the device is busy or unavailable";
    cudaError_enum_CUDA_ERROR_NO_DEVICE as NO_DEVICE = 100, c"there is no CUDA device";
    cudaError_enum_CUDA_ERROR_INVALID_DEVICE as INVALID_DEVICE = 101, c"there is no such device";
    cudaError_enum_CUDA_ERROR_INVALID_IMAGE as INVALID_IMAGE = 200, c"the device code is invalid";
    cudaError_enum_CUDA_ERROR_INVALID_CONTEXT as INVALID_CONTEXT = 201, c"the context is invalid";
    cudaError_enum_CUDA_ERROR_NO_BINARY_FOR_GPU as NO_BINARY_FOR_GPU = 209, c"no device code suits this GPU";
    cudaError_enum_CUDA_ERROR_ECC_UNCORRECTABLE = 214, c"the device's memory is corrupt";
    cudaError_enum_CUDA_ERROR_UNSUPPORTED_LIMIT as UNSUPPORTED_LIMIT = 215, c"the device has no such limit";
    cudaError_enum_CUDA_ERROR_PEER_ACCESS_UNSUPPORTED as PEER_ACCESS_UNSUPPORTED = 217, c"the devices can't reach each other";
    cudaError_enum_CUDA_ERROR_INVALID_PTX as INVALID_PTX = 218, c"the PTX did not compile";
    cudaError_enum_CUDA_ERROR_JIT_COMPILER_NOT_FOUND = 221, c"the driver's PTX compiler is missing";
    cudaError_enum_CUDA_ERROR_UNSUPPORTED_PTX_VERSION as UNSUPPORTED_PTX_VERSION = 222, c"the PTX is newer than the driver: update the driver";
    cudaError_enum_CUDA_ERROR_INVALID_SOURCE = 300, c"the device code's source is invalid";
    cudaError_enum_CUDA_ERROR_FILE_NOT_FOUND as FILE_NOT_FOUND = 301, c"the file was not found";
    cudaError_enum_CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND as SHARED_OBJECT_SYMBOL_NOT_FOUND = 302, c"a library lacks a symbol";
    cudaError_enum_CUDA_ERROR_SHARED_OBJECT_INIT_FAILED as SHARED_OBJECT_INIT_FAILED = 303, c"a library did not load";
    cudaError_enum_CUDA_ERROR_OPERATING_SYSTEM = 304, c"a call to the operating system failed";
    cudaError_enum_CUDA_ERROR_INVALID_HANDLE as INVALID_HANDLE = 400, c"a handle is invalid";
    cudaError_enum_CUDA_ERROR_ILLEGAL_STATE as ILLEGAL_STATE = 401, c"a resource is in the wrong state";
    cudaError_enum_CUDA_ERROR_NOT_FOUND as NOT_FOUND = 500, c"there is no symbol of that name";
    cudaError_enum_CUDA_ERROR_NOT_READY as NOT_READY = 600, c"the work is not finished";
    cudaError_enum_CUDA_ERROR_ILLEGAL_ADDRESS as ILLEGAL_ADDRESS = 700, c"a kernel used an illegal address";
    cudaError_enum_CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES as LAUNCH_OUT_OF_RESOURCES = 701, c"the launch needs more resources than the device has";
    cudaError_enum_CUDA_ERROR_LAUNCH_TIMEOUT as LAUNCH_TIMEOUT = 702, c"a kernel ran for too long";
    cudaError_enum_CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED as PEER_ACCESS_ALREADY_ENABLED = 704, c"the devices already reach each other";
    cudaError_enum_CUDA_ERROR_PEER_ACCESS_NOT_ENABLED as PEER_ACCESS_NOT_ENABLED = 705, c"the devices do not reach each other";
    cudaError_enum_CUDA_ERROR_CONTEXT_IS_DESTROYED = 709, c"the context was destroyed";
    cudaError_enum_CUDA_ERROR_ASSERT as ASSERT = 710, c"an assertion failed in a kernel";
    cudaError_enum_CUDA_ERROR_HARDWARE_STACK_ERROR as HARDWARE_STACK_ERROR = 714, c"a kernel overran its stack";
    cudaError_enum_CUDA_ERROR_ILLEGAL_INSTRUCTION as ILLEGAL_INSTRUCTION = 715, c"a kernel ran an illegal instruction";
    cudaError_enum_CUDA_ERROR_MISALIGNED_ADDRESS as MISALIGNED_ADDRESS = 716, c"a kernel used a misaligned address";
    cudaError_enum_CUDA_ERROR_INVALID_ADDRESS_SPACE = 717, c"a kernel used an address in the wrong space";
    cudaError_enum_CUDA_ERROR_INVALID_PC as INVALID_PC = 718, c"a kernel jumped to an invalid address";
    cudaError_enum_CUDA_ERROR_LAUNCH_FAILED as LAUNCH_FAILED = 719, c"a kernel failed";
    cudaError_enum_CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE as COOPERATIVE_LAUNCH_TOO_LARGE = 720, c"the cooperative grid does not fit on the device";
    cudaError_enum_CUDA_ERROR_NOT_PERMITTED as NOT_PERMITTED = 800, c"the operation is not permitted";
    cudaError_enum_CUDA_ERROR_NOT_SUPPORTED as NOT_SUPPORTED = 801, c"the operation is not supported";
    cudaError_enum_CUDA_ERROR_SYSTEM_NOT_READY = 802, c"the system is not ready for CUDA";
    cudaError_enum_CUDA_ERROR_SYSTEM_DRIVER_MISMATCH = 803, c"the driver's library and kernel module differ in version";
    cudaError_enum_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED as STREAM_CAPTURE_UNSUPPORTED = 900, c"a graph can't capture that";
    cudaError_enum_CUDA_ERROR_STREAM_CAPTURE_INVALIDATED as STREAM_CAPTURE_INVALIDATED = 901, c"an earlier error ended the capture";
    cudaError_enum_CUDA_ERROR_STREAM_CAPTURE_MERGE as STREAM_CAPTURE_MERGE = 902, c"two captures would merge";
    cudaError_enum_CUDA_ERROR_STREAM_CAPTURE_UNMATCHED as STREAM_CAPTURE_UNMATCHED = 903, c"the capture began on another stream";
    cudaError_enum_CUDA_ERROR_STREAM_CAPTURE_UNJOINED = 904, c"a forked stream was not joined to the capture";
    cudaError_enum_CUDA_ERROR_STREAM_CAPTURE_ISOLATION = 905, c"a capture can't wait for work outside it";
    cudaError_enum_CUDA_ERROR_STREAM_CAPTURE_IMPLICIT as STREAM_CAPTURE_IMPLICIT = 906, c"the default stream can't wait for a capture";
    cudaError_enum_CUDA_ERROR_INVALID_CLUSTER_SIZE as INVALID_CLUSTER_SIZE = 912, c"the cluster size is invalid";
    cudaError_enum_CUDA_ERROR_UNKNOWN = 999, c"an unknown error";
}
