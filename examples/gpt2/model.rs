//! GPT-2 on the device. Products take `f16`s and add them up as `f32`s, and the residual stream is `f32`.

use anyhow::{Result, ensure};
use warplift::prelude::*;
use warplift::tile::{Number, f16};
use warplift::{CudaGraph, NdOutput};
use warplift_algo::attention::Attention;
use warplift_algo::gemm::Gemm;

use crate::kernels::{THREADS, device};
use crate::weights::{Affine, Config, Layer, Weights};

struct Norm {
    scale: DeviceBuffer<f32>,
    shift: DeviceBuffer<f32>,
}

struct Linear {
    weight: NdBuffer<f16, 2>,
    bias: DeviceBuffer<f32>,
}

/// What a linear layer does with each element, once it has added the bias.
#[derive(Clone, Copy, PartialEq)]
enum Then {
    Store,
    Gelu,
    AddToOutput,
}

/// The weights and the kernels, which any number of sequences can share.
pub struct Model {
    config: Config,
    kernels: device::LoadedModule,
    gemm: Gemm,
    positions: NdBuffer<f32, 2>,
    layers: Vec<Layer<Norm, Linear>>,
    final_norm: Norm,
    head: Linear,
}

impl Model {
    pub fn upload(stream: &CudaStream, weights: &Weights) -> Result<Self> {
        let config = weights.config;
        let upload = |values: &[f32]| DeviceBuffer::from_host(stream, values);
        let norm = |own: &Affine| {
            anyhow::Ok(Norm { scale: upload(&own.weight)?, shift: upload(&own.bias)? })
        };
        let linear = |own: &Affine| {
            let halves = Vec::from_iter(own.weight.iter().copied().map(f16::from_f32));
            let extents = [own.bias.len(), halves.len() / own.bias.len()];
            let weight = NdBuffer::new(DeviceBuffer::from_host(stream, &halves)?, extents)?;
            anyhow::Ok(Linear { weight, bias: upload(&own.bias)? })
        };
        let layer = |own: &Layer| {
            Ok(Layer {
                attention_norm: norm(&own.attention_norm)?,
                qkv: linear(&own.qkv)?,
                attention_out: linear(&own.attention_out)?,
                mlp_norm: norm(&own.mlp_norm)?,
                mlp_in: linear(&own.mlp_in)?,
                mlp_out: linear(&own.mlp_out)?,
            })
        };
        Ok(Self {
            config,
            kernels: device::LoadedModule::new(stream.context())?,
            gemm: Gemm::new(stream.context())?,
            positions: NdBuffer::new(
                upload(&weights.positions)?,
                [config.n_positions, config.n_embd],
            )?,
            layers: weights.layers.iter().map(layer).collect::<Result<_>>()?,
            final_norm: norm(&weights.final_norm)?,
            head: linear(&weights.head)?,
        })
    }

    /// Queues a pass over the sequence's last `rows` tokens, which adds one more to it.
    fn forward(&self, stream: &CudaStream, state: &mut State, rows: usize) -> Result<()> {
        let State { tokens, len, caches, x, normed, qkv, attended, hidden, logits } = state;
        let (kernels, width) = (&self.kernels, self.config.n_embd);
        let heads = [self.config.n_head, width / self.config.n_head];
        let (embeddings, positions) = (self.head.weight.view(), self.positions.view());
        kernels.embed_checked(
            stream,
            Auto,
            tokens,
            len,
            rows,
            embeddings,
            positions,
            write(x, rows)?,
        )?;

        for (layer, cache) in self.layers.iter().zip(caches) {
            self.norm(stream, &layer.attention_norm, read(x, rows)?, write(normed, rows)?)?;
            self.linear(stream, &layer.qkv, read(normed, rows)?, write(qkv, rows)?, Then::Store)?;
            let new = read(qkv, rows)?.slice_axis(1, width..)?;
            let each = LaunchConfig::for_num_elems(new.shape().len().try_into()?);
            kernels.append_checked(stream, each, new, len, cache.cells())?;

            let q = read(qkv, rows)?.slice_axis(1, ..width)?;
            let (k, v) =
                (cache.view().slice_axis(1, ..width)?, cache.view().slice_axis(1, width..)?);
            // Attention's axes are the batch, the head, the token and the head's elements.
            let [q, k, v] = [q, k, v].map(|all| all.split_axis(1, heads)?.permuted([1, 0, 2]));
            let [q, k, v] = [q?, k?, v?].map(NdView::with_leading_axes);
            let out = write(attended, rows)?.split_axis(1, heads)?.permuted([1, 0, 2])?;
            Attention::new(q, k, v, out.with_leading_axes())
                .causal()
                .lengths(len.view())
                .run(stream)?;
            self.linear(
                stream,
                &layer.attention_out,
                read(attended, rows)?,
                write(x, rows)?,
                Then::AddToOutput,
            )?;

            self.norm(stream, &layer.mlp_norm, read(x, rows)?, write(normed, rows)?)?;
            self.linear(
                stream,
                &layer.mlp_in,
                read(normed, rows)?,
                write(hidden, rows)?,
                Then::Gelu,
            )?;
            self.linear(
                stream,
                &layer.mlp_out,
                read(hidden, rows)?,
                write(x, rows)?,
                Then::AddToOutput,
            )?;
        }

        // Only the last token needs logits.
        self.norm(
            stream,
            &self.final_norm,
            x.view().slice_axis(0, rows - 1..rows)?,
            write(normed, 1)?,
        )?;
        self.linear(stream, &self.head, read(normed, 1)?, logits.output(), Then::Store)?;
        let one_block = LaunchConfig {
            grid_dim: (1, 1, 1),
            block_dim: (4 * THREADS as u32, 1, 1),
            shared_mem_bytes: 0,
        };
        Ok(kernels.choose_checked(stream, one_block, logits.flat(), tokens.cells(), len.cells())?)
    }

