//! Captured work as a list of calls, which is also the graph of a driver that has none.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

use super::{Driver, Handle, Shape, Source, Transfer, code};
use crate::error::{DriverError, Result};
use crate::lock;

pub(crate) enum Node {
    Transfer(Transfer, usize),
    Launch(Handle, Shape, Vec<Vec<u8>>),
    /// A host function, which unlike a closure can run at every launch of the graph, and its argument.
    #[cfg(feature = "compat")]
    Host(unsafe extern "C" fn(*mut c_void), usize),
}

// SAFETY: the only pointers are to host memory, which whoever captured them keeps valid.
unsafe impl Send for Node {}

/// The open captures, each known by the stream that it began on.
///
/// A stream that waits for a captured event joins that capture. The work of all its streams is one
/// list in the order of the calls, which keeps every order that events ask for.
struct Captures {
    nodes: BTreeMap<Handle, Vec<Node>>,
    of_streams: BTreeMap<Handle, Handle>,
    of_events: BTreeMap<Handle, Handle>,
}

static CAPTURES: Mutex<Captures> = Mutex::new(Captures {
    nodes: BTreeMap::new(),
    of_streams: BTreeMap::new(),
    of_events: BTreeMap::new(),
});

pub(super) fn begin(stream: Handle) {
    let mut captures = lock(&CAPTURES);
    captures.nodes.insert(stream, Vec::new());
    captures.of_streams.insert(stream, stream);
}

pub(super) fn end(stream: Handle) -> Vec<Node> {
    let mut captures = lock(&CAPTURES);
    captures.of_streams.retain(|_, capture| *capture != stream);
    captures.of_events.retain(|_, capture| *capture != stream);
    captures.nodes.remove(&stream).unwrap_or_default()
}

pub(super) fn is_capturing(stream: Handle) -> bool {
    lock(&CAPTURES).of_streams.contains_key(&stream)
}

/// Refuses a stream-ordered allocation in a capture, which a GPU would make part of the graph.
pub(super) fn refuse_pool(source: Source) -> Result<()> {
    if matches!(source, Source::Pool(stream) if is_capturing(stream)) {
        return Err(DriverError::unsupported("only a CUDA graph can allocate or free memory"));
    }
    Ok(())
}

/// Refuses to wait for a stream whose work is not running.
pub(super) fn refuse_wait(stream: Handle) -> Result<()> {
    if is_capturing(stream) {
        return Err(DriverError::capture_conflict("the host can't wait for a captured stream"));
    }
    Ok(())
}

/// Adds a node if the stream is being captured, and says whether it is.
pub(crate) fn captures(stream: Handle, node: impl FnOnce() -> Node) -> bool {
    let Captures { nodes, of_streams, .. } = &mut *lock(&CAPTURES);
    let nodes = of_streams.get(&stream).and_then(|capture| nodes.get_mut(capture));
    nodes.map(|nodes| nodes.push(node())).is_some()
}

/// Notes an event's recording, and says whether a capture took it.
pub(super) fn captures_record(event: Handle, stream: Handle) -> bool {
    let Captures { of_streams, of_events, .. } = &mut *lock(&CAPTURES);
    of_events.remove(&event);
    of_streams.get(&stream).map(|&capture| of_events.insert(event, capture)).is_some()
}

/// Notes a stream's wait for an event, and says whether a capture took it.
pub(super) fn captures_wait(stream: Handle, event: Handle) -> Result<bool> {
    let Captures { of_streams, of_events, .. } = &mut *lock(&CAPTURES);
    match of_events.get(&event) {
        None => Ok(of_streams.contains_key(&stream)),
        Some(_) if stream == 0 => Err(DriverError(code::STREAM_CAPTURE_IMPLICIT)),
        Some(&capture) if *of_streams.entry(stream).or_insert(capture) == capture => Ok(true),
        Some(_) => Err(DriverError(code::STREAM_CAPTURE_MERGE)),
    }
}

/// The bytes of each of a launch's parameters.
///
/// # Safety
/// Each pointer must be to that many bytes, which must stay valid for `'a`.
pub(super) unsafe fn arguments<'a>(
    params: &[*mut c_void],
    sizes: impl ExactSizeIterator<Item = usize>,
) -> Result<Vec<&'a [u8]>> {
    if params.len() < sizes.len() {
        let why = format!("it takes {} parameters, and was given {}", sizes.len(), params.len());
        return Err(DriverError::invalid(why));
    }
    // SAFETY: the caller's promise.
    let bytes = |(start, size): (&*mut c_void, _)| unsafe {
        std::slice::from_raw_parts(start.cast(), size)
    };
    Ok(params.iter().zip(sizes).map(bytes).collect())
}

impl Node {
    pub(super) fn launch(function: Handle, shape: &Shape, arguments: &[&[u8]]) -> Self {
        Self::Launch(function, *shape, arguments.iter().map(|bytes| bytes.to_vec()).collect())
    }

    /// # Safety
    /// Its kernel and memory must still be valid.
    pub unsafe fn replay(&self, driver: &(impl Driver + ?Sized), stream: Handle) -> Result<()> {
        match self {
            // SAFETY: the caller's promise.
            &Self::Transfer(transfer, bytes) => unsafe { driver.transfer(transfer, bytes, stream) },
            Self::Launch(function, shape, arguments) => {
                let mut params = Vec::from_iter(arguments.iter().map(|bytes| bytes.as_ptr() as _));
                // SAFETY: the caller's promise. A launch only reads its parameters.
                unsafe { driver.launch(*function, shape, stream, &mut params) }
            }
            #[cfg(feature = "compat")]
            &Self::Host(function, data) => {
                if captures(stream, || Self::Host(function, data)) {
                    return Ok(());
                }
                // SAFETY: the caller's promise.
                let call = move || super::host_function::run(|| unsafe { function(data as _) });
                // SAFETY: as above, and the function does not unwind.
                unsafe { driver.call_host(stream, Box::new(call)) }
            }
        }
    }
}
