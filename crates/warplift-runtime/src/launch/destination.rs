//! Where a typed launch goes: onto a stream now, or into a value that is queued later.

use std::sync::Arc;

use super::LaunchContractError;
use super::arguments::{Arg, KeptArg, Marshalled, marshal};
use super::{check, raw};
use crate::driver::Shape;
use crate::modules::instance::Function;
use crate::streams::ordering::{Access, in_order};
use crate::streams::session::Session;
use crate::{CudaFunction, CudaModule, CudaStream};

type Checked<T> = Result<T, LaunchContractError>;

/// Everything about a launch but its arguments.
pub struct Launch<'a> {
    pub(super) kernel: &'static str,
    pub(super) module: &'a Arc<CudaModule>,
    pub(super) function: &'a Arc<Function>,
    pub(super) shape: Shape,
    /// Whether to make the checks that a safe launch needs.
    pub(super) safe: bool,
}

impl Launch<'_> {
    #[inline]
    fn marshal<'a, const N: usize>(
        &self,
        args: &'a [Arg<'_>; N],
        session: &Arc<Session>,
    ) -> Checked<Marshalled<'a, N>> {
        let params = self.function.listed.map(|listed| &listed.params[..]);
        if self.safe && params.is_none() {
            return Err(LaunchContractError::ForeignModule { kernel: self.kernel });
        }
        marshal(self.kernel, params, args, session, self.safe)
    }
}

/// What takes a launch.
pub trait Destination {
    /// What the launch gives.
    type Sent;

    /// Takes one.
    ///
    /// # Safety
    /// The kernel must be sound with these sizes and arguments, given the checks that `safe` adds.
    unsafe fn send<const N: usize>(
        self,
        launch: Launch<'_>,
        args: &[Arg<'_>; N],
    ) -> Checked<Self::Sent>;
}

impl Destination for &CudaStream {
    type Sent = ();

    unsafe fn send<const N: usize>(self, launch: Launch<'_>, args: &[Arg<'_>; N]) -> Checked<()> {
        let (Launch { kernel, module, function, shape, .. }, queue) = (&launch, &self.queue);
        check::stream(kernel, module, self)?;
        let mut args = launch.marshal(args, &queue.session)?;
        let constants = [module.instance.constants.as_ref().map(|it| (it as _, Access::Read))];
        // The constants' lock is always taken last, so the two calls can't deadlock.
        Ok(in_order(queue, args.uses, || {
            // SAFETY: the caller's promise, with the buffers now in order.
            in_order(queue, constants, || unsafe {
                raw::enqueue(module, function, shape, queue, args.pointers())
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
        launch.marshal(args, &launch.module.instance.session)?;
        let Launch { kernel, module, function, shape, safe } = launch;
        let held = CudaFunction { function: function.clone(), module: module.clone() };
        let args = args.map(Arg::keep);
        Ok(Deferred(Box::new(move |stream| {
            let CudaFunction { function, module } = &held;
            let launch = Launch { kernel, module, function, shape, safe };
            // SAFETY: the promise that was made for it, with the same arguments.
            unsafe { stream.send(launch, &args.each_ref().map(KeptArg::get)) }
        })))
    }
}
