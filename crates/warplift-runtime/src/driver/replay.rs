//! Captured work as a list of calls, which is also the graph of a driver that has none.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

use super::{Driver, Handle, Shape, Source, Transfer};
use crate::error::{DriverError, Result};
use crate::lock;

pub(crate) enum Node {
    Transfer(Transfer, usize),
    Launch(Handle, Shape, Vec<Vec<u8>>),
}

// SAFETY: the only pointers are to host memory, which whoever captured them keeps valid.
unsafe impl Send for Node {}

/// The graph so far of each stream that is being captured.
static CAPTURES: Mutex<BTreeMap<Handle, Vec<Node>>> = Mutex::new(BTreeMap::new());

pub(super) fn begin(stream: Handle) {
    lock(&CAPTURES).insert(stream, Vec::new());
}

pub(super) fn end(stream: Handle) -> Vec<Node> {
    lock(&CAPTURES).remove(&stream).unwrap_or_default()
}

/// Refuses a stream-ordered allocation in a capture, which a GPU would make part of the graph.
pub(super) fn refuse_pool(source: Source) -> Result<()> {
    if matches!(source, Source::Pool(stream) if lock(&CAPTURES).contains_key(&stream)) {
        return Err(DriverError::unsupported("only a CUDA graph can allocate or free memory"));
    }
    Ok(())
}

/// Adds a node if the stream is being captured, and says whether it is.
pub(super) fn captures(stream: Handle, node: impl FnOnce() -> Node) -> bool {
    lock(&CAPTURES).get_mut(&stream).map(|nodes| nodes.push(node())).is_some()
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
        }
    }
}
