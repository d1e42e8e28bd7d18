//! A layer of a network on tiles, `y = gelu(x * wᵀ + bias)`, checked against the same sums in `f64`.
//!
//! `cargo warplift run --example linear`

#![forbid(unsafe_code)]

use warplift::maths::fast::tanh;
use warplift::prelude::*;
use warplift::tile::{ColumnMajor, Input, Matrix, Output, Pipeline, bf16};

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1))]
    pub fn linear(
        x: Input<bf16, 128, 64>,
        w: Input<bf16, 64, 256, 2, ColumnMajor>,
        bias: &[f32],
        y: Output<bf16, 128, 256>,
    ) {
        Pipeline::<4>::multiply(
            y,
            |[row, column]| x.tile([row, 0]).times(w.tile([0, column])),
            |out, sums| out.update(sums, |[_, column], sum, _| gelu(sum + bias[column])),
        );
    }

    fn gelu(x: f32) -> bf16 {
        bf16::from_f32(0.5 * x * (1.0 + tanh(0.797_884_6 * (x + 0.044_715 * x * x * x))))
    }
}

fn main() -> warplift::Result {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    let kernels = kernels::LoadedModule::new(&ctx)?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut numbers = |len| Vec::from_iter((0..len).map(|_| random.f32() - 0.5));

    for [m, n, k] in [[1, 1, 1], [37, 301, 77], [130, 264, 328]] {
        let [x, w] =
            [m * k, n * k].map(|len| Vec::from_iter(numbers(len).into_iter().map(bf16::from_f32)));
        let bias = numbers(n);
        let (inputs, weights) =
            (DeviceBuffer::from_host(&stream, &x)?, DeviceBuffer::from_host(&stream, &w)?);
        let biases = DeviceBuffer::from_host(&stream, &bias)?;
        let mut y = NdBuffer::zeroed(&stream, [m, n])?;

        let inputs = Matrix::new(&stream, inputs.view().shaped([m, k])?)?;
        let weights = Matrix::new(&stream, weights.view().shaped([n, k])?.transposed())?;
        let output = Output::new(&stream, y.output())?;
        kernels.linear_checked(
            &stream,
            Auto,
            inputs.tiles()?,
            weights.tiles()?,
            &biases,
            output,
        )?;

        for (at, got) in y.flat().to_host_vec(&stream)?.into_iter().enumerate() {
            let terms = x[at / n * k..][..k].iter().zip(&w[at % n * k..]);
            let sum =
                terms.map(|(x, w)| x.to_f64() * w.to_f64()).sum::<f64>() + f64::from(bias[at % n]);
            let inner = std::f64::consts::FRAC_2_PI.sqrt() * (sum + 0.044_715 * sum.powi(3));
            let expected = 0.5 * sum * (1.0 + inner.tanh());
            // The result is rounded to 8 bits, and the hardware's `tanh` has 11.
            let allowed = expected.abs() / 256.0 + sum.abs() / 2048.0 + 1e-5;
            assert!(
                (got.to_f64() - expected).abs() <= allowed,
                "element {at} is {got}, not {expected}"
            );
        }
        println!("{m} × {n} × {k} on {}: right", ctx.arch());
    }
    Ok(())
}
