//! Flash attention on tiles, checked against the same sums in `f64`.
//!
//! `cargo warplift run --example attention`

#![forbid(unsafe_code)]

mod kernel;

use kernel::{SIZE, kernels};
use warplift::prelude::*;
use warplift::tile::{Matrix, Output, bf16};

const HEADS: usize = 2;

fn main() -> warplift::Result {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    let kernels = kernels::LoadedModule::new(&ctx)?;
    let mut random = fastrand::Rng::with_seed(1);

    for tokens in [1, 77, 400] {
        let extents = [HEADS, tokens, SIZE];
        let mut number = |_| bf16::from_f32(4.0 * random.f32() - 2.0);
        let inputs = [(); 3].map(|()| Vec::from_iter((0..HEADS * tokens * SIZE).map(&mut number)));
        let [q, k, v] = inputs.each_ref().map(|input| DeviceBuffer::from_host(&stream, input));
        let (q, k, v) = (q?, k?, v?);
        let [q, k, v] =
            [&q, &k, &v].map(|input| Matrix::new(&stream, input.view().shaped(extents)?));
        let mut out = NdBuffer::zeroed(&stream, extents)?;

        let output = Output::new(&stream, out.output())?;
        kernels.attention_checked(&stream, Auto, q?.tiles()?, k?.tiles()?, v?.tiles()?, output)?;

        let out = out.flat().to_host_vec(&stream)?;
        let rows = out.chunks(SIZE).enumerate();
        let pairs = rows.flat_map(|(row, got)| got.iter().zip(reference(&inputs, tokens, row)));
        let errors = Vec::from_iter(pairs.map(|(got, expected)| (got.to_f64() - expected).abs()));
        let worst = errors.iter().copied().fold(0.0, f64::max);
        println!("{tokens} tokens on {}: the greatest error is {worst:.4}", ctx.arch());
        // The weights and the result are each rounded to 8 bits, and the values are below 2.
        assert!(errors.iter().all(|&error| error < 2.0 / 256.0 * 2.0));
    }
    Ok(())
}

/// One row of the result.
fn reference(inputs: &[Vec<bf16>; 3], tokens: usize, row: usize) -> [f64; SIZE] {
    let [q, k, v] =
        inputs.each_ref().map(|input| move |row: usize, at: usize| input[row * SIZE + at].to_f64());
    let seen = row - row % tokens..=row;
    let score = |key| (0..SIZE).map(|at| q(row, at) * k(key, at)).sum::<f64>();
    let weights = Vec::from_iter(seen.map(|key| (key, (score(key) / (SIZE as f64).sqrt()).exp())));
    let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
    std::array::from_fn(|at| weights.iter().map(|&(key, weight)| weight * v(key, at) / total).sum())
}
