//! An open driver context, through which every call to the driver goes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use super::capture::Captures;
use super::mirrors::Mirrors;
use crate::driver::{self, Driver, Properties, Provider, Setting, Source, code, host_function};
use crate::error::Result;
use crate::reports::faults::FaultTracker;
use crate::reports::print::Printer;
use crate::{DriverError, lock};

/// What fails together when a kernel faults: on a GPU, all the `CudaContext`s of one device, and
/// on the simulator or OpenCL, one of them.
pub(crate) struct Session {
    driver: Box<dyn Driver>,
    pub provider: &'static Provider,
    pub ordinal: usize,
    pub properties: Properties,
    pub faults: Arc<FaultTracker>,
    pub printer: Printer,
    pub mirrors: Mirrors,
    /// Whether the program has chosen the size of the stack.
    stack_chosen: Mutex<bool>,
    /// The size that a kernel needs the stack to have, if a capture kept it from growing, or 0.
    pending_stack: AtomicUsize,
    pub captures: Captures,
}

static OPEN: Mutex<Vec<Weak<Session>>> = Mutex::new(Vec::new());

/// The start of each allocation that was padded for its alignment, by the address handed out.
static PADDED: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The session that this thread last used, and its device, for calls that take raw handles.
    static CURRENT: RefCell<Option<(Weak<Session>, usize)>> = const { RefCell::new(None) };
}

fn find(open: &[Weak<Session>], ordinal: usize) -> Option<Arc<Session>> {
    open.iter().filter_map(Weak::upgrade).find(|session| session.ordinal == ordinal)
}

fn waiting_in_capture() -> DriverError {
    DriverError::capture_conflict(
        "nothing can wait for the whole device while a graph is being captured",
    )
}

impl Session {
    pub fn open(ordinal: usize) -> Result<Arc<Self>> {
        let provider = driver::provider()?;
        driver::require_device(ordinal, (provider.device_count)()?)?;
        let mut open = lock(&OPEN);
        open.retain(|session| session.strong_count() > 0);
        if provider.capabilities.has_primary_context
            && let Some(session) = find(&open, ordinal)
        {
            return Ok(session);
        }
        let (driver, properties) = (provider.open)(ordinal)?;
        let session = Arc::new(Self {
            driver,
            provider,
            ordinal,
            properties,
            faults: Arc::default(),
            printer: Printer::default(),
            mirrors: Mirrors::default(),
            stack_chosen: Mutex::default(),
            pending_stack: AtomicUsize::default(),
            captures: Captures::default(),
        });
        open.push(Arc::downgrade(&session));
        super::exit::check_at_exit();
        Ok(session)
    }

    /// Every open session.
    pub fn all() -> Vec<Arc<Self>> {
        lock(&OPEN).iter().filter_map(Weak::upgrade).collect()
    }

    /// Waits for the kernels that may be running, and notes their fault for a program that can no
    /// longer ask. It prints nothing.
    pub fn check_for_fault(&self) {
        if !self.faults.may_have_kernels_running() {
            return;
        }
        let waited = self.driver.bind().and_then(|()| self.driver.synchronize());
        let failed = DriverError(code::LAUNCH_FAILED);
        let fault = waited.err().filter(DriverError::is_fault);
        if let Some(fault) = fault.or(self.faults.has_panic().then_some(failed)) {
            self.faults.explain(fault, &*self.driver);
        }
    }

    /// The session that the calling thread is bound to.
    pub fn current() -> Result<Arc<Self>> {
        let current = CURRENT.try_with(|current| current.borrow().clone()).ok().flatten();
        let upgrade =
            |(session, ordinal)| Weak::upgrade(&session).or_else(|| find(&lock(&OPEN), ordinal));
        let why = "this thread has no context: call `CudaContext::bind_to_thread` first";
        current.and_then(upgrade).ok_or_else(|| DriverError::detailed(code::INVALID_CONTEXT, why))
    }

    /// Leaves the calling thread with none.
    #[cfg(feature = "compat")]
    pub fn unbind() {
        let _ = CURRENT.try_with(RefCell::take);
    }

    /// Binds the thread, calls the driver, and explains a kernel's fault if that is the outcome.
    #[inline]
    pub fn call<T>(self: &Arc<Self>, call: impl FnOnce(&dyn Driver) -> Result<T>) -> Result<T> {
        host_function::refuse()?;
        let driver = &*self.driver;
        self.bind().and_then(|()| call(driver)).map_err(|error| {
            // Any call may be the one that reports a fault, and the program's last.
            if error.is_fault() {
                self.printer.flush();
            }
            self.faults.mark_returned(self.faults.explain(error, driver))
        })
    }

    /// As [`call`](Self::call), for a call that waits for kernels. It then prints their output.
    #[inline]
    pub fn wait<T>(self: &Arc<Self>, call: impl FnOnce(&dyn Driver) -> Result<T>) -> Result<T> {
        let checked = |driver: &dyn Driver| {
            let value = call(driver)?;
            if !self.provider.capabilities.traps && self.faults.has_panic() {
                // A kernel on another stream may still be writing the report.
                driver.synchronize()?;
                return Err(DriverError(code::LAUNCH_FAILED));
            }
            Ok(value)
        };
        self.call(checked).inspect(|_| self.printer.flush())
    }

    fn bind(self: &Arc<Self>) -> Result<()> {
        // It is gone while the thread exits, when only destructors run, and they name a session.
        let _ = CURRENT.try_with(|current| {
            let mut current = current.borrow_mut();
            if current.as_ref().is_none_or(|(bound, _)| bound.as_ptr() != Arc::as_ptr(self)) {
                *current = Some((Arc::downgrade(self), self.ordinal));
            }
        });
        self.driver.bind()
    }

