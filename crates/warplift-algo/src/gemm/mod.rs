//! Matrix multiplication on the tensor cores, with an epilogue of your own.
//!
//! ```no_run
//! # use warplift::prelude::*;
//! use warplift_algo::gemm::{Gemm, bf16};
//!
//! /// `y = relu(x * wᵀ + bias)`, in one kernel.
//! fn layer(
//!     stream: &CudaStream,
//!     [x, w]: [&NdBuffer<bf16, 2>; 2],
//!     bias: View<f32>,
//!     y: &mut NdBuffer<f32, 2>,
//! ) -> warplift::Result {
//!     Gemm::new(stream.context())?
//!         .product(x.view(), w.view().transposed(), y.output())
//!         .map(move |[_, column], sum| (sum + bias[column]).max(0.0))
//!         .run(stream)
//! }
//! ```
//!
//! The factors hold any [`Element`], and the result any [`Number`]. Sums are `f32`s, or `i32`s for `i8`, and are
//! rounded once, after the epilogue. The same call on the same kind of GPU always gives the same bits.
//!
//! | The result has | It is computed |
//! | --- | --- |
//! | At most 8 rows, or columns | Without tensor cores, as fast as the other factor can be read |
//! | At most 32 | In tiles of 64 × 16 |
//! | More | In tiles of 64 × 64, 128 × 128 or 128 × 256, whichever fill the GPU best |
//!
//! If there are too few tiles for the GPU, each is split along `k`, and a second kernel adds up the parts.
//!
//! Any view will do, with up to 2³¹ − 1024 indices along each axis. A factor that [`Matrix`] can't read in
//! place is first copied. That copy and the parts go in the stream's [scratch](CudaStream::scratch) memory,
//! so a repeated call allocates nothing, and a graph can capture it.
//!
//! Each combination of element, result and epilogue adds its own kernels to a program's build.

mod epilogue;
mod matvec;
mod plan;
mod tiled;

use std::sync::Arc;

pub use epilogue::{Accumulated, Epilogue, Mapped, Plain, Scaled};
use plan::{Device, Method, Plan};
use warplift::prelude::*;
#[cfg(doc)]
use warplift::tile::Matrix;
use warplift::tile::{Accumulator, Element, Number};
pub use warplift::tile::{bf16, f16};
use warplift::{NdOutput, Result, TmaElement};

use crate::{Error, check_extents};

/// [`f16`](struct@f16) or [`bf16`].
pub trait Half: Element<Sum = f32> + TmaElement {}

impl Half for f16 {}
impl Half for bf16 {}

/// The sizes of `c = a * b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The rows of `a` and of `c`.
    pub m: usize,
    /// The columns of `b` and of `c`.
    pub n: usize,
    /// The columns of `a`, and the rows of `b`.
    pub k: usize,
}

/// Multiplies matrices on one device, of any kind.
#[derive(Clone, Debug)]
pub struct Gemm {
    device: Device,
}

impl Gemm {
    /// For the context's device.
    pub fn new(ctx: &Arc<CudaContext>) -> Result<Self> {
        Ok(Self { device: Device::of(ctx)? })
    }

    /// Describes `c = a * b`, which [`run`](Product::run) queues.
    ///
    /// With three axes it is a batch of products. A factor that has only one matrix is used in each of them.
    pub fn product<'a, T: Element, O: Number, const D: usize>(
        &self,
        a: NdView<'a, T, D>,
        b: NdView<'a, T, D>,
        c: NdOutput<'a, O, D>,
    ) -> Product<'a, T, O, D> {
        const { assert!(D == 2 || D == 3, "a product is of matrices, or of batches of them") };
        Product { device: self.device, a, b, c, epilogue: Plain }
    }

    /// Queues the [`product`](Self::product) of whole buffers, which are row-major. `b` has `k` rows of `n`.
    pub fn multiply<T: Half>(
        &self,
        stream: &CudaStream,
        shape: Shape,
        a: &DeviceRange<T>,
        b: &DeviceRange<T>,
        c: &mut DeviceRange<T>,
    ) -> Result {
        let Shape { m, n, k } = shape.check([a.len(), b.len(), c.len()])?;
        let (a, b) = (a.view().shaped([m, k])?, b.view().shaped([k, n])?);
        self.product(a, b, c.output().shaped([m, n])?).run(stream)
    }

    /// The same for `c = a * bᵀ`, where `b` has `n` rows of `k`, as a layer's weights usually do.
    pub fn multiply_transposed<T: Half>(
        &self,
        stream: &CudaStream,
        shape: Shape,
        a: &DeviceRange<T>,
        b: &DeviceRange<T>,
        c: &mut DeviceRange<T>,
    ) -> Result {
        let Shape { m, n, k } = shape.check([a.len(), b.len(), c.len()])?;
        let (a, b) = (a.view().shaped([m, k])?, b.view().shaped([n, k])?);
        self.product(a, b.transposed(), c.output().shaped([m, n])?).run(stream)
    }
}

