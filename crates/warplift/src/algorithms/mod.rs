//! Sorts, searches, and reductions by key or by segment, for every target.
//!
//! ```no_run
//! use warplift::prelude::*;
//!
//! fn main() -> Result<(), warplift::Error> {
//!     let stream = CudaContext::new(0)?.default_stream();
//!     let mut sales = DeviceBuffer::from_host(&stream, &[(7_u32, 1.5_f32), (3, 2.0), (7, 0.5)])?;
//!     sales.par_sort_by_key(|&(shop, _)| shop)?;
//!     let shops = sales.par_iter().map(|&(shop, _)| shop);
//!     let prices = sales.par_iter().map(|&(_, price)| price);
//!     let (shops, takings) = prices.reduce_by_key(shops, || 0.0, |a, b| a + b)?;
//!     assert_eq!(shops.to_host_vec(&stream)?, [3, 7]);
//!     assert_eq!(takings.to_host_vec(&stream)?, [2.0, 2.0]);
//!     Ok(())
//! }
//! ```
//!
//! [`ParSort`] has the sorts. The rest are methods of [`ParIter`](crate::iter::ParIter), and so are fused
//! with the adaptors before them.
//!
#![doc = include_str!("../../doc/algorithms.md")]
// A kernel's parameter that holds the user's code is called `closure`, which is how a launch that refuses
// a borrow then names it.

// A kernel's parameters are its launch's. Its arrays are registers, which unrolled loops index.
#![allow(clippy::too_many_arguments, clippy::needless_range_loop)]

mod index;
mod runs;
mod scatter;
mod search;
mod sort;
mod top_k;

use warplift_device::__private::end_if_faulted;

pub use self::index::AsIndex;
pub use self::sort::{ParSort, RadixKey, Sorting};
use crate::iter::ParSliceMut;
use crate::{CudaStream, DeviceRange, Error};

/// Room for a key or a value. A tile's length is chosen by the larger.
#[derive(Clone, Copy)]
#[repr(C)]
union Either<K: Copy, V: Copy> {
    key: K,
    value: V,
}

/// Fills `to` from the start of some scratch memory. Unlike the driver's copy, it does nothing after a
/// panic, which may have left that memory unwritten.
fn copy_from_scratch<T: Copy + Send>(
    stream: &CudaStream,
    from: &mut DeviceRange<T>,
    to: &mut DeviceRange<T>,
) -> Result<(), Error> {
    to.par_iter_mut().zip(from).on(stream).for_each(|(to, from)| {
        end_if_faulted();
        *to = *from;
    })
}
