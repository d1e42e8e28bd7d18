//! Finds the CUDA driver, and the calls that we make of it, without ever panicking.
//!
//! cudarc's wrappers panic on a missing symbol, and return an enum, which a code from a newer
//! driver would make invalid. So we take its library and declarations, and call through a table.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use cudarc::driver::sys as cu;
use cudarc::driver::sys::{
    CUcontext, CUdevice, CUdeviceptr, CUevent, CUfunction, CUlaunchConfig, CUmodule, CUstream,
};

use crate::error::Result;
use crate::{DriverError, IntoResult, sys};

/// The code of [`load`]'s error when there is no driver or no GPU, as opposed to a broken driver.
pub(super) const ABSENT: sys::CUresult = sys::cudaError_enum_CUDA_ERROR_NO_DEVICE;

/// CUDA 12.0, as `cuDriverGetVersion` gives it.
const OLDEST_VERSION: c_int = 12_000;

macro_rules! calls {
    ($($name:ident($($param:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($param),*) -> sys::CUresult,)*
        }

        impl Api {
            /// # Safety
            /// The library must be present.
            unsafe fn resolve() -> Result<Self> {
                Ok(Self {$(
                    $name: {
                        const _: unsafe fn($($param),*) -> cu::CUresult = cu::$name;
                        // SAFETY: the line above checks the type against cudarc's declaration.
                        *unsafe { cu::culib().get(stringify!($name).as_bytes()) }
                            .map_err(|_| missing(stringify!($name)))?
                    },
                )*})
            }
        }
    };
}

calls! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuGetErrorString(cu::CUresult, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, cu::CUdevice_attribute, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxRelease_v2(CUdevice);
    cuDevicePrimaryCtxGetState(CUdevice, *mut c_uint, *mut c_int);
    cuDevicePrimaryCtxSetFlags_v2(CUdevice, c_uint);
    cuCtxGetCurrent(*mut CUcontext);
    cuCtxSetCurrent(CUcontext);
    cuCtxSynchronize();
    cuCtxGetLimit(*mut usize, cu::CUlimit);
    cuCtxSetLimit(cu::CUlimit, usize);
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemAllocAsync(*mut CUdeviceptr, usize, CUstream);
    cuMemFreeAsync(CUdeviceptr, CUstream);
    cuMemAllocManaged(*mut CUdeviceptr, usize, c_uint);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuDeviceCanAccessPeer(*mut c_int, CUdevice, CUdevice);
    cuCtxEnablePeerAccess(CUcontext, c_uint);
    cuCtxDisablePeerAccess(CUcontext);
    cuMemcpyPeerAsync(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, usize, CUstream);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemHostGetDevicePointer_v2(*mut CUdeviceptr, *mut c_void, c_uint);
    cuMemFreeHost(*mut c_void);
    cuPointerGetAttribute(*mut c_void, cu::CUpointer_attribute, CUdeviceptr);
    cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    cuMemcpyDtoDAsync_v2(CUdeviceptr, CUdeviceptr, usize, CUstream);
    cuMemsetD8Async(CUdeviceptr, u8, usize, CUstream);
    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamDestroy_v2(CUstream);
    cuStreamSynchronize(CUstream);
    cuStreamWaitEvent(CUstream, CUevent, c_uint);
    cuLaunchHostFunc(CUstream, cu::CUhostFn, *mut c_void);
    cuStreamBeginCapture_v2(CUstream, cu::CUstreamCaptureMode);
    cuStreamEndCapture(CUstream, *mut cu::CUgraph);
    cuGraphInstantiateWithFlags(*mut cu::CUgraphExec, cu::CUgraph, u64);
    cuGraphDestroy(cu::CUgraph);
    cuGraphLaunch(cu::CUgraphExec, CUstream);
    cuGraphExecDestroy(cu::CUgraphExec);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventDestroy_v2(CUevent);
    cuEventRecord(CUevent, CUstream);
    cuEventSynchronize(CUevent);
    cuEventQuery(CUevent);
    cuEventElapsedTime(*mut f32, CUevent, CUevent);
    cuModuleLoadDataEx(*mut CUmodule, *const c_void, c_uint, *mut cu::CUjit_option, *mut *mut c_void);
    cuModuleUnload(CUmodule);
    cuModuleGetGlobal_v2(*mut CUdeviceptr, *mut usize, CUmodule, *const c_char);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuFuncGetAttribute(*mut c_int, cu::CUfunction_attribute, CUfunction);
    cuFuncSetAttribute(CUfunction, cu::CUfunction_attribute, c_int);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, CUfunction, c_int, usize);
    cuOccupancyMaxPotentialClusterSize(*mut c_int, CUfunction, *const CUlaunchConfig);
    cuOccupancyMaxActiveClusters(*mut c_int, CUfunction, *const CUlaunchConfig);
    cuTensorMapEncodeTiled(
        *mut cu::CUtensorMap, cu::CUtensorMapDataType, u32, *mut c_void, *const u64, *const u64,
        *const u32, *const u32, cu::CUtensorMapInterleave, cu::CUtensorMapSwizzle,
        cu::CUtensorMapL2promotion, cu::CUtensorMapFloatOOBfill
    );
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void, *mut *mut c_void
    );
    cuLaunchKernelEx(*const CUlaunchConfig, CUfunction, *mut *mut c_void, *mut *mut c_void);
}

