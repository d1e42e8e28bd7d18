//! The one error that every other converts to.

use std::fmt;

use warplift_device::ViewError;

use crate::asynchronous::DeviceError;
use crate::error::EmbeddedModuleError;
use crate::{DeviceBuffer, DriverError, LaunchContractError};

/// A result whose error is [`Error`].
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Any failure in Warplift. `?` converts each of its other errors to this one.
///
/// `Debug` shows the same message as `Display`, so a `main` that returns it prints a kernel's panic
/// as it would any other.
///
/// ```no_run
/// use warplift_runtime::{CudaContext, DeviceBuffer, Error};
///
/// fn main() -> Result<(), Error> {
///     let stream = CudaContext::new(0)?.default_stream();
///     let buffer = DeviceBuffer::from_host(&stream, &[1.0; 6])?;
///     let matrix = buffer.view().shaped([2, 3])?;
///     assert_eq!(matrix.extents(), [2, 3]);
///     Ok(())
/// }
/// ```
///
#[doc = include_str!("../doc/error.md")]
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A call to the device failed, or a kernel did. Every panic in a kernel is one of these.
    #[error(transparent)]
    Driver(#[from] DriverError),
    /// A launch was refused.
    #[error(transparent)]
    Launch(LaunchContractError),
    /// A range, a shape or a cast does not suit its view.
    #[error(transparent)]
    View(#[from] ViewError),
    /// A lazy operation was refused, or had no stream to run on.
    #[error(transparent)]
    Operation(DeviceError),
    /// A buffer's length does not suit the call.
    #[error("`{parameter}` has {len} elements, and must have {needed}")]
    Length {
        /// The parameter's name.
        parameter: &'static str,
        /// The elements that it has.
        len: usize,
        /// The elements that it must have.
        needed: usize,
    },
    /// An array's shape does not suit the call.
    #[error("`{parameter}` has {extent} indices along axis {axis}, and must have {needed}")]
    Extent {
        /// The parameter's name.
        parameter: &'static str,
        /// The axis that is wrong.
        axis: usize,
        /// The indices that it has.
        extent: usize,
        /// The indices that it must have.
        needed: usize,
    },
    /// An argument is none that the call takes.
    #[error("`{parameter}` must {rule}")]
    Argument {
        /// The parameter's name.
        parameter: &'static str,
        /// What is asked of it.
        rule: &'static str,
    },
    /// A size is past what the kernels can count to.
    #[error("`{parameter}` must be at most {most}")]
    TooLarge {
        /// The size's name.
        parameter: &'static str,
        /// The most that it may be.
        most: usize,
    },
    /// An [`AppendQueue`](crate::AppendQueue) was given more elements than it holds.
    #[error("the queue overflowed: {needed} elements were pushed, and it holds {capacity}")]
    QueueOverflow {
        /// The capacity that would have been enough.
        needed: usize,
        /// The capacity that it has.
        capacity: usize,
    },
}

impl Error {
    /// Refuses a parameter whose `len` is not the one `needed`.
    #[doc(hidden)]
    pub fn check_len(parameter: &'static str, len: usize, needed: usize) -> Result {
        if len == needed { Ok(()) } else { Err(Self::Length { parameter, len, needed }) }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<LaunchContractError> for Error {
    fn from(error: LaunchContractError) -> Self {
        match error {
            LaunchContractError::Driver(error) => Self::Driver(error),
            refusal => Self::Launch(refusal),
        }
    }
}

impl From<DeviceError> for Error {
    fn from(error: DeviceError) -> Self {
        match error {
            DeviceError::Driver(error) => Self::Driver(error),
            other => Self::Operation(other),
        }
    }
}

impl From<EmbeddedModuleError> for Error {
    fn from(error: EmbeddedModuleError) -> Self {
        Self::Driver(error.into())
    }
}

/// [`cast_chunks`](DeviceBuffer::cast_chunks) gives its buffer back when it fails.
impl<T> From<DeviceBuffer<T>> for Error {
    fn from(buffer: DeviceBuffer<T>) -> Self {
        Self::Driver(DriverError::invalid(format_args!(
            "a buffer of {} bytes does not divide into the new elements, or is not aligned for them",
            buffer.num_bytes()
        )))
    }
}
