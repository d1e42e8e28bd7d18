//! Graphs: launches and copies that are captured once, and then queued again with one call.

use std::cell::RefCell;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::capture::{Capture, GraphResources};
use super::ordering::{self, Access, Use, Users};
use super::pause;
use super::queue::Queue;
use crate::driver::{Driver, Handle};
use crate::error::Result;
use crate::reports::faults::HideErrors;
use crate::{CudaContext, CudaStream, DriverError, lock};

/// Work that was captured by [`CudaContext::capture`]. It keeps its buffers and kernels alive.
///
#[doc = include_str!("../../doc/graph.md")]
pub struct CudaGraph {
    /// The driver does not let two threads use a graph at once.
    handle: Mutex<Handle>,
    pub(crate) resources: GraphResources,
    /// The streams that have launched it, if the driver needs it to outlive its launches.
    launches: Option<Arc<Mutex<Users>>>,
    context: Arc<CudaContext>,
}

/// A stream that is being captured. Dropping it ends that, even in a panic.
struct Capturing<'a>(&'a Queue, &'a Mutex<Capture>);

impl Drop for Capturing<'_> {
    fn drop(&mut self) {
        let _hidden = HideErrors::begin();
        let mut capture = lock(self.1);
        capture.error = Some(DriverError::illegal("the capture was abandoned"));
        let _ = capture.end(self.0);
    }
}

thread_local! {
    /// The streams that this thread is capturing, the innermost last.
    static RECORDING: RefCell<Vec<Arc<CudaStream>>> = const { RefCell::new(Vec::new()) };
}

/// The stream on which this thread is capturing a graph for a device.
pub(crate) fn recording_on(device: usize) -> Option<Arc<CudaStream>> {
    let is_there = |stream: &&Arc<CudaStream>| stream.context().ordinal() == device;
    RECORDING.try_with(|streams| streams.borrow().iter().rfind(is_there).cloned()).ok()?
}

/// Lists a stream in [`RECORDING`] until it is dropped.
struct Recording;

impl Recording {
    fn begin(stream: &Arc<CudaStream>) -> Self {
        let _ = RECORDING.try_with(|streams| streams.borrow_mut().push(stream.clone()));
        Self
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let _ = RECORDING.try_with(|streams| streams.borrow_mut().pop());
    }
}

impl CudaGraph {
    /// Queues the work, with the arguments that it was captured with, and the buffers' present
    /// contents. It is ordered with their other uses as one launch is.
    pub fn launch(&self, stream: &CudaStream) -> Result<(), DriverError> {
        // SAFETY: it is in order.
        self.in_order(&stream.queue, || unsafe { self.replay(&stream.queue) })
    }

    /// Runs `enqueue`, whose work on `queue` is ordered with other uses of the buffers as one launch of this is.
    pub(crate) fn in_order(
        &self,
        queue: &Arc<Queue>,
        enqueue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        queue.session.require_device_of(&self.context.session, "the graph")?;
        queue.refuse_in_capture("another graph")?;
        queue.session.settle_stack()?;
        let uses = self.resources.uses.iter().map(|(memory, access)| Some((&**memory, *access)));
        let own = self.launches.as_ref().map(|launches| (launches as _, Access::Write));
        let mut uses: Vec<Use<'_>> = uses.chain([own]).collect();
        let mut guards: Vec<_> = uses.iter().map(|_| None).collect();
        ordering::order_next(queue, &mut uses, &mut guards)?;
        // Read under the buffers' locks, so that no launch can keep one between here and the replay.
        if self.resources.is_outdated.load(Relaxed) {
            return Err(DriverError::illegal(
                "this graph could change a slice that a kernel has kept: one of its buffers is also \
                 a kernel's `&'static [T]` or `DisjointSlice<'static, T>`",
            ));
        }
        pause::note_unborrowed(&mut guards);
        enqueue()
    }

    /// Queues the work.
    ///
    /// # Safety
    /// It must be called [`in_order`](Self::in_order).
    pub(crate) unsafe fn replay(&self, queue: &Queue) -> Result<()> {
        queue.session.printer.collect();
        for step in &*lock(&self.resources.steps) {
            // SAFETY: the graph holds all that its safe work uses. The rest was promised when it was
            // captured.
            self.enqueue(queue, |driver| unsafe { step.replay(driver, queue.handle) })?;
            queue.synchronize()?;
        }
        // SAFETY: as above, and the handles are borrowed.
        self.enqueue(queue, |driver| unsafe {
            driver.launch_graph(*lock(&self.handle), queue.handle)
        })
    }

    /// Queues work that may launch any of the graph's kernels.
    fn enqueue(&self, queue: &Queue, work: impl FnOnce(&dyn Driver) -> Result<()>) -> Result<()> {
        let entries = self.resources.kernels.iter().map(|&(_, entry)| entry);
        let launched = queue.session.call(|driver| queue.launches.note(entries, || work(driver)));
        self.resources.kernels.iter().for_each(|(code, _)| queue.adopt_fault(code.session()));
        launched
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        let handle = *lock(&self.handle);
        let launches = self.launches.take();
        let resources = std::mem::take(&mut self.resources);
        self.context.clean_up(move |session| {
            let finished = launches.map_or(Ok(()), |launches| lock(&launches).finish());
            // SAFETY: this is the only owner. Its launches have finished, or the driver still runs them.
            let destroyed = session.call(|driver| unsafe { driver.destroy_graph(handle) });
            drop(resources);
            finished.and(destroyed)
        });
    }
}

impl fmt::Debug for CudaGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels: Vec<_> = self.resources.kernels.iter().map(|(_, entry)| entry).collect();
        f.debug_struct("CudaGraph").field("kernels", &kernels).finish_non_exhaustive()
    }
}

impl CudaContext {
    /// Makes a graph of the launches, device copies and fills that `record` queues on the stream
    /// that it is given. None of them runs until the graph is launched. A parallel iterator that
    /// `record` consumes is captured too, unless its `on` names another stream.
    ///
    /// A graph is one chain. Waiting for that stream, or giving it an event, a host function or
    /// another graph, makes the capture fail. Until it ends, nothing can wait for the whole device.
    pub fn capture<E: From<DriverError>>(
        self: &Arc<Self>,
        record: impl FnOnce(&CudaStream) -> Result<(), E>,
    ) -> Result<CudaGraph, E> {
        let handle = self.session.call(|driver| driver.create_stream())?;
        let capture = Mutex::new(Capture::begin(&self.session.captures));
        let stream = CudaStream::new(self, Queue::with(&self.session, handle, Some(capture), None));
        let capture = stream.queue.capture.as_ref().expect("the stream was given one");
        let capturing = Capturing(&stream.queue, capture);
        let _recording = Recording::begin(&stream);
        record(&stream)?;
        std::mem::forget(capturing);
        let (handle, resources) = lock(capture).end(&stream.queue)?;
        let launches =
            (!self.session.provider.capabilities.keeps_running_graphs).then(Arc::default);
        Ok(CudaGraph { handle: Mutex::new(handle), resources, launches, context: self.clone() })
    }
}
