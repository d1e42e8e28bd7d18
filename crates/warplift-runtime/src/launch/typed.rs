//! The launches behind a `#[cuda_module]`'s methods, from unchecked to safe.

use std::sync::Arc;

use super::arguments::{Arg, marshal};
use super::{
    BlockRequirement, DynamicSharedMemoryRequirement, KernelLaunchConfig, KernelLaunchContract,
    LaunchConfig, LaunchContractError, LaunchContractSpec, PreparedLaunch, check, raw,
};
use crate::driver::Shape;
use crate::instance::Function;
use crate::ordering::{Access, in_order};
use crate::{CudaFunction, CudaModule, CudaStream, DriverError};

/// A kernel instance, as its launch method knows it.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// What the image lists it by.
    pub key: u128,
    /// Its Rust name.
    pub name: &'static str,
    /// Its `#[cluster_launch]`.
    pub cluster: Option<(u32, u32, u32)>,
    /// Whether it has `#[cooperative_launch]`.
    pub cooperative: bool,
}

/// Finds a kernel in a module.
pub fn function(module: &Arc<CudaModule>, kernel: Kernel) -> Result<CudaFunction, DriverError> {
    let function = module.instance.with_kernel(kernel.key, kernel.name, Arc::clone)?;
    Ok(CudaFunction { function, module: module.clone() })
}

/// Launches a kernel with no check of its sizes or values.
///
/// # Safety
/// The arguments must be of the kernel's types, and the kernel must be sound with them and `config`.
pub unsafe fn launch<const N: usize>(
    module: &Arc<CudaModule>,
    kernel: Kernel,
    stream: &CudaStream,
    config: LaunchConfig,
    args: [Arg<'_>; N],
) -> Result<(), DriverError> {
    let shape = Shape { config, cluster: kernel.cluster, cooperative: kernel.cooperative };
    // SAFETY: the caller's promise.
    let launched = module.instance.with_kernel(kernel.key, kernel.name, |function| unsafe {
        enqueue(kernel.name, module, function, stream, &shape, &args, false)
    });
    launched?.map_err(LaunchContractError::into_driver)
}

/// Launches a safe kernel that has no contract, with every check.
///
/// # Safety
/// The arguments must be of the kernel's types, and the kernel must be sound in any configuration.
pub unsafe fn launch_checked<const N: usize>(
    module: &Arc<CudaModule>,
    kernel: Kernel,
    stream: &CudaStream,
    config: LaunchConfig,
    args: [Arg<'_>; N],
) -> Result<(), LaunchContractError> {
    let Kernel { name, cluster, cooperative, .. } = kernel;
    let shared =
        DynamicSharedMemoryRequirement::Exact { bytes: config.shared_mem_bytes, min_alignment: 1 };
    let anything = LaunchContractSpec::new(name, BlockRequirement::MaxThreads(u32::MAX), shared);
    let function = function(module, kernel)?;
    check::launch(&LaunchContractSpec { cluster, cooperative, ..anything }, &config, &function)?;
    let shape = Shape { config, cluster, cooperative };
    // SAFETY: the caller's promise, and the checks.
    unsafe { enqueue(name, module, &function.function, stream, &shape, &args, true) }
}

/// Checks a configuration against a kernel's contract.
///
/// # Safety
/// `C` must stand for `kernel`.
pub unsafe fn prepare<C: KernelLaunchContract>(
    module: &Arc<CudaModule>,
    kernel: Kernel,
    config: C::Config,
) -> Result<PreparedLaunch<C>, LaunchContractError> {
    // SAFETY: the caller's promise.
    unsafe { prepare_any(module, kernel, config.__raw()) }
}

/// As [`prepare`], for a configuration whose type does not prove its rank.
///
/// # Safety
/// `C` must stand for `kernel`.
pub unsafe fn prepare_any<C: KernelLaunchContract>(
    module: &Arc<CudaModule>,
    kernel: Kernel,
    config: LaunchConfig,
) -> Result<PreparedLaunch<C>, LaunchContractError> {
    // SAFETY: the caller's promise.
    unsafe { PreparedLaunch::new(function(module, kernel)?, config) }
}

/// Launches a kernel as it was prepared.
///
/// # Safety
/// The arguments must be of the kernel's types and meet its `requires`. If `safe` is false, the
/// kernel must also be sound with their values.
pub unsafe fn launch_prepared<C: KernelLaunchContract, const N: usize>(
    prepared: &PreparedLaunch<C>,
    stream: &CudaStream,
    safe: bool,
    args: [Arg<'_>; N],
) -> Result<(), LaunchContractError> {
    let LaunchContractSpec { kernel, cluster, cooperative, .. } = C::SPEC;
    let shape = Shape { config: prepared.config, cluster, cooperative };
    let CudaFunction { function, module } = &prepared.function;
    // SAFETY: the caller's promise, and the checks that preparing made.
    unsafe { enqueue(kernel, module, function, stream, &shape, &args, safe) }
}

/// # Safety
/// The kernel must be sound with these sizes and arguments, given the checks that `safe` adds.
unsafe fn enqueue<const N: usize>(
    kernel: &'static str,
    module: &CudaModule,
    function: &Function,
    stream: &CudaStream,
    shape: &Shape,
    args: &[Arg<'_>; N],
    safe: bool,
) -> Result<(), LaunchContractError> {
    check::stream(kernel, module, stream)?;
    let params = function.listed.map(|listed| &listed.params[..]);
    if safe && params.is_none() {
        return Err(LaunchContractError::ForeignModule { kernel });
    }
    let queue = &stream.queue;
    let mut args = marshal(kernel, params, args, &queue.session, safe)?;
    let constants = [module.instance.constants.as_ref().map(|users| (users, Access::Read))];
    // The constants' lock is always taken last, so the two calls can't deadlock.
    Ok(in_order(queue, args.uses, || {
        // SAFETY: the caller's promise, with the buffers now in order.
        in_order(queue, constants, || unsafe {
            raw::enqueue(module, function, shape, queue, args.pointers())
        })
    })?)
}
