//! Warplift's runtime, under the name that cuda-oxide programs use.

pub mod device_buffer;
mod element;
pub mod pinned_host_buffer;

pub use cuda_derive::DeviceCopy;
#[doc(hidden)]
pub use warplift::__private;
pub use warplift_runtime::*;

pub use self::device_buffer::DeviceBuffer;
pub use self::element::{CastElement, DeviceCopy};
pub use self::pinned_host_buffer::PinnedHostBuffer;
