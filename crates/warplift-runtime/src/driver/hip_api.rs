//! Finds AMD's HIP runtime, and the calls that we make of it.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::OnceLock;

use libloading::Library;

use super::ABSENT;
use super::ffi;
use super::hip_h::{Api, hipErrorInvalidDevice, hipErrorNoDevice};
use crate::DriverError;
use crate::error::Result;

/// HIP 6.0, as `hipRuntimeGetVersion` gives it.
const OLDEST_VERSION: c_int = 60_000_000;

/// The name with no version is for linking, and may be an older runtime's. ROCm puts its libraries
/// on the loader's path only if it is asked to.
const NAMES: [&str; 4] =
    ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so", "/opt/rocm/lib/libamdhip64.so"];

/// The runtime, which has at least one device.
pub(super) struct Runtime {
    pub api: Api,
    pub devices: usize,
    /// Never unloaded, as it starts threads.
    library: &'static Library,
}

pub(super) fn load() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();
    RUNTIME.get_or_init(initialise).as_ref().map_err(|error| *error)
}

fn initialise() -> Result<Runtime> {
    const COUNT: &str = "hipGetDeviceCount";
    let too_old = |why: &dyn std::fmt::Display| {
        let details = format_args!("AMD's HIP runtime {why}: Warplift needs ROCm 6.0 or newer");
        DriverError::detailed(ffi::cudaError_enum_CUDA_ERROR_NOT_SUPPORTED, details)
    };
    // SAFETY: a library of the runtime's name is trusted to be it, and the arguments are valid.
    unsafe {
        let library = NAMES.into_iter().find_map(|name| Library::new(name).ok());
        let library =
            library.ok_or_else(|| DriverError::detailed(ABSENT, "no HIP runtime was found"))?;
        let library = &*Box::leak(Box::new(library));
        let lacks = |name| too_old(&format_args!("lacks `{name}`"));
        // Asked first, since an old runtime matters only if there is a GPU.
        let count_devices = library.get::<unsafe extern "C" fn(*mut c_int) -> c_uint>(COUNT);
        let mut count = 0;
        let code = count_devices.map_err(|_| lacks(COUNT))?(&raw mut count);
        if [0, hipErrorNoDevice, hipErrorInvalidDevice].contains(&code) && count == 0 {
            return Err(DriverError::detailed(ABSENT, "no AMD GPU was found"));
        }
        let api = Api::resolve(|name| library.get(name).ok().map(|it| *it)).map_err(lacks)?;
        let mut runtime = Runtime { api, devices: 0, library };
        let count = runtime.get(|count| (runtime.api.hipGetDeviceCount)(count));
        runtime.devices = count.map_err(|error| error.during("HIP did not start"))? as usize;
        let version = runtime.get(|version| (runtime.api.hipRuntimeGetVersion)(version))?;
        if version < OLDEST_VERSION {
            return Err(too_old(&format_args!("is version {}", version / 10_000_000)));
        }
        Ok(runtime)
    }
}

impl Runtime {
    /// A call's outcome. HIP numbers its errors as CUDA does.
    #[inline]
    pub fn check(&self, code: c_uint) -> Result<()> {
        if code == 0 { Ok(()) } else { Err(self.describe(code)) }
    }

    /// The result of a call that writes one.
    pub fn get<T: Default>(&self, call: impl FnOnce(*mut T) -> c_uint) -> Result<T> {
        let mut value = T::default();
        self.check(call(&raw mut value)).map(|()| value)
    }

    #[cold]
    fn describe(&self, code: c_uint) -> DriverError {
        type Describe = unsafe extern "C" fn(c_uint) -> *const c_char;
        // SAFETY: the C function takes any number, and gives a static string.
        let text = unsafe {
            let describe = self.library.get::<Describe>("hipGetErrorString").ok();
            describe.map(|describe| CStr::from_ptr(describe(code)).to_string_lossy())
        };
        DriverError::detailed(code, format_args!("HIP: {}", text.unwrap_or_default()))
    }
}
