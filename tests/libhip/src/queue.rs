//! Streams, events and graphs. Work runs as it is queued, unless a graph is capturing it.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::*;

#[derive(Clone)]
pub struct Work(Arc<dyn Fn() + Send + Sync>);

impl Work {
    pub fn new(work: impl Fn() + Send + Sync + 'static) -> Self {
        Self(Arc::new(work))
    }
}

enum Object {
    /// With what it has captured, while it does.
    Stream(Option<Vec<Work>>),
    /// With when it was last recorded.
    Event(Instant),
    Graph(Vec<Work>),
}

static OBJECTS: Mutex<BTreeMap<usize, Object>> = Mutex::new(BTreeMap::new());

/// Those of the streams that were given one.
static PRIORITIES: Mutex<BTreeMap<usize, i32>> = Mutex::new(BTreeMap::new());

fn add(object: Object) -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0x100);
    let handle = NEXT.fetch_add(1, Relaxed);
    OBJECTS.lock().unwrap().insert(handle, object);
    handle
}

/// Gives what `pick` makes of an object, which is `None` for one of another kind.
fn with<T>(handle: usize, pick: impl FnOnce(&mut Object) -> Option<T>) -> Outcome<T> {
    let mut objects = OBJECTS.lock().unwrap();
    let default_stream = &mut Object::Stream(None);
    let object = if handle == 0 { Some(default_stream) } else { objects.get_mut(&handle) };
    object.and_then(pick).ok_or(hipErrorInvalidHandle)
}

fn with_capture<T>(stream: usize, then: impl FnOnce(&mut Option<Vec<Work>>) -> T) -> Outcome<T> {
    with(
        stream,
        |object| if let Object::Stream(capture) = object { Some(then(capture)) } else { None },
    )
}

fn with_time<T>(handle: usize, then: impl FnOnce(&mut Instant) -> T) -> Outcome<T> {
    with(handle, |object| if let Object::Event(time) = object { Some(then(time)) } else { None })
}

fn event(handle: usize) -> Outcome {
    with_time(handle, |_| ())
}

fn graph(handle: usize) -> Outcome<Vec<Work>> {
    with(handle, |object| if let Object::Graph(all) = object { Some(all.clone()) } else { None })
}

fn remove(handle: usize) -> Outcome {
    OBJECTS.lock().unwrap().remove(&handle).map(drop).ok_or(hipErrorInvalidHandle)
}

/// For a call that conflicts with any capture.
pub fn refuse_in_capture() -> Outcome {
    let is_capturing = |object: &Object| matches!(object, Object::Stream(Some(_)));
    require(!OBJECTS.lock().unwrap().values().any(is_capturing), hipErrorStreamCaptureUnsupported)
}

pub fn enqueue(stream: usize, work: Work) -> Outcome {
    if with_capture(stream, |capture| capture.as_mut().map(|all| all.push(work.clone())))?.is_none()
    {
        work.0();
    }
    Ok(())
}

exports! {
    fn hipStreamCreateWithFlags(out: *mut usize, _flags: u32) {
        give(out, add(Object::Stream(None)))
    }
    fn hipStreamCreateWithPriority(out: *mut usize, _flags: u32, priority: i32) {
        let stream = add(Object::Stream(None));
        PRIORITIES.lock().unwrap().insert(stream, priority.clamp(-1, 1));
        give(out, stream)
    }
    fn hipDeviceGetStreamPriorityRange(least: *mut i32, greatest: *mut i32) {
        give(least, 1).and(give(greatest, -1))
    }
    fn hipStreamGetPriority(stream: usize, out: *mut i32) {
        with_capture(stream, |_| ())?;
        give(out, PRIORITIES.lock().unwrap().get(&stream).copied().unwrap_or(0))
    }
    fn hipStreamQuery(stream: usize) {
        require(with_capture(stream, |capture| capture.is_none())?, hipErrorStreamCaptureUnsupported)
    }
    fn hipStreamDestroy(stream: usize) {
        with_capture(stream, |_| ()).and_then(|()| remove(stream))
    }
    fn hipStreamSynchronize(stream: usize) {
        in_flight::finish(Some(stream));
        require(with_capture(stream, |capture| capture.is_none())?, hipErrorStreamCaptureUnsupported)
    }
    fn hipStreamWaitEvent(stream: usize, handle: usize, _flags: u32) {
        in_flight::follow(stream, handle);
        with_capture(stream, |_| ()).and(event(handle))
    }
    fn hipLaunchHostFunc(stream: usize, function: unsafe extern "C" fn(*mut c_void), data: usize) {
        enqueue(stream, Work::new(move || function(data as *mut c_void)))
    }
    fn hipStreamBeginCapture(stream: usize, _mode: u32) {
        require(stream != 0, hipErrorNotSupported)?;
        with_capture(stream, |capture| *capture = Some(Vec::new()))
    }
    fn hipStreamIsCapturing(stream: usize, out: *mut u32) {
        give(out, with_capture(stream, |capture| capture.is_some().into())?)
    }
    fn hipStreamEndCapture(stream: usize, out: *mut usize) {
        give(out, add(Object::Graph(with_capture(stream, Option::take)?.ok_or(hipErrorInvalidValue)?)))
    }
    fn hipGraphInstantiateWithFlags(out: *mut usize, handle: usize, _flags: u64) {
        give(out, add(Object::Graph(graph(handle)?)))
    }
    fn hipGraphDestroy(handle: usize) {
        graph(handle).and_then(|_| remove(handle))
    }
    fn hipGraphLaunch(handle: usize, stream: usize) {
        in_flight::launch(handle, stream);
        graph(handle)?.into_iter().try_for_each(|work| enqueue(stream, work))
    }
    fn hipGraphExecDestroy(handle: usize) {
        assert!(!in_flight::has(handle), "ROCm 6.0 would delete a graph that is still running");
        graph(handle).and_then(|_| remove(handle))
    }
    fn hipEventCreateWithFlags(out: *mut usize, flags: u32) {
        require(flags & !3 == 0, hipErrorInvalidValue).and_then(|()| give(out, add(Object::Event(Instant::now()))))
    }
    fn hipEventDestroy(handle: usize) {
        event(handle).and_then(|()| remove(handle))
    }
    fn hipEventRecord(handle: usize, stream: usize) {
        in_flight::follow(handle, stream);
        with_capture(stream, |_| ()).and(with_time(handle, |time| *time = Instant::now()))
    }
    fn hipEventSynchronize(handle: usize) {
        in_flight::finish(Some(handle));
        event(handle)
    }
    fn hipEventQuery(handle: usize) {
        event(handle)
    }
    fn hipEventElapsedTime(out: *mut f32, start: usize, end: usize) {
        let (start, end) = (with_time(start, |time| *time)?, with_time(end, |time| *time)?);
        give(out, (end - start).as_secs_f32() * 1e3)
    }
}
