//! Captures a stream's work, with the driver's own capture open as briefly as can be.
//!
//! While a driver captures, it refuses to set a limit, and before CUDA 12.3 to load code. A kernel's
//! first launch may need both. So we record the work, and replay it into the driver's capture
//! at the end. That opens earlier only for work that we can't record, such as another library's.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::context::LoadedCode;
use super::ordering::{Access, Tracked, Use};
use super::queue::Queue;
use crate::driver::Handle;
use crate::driver::replay::Node;
use crate::error::Result;
use crate::reports::faults::HideErrors;
use crate::{DriverError, lock};

/// The captures of one session.
#[derive(Default)]
pub(crate) struct Captures {
    /// How many the program has begun and not ended.
    begun: AtomicUsize,
    /// How many the driver has open. A call that would invalidate one holds this for reading.
    in_driver: RwLock<usize>,
}

/// How many captures `cuStreamBeginCapture_v2` has open in the process.
static RAW: AtomicUsize = AtomicUsize::new(0);

/// How many calls those have refused. Such a call may have left work in one, such as a copy to a
/// vector that is gone, so each capture that was open then must fail.
pub(crate) static RAW_REFUSALS: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub(super) fn any_raw() -> bool {
    RAW.load(SeqCst) != 0
}

impl Captures {
    /// Counts a capture that the program opens in the driver itself, if `open` succeeds.
    #[cfg(feature = "compat")]
    pub fn begin_raw(&self, open: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut in_driver = self.change();
        open()?;
        *in_driver += 1;
        self.begun.fetch_add(1, SeqCst);
        RAW.fetch_add(1, SeqCst);
        Ok(())
    }

    /// Undoes [`begin_raw`](Self::begin_raw).
    #[cfg(feature = "compat")]
    pub fn end_raw(&self) {
        *self.change() -= 1;
        self.begun.fetch_sub(1, SeqCst);
        RAW.fetch_sub(1, SeqCst);
    }

    pub fn any_begun(&self) -> bool {
        self.begun.load(SeqCst) != 0
    }

    /// Keeps the driver from opening another, and says how many it has open.
    pub fn hold(&self) -> RwLockReadGuard<'_, usize> {
        self.in_driver.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self) -> RwLockWriteGuard<'_, usize> {
        self.in_driver.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What captured work needs while it can be replayed.
