//! Memory that the threads of one block share.
//!
//! [`shared!`](crate::shared!), [`SharedCells`] and [`DynamicSharedCells`] need no `unsafe`.
//! [`SharedArray`] and [`DynamicSharedArray`] give references and pointers, and leave races to the caller.
//!
#![doc = include_str!("../../doc/shared.md")]

#[macro_use]
mod access;
mod cells;
mod raw;
pub(crate) mod slice;
pub(crate) mod storage;

pub use bytemuck::AnyBitPattern;
pub use cells::{DynamicSharedCells, SharedCells};
pub use raw::{DynamicSharedArray, SharedArray, cvta_generic_to_shared_offset};
pub use slice::SharedSlice;
pub use warplift_abi::element::AnyBytes;

pub use crate::nvidia::total_smem_size;
pub use crate::portable::dynamic_smem_size;
