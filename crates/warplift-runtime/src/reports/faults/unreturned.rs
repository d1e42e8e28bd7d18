//! Makes sure that a kernel's fault is never lost.
//!
//! A fault is owed to the program until some call returns it. If it is still owed when its context
//! ends, that thread panics, which fails a test. A panic can be caught or go unjoined, and a context
//! can outlive `main`, so the process also fails when it exits.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::{DriverError, lock};

/// The faults that no call has returned, and whether each has been shown, by their numbers.
static OWED: Mutex<BTreeMap<u64, (DriverError, bool)>> = Mutex::new(BTreeMap::new());

thread_local!(static WITHHELD: Cell<bool> = const { Cell::new(false) });

/// While one lives, the errors of this thread's calls do not reach the program, as in a destructor.
pub(crate) struct Withheld(bool);

impl Withheld {
    #[must_use]
    pub fn begin() -> Self {
        Self(WITHHELD.replace(true))
    }
}

impl Drop for Withheld {
    fn drop(&mut self) {
        WITHHELD.set(self.0);
    }
}

/// A fault, which ends with the last session that it struck.
pub(super) struct Fault {
    pub error: DriverError,
    number: u64,
}

impl Fault {
    pub fn new(error: DriverError, is_owed: bool) -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Relaxed);
        lock(&OWED).extend(is_owed.then_some((number, (error, false))));
        Arc::new(Self { error, number })
    }

    /// Notes that a call returns it, unless that call's error is [`Withheld`].
    pub fn hand_over(&self) {
        if !WITHHELD.get() {
            lock(&OWED).remove(&self.number);
        }
    }
}

fn notice(error: DriverError) -> String {
    format!("{error}\nnote: no call returned this error. Call `synchronize` to wait for kernels.")
}

impl Drop for Fault {
    fn drop(&mut self) {
        let Some(()) = lock(&OWED).get_mut(&self.number).map(|(_, shown)| *shown = true) else {
            return;
        };
        assert!(std::thread::panicking(), "{}", notice(self.error));
        show(self.error);
    }
}

fn show(error: DriverError) {
    // Not `eprintln!`, which panics if stderr is closed.
    let _ = writeln!(std::io::stderr(), "warplift: {}", notice(error));
}

/// Prints the faults that are still owed as the process exits, and says whether there are any.
pub(crate) fn show_owed(succeeding: bool) -> bool {
    let owed = std::mem::take(&mut *lock(&OWED));
    // A test harness hides the panic of a test that passes.
    owed.values().filter(|(_, shown)| !shown || succeeding).for_each(|&(error, _)| show(error));
    !owed.is_empty()
}
