//! Graphs: launches and copies that are captured once, and then queued again with one call.

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::driver::Handle;
use crate::error::Result;
use crate::instance::Instance;
use crate::ordering::{self, Access, Tracked, Use};
use crate::stream::Queue;
use crate::{CudaContext, CudaStream, DriverError, lock};

/// What captured work needs while it can be replayed.
#[derive(Default)]
pub(crate) struct Capture {
    uses: Vec<(Box<dyn Tracked>, Access)>,
    kernels: Vec<(Arc<Instance>, &'static str)>,
    /// Why there can be no graph. A call that was refused half way may have left work in it.
    pub spoilt: Option<DriverError>,
}

impl Capture {
    pub fn note_uses(&mut self, uses: &[Use<'_>]) {
        for &(memory, access) in uses.iter().flatten() {
            match self.uses.iter_mut().find(|(kept, _)| std::ptr::eq(kept.users(), memory.users()))
            {
                Some((_, earlier)) if *earlier != access => *earlier = Access::Write,
                Some(_) => {}
                None => self.uses.push((memory.keep(), access)),
            }
        }
    }

    pub fn note_kernel(&mut self, instance: &Arc<Instance>, entry: &'static str) {
        if !self.kernels.iter().any(|(kept, name)| Arc::ptr_eq(kept, instance) && *name == entry) {
            self.kernels.push((instance.clone(), entry));
        }
    }
}

/// Work that was captured by [`CudaContext::capture`]. It keeps its buffers and kernels alive.
pub struct CudaGraph {
    /// The driver does not let two threads use a graph at once.
    handle: Mutex<Handle>,
    held: Capture,
    context: Arc<CudaContext>,
}

/// A stream that the driver is capturing. Dropping it ends that, even in a panic.
struct Capturing(Option<Arc<CudaStream>>);

impl Drop for Capturing {
    fn drop(&mut self) {
        if let Some(stream) = self.0.take() {
            let _ = CudaGraph::of(&stream);
        }
    }
}

impl CudaGraph {
    /// Ends the capture of a stream.
    fn of(stream: &CudaStream) -> Result<Self> {
        let (queue, context) = (&stream.queue, stream.context());
        // SAFETY: the stream is live, and is being captured.
        let ended = queue.session.call(|driver| unsafe { driver.end_capture(queue.handle) });
        queue.session.count_capture(false);
        let held = queue.capture.as_ref().map(|it| std::mem::take(&mut *lock(it)));
        let held = held.unwrap_or_default();
        let spoilt = held.spoilt;
        let graph = ended.map(|handle| CudaGraph {
            handle: Mutex::new(handle),
            held,
            context: context.clone(),
        });
        spoilt.map_or(graph, Err)
    }

    /// Queues the work, with the arguments that it was captured with, and the buffers' present
    /// contents. It is ordered with their other uses as one launch is.
    pub fn launch(&self, stream: &CudaStream) -> Result<(), DriverError> {
        let queue = &stream.queue;
        queue.session.require_device_of(&self.context.session, "the graph")?;
        queue.refuse_in_capture("another graph")?;
        let uses = self.held.uses.iter().map(|(memory, access)| Some((&**memory, *access)));
        let mut uses: Vec<Use<'_>> = uses.collect();
        let mut guards: Vec<_> = uses.iter().map(|_| None).collect();
        ordering::admit(queue, &mut uses, &mut guards)?;
        queue.session.printer.collect();
        let entries = self.held.kernels.iter().map(|&(_, entry)| entry);
        // SAFETY: the handles are borrowed, and the graph holds all that its safe work uses. The
        // rest was promised when it was captured.
        let launched = queue.session.call(|driver| unsafe {
            queue.launches.note(entries, || driver.launch_graph(*lock(&self.handle), queue.handle))
        });
        self.held.kernels.iter().for_each(|(instance, _)| queue.adopt_fault(&instance.session));
        launched
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        // SAFETY: this is the only owner. The driver still finishes the launches that are queued.
        let destroyed =
            self.context.session.call(|d| unsafe { d.destroy_graph(*lock(&self.handle)) });
        self.context.record_err(destroyed);
    }
}

impl fmt::Debug for CudaGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels: Vec<_> = self.held.kernels.iter().map(|(_, entry)| entry).collect();
        f.debug_struct("CudaGraph").field("kernels", &kernels).finish_non_exhaustive()
    }
}

impl CudaContext {
    /// Makes a graph of the launches, device copies and fills that `record` queues on the stream
    /// that it is given. None of them runs until the graph is launched.
    ///
    /// A graph is one chain. Waiting for that stream, or giving it an event, a host function or
    /// another graph, makes the capture fail. Until it ends, nothing can wait for the whole device.
    pub fn capture<E: From<DriverError>>(
        self: &Arc<Self>,
        record: impl FnOnce(&CudaStream) -> Result<(), E>,
    ) -> Result<CudaGraph, E> {
        let handle = self.session.call(|driver| driver.create_stream())?;
        let stream =
            CudaStream::new(self, Queue::with(&self.session, handle, Some(Mutex::default())));
        self.session.count_capture(true);
        // SAFETY: the stream is new.
        let begun = self.session.call(|driver| unsafe { driver.begin_capture(handle) });
        begun.inspect_err(|_| self.session.count_capture(false))?;
        let mut capturing = Capturing(Some(stream.clone()));
        record(&stream)?;
        capturing.0 = None;
        Ok(CudaGraph::of(&stream)?)
    }
}
