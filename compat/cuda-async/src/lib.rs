//! Warplift's lazy operations, under the name that cuda-oxide programs use.

pub mod device_box;

pub use warplift::asynchronous::{
    device_context, device_future, device_operation, error, launch, scheduling_policies, unzip, zip,
};
