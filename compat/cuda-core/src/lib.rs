//! Warplift's runtime, under the name that cuda-oxide programs use.

#[doc(hidden)]
pub use warplift::__private;
pub use warplift::DeviceCopy;
pub use warplift_runtime::*;
