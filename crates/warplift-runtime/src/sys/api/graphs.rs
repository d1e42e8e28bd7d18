//! Stream capture and graphs.

use std::collections::BTreeMap;
use std::ffi::c_ulonglong;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use super::constants::*;
use super::{handle, put, valid};
use crate::driver::ffi::*;
use crate::driver::{Handle, code};
use crate::error::Result;
use crate::streams::capture::RAW_REFUSALS;
use crate::streams::session::Session;
use crate::{DriverError, lock};

/// The session of each open capture, and the refusals before it, by the stream that it began on.
static CAPTURES: Mutex<BTreeMap<Handle, (Arc<Session>, usize)>> = Mutex::new(BTreeMap::new());

/// The emulated graphs, by their handles. An executable one shares its work with what it was made from.
static GRAPHS: Mutex<BTreeMap<Handle, Arc<Graph>>> = Mutex::new(BTreeMap::new());

/// A backend's graph, which is ready to launch from the start.
struct Graph {
    session: Arc<Session>,
    handle: Handle,
}

impl Drop for Graph {
    fn drop(&mut self) {
        let is_idle = self.session.provider.capabilities.keeps_running_graphs
            || self.session.finish().is_ok();
        if is_idle {
            // SAFETY: this is the only owner, and the driver has no more need of it.
            let _ = self.session.call(|driver| unsafe { driver.destroy_graph(self.handle) });
        }
    }
}

/// A new handle of a graph.
fn add<T>(graph: Arc<Graph>) -> *mut T {
    static LAST: Mutex<Handle> = Mutex::new(0);
    let mut last = lock(&LAST);
    *last += 1;
    lock(&GRAPHS).insert(*last, graph);
    *last as *mut T
}

fn find<T>(graph: *mut T) -> Result<Arc<Graph>> {
    lock(&GRAPHS).get(&(graph as Handle)).cloned().ok_or(DriverError(code::INVALID_VALUE))
}

fn remove<T>(graph: *mut T) -> Result<()> {
    let removed = lock(&GRAPHS).remove(&(graph as Handle));
    valid(removed.is_some())
}

calls! { cuda;
    /// Sends a stream's work into a graph until [`cuStreamEndCapture`]. It takes typed launches, events,
    /// and copies and fills that do not wait. The mode is always relaxed, as a kernel's first launch
    /// allocates. Only NVIDIA's driver captures `cuMemAllocAsync`.
    ///
    /// Unlike [`CudaContext::capture`](crate::CudaContext::capture), the graph keeps nothing alive, and
    /// its launches are not ordered with other streams' uses of its buffers. The caller answers for
    /// both, on every stream that is captured meanwhile.
    fn cuStreamBeginCapture_v2(stream: CUstream, mode: CUstreamCaptureMode) {
        valid(mode <= CUstreamCaptureMode_enum_CU_STREAM_CAPTURE_MODE_RELAXED)?;
        let stream = handle(stream).map_err(|_| DriverError(code::STREAM_CAPTURE_UNSUPPORTED))?;
        let session = Session::current()?;
        session.captures.begin_raw(|| {
            session.call(|driver| match driver.is_capturing(stream)? {
                true => Err(DriverError(code::ILLEGAL_STATE)),
                false => driver.begin_capture(stream),
            })
        })?;
        lock(&CAPTURES).insert(stream, (session, RAW_REFUSALS.load(SeqCst)));
        Ok(())
    }

    /// Ends a capture, on the stream that it began on, and stores its graph. It fails if a typed call
    /// has tried to wait for a captured stream.
    fn cuStreamEndCapture(stream: CUstream, graph: *mut CUgraph) {
        put(graph, std::ptr::null_mut())?;
        let stream = stream as Handle;
        let Some((session, refusals)) = lock(&CAPTURES).remove(&stream) else {
            let is_joined = Session::current()?.call(|driver| driver.is_capturing(stream))?;
            return Err(DriverError(if is_joined { code::STREAM_CAPTURE_UNMATCHED } else { code::ILLEGAL_STATE }));
        };
        let ended = session.call(|driver| {
            cuda.unbound_or(&|| {
                let handle = driver.end_capture(stream)?;
                put(graph, add(Arc::new(Graph { session: session.clone(), handle })))
            })
        });
        session.captures.end_raw();
        if ended.is_ok() && RAW_REFUSALS.load(SeqCst) != refusals {
            cuGraphDestroy(graph.replace(std::ptr::null_mut()));
            return Err(DriverError(code::STREAM_CAPTURE_INVALIDATED));
        }
        ended
    }

    /// Stores whether a stream is being captured.
    fn cuStreamIsCapturing(stream: CUstream, status: *mut CUstreamCaptureStatus) {
        cuda.or(&|driver| put(status, driver.is_capturing(stream as Handle)?.into()))
    }

    /// Makes a graph ready to launch. The graph can then be destroyed.
    fn cuGraphInstantiateWithFlags(executable: *mut CUgraphExec, graph: CUgraph, flags: c_ulonglong) {
        cuda.or(&|_| {
            valid(!executable.is_null())?;
            put(executable, add(find(graph)?))
        })
    }

    /// Does ahead of time what a graph's first launch would have to.
    fn cuGraphUpload(executable: CUgraphExec, stream: CUstream) {
        cuda.or(&|_| find(executable).map(drop))
    }

    /// Queues a graph's work, with the arguments that it was captured with.
    fn cuGraphLaunch(executable: CUgraphExec, stream: CUstream) {
        let session = Session::current()?;
        if !session.captures.any_begun() {
            session.settle_stack()?;
        }
        session.printer.collect();
        cuda.or(&|driver| driver.launch_graph(find(executable)?.handle, stream as Handle))
    }

    /// Destroys a graph.
    fn cuGraphDestroy(graph: CUgraph) {
        cuda.or(&|_| remove(graph))
    }

    /// Destroys an executable graph once its launches have run.
    fn cuGraphExecDestroy(executable: CUgraphExec) {
        cuda.or(&|_| remove(executable))
    }
}
