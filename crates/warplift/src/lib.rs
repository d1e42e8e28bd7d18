//! GPU kernels in ordinary Rust, on the stable toolchain.
//!
//! Use [parallel iterators](iter), or write kernels beside the host code that launches them. Build with
//! `cargo warplift run`:
//!
//! ```no_run
//! use warplift::prelude::*;
//!
//! #[cuda_module]
//! mod kernels {
//!     use super::*;
//!
//!     #[kernel]
//!     pub fn scale(input: &[f32], factor: f32, mut output: DisjointSlice<f32>) {
//!         if let Some((index, element)) = output.mine() {
//!             *element = input[index] * factor;
//!         }
//!     }
//! }
//!
//! fn main() -> warplift::Result {
//!     let ctx = CudaContext::new(0)?;
//!     let stream = ctx.default_stream();
//!     let kernels = kernels::LoadedModule::new(&ctx)?;
//!     let input = DeviceBuffer::from_host(&stream, &[1.0, 2.0, 3.0])?;
//!     let mut output = DeviceBuffer::zeroed(&stream, 3)?;
//!     kernels.scale_checked(&stream, Auto, &input, 2.0, &mut output)?;
//!     assert_eq!(output.to_host_vec(&stream)?, [2.0, 4.0, 6.0]);
//!     Ok(())
//! }
//! ```
//!
#![doc = include_str!("../doc/overview.md")]

// The macros' output names this crate.
extern crate self as warplift;

#[doc(hidden)]
pub mod __private;
pub mod algorithms;
pub mod iter;
pub mod tile;

pub use warplift_device::*;
pub use warplift_macros::*;
pub use warplift_runtime::*;

/// The examples of the macros, whose own crate can't depend on this one.
#[cfg(doctest)]
#[doc = include_str!("../../warplift-macros/doc/constant.md")]
#[doc = include_str!("../../warplift-macros/doc/cuda_module.md")]
#[doc = include_str!("../../warplift-macros/doc/device.md")]
#[doc = include_str!("../../warplift-macros/doc/gpu_printf.md")]
#[doc = include_str!("../../warplift-macros/doc/kernel.md")]
#[doc = include_str!("../../warplift-macros/doc/launch_contract.md")]
#[doc = include_str!("../../warplift-macros/doc/outputs.md")]
mod macro_examples {}

/// The names that most programs use.
pub mod prelude {
    pub use warplift_macros::{
        cluster_launch, constant, cooperative_launch, cuda_module, device, gpu_printf, kernel,
        launch_bounds, launch_contract,
    };

    #[cfg(feature = "ndarray")]
    pub use crate::ToNdarray;
    pub use crate::algorithms::ParSort;
    pub use crate::autotune;
    pub use crate::iter::{IntoParIter, ParRange, ParShaped, ParShapedMut, ParSlice, ParSliceMut};
    pub use crate::{AppendQueue, Appender, Cells, NdCells, Offsets, QueueView, WHOLE};
    pub use crate::{
        Auto, ConstantMemory, CudaContext, CudaStream, DeviceBuffer, DeviceCopy, DeviceRange,
        DisjointSlice, DriverError, DynamicSharedArray, DynamicSharedCells, GpuContext, GpuStream,
        LaunchConfig, LaunchConfig1D, LaunchConfig2D, LaunchConfig3D, LaunchContractError,
        RowWidth, SharedArray, SharedCells, Uniform, View, block, on_device, shared, sync_threads,
        thread, warp,
    };
    pub use crate::{BlockRows, Index1D, Index2D, Runtime2DIndex, WarpIndex};
    pub use crate::{
        Chunks, Elements, NdBuffer, NdView, Outputs, PerBlock, PerWarp, Rows, Runs, Tiles,
    };
}
