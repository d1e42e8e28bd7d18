//! Runs kernels on the arrays of PyTorch, NumPy, CuPy and any other Python library that has DLPack.
//!
//! Within a [`scope`], a [PyO3](pyo3) extension borrows arrays as buffers:
//!
//! ```
//! use pyo3::prelude::*;
//! use warplift::prelude::*;
//!
//! #[pyfunction]
//! pub fn saxpy(a: f32, x: &Bound<'_, PyAny>, y: &Bound<'_, PyAny>) -> PyResult<()> {
//!     warplift_dlpack::scope(x, |scope| {
//!         let (x, y) = (scope.borrow::<f32>(x)?, scope.borrow_mut::<f32>(y)?);
//!         Ok(y.par_iter_mut().zip(x).for_each(move |(y, x)| *y += a * x)?)
//!     })
//! }
//! ```
//!
//! | The arrays are | Memory | Stream | The call returns |
//! | --- | --- | --- | --- |
//! | On a CUDA GPU, and their library names its stream by DLPack's C exchange API, as PyTorch does | Shared | The library's current one | At once |
//! | On a CUDA GPU, otherwise | Shared | Our own, which waits for the library's | When the kernels have finished |
//! | On the host | Copied to device 0, and back if borrowed mutably | Our own | When the kernels have finished |
//!
//! A buffer is flat. For an array's shape, read its `shape` attribute.
//!
//! # Limits
//!
//! - An array must be C-contiguous and aligned, and have exactly the element type that is asked for.
//! - If the call returns at once, a kernel's panic is raised by a later call.
//! - A stream that the library is capturing into a graph is refused.
//! - The arrays' GPU is left as the thread's current device. In PyTorch, call the extension under
//!   `with torch.cuda.device_of(tensor)`.
//!
//! # What it trusts
//!
//! As in any extension, Python's side is not checked. No other thread may write an array during the
//! call. A buffer that you make on [`Scope::stream`] and keep must not outlive the library's stream.
//! PyTorch never destroys the streams that it makes.

mod array;
mod streams;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::error::Error;
use std::slice;
use std::sync::Arc;

/// The element types of DLPack: the integers, `f32`, `f64`, and `half`'s `f16` and `bf16`.
pub use dlpark::DlpackElement;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use typed_arena::Arena;
use warplift_runtime::__private::Loan;
use warplift_runtime::{CudaStream, DeviceBuffer, DeviceCopy, DeviceRange, DriverError};

use array::{Array, Place};
use streams::Consumer;

/// Runs `work` on the device that has `array`, within which that device's arrays can be borrowed.
///
/// If `work` fails with a [`PyErr`], that is raised. Any other error becomes a `RuntimeError`.
/// Either way, arrays on the host are left as they were.
pub fn scope<R>(
    array: &Bound<'_, PyAny>,
    work: impl FnOnce(&Scope) -> Result<R, Box<dyn Error + Send + Sync>>,
) -> PyResult<R> {
    let place = Place::of(array)?;
    let consumer = Consumer { stream: streams::choose(array, place)?, must_wait: Cell::new(false) };
    let mut scope = Scope { place, consumer, buffers: Arena::new(), arrays: RefCell::default() };
    let result = work(&scope).map_err(|error| match error.downcast::<PyErr>() {
        Ok(raised) => *raised,
        Err(other) => failure(other),
    })?;
    scope.finish(array.py()).map_err(failure)?;
    Ok(result)
}

fn failure(error: impl ToString) -> PyErr {
    PyRuntimeError::new_err(error.to_string())
}

/// Borrows arrays until the closure of [`scope`] returns.
pub struct Scope {
    place: Place,
    consumer: Consumer,
    buffers: Arena<Borrowed>,
    /// They keep the memory alive, and so are dropped last.
    arrays: RefCell<Vec<Array>>,
}

struct Borrowed {
    /// A `DeviceBuffer`.
    buffer: Box<dyn Any>,
    _loan: Option<Loan>,
    /// If the buffer is a copy of an array on the host that it may change, what copies it back.
    write_back: Option<WriteBack>,
}

