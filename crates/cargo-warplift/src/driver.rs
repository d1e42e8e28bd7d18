//! Asks the CUDA driver, if there is one, what GPUs it has.

use std::env;
use std::ffi::{CStr, c_char, c_int, c_uint};

use anyhow::{Context, Result, bail, ensure};
use libloading::Library;

const NO_DEVICE: c_int = 100;
const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;

/// What `WARPLIFT_DEVICE` asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Automatic,
    Cuda,
    Simulator,
}

impl Choice {
    pub fn from_environment() -> Result<Self> {
        match &*env::var_os("WARPLIFT_DEVICE").unwrap_or_default().to_string_lossy() {
            "" => Ok(Self::Automatic),
            "cuda" => Ok(Self::Cuda),
            "sim" => Ok(Self::Simulator),
            other => bail!("WARPLIFT_DEVICE is `{other}`, but must be `cuda` or `sim`"),
        }
    }
}

/// One GPU.
pub struct Gpu {
    pub name: String,
    /// Such as 90 for `sm_90`.
    pub capability: c_int,
}

/// The loaded driver. It is never unloaded, as it starts threads.
pub struct Driver(&'static Library);

/// Calls a driver function that gives a `CUresult`, with each argument's C type.
macro_rules! call {
    ($driver:expr, $name:ident($($arg:expr => $type:ty),*)) => {{
        // SAFETY: the types are those of `cuda.h`, and each pointer is to a live local of that size.
        unsafe {
            let function = $driver.0.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name));
            function.context(concat!("the driver lacks ", stringify!($name)))?($($arg),*)
        }
    }};
}

fn check(code: c_int) -> Result<()> {
    ensure!(code == 0, "the driver answered with error {code}");
    Ok(())
}

impl Driver {
    /// The driver, if one is installed.
    pub fn load() -> Option<Self> {
        // SAFETY: the driver's initialisers may run in any process.
        let open = |name: &str| unsafe { Library::new(name) }.ok();
        let library = open("libcuda.so").or_else(|| open("libcuda.so.1"))?;
        Some(Self(Box::leak(Box::new(library))))
    }

    /// The newest CUDA release that it serves, such as `13.0`.
    pub fn version(&self) -> Result<String> {
        let mut version = 0;
        check(call!(self, cuDriverGetVersion(&mut version => *mut c_int)))?;
        Ok(format!("{}.{}", version / 1000, version % 1000 / 10))
    }

    /// Its GPUs.
    pub fn gpus(&self) -> Result<Vec<Gpu>> {
        match call!(self, cuInit(0 => c_uint)) {
            NO_DEVICE => return Ok(Vec::new()),
            code => check(code)?,
        }
        let mut count = 0;
        check(call!(self, cuDeviceGetCount(&mut count => *mut c_int)))?;
        (0..count).map(|ordinal| self.gpu(ordinal)).collect()
    }

    fn gpu(&self, ordinal: c_int) -> Result<Gpu> {
        let mut device = 0;
        check(call!(self, cuDeviceGet(&mut device => *mut c_int, ordinal => c_int)))?;
        let mut name = [0u8; 256];
        let text = name.as_mut_ptr().cast();
        check(call!(self, cuDeviceGetName(text => *mut c_char, 255 => c_int, device => c_int)))?;
        let attribute = |which: c_int| -> Result<c_int> {
            let mut value = 0;
            check(call!(
                self,
                cuDeviceGetAttribute(&mut value => *mut c_int, which => c_int, device => c_int)
            ))?;
            Ok(value)
        };
        Ok(Gpu {
            name: CStr::from_bytes_until_nul(&name)?.to_string_lossy().into(),
            capability: attribute(COMPUTE_CAPABILITY_MAJOR)? * 10
                + attribute(COMPUTE_CAPABILITY_MINOR)?,
        })
    }
}

/// Whether a program started now would give its kernels to the driver.
pub fn will_run_kernels() -> bool {
    match Choice::from_environment() {
        Ok(Choice::Cuda) => true,
        Ok(Choice::Automatic) => {
            Driver::load().is_some_and(|driver| driver.gpus().is_ok_and(|gpus| !gpus.is_empty()))
        }
        Ok(Choice::Simulator) | Err(_) => false,
    }
}
