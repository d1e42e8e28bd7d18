//! Lets the autotuner call a closure several times, and still have its work done exactly once.

use std::cell::Cell;

use super::queue::Queue;
use crate::DriverError;
use crate::error::Result;

thread_local! {
    /// The only queue that this thread may give work to, or null.
    static ONLY: Cell<*const Queue> = const { Cell::new(std::ptr::null()) };
    static ADMITTED: Cell<u64> = const { Cell::new(0) };
}

/// Comes before any work that is queued.
#[inline]
pub(crate) fn admit(queue: &Queue) -> Result<()> {
    if !ONLY.get().is_null() && !std::ptr::eq(ONLY.get(), queue) {
        return Err(DriverError::illegal(
            "the closure of `autotune` must queue all its work on the stream that it is given",
        ));
    }
    ADMITTED.set(ADMITTED.get() + 1);
    Ok(())
}

/// A number that changes whenever this thread may have queued work.
pub(crate) fn admitted() -> u64 {
    ADMITTED.get()
}

/// Runs `record`, in which work on any queue but this capture's is refused, as that would really run.
pub(crate) fn confine<T>(capture: &Queue, record: impl FnOnce() -> T) -> T {
    struct Restore(*const Queue);
    impl Drop for Restore {
        fn drop(&mut self) {
            ONLY.set(self.0);
        }
    }
    let _restore = Restore(ONLY.replace(capture));
    record()
}
