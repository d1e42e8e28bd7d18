//! Parallel iterators, with rayon's names and meanings. A chain becomes one kernel.
//!
//! ```no_run
//! use warplift::prelude::*;
//!
//! fn main() -> Result<(), warplift::Error> {
//!     let stream = CudaContext::new(0)?.default_stream();
//!     let x = DeviceBuffer::from_host(&stream, &[1.0_f32, 2.0, 3.0])?;
//!     let mut y = DeviceBuffer::from_host(&stream, &[10.0_f32, 20.0, 30.0])?;
//!     let a = 2.0;
//!     y.par_iter_mut().zip(&x).for_each(move |(y, x)| *y += a * x)?;
//!     let dot: f32 = x.par_iter().zip(&y).map(|(x, y)| x * y).sum()?;
//!     assert_eq!(dot, 168.0);
//!     Ok(())
//! }
//! ```
//!
//! The traits here start a chain, and [`ParIter`] has its adaptors and consumers.
//!
#![doc = include_str!("../../doc/iter.md")]

mod adaptors;
pub(crate) mod consumers;
pub(crate) mod launch;
pub(crate) mod producer;
pub(crate) mod sources;
pub(crate) mod tile;
pub(crate) mod tile_state;

use std::fmt;

pub use self::adaptors::{Filter, FilterMap, FlatMapIter, Map};
pub use self::consumers::{FromParIter, HostValue};
use self::launch::Placement;
pub use self::producer::{Indexed, Producer};
pub use self::sources::{
    Indices, IntoParIter, ParRange, ParShaped, ParShapedMut, ParSlice, ParSliceMut,
};
use crate::{CudaStream, Error};

/// A parallel iterator on a GPU. `P` says what its items are, and nothing runs until it is consumed.
///
/// Closures run on the device, so they must be `Copy` and capture by `move`. They reach other buffers
/// through [views](crate::View). A consumer that returns a number waits for it, and the others only
/// queue their work, in order with every other use of their buffers.
///
/// ```no_run
/// use warplift::iter::{ParIter, Producer};
/// use warplift::prelude::*;
///
/// fn norm(values: ParIter<impl Producer<Item = f32>>) -> Result<f32, warplift::Error> {
///     values.map(|value| value * value).sum().map(f32::sqrt)
/// }
/// ```
#[must_use = "a parallel iterator does nothing until it is consumed"]
pub struct ParIter<'a, P> {
    /// It is `Copy`, as a kernel's parameter must be. That this struct is not keeps a mutable item
    /// from being handed out twice.
    producer: P,
    /// How many positions the source has, or why the chain can't run.
    len: Result<usize, Error>,
    placement: Placement<'a>,
}

impl<'a, P> ParIter<'a, P> {
    /// Runs the chain on `stream`, and not on that of its first buffer.
    pub fn on(self, stream: &'a CudaStream) -> Self {
        Self { placement: Placement::Named(stream), ..self }
    }

    /// The same positions, with other items.
    fn adapt<Q>(self, adapt: impl FnOnce(P) -> Q) -> ParIter<'a, Q> {
        ParIter { producer: adapt(self.producer), len: self.len, placement: self.placement }
    }
}

impl<P> fmt::Debug for ParIter<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParIter").field("len", &self.len).finish_non_exhaustive()
    }
}