#[derive(Default)]
pub(crate) struct GraphResources {
    pub uses: Vec<(Box<dyn Tracked>, Access)>,
    pub kernels: Vec<(Arc<dyn LoadedCode>, &'static str)>,
    /// The address and size of each range of a buffer that the work may write to.
    pub written: BTreeSet<(u64, usize)>,
    /// Whether some of it is foreign code or another library's, whose writes are not known.
    pub has_raw_work: bool,
    /// Whether a replay could change memory that a kernel has kept since.
    pub is_outdated: Arc<AtomicBool>,
    /// Whether some of the work uses elements that a fault in earlier work could leave torn.
    pub uses_own_writes: bool,
    /// The work, if each piece must be known to have finished before the next is queued.
    pub steps: Mutex<Vec<Node>>,
}

enum Stage {
    /// The work so far, each with the name that an error gives it.
    Recording(Vec<(Node, &'static str)>),
    InDriver,
    Ended,
}

/// The capture of one stream.
pub(crate) struct Capture {
    stage: Stage,
    resources: GraphResources,
    /// Why there can be no graph. A call that was refused half way may have left work in it.
    pub error: Option<DriverError>,
}

impl Capture {
    /// Starts one, which lasts until [`end`](Self::end).
    pub fn begin(captures: &Captures) -> Self {
        captures.begun.fetch_add(1, SeqCst);
        Self { stage: Stage::Recording(Vec::new()), resources: Default::default(), error: None }
    }

    pub fn note_uses(&mut self, uses: &[Use<'_>]) {
        let GraphResources { uses: noted, written, is_outdated, uses_own_writes, .. } =
            &mut self.resources;
        for &(memory, access) in uses.iter().flatten() {
            written.extend(memory.extent().filter(|_| access == Access::Write));
            let mut users = lock(memory.users());
            users.kept.add_graph(is_outdated, access == Access::Write);
            let wrote = |(kept, earlier): &(Box<dyn Tracked>, Access)| {
                std::ptr::eq(kept.users(), memory.users()) && *earlier == Access::Write
            };
            *uses_own_writes |= users.tearing.is_possible() && noted.iter().any(wrote);
            match noted.iter_mut().find(|(kept, _)| std::ptr::eq(kept.users(), memory.users())) {
                Some((_, earlier)) if *earlier != access => *earlier = Access::Write,
                Some(_) => {}
                None => noted.push((memory.keep(), access)),
            }
        }
    }

    pub fn note_kernel(&mut self, code: &Arc<impl LoadedCode>, entry: &'static str) {
        let code: Arc<dyn LoadedCode> = code.clone();
        let noted = &mut self.resources.kernels;
        if !noted.iter().any(|(kept, name)| Arc::ptr_eq(kept, &code) && *name == entry) {
            noted.push((code, entry));
        }
    }

    /// Records some work, and says whether it did. Once the driver is capturing, that must be given it.
    pub fn note_work(&mut self, name: &'static str, work: impl FnOnce() -> Node) -> bool {
        let Stage::Recording(noted) = &mut self.stage else { return false };
        noted.push((work(), name));
        true
    }

    /// Opens the driver's capture, if that is yet to be done, and gives it the work so far.
    fn open(&mut self, queue: &Queue, in_driver: &mut usize) {
        let Stage::Recording(noted) = &mut self.stage else { return };
        let noted = std::mem::take(noted);
        // SAFETY: the stream is live. The capture holds what its safe work uses, unless it has
        // failed, and the rest was promised.
        let replayed = queue.session.call(|driver| unsafe {
            driver.begin_capture(queue.handle)?;
            self.stage = Stage::InDriver;
            *in_driver += 1;
            noted.iter().filter(|_| self.error.is_none()).try_for_each(|(node, name)| {
                node.replay(driver, queue.handle)
                    .map_err(|error| error.during(format_args!("capturing `{name}`")))
            })
        });
        self.error = self.error.take().or(replayed.err());
    }

    /// Keeps the work from the driver, whose graph would run on after a fault.
    fn keep_as_steps(&mut self) {
        if let Stage::Recording(noted) = &mut self.stage {
            lock(&self.resources.steps).extend(noted.drain(..).map(|(node, _)| node));
        } else {
            self.error.get_or_insert(DriverError::unsupported(
                "on this device, a graph with raw work can't both write a buffer of enums and use it again",
            ));
        }
    }

    /// Gives the driver's graph of the work on `queue`, which is this capture's, and what it needs.
    pub fn end(&mut self, queue: &Queue) -> Result<(Handle, GraphResources)> {
        let session = &queue.session;
        if self.resources.uses_own_writes && !session.provider.capabilities.stops_at_fault {
            self.keep_as_steps();
        }
        let mut in_driver = session.captures.change();
        if self.error.is_none() {
            self.open(queue, &mut in_driver);
        }
        let mut graph = None;
        if let Stage::InDriver = std::mem::replace(&mut self.stage, Stage::Ended) {
            *in_driver -= 1;
            // SAFETY: the stream is live, and the driver is capturing it.
            let ended = session.call(|driver| unsafe { driver.end_capture(queue.handle) });
            graph = ended.as_ref().ok().copied();
            self.error = self.error.take().or(ended.err());
        }
        drop(in_driver);
        session.captures.begun.fetch_sub(1, SeqCst);
        let resources = std::mem::take(&mut self.resources);
        let Some(error) = self.error.clone() else {
            return Ok((graph.expect("a capture with no error has a graph"), resources));
        };
        if let Some(graph) = graph {
            let _hidden = HideErrors::begin();
            // SAFETY: nothing else has the graph.
            let _ = session.call(|driver| unsafe { driver.destroy_graph(graph) });
        }
        Err(session.faults.mark_returned(error))
    }
}

impl Queue {
    /// Makes the driver capture what it is given on this stream, if the stream is a capture's.
    pub fn open_driver_capture(&self) {
        if let Some(capture) = &self.capture {
            let _hidden = HideErrors::begin();
            let mut capture = lock(capture);
            capture.resources.has_raw_work = true;
            capture.open(self, &mut self.session.captures.change());
        }
    }
}
