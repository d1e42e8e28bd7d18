//! Events: marks in a stream, for ordering and timing.

use std::sync::Arc;

use crate::driver::{Driver, Handle, ffi};
use crate::{CudaContext, CudaStream, DriverError};

/// A mark that completes when a stream reaches it.
#[derive(Debug)]
pub struct CudaEvent {
    pub(crate) handle: Handle,
    context: Arc<CudaContext>,
}

impl CudaContext {
    /// An event that is not yet recorded. `None` gives one that keeps no time, which is cheaper;
    /// pass [`sys::CUevent_flags_enum_CU_EVENT_DEFAULT`](crate::sys::CUevent_flags_enum_CU_EVENT_DEFAULT) for one that does.
    pub fn new_event(
        self: &Arc<Self>,
        flags: Option<ffi::CUevent_flags>,
    ) -> Result<CudaEvent, DriverError> {
        let flags = flags.unwrap_or(ffi::CUevent_flags_enum_CU_EVENT_DISABLE_TIMING);
        let handle = self.session.call(|driver| driver.create_event(flags))?;
        Ok(CudaEvent { handle, context: self.clone() })
    }
}

impl CudaEvent {
    /// The driver's name for the event.
    pub fn cu_event(&self) -> ffi::CUevent {
        self.handle as ffi::CUevent
    }

    /// The context that it came from.
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.context
    }

    /// Moves the mark to the present end of a stream.
    pub fn record(&self, stream: &CudaStream) -> Result<(), DriverError> {
        let queue = &stream.queue;
        queue.session.require_device_of(&self.context.session, "the event")?;
        queue.require_events()?;
        // SAFETY: both handles are borrowed.
        queue.session.call(|driver| unsafe { driver.record(self.handle, queue.handle) })
    }

    /// Waits until it is complete.
    pub fn synchronize(&self) -> Result<(), DriverError> {
        // SAFETY: the handle is borrowed.
        self.context.session.wait(|driver| unsafe { driver.synchronize_event(self.handle) })
    }

    /// Whether it is complete, as one that was never recorded is.
    pub fn query(&self) -> Result<bool, DriverError> {
        // SAFETY: the handle is borrowed.
        self.context.session.wait(|driver| unsafe { driver.is_complete(self.handle) })
    }

    /// Waits for both events, and gives the milliseconds from this one to `end`. On the simulator
    /// that is the simulation's time, which says nothing of a GPU's.
    pub fn elapsed_ms(&self, end: &Self) -> Result<f32, DriverError> {
        self.synchronize()?;
        end.synchronize()?;
        // SAFETY: both handles are borrowed.
        let elapsed = self
            .context
            .session
            .call(|driver| unsafe { driver.elapsed_ms(self.handle, end.handle) });
        elapsed.map_err(|error| {
            error.during(
                "timing needs two recorded events of one device, made with CU_EVENT_DEFAULT",
            )
        })
    }
}

impl Drop for CudaEvent {
    fn drop(&mut self) {
        let handle = self.handle;
        // SAFETY: this is the only owner.
        let destroy = move |driver: &dyn Driver| unsafe { driver.destroy_event(handle) };
        self.context.clean_up(move |session| session.call(destroy));
    }
}
