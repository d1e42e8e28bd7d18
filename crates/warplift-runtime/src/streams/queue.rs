//! The driver's stream behind a `CudaStream`, which buffers remember and work is queued on.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use super::capture::{self, Capture};
use super::session::Session;
use super::waiter::Waiter;
use crate::driver::replay::Node;
use crate::driver::{Handle, Source, Transfer, ffi, host_function};
use crate::error::Result;
use crate::reports::faults::{HideErrors, Launches};
use crate::{DriverError, lock};

/// A driver's stream. It outlives its `CudaStream` while a buffer remembers it.
pub(crate) struct Queue {
    pub session: Arc<Session>,
    pub handle: Handle,
    pub launches: Arc<Launches>,
    /// Whether its `CudaStream` is gone, so that it gets no more work.
    pub(super) closed: AtomicBool,
    /// Whether other libraries may have its handle.
    pub(super) is_exposed: AtomicBool,
    /// What it has been given, if it exists to capture a graph.
    pub capture: Option<Mutex<Capture>>,
    pub waiter: Waiter,
    /// The address of its page-locked memory for uploads, once it has any.
    pub(super) staging: Mutex<Option<u64>>,
    /// What keeps the handle alive, if it is another library's.
    owner: Option<Box<dyn Send + Sync>>,
}

impl Queue {
    pub fn new(session: &Arc<Session>, handle: Handle) -> Arc<Self> {
        Self::with(session, handle, None, None)
    }

    pub fn with(
        session: &Arc<Session>,
        handle: Handle,
        capture: Option<Mutex<Capture>>,
        owner: Option<Box<dyn Send + Sync>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            session: session.clone(),
            handle,
            launches: session.faults.add_stream(),
            closed: false.into(),
            is_exposed: owner.is_some().into(),
            capture,
            waiter: Waiter::default(),
            staging: Mutex::default(),
            owner,
        })
    }

    /// Fails in a host function, or while another library is capturing the stream. That library's
    /// graph would neither keep our buffers and kernels alive, nor order its replays with our streams.
    #[inline]
    pub fn require_usable(&self) -> Result<()> {
        host_function::refuse()?;
        if self.is_in_raw_capture()? {
            return Err(DriverError::capture_conflict(
                "until `cuStreamEndCapture`, this stream takes only launches, events, and copies and \
                 fills that do not wait",
            ));
        }
        // No driver captures the default stream.
        if !self.is_exposed.load(Relaxed) || self.handle == 0 || self.capture.is_some() {
            return Ok(());
        }
        // SAFETY: the handle lives as long as `self`.
        if self.session.call(|driver| unsafe { driver.is_capturing(self.handle) })? {
            return Err(DriverError::capture_conflict(
                "another library is capturing this stream, or one that last used the buffer, and its \
                 graph could outlive Warplift's buffers and kernels: capture with `CudaContext::capture`",
            ));
        }
        Ok(())
    }

    /// Whether it is in a capture that `unsafe` code began, and answers for.
    #[inline]
    pub fn is_in_raw_capture(&self) -> Result<bool> {
        if !capture::any_raw() || self.handle == 0 || self.capture.is_some() {
            return Ok(false);
        }
        // SAFETY: the handle lives as long as `self`.
        self.session.call(|driver| unsafe { driver.is_capturing(self.handle) })
    }

    /// Fails unless it can record an event or wait for one.
    pub fn require_events(&self) -> Result<()> {
        if self.is_in_raw_capture()? { Ok(()) } else { self.refuse_in_capture("an event") }
    }

    /// As [`require_usable`](Self::require_usable). In a capture of ours it fails too, and so will that.
    pub fn refuse_in_capture(&self, what: &str) -> Result<()> {
        if self.is_in_raw_capture()? {
            capture::RAW_REFUSALS.fetch_add(1, SeqCst);
        }
        self.require_usable()?;
        let Some(capture) = &self.capture else { return Ok(()) };
        let error = DriverError::capture_conflict(format_args!("a graph can't capture {what}"));
        lock(capture).error.get_or_insert(error.clone());
        Err(error)
    }

    /// Shares the fault, if any, of a kernel that the session `owner` loaded and this stream launched.
    /// Only on the simulator and OpenCL can the sessions differ, and there the kernel has finished.
    #[inline]
    pub fn adopt_fault(&self, owner: &Arc<Session>) {
        if !Arc::ptr_eq(owner, &self.session) {
            let _hidden = HideErrors::begin();
            let _ = owner.wait(|driver| driver.synchronize());
            self.session.faults.adopt(&owner.faults);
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
        other.require_usable()?;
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
        let handle = self.handle;
        let session = self.session.clone();
        let launches = self.launches.clone();
        let staging = lock(&self.staging).take();
        let owner = self.owner.take();
        // SAFETY: this is the only owner of the staging memory, and of the stream unless that is
        // another library's. The driver finishes a destroyed stream's work.
        host_function::outside(move || unsafe {
            let _hidden = HideErrors::begin();
            if let Some(address) = staging {
                let _ = session.wait(|driver| driver.synchronize_stream(handle));
                let _ = session.free(address, Source::Pinned);
            }
            session.faults.remove_stream(&launches);
            if handle != 0 && owner.is_none() {
                let _ = session.call(|driver| driver.destroy_stream(handle));
            }
        });
    }
}
