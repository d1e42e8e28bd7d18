//! Imports an array through DLPack, and checks that it can be a buffer.

use std::fmt;
use std::ops::Range;

use dlpark::ffi::{DLDevice, DLDeviceType};
use dlpark::python::{DlpackStream, ImportedDlpack, dlpack_device, from_dlpack};
use dlpark::{DlpackElement, DlpackFlags};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::streams::Consumer;

/// Where an array is.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Host,
    Gpu(usize),
}

impl Place {
    pub fn of(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        if !array.hasattr("__dlpack_device__")? {
            let kind = array.get_type().name()?;
            return Err(PyTypeError::new_err(format!("a `{kind}` is not an array with DLPack")));
        }
        let DLDevice { device_type, device_id } = dlpack_device(array.as_borrowed())?;
        match device_type {
            DLDeviceType::CPU | DLDeviceType::CUDAHOST => Ok(Self::Host),
            DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Ok(Self::Gpu(device_id.try_into()?)),
            _ => Err(PyValueError::new_err("the array is on neither the host nor a CUDA GPU")),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("the host"),
            Self::Gpu(ordinal) => write!(f, "GPU {ordinal}"),
        }
    }
}

/// Contiguous elements, which stay where they are until this is dropped.
pub struct Array {
    pub bytes: Range<u64>,
    pub len: usize,
    is_written: bool,
    _tensor: ImportedDlpack,
}

impl Array {
    /// If it is on a GPU, the consumer's stream then follows the work that is queued on it.
    pub fn import<T: DlpackElement>(
        object: &Bound<'_, PyAny>,
        place: Place,
        consumer: &Consumer,
        is_written: bool,
    ) -> PyResult<Self> {
        let require = |holds: bool, what: fmt::Arguments| match holds {
            true => Ok(()),
            false => Err(PyValueError::new_err(format!("the array must be {what}"))),
        };
        let own = Place::of(object)?;
        require(own == place, format_args!("on {place}, and is on {own}"))?;
        let stream = (place != Place::Host).then_some(consumer as &dyn DlpackStream);
        let imported = from_dlpack(object.as_borrowed(), stream, None)?;
        let tensor = imported.validate().map_err(|why| PyValueError::new_err(why.to_string()))?;

        let element = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
        require(tensor.dtype().is::<T>(), format_args!("of {element}"))?;
        let is_fixed = imported.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED);
        require(!(is_written && is_fixed), format_args!("writable"))?;
        let len = tensor.num_elements();
        let is_dense =
            len == 0 || tensor.strides().is_none_or(|steps| is_row_major(tensor.shape(), steps));
        require(is_dense, format_args!("C-contiguous"))?;
        let start = tensor.data_ptr() as u64 + tensor.byte_offset();
        let is_aligned = start != 0 && start.is_multiple_of(align_of::<T>() as u64);
        require(len == 0 || is_aligned, format_args!("aligned, and have memory"))?;
        let bytes = start..start + tensor.num_bytes() as u64;
        Ok(Self { bytes, len, is_written, _tensor: imported })
    }

    /// Whether a write to either would change the other.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let (a, b) = (&self.bytes, &other.bytes);
        (self.is_written || other.is_written) && a.start.max(b.start) < a.end.min(b.end)
    }
}

/// Libraries give any stride to an axis of size 1, which `dlpark`'s own test would refuse.
fn is_row_major(shape: &[i64], strides: &[i64]) -> bool {
    let mut axes = shape.iter().zip(strides).rev().filter(|&(&size, _)| size != 1);
    axes.try_fold(1, |expected, (size, &stride)| (stride == expected).then(|| expected * size))
        .is_some()
}
