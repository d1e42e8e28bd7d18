//! Flash attention: `softmax(q * kᵀ * scale) * v`, in one pass, without storing the scores.
//!
//! ```no_run
//! # use warplift::prelude::*;
//! use warplift::tile::bf16;
//! use warplift_algo::attention::Attention;
//!
//! /// Each array's axes are the batch, the head, the token and the head's elements.
//! fn prefill(stream: &CudaStream, [q, k, v]: [&NdBuffer<bf16, 4>; 3], out: &mut NdBuffer<bf16, 4>) -> warplift::Result {
//!     Attention::new(q.view(), k.view(), v.view(), out.output()).causal().run(stream)
//! }
//!
//! /// One new token for each sequence, whose cache holds `lengths` keys and values.
//! fn decode(
//!     stream: &CudaStream,
//!     [q, keys, values]: [&NdBuffer<bf16, 4>; 3],
//!     lengths: &DeviceBuffer<u32>,
//!     out: &mut NdBuffer<bf16, 4>,
//! ) -> warplift::Result {
//!     Attention::new(q.view(), keys.view(), values.view(), out.output()).lengths(lengths.view()).run(stream)
//! }
//! ```
//!
//! - The views may have any strides, so `split_axis` and `permuted` can pick heads out of a projection's rows.
//!   One that [`Matrix`] can't read in place is first copied, into the stream's scratch memory.
//! - `k` and `v` may have fewer heads than `q`. Each then serves an equal group of consecutive query heads.
//! - A head has up to 128 elements. One of up to 64 costs as much as 64, and a larger one as much as 128.
//! - Scores and sums are `f32`s. The weights are rounded to the elements' type before they multiply `v`.
//! - A query that sees no key gets zeros.
//!
//! With one query for each head, the heads of a group share each load of their keys. A long cache is then
//! split among the multiprocessors, and a second kernel joins the parts.

mod kernel;

use std::f32::consts::LOG2_E;

use kernel::{Problem, kernels};
use warplift::prelude::*;
use warplift::tile::{Matrix, Number, Output};
use warplift::{NdOutput, Result, maths::fast};

use crate::gemm::Half;
use crate::{Error, check_extents};

const LARGEST_HEAD: usize = 128;
/// A part of a cache has at least this many keys.
const LEAST_KEYS: usize = 256;

/// Attention that is not yet queued.
#[must_use = "nothing happens until it is `run`"]
pub struct Attention<'a, T> {
    q: NdView<'a, T, 4>,
    k: NdView<'a, T, 4>,
    v: NdView<'a, T, 4>,
    out: NdOutput<'a, T, 4>,
    scale: f32,
    is_causal: bool,
    lengths: Option<View<'a, u32>>,
}

impl<'a, T: Half> Attention<'a, T> {
    /// Each query attends to every key of its sequence. `out` has the extents of `q`, and `v` those of `k`.
    pub fn new(
        q: NdView<'a, T, 4>,
        k: NdView<'a, T, 4>,
        v: NdView<'a, T, 4>,
        out: NdOutput<'a, T, 4>,
    ) -> Self {
        let scale = (q.extents()[3].max(1) as f32).sqrt().recip();
        Self { q, k, v, out, scale, is_causal: false, lengths: None }
    }

    /// Hides later keys from each query. The queries are the *last* tokens of their sequence, so the last sees
    /// every key. PyTorch's `is_causal` takes them to be the first, which differs if there are more keys.
    ///
    /// A hidden value has the weight 0, as in PyTorch, so one that is infinite or NaN can still make a result NaN.
    pub fn causal(self) -> Self {
        Self { is_causal: true, ..self }
    }

    /// Multiplies the scores by this positive number, in place of one over the root of a head's size.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// Uses only so many keys of each sequence, and never reads the rest. The device reads the lengths, so a
    /// graph that is replayed sees them grow. The kernel panics if one is more than `k` has.
    pub fn lengths(self, lengths: View<'a, u32>) -> Self {
        Self { lengths: Some(lengths), ..self }
    }

