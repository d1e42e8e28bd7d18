//! Device, managed and page-locked memory.
//!
//! The functions here allocate and copy by raw address, in the context that the thread is bound to.
//! They check nothing, and are not ordered with the streams that use a
//! [`DeviceBuffer`](crate::DeviceBuffer).

pub mod device_buffer;
pub mod peer;
pub mod pinned_host_buffer;
pub mod vmm;

pub(crate) mod allocation;
#[cfg(feature = "ndarray")]
pub(crate) mod arrays;
pub(crate) mod buffer_view;
pub(crate) mod device_range;
pub(crate) mod exposed;
pub(crate) mod loan;
pub(crate) mod nd_buffer;
pub(crate) mod offsets;
pub(crate) mod scratch;
pub(crate) mod tma_layout;

mod cast;
mod managed;
mod raw;

pub use raw::*;
pub use scratch::Scratch;