impl Shape {
    fn check(self, [a, b, c]: [usize; 3]) -> Result<Self> {
        let (Self { m, n, k }, most) = (self, warplift::tile::MOST_EXTENT);
        if let Some((parameter, _)) =
            [("m", m), ("n", n), ("k", k)].into_iter().find(|size| size.1 > most)
        {
            return Err(Error::TooLarge { parameter, most });
        }
        Error::check_len("a", a, m * k)?;
        Error::check_len("b", b, k * n)?;
        Error::check_len("c", c, m * n)?;
        Ok(self)
    }
}

/// A product that is not yet queued. Its other methods each add a step to the epilogue, and the steps
/// apply to each sum in that order. BLAS's `c = α * a * b + β * c` is `.scale(α).accumulate(β)`.
#[must_use = "nothing happens until it is `run`"]
pub struct Product<'a, T, O, const D: usize, E = Plain> {
    device: Device,
    a: NdView<'a, T, D>,
    b: NdView<'a, T, D>,
    c: NdOutput<'a, O, D>,
    epilogue: E,
}

impl<'a, T: Element, O: Number, const D: usize, E: Epilogue<T::Sum>> Product<'a, T, O, D, E> {
    fn then<F>(self, wrap: impl FnOnce(E) -> F) -> Product<'a, T, O, D, F> {
        let Self { device, a, b, c, epilogue } = self;
        Product { device, a, b, c, epilogue: wrap(epilogue) }
    }

    /// Multiplies by `alpha`.
    pub fn scale(self, alpha: E::Value) -> Product<'a, T, O, D, Scaled<E, E::Value>>
    where
        E::Value: Accumulator,
    {
        self.then(|before| Scaled(before, alpha))
    }

    /// Adds `beta` times the element that is in `c`. If `beta` is 0, a NaN there is ignored.
    pub fn accumulate(self, beta: E::Value) -> Product<'a, T, O, D, Accumulated<E, E::Value>>
    where
        E::Value: Accumulator,
    {
        self.then(|before| Accumulated(before, beta))
    }

    /// Applies `f` to each element's index and value, on the device. It may read [`View`]s that it captures,
    /// and must not wait for other threads.
    pub fn map<V: Number, F>(self, f: F) -> Product<'a, T, O, D, Mapped<E, F, D>>
    where
        F: Fn([usize; D], E::Value) -> V + Copy + Send,
    {
        self.then(|before| Mapped(before, f))
    }

    /// Queues it, and does not wait. It is an error if the extents do not agree.
    pub fn run(self, stream: &CudaStream) -> Result {
        let Self { device, a, b, c, epilogue } = self;
        let [m, n, k] = [c.extents()[D - 2], c.extents()[D - 1], a.extents()[D - 1]];
        for (parameter, own, last) in [("a", a.extents(), [m, k]), ("b", b.extents(), [k, n])] {
            let mut needed = if own[0] == 1 { own } else { c.extents() };
            needed[D - 2..].copy_from_slice(&last);
            check_extents(parameter, own, needed)?;
        }
        if c.shape().is_empty() {
            return Ok(());
        }
        let (a, b, c) = (a.with_leading_axes(), b.with_leading_axes(), c.with_leading_axes::<3>());
        let Plan { is_transposed, method } = Plan::new(device, c.shape(), k * size_of::<T>());
        let job = match is_transposed {
            false => Job { stream, a, b, c, finish: Finish { epilogue, is_transposed } },
            true => {
                let axes = [0, 2, 1];
                let (a, b, c) = (b.permuted(axes)?, a.permuted(axes)?, c.permuted(axes)?);
                Job { stream, a, b, c, finish: Finish { epilogue, is_transposed } }
            }
        };
        match method {
            Method::Matvec => matvec::run(job),
            Method::Tiles(tiling) => tiled::run(job, tiling),
        }
    }
}

/// A batch of products, which may be the transposes of the user's.
struct Job<'a, T, O, E> {
    stream: &'a CudaStream,
    a: NdView<'a, T, 3>,
    b: NdView<'a, T, 3>,
    c: NdOutput<'a, O, 3>,
    finish: Finish<E>,
}

/// Turns a job's sums into the user's elements.
#[derive(Clone, Copy)]
struct Finish<E> {
    epilogue: E,
    is_transposed: bool,
}

impl<E> Finish<E> {
    #[inline(always)]
    fn apply<S, O: Number>(&self, [batch, row, column]: [usize; 3], sum: S, old: O) -> O
    where
        E: Epilogue<S>,
    {
        let index = if self.is_transposed { [batch, column, row] } else { [batch, row, column] };
        self.epilogue.apply(index, sum, old).cast()
    }
}