    /// Waits for every stream, unless one is being captured.
    pub fn synchronize(self: &Arc<Self>) -> Result<()> {
        if self.captures.any_begun() { Err(waiting_in_capture()) } else { self.finish() }
    }

    /// The same, but fails only if the driver itself is capturing.
    pub fn finish(self: &Arc<Self>) -> Result<()> {
        host_function::refuse()?;
        let marks = self.faults.marks();
        self.wait(|driver| match *self.captures.hold() {
            0 => driver.synchronize(),
            _ => Err(waiting_in_capture()),
        })?;
        marks.into_iter().for_each(|(launches, mark)| launches.retire(mark));
        Ok(())
    }

    /// Loads text with no final NUL, or a binary.
    pub fn load_module(self: &Arc<Self>, code: &[u8]) -> Result<driver::Handle> {
        let _no_new_capture = self.captures.hold();
        self.call(|driver| driver.load_module(code)).map_err(|error| match error.0 {
            code::STREAM_CAPTURE_UNSUPPORTED => DriverError::detailed(
                error.0,
                "a driver before CUDA 12.3 can't load a kernel once a capture has raw work: \
                 use the kernel before that, or update the driver",
            ),
            _ => error,
        })
    }

    /// Sets the size of the stack or the heap, which a driver can't do while it captures.
    pub fn set_limit(self: &Arc<Self>, limit: Setting, bytes: usize) -> Result<()> {
        host_function::refuse()?;
        let in_driver = self.captures.hold();
        if *in_driver != 0 {
            return Err(DriverError::capture_conflict(
                "the stack and the heap can't be resized while a capture with raw work is open",
            ));
        }
        self.call(|driver| driver.set(limit, bytes))
    }

    /// Sets the size of each thread's stack, which then never grows by itself.
    pub fn choose_stack(self: &Arc<Self>, bytes: usize) -> Result<()> {
        host_function::refuse()?;
        let mut chosen = lock(&self.stack_chosen);
        self.set_limit(Setting::StackSize, bytes)?;
        *chosen = true;
        self.pending_stack.store(0, SeqCst);
        Ok(())
    }

    /// Makes it at least this large before the next launch, unless the program has chosen it.
    pub fn grow_stack(self: &Arc<Self>, bytes: usize) -> Result<()> {
        match self.grow_stack_now(bytes) {
            Err(error) if error.is_capture_conflict() => {
                self.pending_stack.fetch_max(bytes, SeqCst);
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn grow_stack_now(self: &Arc<Self>, bytes: usize) -> Result<()> {
        let chosen = lock(&self.stack_chosen);
        if *chosen || self.call(|driver| driver.setting(Setting::StackSize))? >= bytes {
            return Ok(());
        }
        self.set_limit(Setting::StackSize, bytes)
    }

    /// Grows the stack if a capture put that off. Nothing may be launched if this fails.
    #[inline]
    pub fn settle_stack(self: &Arc<Self>) -> Result<()> {
        let pending = self.pending_stack.load(SeqCst);
        if pending != 0 {
            self.grow_stack_now(pending).map_err(|error| {
                error.during(format_args!("giving each thread {pending} bytes of stack"))
            })?;
            // Another thread may have asked for more meanwhile.
            let _ = self.pending_stack.compare_exchange(pending, 0, SeqCst, SeqCst);
        }
        Ok(())
    }

    /// Queues what must come before a launch by raw handles.
    ///
    /// # Safety
    /// The handles must be live.
    pub unsafe fn prepare_raw_launch(
        self: &Arc<Self>,
        function: driver::Handle,
        stream: driver::Handle,
    ) -> Result<()> {
        if !self.captures.any_begun() {
            self.settle_stack()?;
        }
        // SAFETY: the caller's promise, and both ends of each copy live as long as the kernel.
        self.mirrors.refresh(function, |transfer, bytes| unsafe {
            self.call(|driver| driver.transfer(transfer, bytes, stream))
        })
    }

    /// Allocates at least one byte. A pool's stream must be live.
    pub fn allocate(self: &Arc<Self>, bytes: usize, align: usize, source: Source) -> Result<u64> {
        let padded = bytes.saturating_add(align.saturating_sub(driver::ALIGNMENT));
        let start = self
            .call(|driver| driver.allocate(padded, source))
            .map_err(|error| error.during(format_args!("allocating {bytes} bytes")))?;
        let address = start.next_multiple_of(align as u64);
        if address != start {
            lock(&PADDED).insert(address, start);
        }
        Ok(address)
    }

    pub fn allow_padding(&self, address: u64) {
        self.driver.allow_padding(address);
    }

    /// # Safety
    /// The address must be an allocation's, which nothing uses any longer, or after the pool's stream.
    pub unsafe fn free(self: &Arc<Self>, address: u64, source: Source) -> Result<()> {
        let start = lock(&PADDED).remove(&address).unwrap_or(address);
        // SAFETY: the caller's promise.
        self.call(|driver| unsafe { driver.free(start, source) })
    }

    /// Refuses something that belongs to another device.
    #[inline]
    pub fn require_device_of(&self, other: &Self, what: &str) -> Result<()> {
        if self.ordinal == other.ordinal {
            return Ok(());
        }
        let (theirs, ours) = (other.ordinal, self.ordinal);
        let why = format_args!("{what} is on device {theirs}, and the stream is on device {ours}");
        Err(DriverError::detailed(code::INVALID_CONTEXT, why))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.check_for_fault();
    }
}
