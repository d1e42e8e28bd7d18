//! GEMM and attention on tensor cores, and primitives in the manner of CUB, written on the public API of `warplift` alone.
//!
//! [`gemm`] and [`attention`] are built on [`warplift::tile`]. [`Primitives`] works on whole buffers, through [`warplift::iter`] and
//! [`warplift::algorithms`].

// A kernel's parameters are its launch's. Its arrays are registers, which unrolled loops index.
#![allow(clippy::too_many_arguments, clippy::needless_range_loop)]

pub mod attention;
pub mod gemm;
mod primitives;

pub use primitives::{Element, Key, Primitives};
pub use warplift::Error;

/// Reductions and scans over a block, which are those of [`warplift::block`].
pub mod block {
    pub use warplift::block::{exclusive_scan, inclusive_scan, reduce};
}

/// Reductions and scans over a warp, which are those of [`warplift::warp`].
pub mod warp {
    pub use warplift::warp::{exclusive_scan, inclusive_scan, reduce};
}

/// Refuses an array whose extents are not those `needed`.
fn check_extents<const D: usize>(
    parameter: &'static str,
    own: [usize; D],
    needed: [usize; D],
) -> warplift::Result {
    match (0..D).find(|&axis| own[axis] != needed[axis]) {
        Some(axis) => {
            Err(Error::Extent { parameter, axis, extent: own[axis], needed: needed[axis] })
        }
        None => Ok(()),
    }
}
