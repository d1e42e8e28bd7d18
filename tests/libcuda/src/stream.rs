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

/// The highest priority of a stream. The lowest is 0.
const GREATEST_PRIORITY: i32 = -5;

pub struct Stream {
    pub device: usize,
    pub destroyed: bool,
    priority: i32,
    /// Whether it and the default stream wait for each other.
    is_blocking: bool,
    done: usize,
    pending: VecDeque<Work>,
}

impl Stream {
    pub fn new(device: usize) -> Self {
        Self {
            device,
            destroyed: false,
            priority: 0,
            is_blocking: false,
            done: 0,
            pending: VecDeque::new(),
        }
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
        assert!(self.capture_of(stream).is_none(), "a capture can't take this call");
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
        match self.capture_of(stream).and_then(|origin| self.captures.get_mut(&origin)) {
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
        let own = &self.streams[&handle];
        let comes_first = |&(&number, other): &(&Handle, &Stream)| {
            let is_tied =
                if stream == 0 { other.is_blocking } else { own.is_blocking && number < DEVICES };
            is_tied && other.device == own.device
        };
        let earlier = self.streams.iter().filter(comes_first);
        let waits =
            earlier.map(|(&number, other)| Work::Wait((number, other.done + other.pending.len())));
        let all = Vec::from_iter(waits.chain([work]));
        self.streams.entry(handle).and_modify(|stream| stream.pending.extend(all));
        Ok(())
    }

    fn create_stream(&mut self, flags: u32, priority: i32) -> Outcome<Handle> {
        let device = self.current()?;
        valid(flags <= CU_STREAM_NON_BLOCKING)?;
        let priority = priority.clamp(GREATEST_PRIORITY, 0);
        let handle = new_handle();
        self.streams
            .insert(handle, Stream { priority, is_blocking: flags == 0, ..Stream::new(device) });
        Ok(handle)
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
        put(stream, state.create_stream(flags, 0)?)
    }

    fn cuStreamCreateWithPriority(stream: *mut Handle, flags: u32, priority: i32) {
        put(stream, state.create_stream(flags, priority)?)
    }

    fn cuCtxGetStreamPriorityRange(least: *mut i32, greatest: *mut i32) {
        state.current()?;
        put(least, 0).and(put(greatest, GREATEST_PRIORITY))
    }

    fn cuStreamGetPriority(stream: Handle, priority: *mut i32) {
        put(priority, state.streams[&state.end(stream)?.0].priority)
    }

    fn cuStreamQuery(stream: Handle) {
        let end = state.end(stream)?;
        if state.streams[&end.0].pending.is_empty() {
            return Ok(());
        }
        // As for an event, polling must end.
        let _ = state.run_to(end);
        Err(CUDA_ERROR_NOT_READY)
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
        if let Some(&origin) = state.captured.get(&event) {
            assert_eq!(*state.captured.entry(stream).or_insert(origin), origin, "two captures merge");
            return Ok(());
        }
        match state.event(event)?.recording {
            Some(_) if state.capture_of(stream).is_some() => Err(CUDA_ERROR_STREAM_CAPTURE_ISOLATION),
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
        state.captured.remove(&event);
        if let Some(origin) = state.capture_of(stream) {
            state.event(event)?;
            state.captured.insert(event, origin);
            return Ok(());
        }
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
