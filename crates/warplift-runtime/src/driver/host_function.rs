//! Keeps a stream's host functions away from the driver, which forbids all its calls there.
//!
//! A call is an error. A destructor can't fail, and may have to wait for the very stream that the host
//! function is holding up, so its work goes to another thread.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::DriverError;
use crate::driver::code;
use crate::error::Result;

thread_local! {
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
    static DEFERRED: RefCell<Vec<Box<dyn FnOnce() + Send>>> = const { RefCell::new(Vec::new()) };
}

/// Runs a host function. It never unwinds.
pub(crate) fn run(function: impl FnOnce()) {
    IS_RUNNING.set(true);
    drop(catch_unwind(AssertUnwindSafe(function)));
    IS_RUNNING.set(false);
    let deferred = DEFERRED.try_with(RefCell::take).unwrap_or_default();
    if !deferred.is_empty() {
        // If no thread can be started, leaking is the only safe course.
        let deferred = ManuallyDrop::new(deferred);
        let _ = std::thread::Builder::new()
            .name("warplift-drop".into())
            .spawn(move || ManuallyDrop::into_inner(deferred).into_iter().for_each(|work| work()));
    }
}

/// Fails in a host function. It must come before any lock that a thread may hold while it waits.
#[inline]
pub(crate) fn refuse() -> Result<()> {
    if !IS_RUNNING.get() {
        return Ok(());
    }
    Err(DriverError::detailed(
        code::NOT_PERMITTED,
        "a host function can't use a context, or its streams, buffers or kernels: \
         send the work to another thread",
    ))
}

/// Does a destructor's work now, or, in a host function, on another thread once that has returned.
pub(crate) fn outside(work: impl FnOnce() + Send + 'static) {
    if !IS_RUNNING.get() {
        return work();
    }
    // The list is gone while the thread exits, and the work then leaks.
    let work = ManuallyDrop::new(Box::new(work) as Box<dyn FnOnce() + Send>);
    let _ =
        DEFERRED.try_with(|deferred| deferred.borrow_mut().push(ManuallyDrop::into_inner(work)));
}
