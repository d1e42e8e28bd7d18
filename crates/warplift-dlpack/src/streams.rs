//! Chooses the stream that a scope launches on, and tells an array's library of it.

use std::cell::Cell;
use std::collections::btree_map::{BTreeMap, Entry};
use std::ffi::c_void;
use std::sync::{Arc, Mutex, PoisonError};

use dlpark::ffi::DLDevice;
use dlpark::python::consumer::exchange::ExchangeApi;
use dlpark::python::consumer::stream;
use dlpark::python::{DlpackStream, StreamArg};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warplift_runtime::__private::foreign_stream;
use warplift_runtime::{Backend, CudaContext, CudaStream, DriverError};

use crate::array::Place;
use crate::failure;

/// The default stream's other handle, beside null.
const LEGACY: usize = 1;
/// The handle that stands for a different stream on each thread, and so can't be shared.
const PER_THREAD: usize = 2;

/// The current stream of the array's library, if it names one, or else our own.
pub fn choose(array: &Bound<'_, PyAny>, place: Place) -> PyResult<Arc<CudaStream>> {
    let Place::Gpu(ordinal) = place else { return kept(0, None).map_err(failure) };
    let own = kept(ordinal, None).map_err(failure)?;
    let backend = own.context().backend();
    if backend != Backend::Cuda {
        let why = format!("the array is on a CUDA GPU, and kernels run on `{backend:?}`");
        return Err(PyValueError::new_err(why));
    }
    let Some(api) = ExchangeApi::from_object(array.as_borrowed())? else { return Ok(own) };
    match handle(api.import_managed_no_sync(array.as_borrowed())?.current_work_stream()) {
        PER_THREAD => Ok(own),
        theirs => kept(ordinal, Some(theirs)).map_err(failure),
    }
}

fn handle(stream: *mut c_void) -> usize {
    if stream.addr() == LEGACY { 0 } else { stream.expose_provenance() }
}

/// A device's stream of that handle, or our own. Keeping them keeps the kernels and scratch memory loaded.
fn kept(ordinal: usize, handle: Option<usize>) -> Result<Arc<CudaStream>, DriverError> {
    type Streams = BTreeMap<(usize, Option<usize>), Arc<CudaStream>>;
    static STREAMS: Mutex<Streams> = Mutex::new(BTreeMap::new());
    let mut streams = STREAMS.lock().unwrap_or_else(PoisonError::into_inner);
    let context = streams.get(&(ordinal, None)).map(|own| own.context().clone());
    let room = match streams.entry((ordinal, handle)) {
        Entry::Occupied(known) => return Ok(known.get().clone()),
        Entry::Vacant(room) => room,
    };
    let context = context.map_or_else(|| CudaContext::new(ordinal), Ok)?;
    let stream = match handle {
        None => context.new_stream()?,
        Some(0) => context.default_stream(),
        // SAFETY: the library named it as its stream on this device. It is used again only when the
        // library names it again, or by a buffer that the user kept, as the crate's docs say.
        Some(theirs) => unsafe { foreign_stream(&context, theirs as _, ()) },
    };
    Ok(room.insert(stream).clone())
}

/// A scope's stream.
pub struct Consumer {
    pub stream: Arc<CudaStream>,
    /// Whether some array's library will not queue its later work behind ours.
    pub must_wait: Cell<bool>,
}

// SAFETY: the handle is of a live CUDA stream, on the device of every array that is imported with it.
unsafe impl DlpackStream for Consumer {
    fn as_python_arg(&self, _: Python<'_>, _: DLDevice) -> PyResult<StreamArg> {
        self.must_wait.set(true);
        Ok(stream::cuda(self.stream.cu_stream().cast()))
    }

    unsafe fn wait_for_producer(&self, _: DLDevice, producer: *mut c_void) -> PyResult<bool> {
        Ok(handle(producer) == self.stream.cu_stream().addr())
    }
}
