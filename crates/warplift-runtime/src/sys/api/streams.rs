//! Streams, events and host functions.

use std::ffi::{c_int, c_uint, c_void};

use super::constants::*;
use super::{handle, put, valid};
use crate::DriverError;
use crate::driver::ffi::*;
use crate::driver::replay::Node;
use crate::driver::{Handle, code};
use crate::error::Result;
use crate::streams::session::Session;

/// The outcome of a query.
fn ready(is_ready: bool) -> Result<()> {
    if is_ready { Ok(()) } else { Err(DriverError(code::NOT_READY)) }
}

/// # Safety
/// `out` must be null or writable.
unsafe fn create_stream(out: *mut CUstream, flags: c_uint, priority: c_int) -> Result<()> {
    valid(!out.is_null() && flags <= CUstream_flags_enum_CU_STREAM_NON_BLOCKING)?;
    let session = Session::current()?;
    if flags == CUstream_flags_enum_CU_STREAM_DEFAULT
        && !session.provider.capabilities.has_blocking_streams
    {
        let why =
            "no stream of this device waits for the default one: pass `CU_STREAM_NON_BLOCKING`";
        return Err(DriverError::unsupported(why));
    }
    let stream = session.call(|driver| driver.create_stream_with(flags, priority))?;
    // SAFETY: the caller's promise.
    unsafe { put(out, stream as CUstream) }
}

calls! { cuda;
    /// Makes a stream. Unless it is non-blocking, it and the default stream wait for each other.
    fn cuStreamCreate(stream: *mut CUstream, flags: c_uint) {
        create_stream(stream, flags, 0)
    }

    /// The same, with the nearest priority that the device has.
    fn cuStreamCreateWithPriority(stream: *mut CUstream, flags: c_uint, priority: c_int) {
        create_stream(stream, flags, priority)
    }

    /// Stores a stream's priority.
    fn cuStreamGetPriority(stream: CUstream, priority: *mut c_int) {
        cuda.or(&|driver| put(priority, driver.priority(stream as Handle)?))
    }

    /// Destroys a stream once its work has run.
    fn cuStreamDestroy_v2(stream: CUstream) {
        cuda.or(&|driver| driver.destroy_stream(handle(stream)?))
    }

    /// Waits for a stream.
    fn cuStreamSynchronize(stream: CUstream) {
        cuda.wait_or(&|driver| driver.synchronize_stream(stream as Handle))
    }

    /// Gives `CUDA_ERROR_NOT_READY` while a stream has work to do.
    fn cuStreamQuery(stream: CUstream) {
        cuda.wait_or(&|driver| ready(driver.is_idle(stream as Handle)?))
    }

    /// Makes a stream's later work wait for an event. If a capture has the event, the stream joins that.
    fn cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint) {
        cuda.or(&|driver| {
            valid(flags == CUevent_wait_flags_enum_CU_EVENT_WAIT_DEFAULT)?;
            driver.wait(stream as Handle, handle(event)?)
        })
    }

    /// Has a stream call a function on the host, which must not use the device.
    fn cuLaunchHostFunc(stream: CUstream, function: CUhostFn, data: *mut c_void) {
        let function = function.ok_or(DriverError(code::INVALID_VALUE))?;
        cuda.or(&|driver| Node::Host(function, data as usize).replay(driver, stream as Handle))
    }

    /// Makes an event.
    fn cuEventCreate(event: *mut CUevent, flags: c_uint) {
        cuda.or(&|driver| {
            valid(!event.is_null() && flags < 2 * CUevent_flags_enum_CU_EVENT_DISABLE_TIMING)?;
            put(event, driver.create_event(flags)? as CUevent)
        })
    }

    /// Destroys an event.
    fn cuEventDestroy_v2(event: CUevent) {
        cuda.or(&|driver| driver.destroy_event(handle(event)?))
    }

    /// Moves an event to the present end of a stream.
    fn cuEventRecord(event: CUevent, stream: CUstream) {
        cuda.or(&|driver| driver.record(handle(event)?, stream as Handle))
    }

    /// The same. Only NVIDIA's driver can make it a node of a graph, by `CU_EVENT_RECORD_EXTERNAL`.
    fn cuEventRecordWithFlags(event: CUevent, stream: CUstream, flags: c_uint) {
        cuda.or(&|driver| match flags {
            CUevent_record_flags_enum_CU_EVENT_RECORD_DEFAULT => driver.record(handle(event)?, stream as Handle),
            _ => Err(DriverError::unsupported("this device's graphs can't record events")),
        })
    }

    /// Waits for an event.
    fn cuEventSynchronize(event: CUevent) {
        cuda.wait_or(&|driver| driver.synchronize_event(handle(event)?))
    }

    /// Gives `CUDA_ERROR_NOT_READY` until an event is complete.
    fn cuEventQuery(event: CUevent) {
        cuda.wait_or(&|driver| ready(driver.is_complete(handle(event)?)?))
    }

    /// Stores the time between two complete events. On the simulator that is the simulation's.
    fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent) {
        cuda.or(&|driver| put(milliseconds, driver.elapsed_ms(handle(start)?, handle(end)?)?))
    }

    /// [`cuEventElapsedTime`], by its name from CUDA 12.8.
    fn cuEventElapsedTime_v2(milliseconds: *mut f32, start: CUevent, end: CUevent) {
        cuda.or(&|driver| put(milliseconds, driver.elapsed_ms(handle(start)?, handle(end)?)?))
    }
}

pub use self::cuEventElapsedTime_v2 as cu_event_elapsed_time;
