//! Blackwell's tensor cores, which keep their accumulators in a memory of their own.
//!
//! These instructions need sm_100a. They pass `ptxas`, but have never been run, and the simulator
//! does not have them. A name that ends in `cg2` works on a pair of blocks; a kernel can't mix those
//! with the others. The conversions and `stmatrix` here work on older GPUs too.
//!
//! A kernel that uses them is built for sm_100a. For sm_103a or sm_110a, pass `--arch`.

mod control;
mod descriptors;
mod guard;
mod multiply;
mod packing;
pub(crate) mod transfer;

pub use control::*;
pub use descriptors::*;
pub use guard::*;
pub use multiply::*;
pub use packing::*;
pub use transfer::named::*;

pub use crate::wmma::{
    stmatrix_m8n8_x2, stmatrix_m8n8_x2_trans, stmatrix_m8n8_x4, stmatrix_m8n8_x4_trans,
};
