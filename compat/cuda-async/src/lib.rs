//! Warplift's lazy operations, under the name that cuda-oxide programs use.
//!
//! The process shares its contexts, where upstream gives each thread its own. A host function is `'static`.
//!
//! | Missing | Instead |
//! | --- | --- |
//! | `DeviceOp`, `cuda_graph`, `DevicePointer`, and the rest of cuTile's side | `DeviceOperation`, and `CudaContext::capture` |
//! | Names for the types of combinators | `impl DeviceOperation` |
//! | `reclaim`, and the cache of functions | A dropped future's output is freed when its work ends |
//! | `SingleStream`, `GlobalSchedulingPolicy`, `SchedulingPolicy::init` | A stream is a policy, and so is `StreamPoolRoundRobin::with_streams` |

pub mod device_box;

pub use warplift::asynchronous::{
    device_context, device_future, device_operation, error, launch, scheduling_policies, unzip, zip,
};

/// Everything, where upstream has it from release 0.3.
pub mod simt {
    pub use crate::*;
}
