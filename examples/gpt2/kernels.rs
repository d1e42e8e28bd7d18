//! The small kernels between the matrix products.
//!
//! A pass works on the last tokens of a sequence, one in each row. The sequence's length is in device
//! memory, as `len[0]`, so the same launches serve every step of decoding.

use warplift::prelude::*;
use warplift::tile::f16;

pub const THREADS: usize = 256;

#[cuda_module]
pub mod device {
    use super::*;

    /// Adds the embeddings of each row's token and position.
    #[kernel(dependent_launch)]
    #[launch_contract(domain = 1, block = (THREADS, 1, 1))]
    pub fn embed(
        tokens: &[u32],
        len: &[u32],
        rows: usize,
        embeddings: NdView<f16, 2>,
        positions: NdView<f32, 2>,
        mut out: DisjointSlice<f32, Rows<2, PerBlock>>,
    ) {
        let Some(([row, _], elements)) = out.mine() else { return };
        let position = len[0] as usize - rows + row;
        let token = tokens[position] as usize;
        for ([_, column], element) in elements {
            *element = embeddings[[token, column]].to_f32() + positions[[position, column]];
        }
    }

    /// Brings each row to mean 0 and variance 1, then scales and shifts it.
    #[kernel(dependent_launch)]
    #[launch_contract(domain = 1, block = (THREADS, 1, 1))]
    pub fn layer_norm(
        x: NdView<f32, 2>,
        scale: &[f32],
        shift: &[f32],
        epsilon: f32,
        mut out: DisjointSlice<f16, Rows<2, PerBlock>>,
    ) {
        let Some(([row, _], elements)) = out.mine() else { return };
        let width = x.extents()[1];
        let own = || {
            (thread::threadIdx_x() as usize..width).step_by(THREADS).map(|column| x[[row, column]])
        };
        let mean = block::reduce(own().sum::<f32>(), |a, b| a + b) / width as f32;
        let squares = own().map(|value| (value - mean) * (value - mean)).sum::<f32>();
        let variance = block::reduce(squares, |a, b| a + b) / width as f32;
        let factor = (variance + epsilon).sqrt().recip();
        for ([_, column], element) in elements {
            *element =
                f16::from_f32((x[[row, column]] - mean) * factor * scale[column] + shift[column]);
        }
    }

    /// Copies `new` to the last rows in use of `cache`. A thread has one element.
    #[kernel(dependent_launch)]
    pub fn append(new: NdView<f16, 2>, len: &[u32], cache: NdCells<f16, 2>) {
        let ([rows, width], at) = (new.extents(), thread::index_1d().get());
        let (row, column) = (at / width, at % width);
        if row < rows {
            cache.set([len[0] as usize - rows + row, column], new[[row, column]]);
        }
    }

    /// Adds the first token with the greatest logit to the sequence, or `u32::MAX` if that is not finite.
    /// It runs as one block.
    #[kernel(dependent_launch)]
    pub fn choose(logits: &[f32], tokens: Cells<u32>, len: Cells<u32>) {
        let thread = thread::threadIdx_x() as usize;
        let (mut best, mut token) = (f32::NEG_INFINITY, u32::MAX);
        for at in (thread..logits.len()).step_by(thread::blockDim_x() as usize) {
            if logits[at] > best {
                (best, token) = (logits[at], at as u32);
            }
        }
        let is_best = block::reduce(best, f32::max) == best && best.is_finite();
        let token = block::reduce(if is_best { token } else { u32::MAX }, u32::min);
        if thread == 0 {
            tokens.set(len.get(0) as usize, token);
            len.set(0, len.get(0) + 1);
        }
    }
}
