//! Where a typed launch goes: onto a stream now, or into a value that is queued later.

use std::sync::Arc;

use super::arguments::{Arg, KeptArg, Marshalled, marshal};
use super::rules::{self, Values};
use super::typed::Kernel;
use super::{LaunchConfig, LaunchContractError, check, raw, variants};
use crate::modules::instance::Function;
use crate::streams::ordering::{Access, in_order};
use crate::streams::session::Session;
use crate::{CudaFunction, CudaModule, CudaStream};

type Checked<T> = Result<T, LaunchContractError>;

/// Everything about a launch but its arguments.
pub struct Launch<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) module: &'a Arc<CudaModule>,
    pub(super) function: &'a Arc<Function>,
    pub(super) config: LaunchConfig,
    /// Whether to check the kernel's `requires` and its outputs.
    pub(super) checks_rules: bool,
    /// Whether to refuse foreign code and the host's addresses.
    pub(super) safe: bool,
}

impl Launch<'_> {
    /// Lays out the arguments, and checks them.
    ///
    /// # Safety
    /// If the rules are checked, the arguments must be of the kernel's types.
    #[inline]
    unsafe fn marshal<'a, const N: usize>(
        &self,
        args: &'a [Arg<'_>; N],
        session: &Arc<Session>,
        out: &mut Marshalled<'a, N>,
    ) -> Checked<()> {
        let kernel = self.kernel.name;
        let params = self.function.listed.map(|listed| &listed.params[..]);
        if self.safe && params.is_none() {
            return Err(LaunchContractError::ForeignModule { kernel });
        }
        marshal(kernel, params, args, session, self.safe, out)?;
        if self.checks_rules {
            // SAFETY: the caller's promise.
            rules::arguments(self.kernel, &unsafe { Values::new(&self.config, out.pointers()) })?;
        }
        Ok(())
    }
}

/// What takes a launch.
pub trait Destination {
    /// What the launch gives.
    type Sent;

    /// Takes one.
    ///
    /// # Safety
    /// The kernel must be sound with these sizes and arguments, given the checks that are asked for.
    unsafe fn send<const N: usize>(
        self,
        launch: Launch<'_>,
        args: &[Arg<'_>; N],
    ) -> Checked<Self::Sent>;
}

impl Destination for &CudaStream {
    type Sent = ();

    unsafe fn send<const N: usize>(self, launch: Launch<'_>, args: &[Arg<'_>; N]) -> Checked<()> {
        let Launch { kernel, module, function, config, .. } = launch;
        let queue = &self.queue;
        let shape = &kernel.shape(config);
        check::stream(kernel.name, module, self)?;
        let mut laid_out = Marshalled::EMPTY;
        // SAFETY: the caller's promise.
        unsafe { launch.marshal(args, &queue.session, &mut laid_out) }?;
        // SAFETY: the arguments have the sizes that the image lists.
        let function = unsafe { variants::choose(module, function, shape, laid_out.pointers()) }?;
        let constants = module.instance.constants.as_ref();
        let constants = [constants.map(|users| (users as _, Access::Read))];
        // The constants' lock is always taken last, so the two calls can't deadlock.
        Ok(in_order(queue, laid_out.uses, || {
            // SAFETY: the caller's promise, with the buffers now in order.
            in_order(queue, constants, || unsafe {
                raw::enqueue(module, function, shape, queue, laid_out.pointers())
            })
        })?)
    }
}

/// The destination of a lazy launch.
pub struct Later;

/// A launch that is not yet queued. It keeps its kernel loaded and its buffers allocated.
pub struct Deferred(Box<Queuer>);

type Queuer = dyn FnOnce(&CudaStream) -> Checked<()> + Send + Sync;

impl Deferred {
    pub(crate) fn queue(self, stream: &CudaStream) -> Checked<()> {
        self.0(stream)
    }
}

impl Destination for Later {
    type Sent = Deferred;

    unsafe fn send<const N: usize>(
        self,
        launch: Launch<'_>,
        args: &[Arg<'_>; N],
    ) -> Checked<Deferred> {
        // A host address must be seen for one now, while it is still borrowed.
        let mut unused = Marshalled::EMPTY;
        // SAFETY: the caller's promise.
        unsafe { launch.marshal(args, &launch.module.instance.session, &mut unused) }?;
        let Launch { kernel: &kernel, module, function, config, safe, .. } = launch;
        let held = CudaFunction { function: function.clone(), module: module.clone() };
        let args = args.map(Arg::keep);
        Ok(Deferred(Box::new(move |stream| {
            let CudaFunction { function, module } = &held;
            let kernel = &kernel;
            let launch = Launch { kernel, module, function, config, checks_rules: false, safe };
            // SAFETY: the promise that was made for it, with the same arguments.
            unsafe { stream.send(launch, &args.each_ref().map(KeptArg::get)) }
        })))
    }
}
