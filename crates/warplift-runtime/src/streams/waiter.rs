//! Wakes futures from a thread that sleeps on their stream's events.
//!
//! A host function would need no thread, but the driver never calls one after a kernel has faulted,
//! so a future would wait for ever.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::driver::ffi;
use crate::error::Result;
use crate::reports::faults::HideErrors;
use crate::{CudaEvent, CudaStream, lock};

/// How long a thread with nothing to wait for stays, in case more comes.
const LINGER: Duration = Duration::from_secs(1);

type Job = (CudaEvent, Box<dyn FnOnce(Result<()>) + Send>);

/// The channel to one stream's thread, while it has one.
#[derive(Clone, Default)]
pub(crate) struct Waiter(Arc<Mutex<Option<Sender<Job>>>>);

impl CudaStream {
    /// Calls `then` once, here or on another thread, when what is queued now has finished or failed.
    pub(crate) fn when_done(&self, then: impl FnOnce(Result<()>) + Send + 'static) {
        let _hidden = HideErrors::begin();
        let flags = ffi::CUevent_flags_enum_CU_EVENT_BLOCKING_SYNC
            | ffi::CUevent_flags_enum_CU_EVENT_DISABLE_TIMING;
        match self.record_event(Some(flags)).and_then(|event| Ok((event.query()?, event))) {
            Ok((false, event)) => self.queue.waiter.add((event, Box::new(then))),
            Ok((true, _)) => then(Ok(())),
            Err(error) => then(self.synchronize().and(Err(error))),
        }
    }
}

impl Waiter {
    fn add(&self, job: Job) {
        let mut sender = lock(&self.0);
        if sender.is_none() {
            let (start, jobs) = channel();
            let own = self.clone();
            let thread = std::thread::Builder::new().name("warplift-waiter".into());
            *sender = thread.spawn(move || own.serve(&jobs)).ok().map(|_| start);
        }
        let left = match &*sender {
            Some(sender) => sender.send(job).err().map(|unsent| unsent.0),
            None => Some(job),
        };
        drop(sender);
        // With no thread to be had, the caller waits.
        left.into_iter().for_each(finish);
    }

    fn serve(&self, jobs: &Receiver<Job>) {
        let last_look = || {
            let mut sender = lock(&self.0);
            jobs.try_recv().inspect_err(|_| *sender = None).ok()
        };
        while let Some(job) = jobs.recv_timeout(LINGER).ok().or_else(last_look) {
            // A destructor or a waker that panics must not strand the other jobs.
            let _ = catch_unwind(AssertUnwindSafe(|| finish(job)));
        }
    }
}

fn finish((event, then): Job) {
    // The future returns the outcome, if it is still awaited.
    let _hidden = HideErrors::begin();
    let outcome = event.synchronize();
    drop(event);
    then(outcome);
}
