//! Waits for running kernels when the process exits, and makes it fail if one of them faulted and no
//! call has returned that error.

use std::ffi::{c_int, c_void};
use std::sync::Once;
use std::sync::mpsc::channel;
use std::time::Duration;

use super::session::Session;
use crate::reports::faults;

/// The exit code of a Rust program that panicked.
const PANICKED: c_int = 101;

/// How long a process that fails anyway waits for its kernels. A watchdog may be ending a hung one.
const LAST_WAIT: Duration = Duration::from_secs(2);

/// Arranges the check at exit. It must follow a driver's start, to run before the driver shuts down.
pub(super) fn check_at_exit() {
    unsafe extern "C" {
        static __dso_handle: c_void;
        /// What `atexit` calls. glibc also passes the handler the exit code.
        fn __cxa_atexit(
            handler: extern "C" fn(usize, c_int),
            argument: usize,
            library: *const c_void,
        ) -> c_int;
    }
    static ARRANGED: Once = Once::new();
    // SAFETY: the handle is this library's, so the handler runs before its code is unloaded.
    ARRANGED.call_once(|| unsafe {
        __cxa_atexit(at_exit, std::process::id() as usize, &raw const __dso_handle);
    });
}

extern "C" fn at_exit(process: usize, code: c_int) {
    // A forked child has the handler, and none of the devices.
    if process != std::process::id() as usize {
        return;
    }
    wait_for_kernels(if code == 0 { Duration::MAX } else { LAST_WAIT });
    if faults::show_unreturned(code == 0) && code == 0 {
        // SAFETY: neither has a precondition. A handler may not call `exit` again.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(PANICKED);
        }
    }
}

fn wait_for_kernels(patience: Duration) {
    // Leaked, since a session that ended here would panic in C's frames.
    let sessions = &*Session::all().leak();
    if sessions.is_empty() {
        return;
    }
    let (done, waited) = channel::<()>();
    // Another thread waits, since this one has lost its thread-local values and may have to give up.
    let _ = std::thread::Builder::new().spawn(move || {
        sessions.iter().for_each(|session| session.check_for_fault());
        drop(done);
    });
    let _ = waited.recv_timeout(patience);
    // This one prints, since it may hold the lock on stdout.
    let flush = || sessions.iter().for_each(|session| session.printer.flush());
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(flush));
}
