//! Streams: queues of copies and launches that run in order.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::capture::Capture;
use super::session::Session;
use super::staging::Staging;
use super::waiter::Waiter;
use crate::driver::ffi;
use crate::driver::replay::Node;
use crate::driver::{Handle, Transfer};
use crate::error::Result;
use crate::reports::faults::{Launches, Withheld};
use crate::{CudaContext, CudaEvent, DriverError, lock};

/// A driver's stream. It outlives its [`CudaStream`] while a buffer remembers it.
pub(crate) struct Queue {
    pub session: Arc<Session>,
    pub handle: Handle,
    pub launches: Arc<Launches>,
    /// Whether its `CudaStream` is gone, so that it gets no more work.
    closed: AtomicBool,
    /// What it has been given, if it exists to capture a graph.
    pub capture: Option<Mutex<Capture>>,
    pub waiter: Waiter,
    pub staging: Staging,
    /// What keeps the handle alive, if it is another library's.
    pub owner: OnceLock<Box<dyn Send + Sync>>,
}

impl Queue {
    pub fn new(session: &Arc<Session>, handle: Handle) -> Arc<Self> {
        Self::with(session, handle, None)
    }

    pub fn with(
        session: &Arc<Session>,
        handle: Handle,
        capture: Option<Mutex<Capture>>,
    ) -> Arc<Self> {
        let (launches, waiter) = (session.watch.add_stream(), Waiter::default());
        Arc::new(Self {
            session: session.clone(),
            handle,
            launches,
            closed: false.into(),
            capture,
            waiter,
            staging: Staging::default(),
            owner: OnceLock::new(),
        })
    }

    /// Fails if it is being captured, and makes the capture fail too.
    pub fn refuse_in_capture(&self, what: &str) -> Result<()> {
        let Some(capture) = &self.capture else { return Ok(()) };
        let code = ffi::cudaError_enum_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        let error = DriverError::detailed(code, format_args!("a graph can't capture {what}"));
        lock(capture).spoilt.get_or_insert(error);
        Err(error)
    }

    /// Takes the report of a fault in code that `owner` loaded. Only on the simulator and OpenCL
    /// can a device have two sessions, and there the kernel has finished.
    #[inline]
    pub fn adopt_fault(&self, owner: &Arc<Session>) {
        if !Arc::ptr_eq(owner, &self.session) {
            let _withheld = Withheld::begin();
            let _ = owner.wait(|driver| driver.synchronize());
            self.session.watch.adopt(&owner.watch);
        }
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    pub fn synchronize(&self) -> Result<()> {
        self.refuse_in_capture("a wait, or a call that waits, such as a copy to or from the host")?;
        let mark = self.launches.mark();
        // SAFETY: the handle lives as long as `self`.
        self.session.wait(|driver| unsafe { driver.synchronize_stream(self.handle) })?;
        self.launches.retire(mark);
        Ok(())
    }

    /// Makes later work here wait for what `other` holds now.
    pub fn follow(&self, other: &Self) -> Result<()> {
        // An event belongs to the device that it is recorded on.
        let owner = if other.session.ordinal == self.session.ordinal { self } else { other };
        // SAFETY: both streams are live, and the driver keeps a destroyed event until it is done.
        owner.session.call(|driver| unsafe {
            let event = driver.create_event(ffi::CUevent_flags_enum_CU_EVENT_DISABLE_TIMING)?;
            let ordered = driver.record(event, other.handle).and_then(|()| {
                if std::ptr::eq(owner, self) {
                    return driver.wait(self.handle, event);
                }
                self.session.call(|own| own.wait(self.handle, event)).and(driver.bind())
            });
            ordered.and(driver.destroy_event(event))
        })
    }

    /// # Safety
    /// The transfer's memory must stay valid and unshared until it has run.
    pub unsafe fn transfer(&self, transfer: Transfer, bytes: usize) -> Result<()> {
        let note = |capture: &Mutex<Capture>| {
            lock(capture).note_work("memcpy or memset", || Node::Transfer(transfer, bytes))
        };
        if bytes == 0 || self.capture.as_ref().is_some_and(note) {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        self.session.call(|driver| unsafe { driver.transfer(transfer, bytes, self.handle) })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let _withheld = Withheld::begin();
        self.free_staging();
        self.session.watch.remove_stream(&self.launches);
        if self.handle != 0 && self.owner.get().is_none() {
            // SAFETY: this is the only owner. The driver still finishes the stream's work.
            let _ = self.session.call(|driver| unsafe { driver.destroy_stream(self.handle) });
        }
    }
}

/// A queue of copies and launches, which run in order.
pub struct CudaStream {
    pub(crate) queue: Arc<Queue>,
    context: Arc<CudaContext>,
}

impl CudaStream {
    pub(crate) fn new(context: &Arc<CudaContext>, queue: Arc<Queue>) -> Arc<Self> {
        Arc::new(Self { queue, context: context.clone() })
    }

    /// The driver's name for the stream. That of the default stream is null.
    pub fn cu_stream(&self) -> ffi::CUstream {
        self.queue.open_driver_capture();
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
        self.queue.refuse_in_capture("an event")?;
        // SAFETY: both handles are borrowed.
        self.queue.session.call(|driver| unsafe { driver.wait(self.queue.handle, event.handle) })
    }

    /// Runs `host_func` after what is queued now, and before what is queued later.
    ///
    /// On a GPU it runs on a thread of the driver's, where it must not use or drop a context,
    /// stream or buffer. It never runs after a kernel has faulted, and a panic ends only itself.
    pub fn launch_host_function<F: FnOnce() + Send + 'static>(
        &self,
        host_func: F,
    ) -> Result<(), DriverError> {
        self.queue.refuse_in_capture("a host function")?;
        let session = &self.queue.session;
        let watch = (!session.backend.traps()).then(|| session.watch.clone());
        let function = Box::new(move || {
            let run = || (!watch.is_some_and(|watch| watch.has_panic())).then(host_func);
            drop(catch_unwind(AssertUnwindSafe(run)));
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
