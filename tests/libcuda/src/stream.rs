//! Streams that run nothing until it is waited for, and events.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use warplift_sim::{Device, Error};

use crate::header::*;
use crate::state::{DEVICES, Handle, Outcome, State, code, new_handle, put, valid};

pub type Job = Arc<dyn Fn(&Device) -> Result<(), Error> + Send + Sync>;

enum Work {
    Run(Job),
    Wait(Position),
}

/// A stream, and how much of its work comes before.
pub type Position = (Handle, usize);

pub struct Stream {
    pub device: usize,
    pub destroyed: bool,
    done: usize,
    pending: VecDeque<Work>,
}

impl Stream {
    pub fn new(device: usize) -> Self {
        Self { device, destroyed: false, done: 0, pending: VecDeque::new() }
    }
}

pub struct Event {
    timed: bool,
    /// Where it was last recorded, and when its stream came there.
    recording: Option<(Position, Arc<OnceLock<Instant>>)>,
}

impl State {
    /// The present end of a stream of the current context.
    pub fn end(&self, stream: Handle) -> Outcome<Position> {
        assert!(!self.captures.contains_key(&stream), "a capture can't take this call");
        let device = self.current()?;
        let handle = if stream == 0 { device } else { stream };
        let found = self.streams.get(&handle).filter(|s| !s.destroyed).expect("no such stream");
        assert_eq!(found.device, device, "the stream belongs to another context");
        Ok((handle, found.done + found.pending.len()))
    }

    pub fn enqueue(
        &mut self,
        stream: Handle,
        run: impl Fn(&Device) -> Result<(), Error> + Send + Sync + 'static,
    ) -> Outcome {
        match self.captures.get_mut(&stream) {
            Some(Some(graph)) => graph.push(Arc::new(run)),
            Some(None) => return Err(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED),
            None => self.push(stream, Work::Run(Arc::new(run)))?,
        }
        Ok(())
    }

    /// Makes a stream's later work wait until another has come to a position.
    pub fn wait(&mut self, stream: Handle, position: Position) -> Outcome {
        self.push(stream, Work::Wait(position))
    }

    fn push(&mut self, stream: Handle, work: Work) -> Outcome {
        let (handle, _) = self.end(stream)?;
        self.streams.entry(handle).and_modify(|stream| stream.pending.push_back(work));
        Ok(())
    }

    /// Runs a stream up to a position, and of other streams only what that waits for.
    fn run_to(&mut self, position: Position) -> Outcome {
        let mut goals = vec![position];
        while let Some(&(handle, goal)) = goals.last() {
            let stream = self.streams.get_mut(&handle).expect("streams are never removed");
            let Some(work) = stream.pending.pop_front_if(|_| stream.done < goal) else {
                goals.pop();
                continue;
            };
            stream.done += 1;
            match work {
                Work::Wait(other) => goals.push(other),
                Work::Run(run) => {
                    run(&self.simulator).map_err(|error| *self.poison.insert(code(error)))?;
                }
            }
        }
        self.pools.iter_mut().for_each(|pool| pool.trim(pool.threshold));
        Ok(())
    }

    /// Runs every stream of the current context.
    pub fn synchronize(&mut self) -> Outcome {
        let device = self.current()?;
        self.refuse_in_capture()?;
        // The newest first, since a program that forgot a wait expects the oldest.
        let own = self.streams.iter().rev().filter(|(_, stream)| stream.device == device);
        let handles: Vec<_> = own.map(|(&handle, _)| handle).collect();
        handles.into_iter().try_for_each(|handle| self.run_to((handle, usize::MAX)))
    }

    /// An event of any context.
    fn event(&self, event: Handle) -> Outcome<&Event> {
        self.current()?;
        Ok(&self.events.0.get(&event).expect("no such event").1)
    }
}

calls! { state;
    fn cuCtxSynchronize() {
        state.synchronize()
    }

    fn cuStreamCreate(stream: *mut Handle, flags: u32) {
        let device = state.current()?;
        assert_eq!(flags, CU_STREAM_NON_BLOCKING, "only non-blocking streams are modelled");
        let handle = new_handle();
        state.streams.insert(handle, Stream::new(device));
        put(stream, handle)
    }

    fn cuStreamDestroy_v2(stream: Handle) {
        assert!(stream >= DEVICES, "the default stream can't be destroyed");
        let (handle, _) = state.end(stream)?;
        state.streams.entry(handle).and_modify(|stream| stream.destroyed = true);
        Ok(())
    }

    fn cuStreamSynchronize(stream: Handle) {
        state.run_to(state.end(stream)?)
    }

    fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) {
        valid(flags == 0)?;
        match state.event(event)?.recording {
            Some((position, _)) => state.wait(stream, position),
            None => state.end(stream).map(drop),
        }
    }

    fn cuLaunchHostFunc(stream: Handle, function: unsafe extern "C" fn(usize), data: usize) {
        state.enqueue(stream, move |_| {
            function(data);
            Ok(())
        })
    }

    fn cuEventCreate(event: *mut Handle, flags: u32) {
        let device = state.current()?;
        valid(flags & !(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING) == 0)?;
        let timed = flags & CU_EVENT_DISABLE_TIMING == 0;
        put(event, state.events.add(device, Event { timed, recording: None }))
    }

    fn cuEventDestroy_v2(event: Handle) {
        state.event(event)?;
        state.events.0.remove(&event);
        Ok(())
    }

    fn cuEventRecord(event: Handle, stream: Handle) {
        let time = Arc::new(OnceLock::new());
        let stamp = time.clone();
        state.enqueue(stream, move |_| {
            stamp.get_or_init(Instant::now);
            Ok(())
        })?;
        let device = state.current()?;
        let position = state.end(stream)?;
        state.events.get(event, device).recording = Some((position, time));
        Ok(())
    }

    fn cuEventSynchronize(event: Handle) {
        match state.event(event)?.recording {
            Some((position, _)) => state.run_to(position),
            None => Ok(()),
        }
    }

    fn cuEventQuery(event: Handle) {
        match &state.event(event)?.recording {
            // Polling must end, so the work runs, though this answer admits neither it nor its fault.
            Some((position, time)) if time.get().is_none() => {
                let _ = state.run_to(*position);
                Err(CUDA_ERROR_NOT_READY)
            }
            _ => Ok(()),
        }
    }

    fn cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle) {
        let time = |event| match state.event(event)? {
            Event { timed: true, recording: Some((_, time)) } => {
                time.get().copied().ok_or(CUDA_ERROR_NOT_READY)
            }
            _ => Err(CUDA_ERROR_INVALID_HANDLE),
        };
        put(milliseconds, (time(end)? - time(start)?).as_secs_f32() * 1e3)
    }
}