    fn norm(
        &self,
        stream: &CudaStream,
        norm: &Norm,
        x: NdView<f32, 2>,
        out: NdOutput<f16, 2>,
    ) -> Result<()> {
        let epsilon = self.config.layer_norm_epsilon;
        Ok(self.kernels.layer_norm_checked(
            stream,
            Auto,
            x,
            &norm.scale,
            &norm.shift,
            epsilon,
            out,
        )?)
    }

    /// `x * weightᵀ + bias`, and what follows it, as one product. Each closure compiles to its own set of
    /// kernels, so all the layers share this one.
    fn linear<O: Number>(
        &self,
        stream: &CudaStream,
        linear: &Linear,
        x: NdView<f16, 2>,
        out: NdOutput<O, 2>,
        then: Then,
    ) -> Result<()> {
        let (bias, has_gelu) = (linear.bias.view(), then == Then::Gelu);
        let product = self.gemm.product(x, linear.weight.view().transposed(), out);
        let product = product.map(move |[_, column], sum| match sum + bias[column] {
            value if has_gelu => gelu(value),
            value => value,
        });
        Ok(product.accumulate(if then == Then::AddToOutput { 1.0 } else { 0.0 }).run(stream)?)
    }
}

/// GPT-2's approximation. `(1 + tanh(y)) / 2` is written as the logistic function of `2y`.
fn gelu(x: f32) -> f32 {
    use warplift::maths::fast;
    x * fast::recip(1.0 + fast::exp(-1.595_769 * (x + 0.044_715 * x * x * x)))
}

fn read<T: Copy>(all: &NdBuffer<T, 2>, rows: usize) -> Result<NdView<'_, T, 2>> {
    Ok(all.view().slice_axis(0, ..rows)?)
}

fn write<T: Copy>(all: &mut NdBuffer<T, 2>, rows: usize) -> Result<NdOutput<'_, T, 2>> {
    Ok(all.output().slice_axis(0, ..rows)?)
}

/// A sequence's device memory.
struct State {
    tokens: DeviceBuffer<u32>,
    len: DeviceBuffer<u32>,
    /// For each layer, a row for each position, with its keys and then its values.
    caches: Vec<NdBuffer<f16, 2>>,
    /// The residual stream. It and the next four have a row for each token of the prompt.
    x: NdBuffer<f32, 2>,
    normed: NdBuffer<f16, 2>,
    qkv: NdBuffer<f16, 2>,
    attended: NdBuffer<f16, 2>,
    hidden: NdBuffer<f16, 2>,
    logits: NdBuffer<f32, 2>,
}

/// A prompt and the tokens that have been added to it.
pub struct Sequence<'a> {
    model: &'a Model,
    stream: &'a CudaStream,
    state: State,
    prompt_len: usize,
    len: usize,
    /// One step of decoding.
    graph: CudaGraph,
}

impl<'a> Sequence<'a> {
    /// Makes room for `more` tokens after the prompt.
    pub fn new(
        model: &'a Model,
        stream: &'a CudaStream,
        prompt: &[u32],
        more: usize,
    ) -> Result<Self> {
        let (config, rows, width) = (&model.config, prompt.len(), model.config.n_embd);
        let halves = |rows, columns| NdBuffer::<f16, 2>::zeroed(stream, [rows, columns]);
        let caches = model.layers.iter().map(|_| halves(rows + more, 2 * width));
        let mut state = State {
            tokens: DeviceBuffer::from_host(stream, &[prompt, &vec![0; more]].concat())?,
            len: DeviceBuffer::from_host(stream, &[rows as u32])?,
            caches: caches.collect::<Result<_, _>>()?,
            x: NdBuffer::zeroed(stream, [rows, width])?,
            normed: halves(rows, width)?,
            qkv: halves(rows, 3 * width)?,
            attended: halves(rows, width)?,
            hidden: halves(rows, config.hidden())?,
            logits: NdBuffer::zeroed(stream, [1, config.vocab_size])?,
        };
        let graph = stream.context().capture(|stream| model.forward(stream, &mut state, 1))?;
        Ok(Self { model, stream, state, prompt_len: rows, len: rows, graph })
    }

    /// Adds the likeliest token, and gives it.
    pub fn advance(&mut self) -> Result<u32> {
        if self.len == self.prompt_len {
            self.model.forward(self.stream, &mut self.state, self.prompt_len)?;
        } else {
            self.graph.launch(self.stream)?;
        }
        let token = self.state.tokens.slice(self.len..=self.len)?.to_host_vec(self.stream)?[0];
        ensure!(token != u32::MAX, "the model's activations are too large for f16");
        self.len += 1;
        Ok(token)
    }

    /// Those that the last token was chosen from.
    pub fn logits(&self) -> Result<Vec<f32>> {
        Ok(self.state.logits.flat().to_host_vec(self.stream)?)
    }
}