type WriteBack = Box<dyn FnOnce(&dyn Any, &CudaStream) -> Result<(), DriverError>>;

// Each call gives out a new buffer.
#[allow(clippy::mut_from_ref)]
impl Scope {
    /// The stream to launch on. Iterators over the borrowed buffers use it too.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.consumer.stream
    }

    /// An array, for kernels to read.
    pub fn borrow<T: DlpackElement + DeviceCopy>(
        &self,
        array: &Bound<'_, PyAny>,
    ) -> PyResult<&DeviceBuffer<T>> {
        Ok(self.buffer(array, false)?)
    }

    /// An array, for kernels to write. It must not overlap another that the scope has borrowed.
    pub fn borrow_mut<T: DlpackElement + DeviceCopy>(
        &self,
        array: &Bound<'_, PyAny>,
    ) -> PyResult<&mut DeviceRange<T>> {
        Ok(self.buffer::<T>(array, true)?)
    }

    fn buffer<T: DlpackElement + DeviceCopy>(
        &self,
        object: &Bound<'_, PyAny>,
        is_written: bool,
    ) -> PyResult<&mut DeviceBuffer<T>> {
        let array = Array::import::<T>(object, self.place, &self.consumer, is_written)?;
        if self.arrays.borrow().iter().any(|other| other.conflicts_with(&array)) {
            return Err(PyValueError::new_err("an array that is written must not overlap another"));
        }
        let (address, len) = (array.bytes.start, array.len);
        self.arrays.borrow_mut().push(array);

        let borrowed = if self.place == Place::Host {
            self.consumer.must_wait.set(true);
            let start = if len == 0 { std::ptr::dangling_mut() } else { address as *mut T };
            // SAFETY: the array has these elements, aligned, and lives as long as `self`.
            let elements = unsafe { slice::from_raw_parts(start, len) };
            let buffer = DeviceBuffer::from_host(self.stream(), elements).map_err(failure)?;
            let write_back: WriteBack = Box::new(move |buffer, stream| {
                let buffer: &DeviceBuffer<T> = buffer.downcast_ref().expect("it is made above");
                // SAFETY: likewise. It is writable, and no other array of the scope overlaps it.
                buffer.copy_to_host(stream, unsafe { slice::from_raw_parts_mut(start, len) })
            });
            let write_back = is_written.then_some(write_back);
            Borrowed { buffer: Box::new(buffer), _loan: None, write_back }
        } else {
            // SAFETY: the array is on the stream's device, and importing it made it ready there. Its
            // library either queues its later work on this stream, or is waited for in `finish`.
            let lent = unsafe { Loan::borrow(address, len, self.stream()) };
            let (buffer, loan): (DeviceBuffer<T>, _) = lent.map_err(failure)?;
            Borrowed { buffer: Box::new(buffer), _loan: Some(loan), write_back: None }
        };
        Ok(self.buffers.alloc(borrowed).buffer.downcast_mut().expect("it is made above"))
    }

    /// Hands the arrays back, with the kernels' results in them.
    fn finish(&mut self, py: Python<'_>) -> Result<(), DriverError> {
        let mut buffers = std::mem::take(&mut self.buffers).into_vec();
        // Ending a loan makes our stream wait for any other that used the buffer.
        buffers.retain(|borrowed| borrowed.write_back.is_some());
        let stream = &*self.consumer.stream;
        if self.consumer.must_wait.take() {
            py.detach(|| stream.synchronize())?;
        }
        buffers.into_iter().try_for_each(|Borrowed { buffer, write_back, .. }| {
            write_back.map_or(Ok(()), |write_back| write_back(&*buffer, stream))
        })
    }
}

impl Drop for Scope {
    /// After an error too, no kernel may be using an array when its library has it back.
    fn drop(&mut self) {
        self.buffers = Arena::with_capacity(0);
        if self.consumer.must_wait.get() {
            self.stream().context().record_err(self.stream().synchronize());
        }
    }
}
