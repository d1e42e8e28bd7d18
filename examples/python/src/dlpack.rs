//! Borrows an array of floats through DLPack 1, which NumPy, CuPy, PyTorch and JAX all speak.

use std::slice;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_HOST: i32 = 3;
const CUDA_MANAGED: i32 = 13;
const FLOAT32: Element = Element { code: 2, bits: 32, lanes: 1 };
const READ_ONLY: u64 = 1;
const COPIED: u64 = 2;

#[derive(PartialEq)]
#[repr(C)]
struct Element {
    code: u8,
    bits: u8,
    lanes: u16,
}

/// `DLManagedTensorVersioned`, with its `DLTensor` written out.
#[repr(C)]
struct Tensor {
    version: [u32; 2],
    owner: [usize; 2],
    flags: u64,
    data: u64,
    device: [i32; 2],
    rank: i32,
    element: Element,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// Where an array is.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Host,
    Gpu(usize),
}

impl Place {
    pub fn of(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        if !array.hasattr("__dlpack_device__")? {
            return Err(PyTypeError::new_err("expected an array that supports DLPack"));
        }
        Self::numbered(array.call_method0("__dlpack_device__")?.extract()?)
    }

    fn numbered([kind, ordinal]: [i32; 2]) -> PyResult<Self> {
        match kind {
            CPU | CUDA_HOST => Ok(Self::Host),
            CUDA | CUDA_MANAGED => Ok(Self::Gpu(ordinal.try_into()?)),
            _ => Err(PyValueError::new_err("the array is on neither the host nor a CUDA GPU")),
        }
    }
}

/// Writable, contiguous floats.
pub struct Array<'py> {
    pub address: u64,
    pub len: usize,
    /// We never mark it as used, so it releases the array when it is dropped.
    _capsule: Bound<'py, PyCapsule>,
}

impl<'py> Array<'py> {
    /// The array's owner makes `stream` wait for the work that it has queued on the array.
    pub fn borrow(
        array: &Bound<'py, PyAny>,
        place: Place,
        stream: Option<usize>,
    ) -> PyResult<Self> {
        let options = PyDict::new(array.py());
        options.set_item("stream", stream)?;
        options.set_item("max_version", (1, 0))?;
        let capsule =
            array.call_method("__dlpack__", (), Some(&options))?.cast_into::<PyCapsule>()?;
        let tensor = capsule.pointer_checked(Some(c"dltensor_versioned"))?.cast::<Tensor>();
        let require = |holds: bool, what: &str| match holds {
            true => Ok(()),
            false => Err(PyValueError::new_err(format!("the array must be {what}"))),
        };
        // SAFETY: a capsule of this name holds a version, and with this version a `Tensor`.
        let tensor = unsafe {
            require(tensor.cast::<u32>().read() == 1, "of DLPack 1")?;
            tensor.as_ref()
        };
        let address = tensor.data + tensor.byte_offset;
        require(Place::numbered(tensor.device)? == place, "where it says it is")?;
        require(tensor.element == FLOAT32, "of float32")?;
        require(tensor.flags & (READ_ONLY | COPIED) == 0, "writable")?;
        require(address.is_multiple_of(4), "aligned")?;

        let axes = |at: *const i64| {
            // SAFETY: each list is null, or has a number for each axis.
            (!at.is_null()).then(|| unsafe { slice::from_raw_parts(at, tensor.rank as usize) })
        };
        let shape = axes(tensor.shape).unwrap_or_default();
        let len: i64 = shape.iter().product();
        // No strides mean a contiguous, row-major array.
        let mut expected = 1;
        for (&size, &stride) in shape.iter().zip(axes(tensor.strides).unwrap_or_default()).rev() {
            require(len == 0 || size == 1 || stride == expected, "C-contiguous")?;
            expected *= size;
        }
        Ok(Self { address, len: len.try_into()?, _capsule: capsule })
    }
}
