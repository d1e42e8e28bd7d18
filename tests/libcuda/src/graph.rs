//! Graphs, each of which is the work that a capture's streams were given, in the order of the calls.

use crate::header::*;
use crate::state::{Handle, Outcome, State, put, valid};

impl State {
    /// The stream that began the capture which this one is in.
    pub fn capture_of(&self, stream: Handle) -> Option<Handle> {
        let own = self.captures.contains_key(&stream).then_some(stream);
        own.or_else(|| self.captured.get(&stream).copied())
    }

    /// For a call that conflicts with any capture in its context. It fails, and so do they.
    pub fn refuse_in_capture(&mut self) -> Outcome {
        let device = self.current()?;
        let mut outcome = Ok(());
        for (stream, jobs) in &mut self.captures {
            if self.streams[stream].device == device {
                (*jobs, outcome) = (None, Err(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
            }
        }
        outcome
    }
}

calls! { state;
    fn cuStreamBeginCapture_v2(stream: Handle, mode: u32) {
        assert_eq!(mode, CU_STREAM_CAPTURE_MODE_RELAXED, "not modelled");
        state.end(stream).and(valid(stream != 0))?;
        state.captures.insert(stream, Some(Vec::new()));
        Ok(())
    }

    fn cuStreamIsCapturing(stream: Handle, status: *mut u32) {
        state.current()?;
        let capture = state.capture_of(stream).map(|origin| &state.captures[&origin]);
        put(status, capture.map_or(0, |jobs| 1 + u32::from(jobs.is_none())))
    }

    fn cuStreamEndCapture(stream: Handle, graph: *mut Handle) {
        let jobs = state.captures.remove(&stream).expect("the stream is not being captured");
        state.captured.retain(|_, origin| *origin != stream);
        let jobs = jobs.ok_or(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)?;
        let device = state.current()?;
        put(graph, state.graphs.add(device, jobs))
    }

    fn cuGraphInstantiateWithFlags(ready: *mut Handle, graph: Handle, flags: u64) {
        let device = state.current()?;
        valid(flags == 0)?;
        let jobs = state.graphs.get(graph, device).clone();
        put(ready, state.ready_graphs.add(device, jobs))
    }

    fn cuGraphDestroy(graph: Handle) {
        state.graphs.0.remove(&graph).expect("no such graph");
        Ok(())
    }

    fn cuGraphUpload(ready: Handle, stream: Handle) {
        let device = state.current()?;
        state.ready_graphs.get(ready, device);
        state.end(stream).map(drop)
    }

    fn cuGraphLaunch(ready: Handle, stream: Handle) {
        let device = state.current()?;
        state.end(stream)?;
        let jobs = state.ready_graphs.get(ready, device).clone();
        state.enqueue(stream, move |device| jobs.iter().try_for_each(|job| job(device)))
    }

    fn cuGraphExecDestroy(ready: Handle) {
        state.ready_graphs.0.remove(&ready).expect("no such graph");
        state.current().map(drop)
    }
}
