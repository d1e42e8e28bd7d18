//! The launches behind a `#[cuda_module]`'s methods, from unchecked to safe.

use std::sync::Arc;

use warplift_abi::descriptor::{Contract, Param, Requirement};

use super::arguments::Arg;
use super::destination::{Destination, Launch};
use super::{KernelLaunchContract, LaunchConfig, LaunchContractError, LaunchShape};
use super::{PreparedLaunch, check};
use crate::driver::Shape;
use crate::{CudaFunction, CudaModule, DriverError};

/// A kernel instance, as its launch method knows it.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// What the image lists it by.
    pub key: u128,
    /// Its Rust name.
    pub name: &'static str,
    /// What it asks of a launch's shape.
    pub contract: Contract,
    /// What it asks of a launch's arguments.
    pub requires: &'static [Requirement],
    /// Its parameters, for what its outputs ask of a launch's shape.
    pub params: &'static [Param],
}

impl Kernel {
    #[inline]
    pub(super) fn shape(&self, config: LaunchConfig) -> Shape {
        let cluster = self.contract.cluster().map(Into::into);
        Shape::new(config, cluster, self.contract.cooperative)
    }
}

/// Launches a kernel with no check of its shape, its `requires` or its values.
///
/// # Safety
/// The arguments must be of the kernel's types, and the kernel must be sound with them and `config`.
pub unsafe fn launch<D: Destination, const N: usize>(
    module: &Arc<CudaModule>,
    kernel: Kernel,
    to: D,
    config: LaunchConfig,
    args: [Arg<'_>; N],
) -> Result<D::Sent, DriverError> {
    let launched = module.instance.with_kernel(kernel.key, kernel.name, |function| {
        let kernel = &kernel;
        let launch = Launch { kernel, module, function, config, checks_rules: false, safe: false };
        // SAFETY: the caller's promise.
        unsafe { to.send(launch, &args) }
    });
    launched?.map_err(LaunchContractError::into_driver)
}

/// Launches a safe kernel, with every check.
///
/// # Safety
/// The arguments must be of the kernel's types, and the kernel must be sound in any launch that
/// meets its contract.
pub unsafe fn launch_checked<D: Destination, const N: usize>(
    module: &Arc<CudaModule>,
    kernel: Kernel,
    to: D,
    shape: impl LaunchShape,
    args: [Arg<'_>; N],
) -> Result<D::Sent, LaunchContractError> {
    let request = shape.__request();
    module.instance.with_kernel(kernel.key, kernel.name, |function| {
        let caller = function.listed.and_then(|listed| listed.caller.as_deref());
        let kernel = &Kernel { name: caller.unwrap_or(kernel.name), ..kernel };
        let config = request.resolve(kernel, module, function, &args)?;
        check::launch(kernel, config, module, function)?;
        let launch = Launch { kernel, module, function, config, checks_rules: true, safe: true };
        // SAFETY: the caller's promise, and the checks.
        unsafe { to.send(launch, &args) }
    })?
}

/// Checks a configuration against a kernel's contract.
///
/// # Safety
/// `C` must stand for `kernel`.
pub unsafe fn prepare<C: KernelLaunchContract>(
    module: &Arc<CudaModule>,
    kernel: Kernel,
    config: LaunchConfig,
) -> Result<PreparedLaunch<C>, LaunchContractError> {
    let function = module.instance.with_kernel(kernel.key, kernel.name, Arc::clone)?;
    check::launch(&kernel, config, module, &function)?;
    let function = CudaFunction { function, module: module.clone() };
    Ok(PreparedLaunch { kernel, function, config, marker: std::marker::PhantomData })
}

/// Launches a kernel as it was prepared.
///
/// # Safety
/// The arguments must be of the kernel's types. The kernel must be sound in any launch that meets
/// its contract if `safe` is true, and otherwise with these values.
pub unsafe fn launch_prepared<C: KernelLaunchContract, D: Destination, const N: usize>(
    prepared: &PreparedLaunch<C>,
    to: D,
    safe: bool,
    args: [Arg<'_>; N],
) -> Result<D::Sent, LaunchContractError> {
    let PreparedLaunch { kernel, function: CudaFunction { function, module }, .. } = prepared;
    let config = prepared.config;
    // SAFETY: the caller's promise, and the checks that preparing made.
    unsafe { to.send(Launch { kernel, module, function, config, checks_rules: true, safe }, &args) }
}
