//! The trait of lazy operations, and the ways to make and join them.

use std::sync::{Arc, Mutex};

use super::device_context::with_default_device_policy;
use super::scheduling_policies::SchedulingPolicy;
use super::{DeviceError, DeviceFuture};
use crate::{CudaContext, CudaEvent, CudaStream, lock};

/// Where an operation runs.
#[derive(Clone, Debug)]
pub struct ExecutionContext(Arc<CudaStream>);

impl ExecutionContext {
    /// That of a stream.
    pub fn new(cuda_stream: Arc<CudaStream>) -> Self {
        Self(cuda_stream)
    }

    /// The stream.
    pub fn get_cuda_stream(&self) -> &Arc<CudaStream> {
        &self.0
    }

    /// The stream's context.
    pub fn get_cuda_context(&self) -> &Arc<CudaContext> {
        self.0.context()
    }

    /// The number of the stream's device.
    pub fn get_device_id(&self) -> usize {
        self.0.context().ordinal()
    }
}

/// What an operation gives. It has a name because `IntoFuture` has an `Output` too.
pub type OutputOf<Op> = <Op as DeviceOperation>::Output;

/// Work for a device that has not yet been given a stream.
#[must_use = "an operation does nothing until it is awaited, or `sync` is called"]
pub trait DeviceOperation:
    Send
    + Sized
    + IntoFuture<
        Output = Result<<Self as DeviceOperation>::Output, DeviceError>,
        IntoFuture = DeviceFuture<<Self as DeviceOperation>::Output, Self>,
    >
{
    /// What it gives.
    type Output: Send + 'static;

    /// Queues the work, without waiting. The calling thread is bound to the stream's context.
    ///
    /// # Safety
    /// Until the stream has caught up, the output may be used only by later work on that stream.
    unsafe fn execute(self, context: &ExecutionContext) -> Result<OutputOf<Self>, DeviceError>;

    /// As [`execute`](Self::execute), on any thread.
    ///
    /// # Safety
    /// As for `execute`.
    unsafe fn async_on(self, stream: &Arc<CudaStream>) -> Result<OutputOf<Self>, DeviceError> {
        stream.context().bind_to_thread()?;
        // SAFETY: the caller's promise.
        unsafe { self.execute(&ExecutionContext::new(stream.clone())) }
    }

    /// Runs it on a stream, and waits.
    fn sync_on(self, stream: &Arc<CudaStream>) -> Result<OutputOf<Self>, DeviceError> {
        // SAFETY: the output is held back until the stream has caught up.
        let output = unsafe { self.async_on(stream) }?;
        Ok(stream.synchronize().map(|()| output)?)
    }

    /// Runs it on the default device, and waits.
    fn sync(self) -> Result<OutputOf<Self>, DeviceError> {
        with_default_device_policy(|policy| policy.sync(self))?
    }

    /// Its future, on the stream that a policy chooses.
    fn schedule<P: SchedulingPolicy>(
        self,
        policy: &P,
    ) -> Result<DeviceFuture<OutputOf<Self>, Self>, DeviceError> {
        policy.schedule(self)
    }

    /// Follows it with the operation that `next` makes of its output. `next` is called as soon as
    /// this one is queued, which is before it has run.
    fn and_then<O: Send + 'static, Next: DeviceOperation<Output = O>, F>(
        self,
        next: F,
    ) -> impl DeviceOperation<Output = O>
    where
        F: FnOnce(OutputOf<Self>) -> Next + Send,
    {
        self.and_then_with_context(|_, output| next(output))
    }

    /// As [`and_then`](Self::and_then), and tells `next` of the stream.
    fn and_then_with_context<O: Send + 'static, Next: DeviceOperation<Output = O>, F>(
        self,
        next: F,
    ) -> impl DeviceOperation<Output = O>
    where
        F: FnOnce(&ExecutionContext, OutputOf<Self>) -> Next + Send,
    {
        // SAFETY: both run on one stream, under the promise that was made for the whole.
        step(|context| unsafe { next(context, self.execute(context)?).execute(context) })
    }

    /// Another name of [`and_then`](Self::and_then).
    fn apply<O: Send + 'static, Next: DeviceOperation<Output = O>, F>(
        self,
        next: F,
    ) -> impl DeviceOperation<Output = O>
    where
        F: FnOnce(OutputOf<Self>) -> Next + Send,
    {
        self.and_then(next)
    }

    /// Puts its output in an `Arc`, for several later operations to read.
    fn arc(self) -> impl DeviceOperation<Output = Arc<OutputOf<Self>>>
    where
        OutputOf<Self>: Sync,
    {
        self.and_then(|output| value(Arc::new(output)))
    }
}

/// Makes a type an operation, given what executing it does.
macro_rules! operation {
    ([$($generics:tt)*] $ty:ty => $output:ty, |$this:ident, $context:pat_param| $body:expr) => {
        impl<$($generics)*> DeviceOperation for $ty {
            type Output = $output;

            unsafe fn execute(self, $context: &ExecutionContext) -> Result<$output, DeviceError> {
                let $this = self;
                $body
            }
        }

        impl<$($generics)*> IntoFuture for $ty {
            type Output = Result<$output, DeviceError>;
            type IntoFuture = DeviceFuture<$output, Self>;

            fn into_future(self) -> Self::IntoFuture {
                DeviceFuture::on_default_device(self)
            }
        }
    };
}
pub(super) use operation;

