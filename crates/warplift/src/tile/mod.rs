//! Tensor cores in safe code: a block loads tiles of matrices, multiplies them, and stores the result.
//!
//! ```no_run
//! use warplift::prelude::*;
//! use warplift::tile::{Input, Matrix, Output, Pipeline, bf16};
//!
//! #[cuda_module]
//! mod kernels {
//!     use super::*;
//!
//!     #[kernel]
//!     #[launch_contract(domain = 1, block = (256, 1, 1))]
//!     pub fn relu_of_product(
//!         a: Input<bf16, 128, 64>,
//!         b: Input<bf16, 64, 256>,
//!         c: Output<bf16, 128, 256>,
//!     ) {
//!         Pipeline::<4>::multiply(
//!             c,
//!             |[row, column]| a.tile([row, 0]).times(b.tile([0, column])),
//!             |out, product| out.store(product.map(|_, x| x.max(0.0)).cast()),
//!         );
//!     }
//! }
//!
//! fn run(a: &NdBuffer<bf16, 2>, b: &NdBuffer<bf16, 2>, c: &mut NdBuffer<bf16, 2>) -> warplift::Result {
//!     let stream = CudaContext::new(0)?.default_stream();
//!     let kernels = kernels::LoadedModule::new(stream.context())?;
//!     let (a, b) = (Matrix::new(&stream, a.view())?, Matrix::new(&stream, b.view())?);
//!     let c = Output::new(&stream, c.output())?;
//!     Ok(kernels.relu_of_product_checked(&stream, Auto, a.tiles()?, b.tiles()?, c)?)
//! }
//! # fn main() {}
//! ```
//!
//! | A tile in | Is a | Comes from |
//! | --- | --- | --- |
//! | Global memory, to read | [`GlobalTile`] | An [`Input`], which the host makes from a [`Matrix`] |
//! | Shared memory | [`SharedTile`] | A [`Pipeline`], or [`GlobalTile::load`] |
//! | Registers | [`Tile`] | [`Tile::product`], [`Tile::splat`] or [`GlobalTile::to_registers`] |
//! | Global memory, to write | [`OutputTile`] | An [`Output`] |
//!
//! Tiles are clipped at the edges of their matrix. A load gives zeros there, and a store writes nothing.
//!
//! # Sizes and elements
//!
//! A tile's sizes are multiples of 16, up to 256. A register tile has 64, 128, 192 or 256 rows, which
//! decide the block's [`threads`]. The kernel's `#[launch_contract]` must state that block.
//!
//! | [`Element`] | Accumulator | Left factor | Right factor |
//! | --- | --- | --- | --- |
//! | [`bf16`], [`f16`](struct@f16) | `f32` | Any [`Layout`] | Any |
//! | [`Tf32`], [`E4m3`], [`E5m2`] | `f32` | [`RowMajor`] | [`ColumnMajor`] |
//! | `i8` | `i32`, which wraps | [`RowMajor`] | [`ColumnMajor`] |
//!
//! With 8-bit elements, a factor's size along `k` is a multiple of 32.
//!
//! # Instructions
//!
//! A program holds its kernels once for each row of this table, and runs the best for its GPU.
//!
//! | GPU | Loads | Multiplies | Shared memory for a block |
//! | --- | --- | --- | --: |
//! | sm_90a | TMA | `wgmma` | 227 KiB |
//! | Any other from sm_80 | `cp.async` | `mma.sync` | 99 KiB |
//! | sm_75, AMD and OpenCL | Plain loads | Plain arithmetic | 32 KiB at most |
//!
//! Tensor cores do not round as plain arithmetic does, so the last bits of an accumulator differ from one
//! kind of GPU to another. Those of 8-bit floats keep only about 14 bits on sm_89 and sm_90a.
//!
//! # The whole block works together
//!
//! Every thread must make each call that loads, multiplies, reduces or stores a tile, and name the same
//! tile. The build fails unless the compiler can prove that, and can prove it of the kernel's barriers.
//! So such a call may depend on arguments, on a tile's index, and on what is loaded at such an index, but
//! not on `threadIdx` or on an element of a tile. No thread may return before it.
//!
//! To choose between two inputs, choose between references to them.
//!
//! A function that uses tiles is always inlined, so it can't be recursive or be called through a pointer.
//! A kernel with tiles may have [`shared!`](crate::shared!) arrays, but no dynamic shared memory. It has
//! no variants, and other loaders can't launch it.

/// A `for` over `0..$count` that is unrolled whole, so that the arrays it indexes stay in registers.
macro_rules! unrolled {
    (for $index:ident in $count:expr => $body:block) => {{
        let (mut $index, count): (u32, u32) = (0, $count);
        while $index < count {
            warplift_device::__private::unroll::<0>();
            $body
            $index = $index.wrapping_add(1);
        }
    }};
}

/// The same from any start and by any step, but never unrolled.
macro_rules! rolled {
    (for $index:ident in $start:expr, $end:expr, $step:expr => $body:block) => {{
        let (mut $index, end): (u32, u32) = ($start, $end);
        while $index < end {
            warplift_device::__private::unroll::<1>();
            $body
            $index = $index.wrapping_add($step);
        }
    }};
}

mod block;
mod copy;
mod element;
mod formats;
mod input;
mod layout;
mod matrix;
mod multiply;
mod output;
mod pipeline;
mod product;
mod registers;
mod ring;
mod rows;
mod shared;
mod store;

pub use block::threads;
pub use element::{Accumulator, Element, Number};
pub use formats::{E4m3, E5m2, Tf32};
pub use half::{bf16, f16};
pub use input::{GlobalTile, Input};
pub use layout::{AnyMajor, ColumnMajor, Layout, RowMajor};
pub use matrix::{MOST_EXTENT, Matrix};
pub use multiply::LeftFactor;
pub use output::{Output, OutputTile};
pub use pipeline::{Loads, Pipeline};
pub use product::Product;
pub use registers::Tile;
pub use rows::RowValues;
pub use shared::SharedTile;

mod sealed {
    /// Keeps other crates from implementing the traits that soundness rests on.
    pub trait Sealed {}
}
