//! Chooses the backend of this process: the one that is asked for, or else the first that has a
//! device for the program's code.

use std::io::Write;
use std::sync::OnceLock;

use warplift_abi::target;

use super::{ABSENT, cuda_api, embedded, hip, hip_api, opencl};
use crate::DriverError;
use crate::error::Result;

/// What runs a context's kernels.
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

impl Backend {
    /// Whether the driver tells of a kernel's panic. The others' kernels report it and carry on.
    pub(crate) fn traps(self) -> bool {
        matches!(self, Self::Cuda | Self::Simulator | Self::OpenCl)
    }
}

/// A backend that drives real devices.
struct Candidate {
    backend: Backend,
    /// In `WARPLIFT_DEVICE`.
    name: &'static str,
    /// The family of the code that it loads.
    family: u32,
    /// Loads its library, and fails with [`ABSENT`] if that or a device is missing.
    start: fn() -> Result<()>,
}

/// In order of preference.
const CANDIDATES: [Candidate; 3] = [
    Candidate {
        backend: Backend::Cuda,
        name: "cuda",
        family: target::NVPTX,
        start: || cuda_api::load().map(drop),
    },
    Candidate {
        backend: Backend::Hip,
        name: "hip",
        family: target::AMDGPU,
        start: || hip_api::load().map(drop),
    },
    Candidate {
        backend: Backend::OpenCl,
        name: "opencl",
        family: target::SPIRV,
        start: || opencl::device_count().map(drop),
    },
];

pub(crate) fn backend() -> Result<Backend> {
    super::host_function::refuse()?;
    backend_for(|| {
        let modules = embedded::modules().unwrap_or_default().iter();
        // A program with no code of its own may load PTX.
        let families = modules.filter_map(|module| target::of_arch(&module.arch));
        families.reduce(|all, family| all | family).unwrap_or(target::NVPTX)
    })
}

/// The same for code of these families, unless the choice has been made.
pub(crate) fn backend_for(families: impl FnOnce() -> u32) -> Result<Backend> {
    static CHOICE: OnceLock<Result<Backend>> = OnceLock::new();
    *CHOICE.get_or_init(|| {
        let forced = std::env::var_os("WARPLIFT_DEVICE").unwrap_or_default();
        match CANDIDATES.iter().find(|it| forced == it.name) {
            Some(candidate) => (candidate.start)().map(|()| candidate.backend),
            None if forced == "sim" => Ok(Backend::Simulator),
            None if forced.is_empty() => search(families()),
            None => {
                let names = CANDIDATES.map(|it| format!("`{}`", it.name)).join(", ");
                let details =
                    format_args!("WARPLIFT_DEVICE is {forced:?}, and must be {names} or `sim`");
                Err(DriverError::invalid(details))
            }
        }
    })
}

fn search(families: u32) -> Result<Backend> {
    let has_code = |family| families & family != 0;
    let archs = Vec::from_iter(embedded::modules().unwrap_or_default().iter().map(|it| &*it.arch));
    let suits = |backend| match backend {
        // AMD's code runs only on its own architecture.
        Backend::Hip if !archs.is_empty() => hip::find(&archs),
        // The simulator checks more than a CPU's OpenCL does.
        Backend::OpenCl if has_code(target::NVPTX) && !opencl::has_gpu() => {
            Err(DriverError::detailed(ABSENT, "OpenCL has no GPU"))
        }
        _ => Ok(()),
    };
    let mut reasons = Vec::new();
    for candidate in CANDIDATES.iter().filter(|it| has_code(it.family)) {
        match (candidate.start)().and_then(|()| suits(candidate.backend)) {
            Err(absent) if absent.0 == ABSENT => reasons.push(absent.text()),
            outcome => return outcome.map(|()| candidate.backend),
        }
    }
    // Without AMD's code, HIP matters only if it has a GPU that another build could use.
    if !has_code(target::AMDGPU) && hip_api::load().is_ok() {
        reasons.extend(hip::find(&[]).err().map(|unbuilt| unbuilt.text()));
    }
    let reasons = reasons.join(", and ");
    if !has_code(target::NVPTX) {
        let advice = "the simulator runs only NVIDIA's code, which `--arch sm_75` adds";
        return Err(DriverError::detailed(ABSENT, format_args!("{reasons}; {advice}")));
    }
    if !cfg!(feature = "sim") {
        return Err(DriverError::detailed(ABSENT, reasons));
    }
    // Not `eprintln!`, which panics if stderr is closed.
    let notice = format!("warplift: {reasons}; using the simulator\n");
    let _ = std::io::stderr().write_all(notice.as_bytes());
    Ok(Backend::Simulator)
}
