//! Streams: queues of copies and launches that run in order.

use std::any::Any;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

use super::queue::Queue;
use crate::driver::{ffi, host_function};
use crate::{CudaContext, CudaEvent, DriverError};

/// A queue of copies and launches, which run in order.
///
#[doc = include_str!("../../doc/stream.md")]
pub struct CudaStream {
    pub(crate) queue: Arc<Queue>,
    /// Its idle scratch memory, whose type is in `memory`.
    pub(crate) scratch: OnceLock<Box<dyn Any + Send + Sync>>,
    /// What the buffers that are made on it remember. A capture's stream is not remembered.
    pub(crate) home: Weak<Self>,
    context: Arc<CudaContext>,
}

impl CudaStream {
    pub(crate) fn new(context: &Arc<CudaContext>, queue: Arc<Queue>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            scratch: OnceLock::new(),
            home: if queue.capture.is_some() { Weak::new() } else { this.clone() },
            queue,
            context: context.clone(),
        })
    }

    /// The driver's name for the stream. That of the default stream is null.
    pub fn cu_stream(&self) -> ffi::CUstream {
        self.queue.open_driver_capture();
        self.queue.is_exposed.store(true, Relaxed);
        self.queue.handle as ffi::CUstream
    }

    /// Whether its work goes into a graph, and so may run any number of times.
    pub fn is_capturing(&self) -> bool {
        self.queue.capture.is_some()
    }

    /// The context that it came from.
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.context
    }

    /// Waits for everything queued so far. A kernel's panic shows here at the latest.
    pub fn synchronize(&self) -> Result<(), DriverError> {
        self.queue.synchronize()
    }

    /// Whether everything queued so far has run. It does not wait, except on OpenCL.
    pub fn query(&self) -> Result<bool, DriverError> {
        self.queue.refuse_in_capture("a query")?;
        // SAFETY: the stream is borrowed.
        self.queue.session.wait(|driver| unsafe { driver.is_idle(self.queue.handle) })
    }

    /// A new stream whose work starts after what this one holds now.
    pub fn fork(&self) -> Result<Arc<Self>, DriverError> {
        let forked = self.context.new_stream()?;
        forked.join(self)?;
        Ok(forked)
    }

    /// Makes later work here wait for what `other` holds now.
    pub fn join(&self, other: &CudaStream) -> Result<(), DriverError> {
        self.wait(&other.record_event(None)?)
    }

    /// An event that completes when what is queued now has. `None` gives one that keeps no time.
    pub fn record_event(
        &self,
        flags: Option<ffi::CUevent_flags>,
    ) -> Result<CudaEvent, DriverError> {
        let event = self.context.new_event(flags)?;
        event.record(self)?;
        Ok(event)
    }

    /// Makes later work here wait for the event's latest recording.
    pub fn wait(&self, event: &CudaEvent) -> Result<(), DriverError> {
        self.queue.require_events()?;
        // SAFETY: both handles are borrowed.
        self.queue.session.call(|driver| unsafe { driver.wait(self.queue.handle, event.handle) })
    }

    /// Runs `host_func` after what is queued now, and before what is queued later.
    ///
    /// On a GPU it runs on a thread of the driver's. Any call that reaches a device fails there. It may
    /// drop a buffer or anything else, which another thread then frees. It never runs after a kernel
    /// has faulted, and a panic ends only itself.
    pub fn launch_host_function<F: FnOnce() + Send + 'static>(
        &self,
        host_func: F,
    ) -> Result<(), DriverError> {
        self.queue.refuse_in_capture("a host function")?;
        let session = &self.queue.session;
        let faults = (!session.provider.capabilities.traps).then(|| session.faults.clone());
        let function = Box::new(move || {
            host_function::run(|| {
                _ = (!faults.is_some_and(|faults| faults.has_panic())).then(host_func)
            })
        });
        // SAFETY: the stream is borrowed, and the function does not unwind.
        self.queue.session.call(|driver| unsafe { driver.call_host(self.queue.handle, function) })
    }
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        self.queue.closed.store(self.queue.handle != 0, Relaxed);
    }
}

impl PartialEq for CudaStream {
    fn eq(&self, other: &Self) -> bool {
        self.queue.handle == other.queue.handle && self.context == other.context
    }
}

impl Eq for CudaStream {}

impl fmt::Debug for CudaStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CudaStream")
            .field("handle", &(self.queue.handle as ffi::CUstream))
            .field("context", &self.context)
            .finish()
    }
}