/// An operation that is a closure.
struct Step<F>(F);

operation! {
    [O: Send + 'static, F: FnOnce(&ExecutionContext) -> Result<O, DeviceError> + Send]
    Step<F> => O, |step, context| step.0(context)
}

pub(super) fn step<O: Send + 'static>(
    queue: impl FnOnce(&ExecutionContext) -> Result<O, DeviceError> + Send,
) -> impl DeviceOperation<Output = O> {
    Step(queue)
}

/// An operation that only gives a value.
#[derive(Debug)]
pub struct Value<T>(T);

operation!([T: Send + 'static] Value<T> => T, |value, _| Ok(value.0));

/// An operation that only gives `output`.
pub fn value<T: Send>(output: T) -> Value<T> {
    Value(output)
}

/// An operation that is made once its stream is known.
pub fn with_context<O: Send + 'static, Made: DeviceOperation<Output = O>, F>(
    make: F,
) -> impl DeviceOperation<Output = O>
where
    F: FnOnce(&ExecutionContext) -> Made + Send,
{
    value(()).and_then_with_context(|context, ()| make(context))
}

/// An operation that is made only when it is run.
pub fn empty<O: Send + 'static, Made: DeviceOperation<Output = O>, F: FnOnce() -> Made + Send>(
    make: F,
) -> impl DeviceOperation<Output = O> {
    with_context(|_| make())
}

/// A tuple `I` of up to six operations, whose outputs make the tuple `O`.
pub trait Zippable<I, O> {
    /// One operation that queues them all, in order.
    fn zip(self) -> impl DeviceOperation<Output = O>;
}

macro_rules! tuples {
    ($(($($op:ident $index:tt),*))*) => {$(
        impl<$($op: DeviceOperation),*> Zippable<Self, ($(OutputOf<$op>,)*)> for ($($op,)*) {
            fn zip(self) -> impl DeviceOperation<Output = ($(OutputOf<$op>,)*)> {
                // SAFETY: the promise that was made for the whole.
                step(move |context| unsafe { Ok(($(self.$index.execute(context)?,)*)) })
            }
        }
    )*};
}

tuples! {
    (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

/// An operation that gives a pair.
pub trait Unzippable2<A: Send + 'static, B: Send + 'static>:
    DeviceOperation<Output = (A, B)>
{
    /// An operation for each half. Whichever is run first runs this one, and the other follows it.
    fn unzip(self) -> (impl DeviceOperation<Output = A>, impl DeviceOperation<Output = B>) {
        let lost = DeviceError::Scheduling("the other half of an `unzip` panicked".into());
        let left = Arc::new(Mutex::new(Halves { whole: Some(self), outcome: Err(lost) }));
        let right = left.clone();
        (
            step(move |context| lock(&left).take(context, |halves| halves.0.take())),
            step(move |context| lock(&right).take(context, |halves| halves.1.take())),
        )
    }
}

impl<A: Send + 'static, B: Send + 'static, Op: DeviceOperation<Output = (A, B)>> Unzippable2<A, B>
    for Op
{
}

type Pair<A, B> = (Option<A>, Option<B>);

/// What the halves of an `unzip` share.
struct Halves<Op, A, B> {
    whole: Option<Op>,
    outcome: Result<(Pair<A, B>, CudaEvent), DeviceError>,
}

impl<Op: DeviceOperation<Output = (A, B)>, A, B> Halves<Op, A, B> {
    fn take<T>(
        &mut self,
        context: &ExecutionContext,
        half: impl FnOnce(&mut Pair<A, B>) -> Option<T>,
    ) -> Result<T, DeviceError> {
        let stream = context.get_cuda_stream();
        if let Some(whole) = self.whole.take() {
            // SAFETY: each half is given out only on a stream that waits for the event.
            self.outcome = unsafe { whole.execute(context) }
                .and_then(|(a, b)| Ok(((Some(a), Some(b)), stream.record_event(None)?)));
        }
        let (halves, queued) = self.outcome.as_mut().map_err(|error| error.clone())?;
        stream.wait(queued)?;
        Ok(half(halves).expect("each half is run once"))
    }
}

/// Joins up to six operations into one, which gives the tuple of their outputs.
#[doc(hidden)]
#[macro_export]
macro_rules! __zip {
    ($only:expr $(,)?) => { $only };
    ($($op:expr),+ $(,)?) => { $crate::asynchronous::device_operation::Zippable::zip(($($op,)+)) };
}

/// Splits an operation that gives a pair into one for each half.
#[doc(hidden)]
#[macro_export]
macro_rules! __unzip {
    ($op:expr $(,)?) => {
        $crate::asynchronous::device_operation::Unzippable2::unzip($op)
    };
}

#[doc(inline)]
pub use {__unzip as unzip, __zip as zip};
