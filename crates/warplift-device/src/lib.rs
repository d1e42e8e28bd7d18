//! What Warplift kernels call.
//!
//! Programs reach this crate through `warplift`.

#![no_std]
#![cfg_attr(test, allow(unexpected_cfgs, reason = "`inventory` names systems newer than our Rust"))]

#[macro_use]
mod op;
#[macro_use]
mod substitute;
#[macro_use]
mod cells;

#[doc(hidden)]
pub mod __private;
pub mod amd;
mod assembly;
pub mod async_copy;
pub mod atomic;
pub mod barrier;
pub mod bf16;
pub mod bf16x2;
pub mod block;
mod builtins;
pub mod cache;
pub mod clc;
pub mod cluster;
pub mod constant;
pub mod convert;
pub mod cooperative_groups;
pub mod cusimd;
pub mod debug;
mod disjoint;
#[cfg(test)]
mod disjoint_tests;
pub mod dotprod;
pub mod f16;
pub mod f16x2;
pub mod f32x2;
pub mod float;
pub mod grid;
mod half_crate;
mod heap;
mod hosted;
pub mod i16x2;
pub mod int;
mod linking;
pub mod maths;
pub mod mma_frag;
mod nvidia;
mod output;
mod panic;
mod portable;
mod print;
pub mod prmt;
mod queue;
mod shape;
pub mod shared;
pub mod subgroup;
pub mod swizzle;
mod targets;
pub mod tcgen05;
pub mod thread;
mod tile_support;
pub mod tma;
mod uniform;
pub mod vector;
pub mod view;
pub mod warp;
pub mod wgmma;
pub mod wmma;
mod words;

mod sealed {
    /// Keeps other crates from implementing the traits that soundness rests on.
    pub trait Sealed {}
}

pub use barrier::{Barrier, GeneralBarrier, ManagedBarrier, TmaBarrierHandle, Uninit};
pub use cells::{CellInteger, CellNumber, Cells, NdCells};
pub use constant::ConstantMemory;
pub use disjoint::DisjointSlice;
pub use output::{
    Chunks, Elements, NdOutput, Outputs, Owner, Owners, PerBlock, PerThread, PerWarp, Rows, Runs,
    SpaceLayout, TileIter, TileMut, Tiles, WHOLE,
};
pub use portable::{threadfence, threadfence_block, threadfence_system};
pub use queue::{Appender, QueueView};
pub use shape::{NdView, Shape, Shaped};
pub use shared::{DynamicSharedArray, DynamicSharedCells, SharedArray, SharedCells, SharedSlice};
pub use substitute::on_device;
pub use targets::{Target, has_feature, target};
pub use thread::{Index1D, Index2D, Runtime2DIndex, ThreadIndex, WarpIndex, sync_threads};
pub use tma::TmaDescriptor;
pub use uniform::Uniform;
pub use view::{
    BlockRows, LinearTiles, LocalIndex32, RowMajorTiles, RuntimeRowMajorTiles, StaticView32,
    StaticViewMut32, View, ViewError,
};
pub use warplift_abi::arch::Feature;
