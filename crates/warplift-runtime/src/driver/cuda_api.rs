//! Finds the CUDA driver, and the calls that we make of it, without ever panicking.

use std::ffi::{CStr, c_int};
use std::sync::OnceLock;

use libloading::Library;

use super::ABSENT;
pub(super) use super::cuda_h::Api;
use super::ffi;
use crate::error::Result;
use crate::{DriverError, IntoResult};

/// CUDA 12.0, as `cuDriverGetVersion` gives it.
const OLDEST_VERSION: c_int = 12_000;

/// The driver is installed under the first. The second is for linking, and may be the toolkit's stub.
const NAMES: [&str; 2] = ["libcuda.so.1", "libcuda.so"];

/// Calls the driver. With `=>`, the first argument is where the call writes its result.
macro_rules! call {
    ($api:expr, $name:ident($($arg:expr),*)) => {
        // SAFETY: the trait requires handles and memory to be live; other pointers are to locals.
        $api.check(unsafe { ($api.$name)($($arg),*) })
    };
    ($api:expr => $name:ident($($arg:expr),*)) => {
        // SAFETY: the trait requires handles and memory to be live; other pointers are to locals.
        $api.get(|out| unsafe { ($api.$name)(out, $($arg),*) })
    };
}
pub(super) use call;

fn missing(symbol: &str) -> DriverError {
    DriverError::detailed(
        ffi::cudaError_enum_CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND,
        format_args!("the CUDA driver lacks `{symbol}`: Warplift needs one for CUDA 12.0 or newer"),
    )
}

/// A function that not every driver has.
///
/// # Safety
/// `F` must be the function's type.
pub(super) unsafe fn optional<F: Copy>(name: &str) -> Result<F> {
    // SAFETY: the caller's promise.
    unsafe { library()?.get(name.as_bytes()) }.map(|function| *function).map_err(|_| {
        let details = format_args!("the CUDA driver lacks `{name}`: update it");
        DriverError::detailed(ffi::cudaError_enum_CUDA_ERROR_NOT_SUPPORTED, details)
    })
}

/// The initialised driver, which has at least one device.
pub(super) fn load() -> Result<&'static Api> {
    static API: OnceLock<Result<Api>> = OnceLock::new();
    API.get_or_init(initialise).as_ref().map_err(|error| *error)
}

fn initialise() -> Result<Api> {
    // SAFETY: the library is the driver. The calls' arguments are valid, and none needs a context.
    unsafe {
        let library = library()?;
        let api = Api::resolve(|name| library.get(name).ok().map(|it| *it)).map_err(missing)?;
        match (api.cuInit)(0) {
            ABSENT => return Err(DriverError::detailed(ABSENT, "no NVIDIA GPU was found")),
            ffi::cudaError_enum_CUDA_ERROR_STUB_LIBRARY => {
                let stub = "the CUDA driver that was found is the toolkit's stub";
                return Err(DriverError::detailed(ABSENT, stub));
            }
            code => api.check(code).map_err(|e| e.during("the CUDA driver did not start"))?,
        }
        let version = api.get(|version| (api.cuDriverGetVersion)(version))?;
        if version < OLDEST_VERSION {
            let (major, minor) = (version / 1000, version % 1000 / 10);
            return Err(DriverError::detailed(
                ffi::cudaError_enum_CUDA_ERROR_NOT_SUPPORTED,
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

fn library() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Result<Library>> = OnceLock::new();
    // SAFETY: a library of the driver's name is trusted to be the driver.
    let open = |name| unsafe { Library::new(name) }.map_err(|error| why_not_loaded(name, error));
    let opened = || match open(NAMES[0]) {
        Err(error) if error.0 == ABSENT => open(NAMES[1]),
        outcome => outcome,
    };
    LIBRARY.get_or_init(opened).as_ref().map_err(|error| *error)
}

/// Tells a missing driver from one that does not load.
fn why_not_loaded(name: &str, error: libloading::Error) -> DriverError {
    // The loader opens its message with the file at fault: a bare name only if it found no file.
    match std::error::Error::source(&error).map(ToString::to_string) {
        Some(reason) if !reason.starts_with(name) => DriverError::detailed(
            ffi::cudaError_enum_CUDA_ERROR_SHARED_OBJECT_INIT_FAILED,
            format_args!("the CUDA driver did not load: {reason}"),
        ),
        _ => DriverError::detailed(ABSENT, "no CUDA driver was found"),
    }
}

impl Api {
    /// A call's outcome, with the driver's own words for a code that we have none for.
    #[inline]
    pub fn check(&self, code: ffi::CUresult) -> Result<()> {
        code.result().map_err(|error| self.describe(error))
    }

    /// The result of a call that writes one.
    pub fn get<T: Default>(&self, call: impl FnOnce(*mut T) -> ffi::CUresult) -> Result<T> {
        let mut value = T::default();
        self.check(call(&raw mut value)).map(|()| value)
    }

    #[cold]
    fn describe(&self, error: DriverError) -> DriverError {
        if error.error_name().is_ok() {
            return error;
        }
        let mut text = std::ptr::null();
        // SAFETY: the C function takes any number, and gives a static string or null.
        unsafe {
            (self.cuGetErrorString)(error.0, &raw mut text);
            text.as_ref().map_or(error, |text| {
                DriverError::detailed(error.0, CStr::from_ptr(text).to_string_lossy())
            })
        }
    }
}
