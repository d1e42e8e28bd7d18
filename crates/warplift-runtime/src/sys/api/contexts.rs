//! Primary contexts, the thread's current one, and its limits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint};
use std::sync::{Arc, Mutex};

use super::constants::*;
use super::devices::session_on;
use super::{put, valid};
use crate::driver::ffi::*;
use crate::driver::{Handle, Setting, code};
use crate::error::Result;
use crate::streams::session::Session;
use crate::{DriverError, lock};

/// One for each retain that has not been released.
static RETAINED: Mutex<Vec<Arc<Session>>> = Mutex::new(Vec::new());

/// The limits that mean nothing to an emulated device, by its number, once they have been set.
static HINTS: Mutex<BTreeMap<(usize, CUlimit), usize>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// What was current before each push.
    static PUSHED: RefCell<Vec<Option<Arc<Session>>>> = const { RefCell::new(Vec::new()) };
}

/// Makes a session the thread's, or leaves the thread with none.
pub(super) fn bind(session: Option<Arc<Session>>) -> Result<()> {
    Session::unbind();
    session.map_or(Ok(()), |session| session.call(|_| Ok(())))
}

/// A session of a context, which is the thread's own if that is one.
pub(super) fn session_of(context: CUcontext) -> Result<Arc<Session>> {
    let mut open = Session::current().into_iter().chain(Session::all());
    open.find(|session| session.properties.context == context as Handle).ok_or_else(|| {
        DriverError::detailed(code::INVALID_CONTEXT, "only a device's primary context can be used")
    })
}

/// What a new context has of a limit that is only a hint.
fn first_value(limit: CUlimit) -> Result<usize> {
    match limit {
        CUlimit_enum_CU_LIMIT_PRINTF_FIFO_SIZE => Ok(1 << 20),
        CUlimit_enum_CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH => Ok(2),
        CUlimit_enum_CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT => Ok(2048),
        CUlimit_enum_CU_LIMIT_MAX_L2_FETCH_GRANULARITY => Ok(64),
        CUlimit_enum_CU_LIMIT_PERSISTING_L2_CACHE_SIZE => Ok(0),
        _ => Err(DriverError(code::UNSUPPORTED_LIMIT)),
    }
}

calls! { cuda;
    /// Stores a device's primary context, and keeps it open until it is released.
    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice) {
        let session = session_on(device)?;
        put(context, session.properties.context as CUcontext)?;
        lock(&RETAINED).push(session);
        Ok(())
    }

    /// Undoes one [`cuDevicePrimaryCtxRetain`].
    fn cuDevicePrimaryCtxRelease_v2(device: CUdevice) {
        let mut retained = lock(&RETAINED);
        let at = retained.iter().rposition(|session| session.properties.device == device);
        retained.remove(at.ok_or(DriverError(code::INVALID_CONTEXT))?);
        Ok(())
    }

    /// Stores the thread's context, or null.
    fn cuCtxGetCurrent(context: *mut CUcontext) {
        let current = Session::current().map_or(0, |session| session.properties.context);
        put(context, current as CUcontext)
    }

    /// Binds the thread to a primary context, or to none.
    fn cuCtxSetCurrent(context: CUcontext) {
        match session_of(context) {
            Err(_) if context.is_null() => bind(None).and_then(|()| cuda.unbound_or(&|| Ok(()))),
            session => bind(Some(session?)),
        }
    }

    /// Binds the thread to a primary context until [`cuCtxPopCurrent_v2`].
    fn cuCtxPushCurrent_v2(context: CUcontext) {
        let earlier = Session::current().ok();
        bind(Some(session_of(context)?))?;
        PUSHED.with_borrow_mut(|pushed| pushed.push(earlier));
        Ok(())
    }

    /// Undoes the last [`cuCtxPushCurrent_v2`], and stores the context that it gives up, if asked.
    fn cuCtxPopCurrent_v2(context: *mut CUcontext) {
        let _ = put(context, Session::current()?.properties.context as CUcontext);
        bind(PUSHED.with_borrow_mut(Vec::pop).flatten())
    }

    /// Stores the device of the thread's context.
    fn cuCtxGetDevice(device: *mut CUdevice) {
        put(device, Session::current()?.properties.device)
    }

    /// Waits for all streams.
    fn cuCtxSynchronize() {
        Session::current()?.synchronize()
    }

    /// Stores a limit.
    fn cuCtxGetLimit(value: *mut usize, limit: CUlimit) {
        let ordinal = Session::current()?.ordinal;
        cuda.or(&|driver| {
            let found = match limit {
                CUlimit_enum_CU_LIMIT_STACK_SIZE => driver.setting(Setting::StackSize)?,
                CUlimit_enum_CU_LIMIT_MALLOC_HEAP_SIZE => driver.setting(Setting::HeapSize)?,
                _ => *lock(&HINTS).get(&(ordinal, limit)).unwrap_or(&first_value(limit)?),
            };
            put(value, found)
        })
    }

    /// Sets a limit. An emulated device obeys those of the stack and the heap, and only keeps the rest.
    /// Printing has [a buffer of its own](crate::CudaContext::set_print_buffer_size) on every device.
    fn cuCtxSetLimit(limit: CUlimit, value: usize) {
        let session = Session::current()?;
        match limit {
            CUlimit_enum_CU_LIMIT_STACK_SIZE => session.choose_stack(value),
            CUlimit_enum_CU_LIMIT_MALLOC_HEAP_SIZE => session.set_limit(Setting::HeapSize, value),
            _ => cuda.or(&|_| {
                first_value(limit)?;
                lock(&HINTS).insert((session.ordinal, limit), value);
                Ok(())
            }),
        }
    }

    /// Stores the lowest and the highest priority of a stream. Either pointer can be null.
    fn cuCtxGetStreamPriorityRange(least: *mut c_int, greatest: *mut c_int) {
        let range = Session::current()?.call(|driver| driver.priority_range())?;
        let _ = (put(least, range.0), put(greatest, range.1));
        Ok(())
    }

    /// Lets this context's kernels use another's memory.
    fn cuCtxEnablePeerAccess(peer: CUcontext, flags: c_uint) {
        valid(flags == 0)?;
        cuda.or(&|driver| driver.set_peer_access(session_of(peer)?.properties.context, true))
    }

    /// Undoes [`cuCtxEnablePeerAccess`].
    fn cuCtxDisablePeerAccess(peer: CUcontext) {
        cuda.or(&|driver| driver.set_peer_access(session_of(peer)?.properties.context, false))
    }
}
