//! Lazy operations, which compose into chains and can be awaited on any executor.
//!
//! Nothing reaches a device until a [`DeviceOperation`] is awaited or `sync` is called. Then it
//! takes one stream from its device's pool, and all its steps are queued there with no wait between
//! them. With the feature `async`, a `#[cuda_module]` has a lazy form of each launch.
//!
#![doc = include_str!("../../doc/asynchronous.md")]

pub mod device_context;
pub mod device_future;
pub mod device_operation;
pub mod error;
pub mod launch;
pub mod scheduling_policies;

mod transfers;

pub use self::device_future::DeviceFuture;
pub use self::device_operation::{
    DeviceOperation, ExecutionContext, unzip, value, with_context, zip,
};
pub use self::error::DeviceError;
pub use self::launch::{
    AsyncKernelLaunch, KernelSliceArg, KernelSliceArgMut, OwnedAsyncKernelLaunch, RowWidthOwned,
};
pub use self::transfers::{download, upload, zeros};