    /// Queues it, and does not wait. It is an error if the extents do not agree.
    pub fn run(self, stream: &CudaStream) -> Result {
        self.check()?;
        let Self { mut q, k, v, mut out, scale, mut is_causal, lengths } = self;
        if out.shape().is_empty() {
            return Ok(());
        }
        let ([_, heads, queries, size], kv_heads) = (q.extents(), k.extents()[1]);
        let mut group = heads / kv_heads;
        if queries == 1 {
            q = q.index_axis(2, 0)?.split_axis(1, [kv_heads, group])?;
            out = out.index_axis(2, 0)?.split_axis(1, [kv_heads, group])?;
            (group, is_causal) = (1, false);
        }
        let (scale, group, lengths) = (scale * LOG2_E, group as u32, lengths.unwrap_or_default());
        let launch = Launch {
            stream,
            keys: k.extents()[2],
            inputs: [Matrix::new(stream, q)?, Matrix::new(stream, k)?, Matrix::new(stream, v)?],
            problem: Problem { scale, is_causal, group, splits: 1, lengths, totals: None },
        };
        // Only sm_90a has room for two stages of the longer tiles of keys.
        let is_hopper = stream.context().compute_capability()? == (9, 0);
        match (out.extents()[2] <= 64, size <= 64) {
            (true, true) => launch.few_queries::<64>(out),
            (true, false) => launch.few_queries::<128>(out),
            (false, true) => launch.tiles::<T, 128, 128, 64>(out, launch.problem),
            (false, false) if is_hopper => launch.tiles::<T, 128, 128, 128>(out, launch.problem),
            (false, false) => launch.tiles::<T, 128, 64, 128>(out, launch.problem),
        }
    }

    fn check(&self) -> Result {
        let ([batches, heads, _, size], [_, kv_heads, keys, _]) =
            (self.q.extents(), self.k.extents());
        check_extents("k", self.k.extents(), [batches, kv_heads, keys, size])?;
        check_extents("v", self.v.extents(), self.k.extents())?;
        check_extents("out", self.out.extents(), self.q.extents())?;
        self.lengths
            .map_or(Ok(()), |lengths| Error::check_len("lengths", lengths.len(), batches))?;
        if size > LARGEST_HEAD {
            Err(Error::TooLarge { parameter: "a head's size", most: LARGEST_HEAD })
        } else if !heads.is_multiple_of(kv_heads) {
            Err(Error::Argument {
                parameter: "q",
                rule: "have a multiple of the heads that `k` has",
            })
        } else if !(self.scale.is_normal() && self.scale > 0.0) {
            Err(Error::Argument { parameter: "scale", rule: "be positive and finite" })
        } else {
            Ok(())
        }
    }
}

struct Launch<'a, T> {
    stream: &'a CudaStream,
    keys: usize,
    inputs: [Matrix<'a, T, 4>; 3],
    problem: Problem<'a>,
}

impl<T: Half> Launch<'_, T> {
    fn tiles<O: Number, const R: usize, const N: usize, const SIZE: usize>(
        &self,
        out: NdOutput<O, 4>,
        problem: Problem,
    ) -> Result {
        let (Self { stream, inputs: [q, k, v], .. }, out) = (self, Output::new(self.stream, out)?);
        let module = kernels::LoadedModule::new(stream.context())?;
        let (q, k, v) = (q.tiles()?, k.tiles()?, v.tiles()?);
        Ok(module.attention_checked::<T, O, R, N, SIZE>(stream, Auto, q, k, v, out, problem)?)
    }

    /// With one tile of queries for each head, only splitting the keys may fill the GPU.
    fn few_queries<const SIZE: usize>(&self, out: NdOutput<T, 4>) -> Result {
        let [batches, heads, queries, size] = out.extents();
        let wanted = 2 * self.stream.context().multiprocessor_count()? as usize / (batches * heads);
        let splits = wanted.min(self.keys / LEAST_KEYS);
        if splits <= 1 {
            return self.tiles::<T, 64, 64, SIZE>(out, self.problem);
        }
        let (rows, len) = (batches * heads * queries, out.shape().len());
        let mut parts = self.stream.scratch::<f32>(splits * len)?;
        let mut totals = self.stream.scratch::<[f32; 2]>(splits * rows)?;
        let cells = totals.cells().shaped([splits * batches, heads, queries])?;
        let problem = Problem { splits: splits as u32, totals: Some(cells), ..self.problem };
        self.tiles::<f32, 64, 64, SIZE>(
            parts.output().shaped([splits * batches, heads, queries, size])?,
            problem,
        )?;

        let (parts, totals) = (parts.view(), totals.view());
        out.par_iter_mut().on(self.stream).enumerate().for_each(move |(at, element)| {
            let total = |split: usize| totals[split * rows + at / size];
            let most = (0..splits).map(|split| total(split)[0]).fold(f32::MIN, f32::max);
            let (mut sum, mut weights) = (0.0, 0.0);
            for split in 0..splits {
                let [max, total] = total(split);
                let weight = total * fast::exp2(max - most);
                (sum, weights) = (sum + weight * parts[split * len + at], weights + weight);
            }
            *element = T::from_f32(if weights == 0.0 { 0.0 } else { sum / weights });
        })
    }
}
