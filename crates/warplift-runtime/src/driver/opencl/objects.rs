//! OpenCL's queues, events and kernels as owned values, and its errors as ours.

use std::ffi::c_void;
use std::ptr::null;

use cl3::command_queue::*;
use cl3::error_codes::*;
use cl3::event::*;

use super::device::Device;
use crate::DriverError;
use crate::driver::code;
use crate::error::Result;

/// OpenCL's name for an error, under the nearest of CUDA's codes.
pub fn convert(error: i32) -> DriverError {
    let status = match error {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => code::OUT_OF_MEMORY,
        CL_OUT_OF_RESOURCES => code::LAUNCH_OUT_OF_RESOURCES,
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => code::LAUNCH_FAILED,
        _ => code::INVALID_VALUE,
    };
    DriverError::detailed(status, format_args!("OpenCL gave {} ({error})", error_text(error)))
}

/// The number that a query gave, whatever its width.
pub fn number(answer: Result<Vec<u8>, i32>) -> Result<u64> {
    Ok(answer.map_err(convert)?.iter().take(8).rfold(0, |high, &byte| high << 8 | u64::from(byte)))
}

/// The text that a query gave.
pub fn text(answer: Result<Vec<u8>, i32>) -> Result<String> {
    Ok(String::from_utf8_lossy(&answer.map_err(convert)?)
        .trim_end_matches(['\0', ' ', '\n'])
        .into())
}

/// One of OpenCL's objects, and the function that releases it.
pub struct Owned(pub *mut c_void, Release);

type Release = unsafe fn(*mut c_void) -> Result<(), i32>;

// SAFETY: OpenCL's calls are safe from any thread, but for setting a kernel's arguments, which is
// done under a lock.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

impl Owned {
    /// # Safety
    /// `made` must be what a call gave that makes the kind of object which `release` takes.
    pub unsafe fn new(made: Result<*mut c_void, i32>, release: Release) -> Result<Self> {
        Ok(Self(made.map_err(convert)?, release))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this holds one count on the object. OpenCL keeps it for any work that is queued.
        let _ = unsafe { (self.1)(self.0) };
    }
}

/// A queue that runs its commands in order.
pub struct Queue(Owned);

impl Queue {
    pub fn new(device: &Device) -> Result<Self> {
        let timed = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0];
        // SAFETY: the device is its context's, and the list ends in 0.
        unsafe {
            let made =
                create_command_queue_with_properties(device.context.0, device.id(), timed.as_ptr());
            Owned::new(made, release_command_queue).map(Self)
        }
    }

    /// Queues a command, and starts it on its way, as a driver may otherwise hold it back.
    ///
    /// # Safety
    /// `command` must be one of OpenCL's calls that queue something and give its event.
    pub unsafe fn add(
        &self,
        command: impl FnOnce(*mut c_void) -> Result<*mut c_void, i32>,
    ) -> Result<Event> {
        // SAFETY: the caller's promise.
        let event = unsafe { Owned::new(command(self.0.0), release_event) }?;
        flush(self.0.0).map_err(convert)?;
        Ok(Event(event))
    }

    /// An event that is complete once all that is queued has run.
    pub fn mark(&self) -> Result<Event> {
        // SAFETY: the list of events is empty.
        unsafe { self.add(|own| enqueue_marker_with_wait_list(own, 0, null())) }
    }

    /// Makes later commands wait for an event.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: the list is of one live event.
        unsafe { self.add(|own| enqueue_barrier_with_wait_list(own, 1, &event.0.0)) }.map(drop)
    }

    /// # Safety
    /// Each side must be the host's or the device's memory, and stay valid until the copy has run.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<Event> {
        // SAFETY: the caller's promise.
        unsafe { self.add(|own| enqueue_svm_mem_cpy(own, 0, to as _, from as _, bytes, 0, null())) }
    }

    /// # Safety
    /// The memory must be the device's, and stay valid until it has been filled.
    pub unsafe fn fill(&self, to: u64, byte: u8, bytes: usize) -> Result<Event> {
        let pattern = (&raw const byte).cast();
        // SAFETY: the caller's promise. The pattern is copied at once.
        unsafe { self.add(|own| enqueue_svm_mem_fill(own, to as _, pattern, 1, bytes, 0, null())) }
    }
}

/// A point in a queue, or a gate that the host opens.
pub struct Event(Owned);

impl Event {
    /// One that is incomplete until it is [opened](Self::open).
    pub fn gate(device: &Device) -> Result<Self> {
        // SAFETY: the call makes an event.
        unsafe { Owned::new(create_user_event(device.context.0), release_event) }.map(Self)
    }

    pub fn open(&self) -> Result<()> {
        set_user_event_status(self.0.0, CL_COMPLETE).map_err(convert)
    }

    pub fn wait(&self) -> Result<()> {
        wait_for_events(&[self.0.0]).map_err(convert)
    }

    pub fn is_complete(&self) -> Result<bool> {
        match number(get_event_data(self.0.0, CL_EVENT_COMMAND_EXECUTION_STATUS))? as i32 {
            failed @ ..0 => Err(convert(failed)),
            status => Ok(status == CL_COMPLETE),
        }
    }

    /// The device's time when it became complete.
    pub fn nanoseconds(&self) -> Result<u64> {
        if !self.is_complete()? {
            return Err(DriverError(code::NOT_READY));
        }
        number(get_event_profiling_data(self.0.0, CL_PROFILING_COMMAND_END))
    }
}