fn missing(symbol: &str) -> DriverError {
    DriverError::detailed(
        sys::cudaError_enum_CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND,
        format_args!("the CUDA driver lacks `{symbol}`: Warplift needs one for CUDA 12.0 or newer"),
    )
}

/// A function that not every driver has.
///
/// # Safety
/// The driver must be loaded, and `F` must be the function's type.
pub(super) unsafe fn optional<F: Copy>(name: &str) -> Result<F> {
    // SAFETY: the caller's promise.
    unsafe { cu::culib().get(name.as_bytes()) }.map(|function| *function).map_err(|_| {
        let details = format_args!("the CUDA driver lacks `{name}`: update it");
        DriverError::detailed(sys::cudaError_enum_CUDA_ERROR_NOT_SUPPORTED, details)
    })
}

/// The initialised driver, which has at least one device.
pub(super) fn load() -> Result<&'static Api> {
    static API: OnceLock<Result<Api>> = OnceLock::new();
    API.get_or_init(initialise).as_ref().map_err(|error| *error)
}

fn initialise() -> Result<Api> {
    // SAFETY: a library of the driver's name is trusted to be the driver. The calls' arguments are
    // valid, and none of them needs a context.
    unsafe {
        if !cu::is_culib_present() {
            return Err(why_not_loaded());
        }
        let api = Api::resolve()?;
        match (api.cuInit)(0) {
            ABSENT => return Err(DriverError::detailed(ABSENT, "no NVIDIA GPU was found")),
            sys::cudaError_enum_CUDA_ERROR_STUB_LIBRARY => {
                let stub = "the CUDA driver that was found is the toolkit's stub";
                return Err(DriverError::detailed(ABSENT, stub));
            }
            code => api.check(code).map_err(|e| e.during("the CUDA driver did not start"))?,
        }
        let version = api.get(|version| (api.cuDriverGetVersion)(version))?;
        if version < OLDEST_VERSION {
            let (major, minor) = (version / 1000, version % 1000 / 10);
            return Err(DriverError::detailed(
                sys::cudaError_enum_CUDA_ERROR_NOT_SUPPORTED,
                format_args!(
                    "the driver is for CUDA {major}.{minor}: Warplift needs 12.0 or newer"
                ),
            ));
        }
        match api.get(|count| (api.cuDeviceGetCount)(count))? {
            0 => Err(DriverError::detailed(ABSENT, "no NVIDIA GPU was found")),
            _ => Ok(api),
        }
    }
}

/// Tells a missing driver from one that does not load, which cudarc does not.
fn why_not_loaded() -> DriverError {
    const NAME: &CStr = c"libcuda.so.1";
    // SAFETY: the name is a C string, and `dlerror`'s text is copied before any other such call.
    let reason = unsafe {
        libc::dlopen(NAME.as_ptr(), libc::RTLD_LAZY);
        libc::dlerror().as_ref().map(|text| CStr::from_ptr(text).to_owned())
    };
    // The loader opens its message with the file at fault: a bare name only if it found no file.
    match reason {
        Some(reason) if !reason.to_bytes().starts_with(NAME.to_bytes()) => DriverError::detailed(
            sys::cudaError_enum_CUDA_ERROR_SHARED_OBJECT_INIT_FAILED,
            format_args!("the CUDA driver did not load: {}", reason.to_string_lossy()),
        ),
        _ => DriverError::detailed(ABSENT, "no CUDA driver was found"),
    }
}

impl Api {
    /// A call's outcome, with the driver's own words for a code that we have none for.
    #[inline]
    pub fn check(&self, code: sys::CUresult) -> Result<()> {
        code.result().map_err(|error| self.describe(error))
    }

    /// The result of a call that writes one.
    pub fn get<T: Default>(&self, call: impl FnOnce(*mut T) -> sys::CUresult) -> Result<T> {
        let mut value = T::default();
        self.check(call(&raw mut value)).map(|()| value)
    }

    #[cold]
    fn describe(&self, error: DriverError) -> DriverError {
        if error.error_name().is_ok() {
            return error;
        }
        type ByNumber = unsafe extern "C" fn(sys::CUresult, *mut *const c_char) -> sys::CUresult;
        let mut text = std::ptr::null();
        // SAFETY: the C function takes any number, and gives a static string or null.
        unsafe {
            let describe: ByNumber = std::mem::transmute(self.cuGetErrorString);
            describe(error.0, &raw mut text);
            text.as_ref().map_or(error, |text| {
                DriverError::detailed(error.0, CStr::from_ptr(text).to_string_lossy())
            })
        }
    }
}
