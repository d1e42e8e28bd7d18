//! Warplift's device library and attributes, under the name that cuda-oxide programs use.

#![no_std]

#[doc(hidden)]
pub use warplift::__private;
#[allow(deprecated, reason = "whoever uses one is warned")]
pub use warplift::{
    cluster_launch, constant, convergent, cooperative_launch, cuda_module, device, gpu_printf,
    kernel, launch_bounds, launch_contract, ptx_asm, pure, readonly,
};
pub use warplift_device::*;

/// Clocks, traps and printing.
pub mod debug {
    pub use warplift::gpu_printf;
    pub use warplift_device::debug::*;
}

pub mod cooperative_groups;
