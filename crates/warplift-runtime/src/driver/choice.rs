//! Chooses the backend of this process: the one that is asked for, or else the first that has a
//! device for the program's code.

use std::sync::OnceLock;

use warplift_abi::target;

use super::gpu::cuda::CUDA;
use super::gpu::hip::{self, HIP};
use super::opencl::{self, OPENCL};
use super::{Provider, code, embedded, host_function};
use crate::error::{DriverError, Result};

/// What runs a context's kernels.
///
#[doc = include_str!("../../doc/backend.md")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// An NVIDIA GPU, through the CUDA driver.
    Cuda,
    /// The built-in simulator.
    Simulator,
    /// An AMD GPU, through HIP.
    Hip,
    /// A GPU or a CPU, through OpenCL.
    OpenCl,
}

/// Those that drive real devices, in order of preference, each with its name in `WARPLIFT_DEVICE` and
/// the family of the code that it loads.
const CANDIDATES: [(&Provider, &str, u32); 3] = [
    (&CUDA, "cuda", target::NVPTX),
    (&HIP, "hip", target::AMDGPU),
    (&OPENCL, "opencl", target::SPIRV),
];

#[cfg(feature = "sim")]
const SIMULATOR: Option<&Provider> = Some(&super::sim::SIMULATOR);
#[cfg(not(feature = "sim"))]
const SIMULATOR: Option<&Provider> = None;

/// The backend of this process.
pub(crate) fn provider() -> Result<&'static Provider> {
    host_function::refuse()?;
    provider_for(|| {
        let modules = embedded::modules().unwrap_or_default().iter();
        // A program with no code of its own may load PTX.
        let families = modules.filter_map(|module| target::of_arch(&module.arch));
        families.reduce(|all, family| all | family).unwrap_or(target::NVPTX)
    })
}

/// The same for code of these families, unless the choice has been made.
pub(crate) fn provider_for(families: impl FnOnce() -> u32) -> Result<&'static Provider> {
    static CHOICE: OnceLock<Result<&Provider>> = OnceLock::new();
    let choice = CHOICE.get_or_init(|| {
        let forced = std::env::var_os("WARPLIFT_DEVICE").unwrap_or_default();
        match CANDIDATES.into_iter().find(|&(_, name, _)| forced == name) {
            Some((provider, ..)) => (provider.device_count)().map(|_| provider),
            None if forced == "sim" => SIMULATOR.ok_or_else(|| {
                DriverError::unsupported("this program was built without the simulator: turn on Warplift's `sim` feature")
            }),
            None if forced.is_empty() => search(families()),
            None => {
                let names = CANDIDATES.map(|(_, name, _)| format!("`{name}`")).join(", ");
                let why = format!("WARPLIFT_DEVICE is {forced:?}, and must be {names} or `sim`");
                Err(DriverError::invalid(why))
            }
        }
    });
    choice.clone()
}

fn search(families: u32) -> Result<&'static Provider> {
    let has_code = |family| families & family != 0;
    let modules = embedded::modules().unwrap_or_default();
    let archs = Vec::from_iter(modules.iter().map(|module| &*module.arch));
    let suits = |backend| match backend {
        // AMD's code runs only on its own architecture.
        Backend::Hip if !archs.is_empty() => hip::find(&archs),
        // The simulator checks more than a CPU's OpenCL does.
        Backend::OpenCl if has_code(target::NVPTX) && !opencl::has_gpu() => {
            Err(DriverError::no_device("OpenCL has no GPU"))
        }
        _ => Ok(()),
    };
    let mut reasons = Vec::new();
    for (provider, ..) in CANDIDATES.into_iter().filter(|&(.., family)| has_code(family)) {
        match (provider.device_count)().and_then(|_| suits(provider.backend)) {
            Err(absent) if absent.0 == code::NO_DEVICE => reasons.push(absent),
            outcome => return outcome.map(|()| provider),
        }
    }
    // Without AMD's code, HIP matters only if it has a GPU that another build could use.
    if !has_code(target::AMDGPU) && (HIP.device_count)().is_ok() {
        reasons.extend(hip::find(&[]).err());
    }
    let reasons = Vec::from_iter(reasons.iter().map(DriverError::text)).join(", and ");
    if !has_code(target::NVPTX) {
        let advice = "the simulator runs only NVIDIA's code, which `--arch sm_75` adds";
        return Err(DriverError::no_device(format_args!("{reasons}; {advice}")));
    }
    let simulator = SIMULATOR.ok_or_else(|| DriverError::no_device(&reasons))?;
    crate::warn(format_args!("{reasons}; using the simulator"));
    Ok(simulator)
}
