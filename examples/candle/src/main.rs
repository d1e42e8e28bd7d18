//! Compares an operator made of Warplift's kernels with candle's own SiLU and autograd.

#![forbid(unsafe_code)]

mod silu;

use candle_core::{Device, Result, Tensor, Var};

use silu::Silu;

const SHAPE: (usize, usize) = (37, 29);

/// `operator`'s outputs, and the gradient of a weighted sum of one.
fn both_passes(device: &Device, operator: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Vec<f32>> {
    let wave = |rate: f32| {
        let values = (0..SHAPE.0 * SHAPE.1).map(|i| 8.0 * (i as f32 * rate).sin());
        Tensor::from_vec(values.collect(), SHAPE, device)
    };
    let (x, weights) = (Var::from_tensor(&wave(0.37)?)?, wave(0.11)?);
    // One of candle's kernels comes before the operator, and one after, all on one stream.
    let y = operator(&x.add(&weights)?)?;
    let gradients = y.mul(&weights)?.backward()?;
    let dx = gradients.get(&x).expect("`x` is a variable");
    // This input starts in the middle of its storage.
    let of_rows = operator(&weights.narrow(0, 5, 3)?)?;
    let flat = [&y, dx, &of_rows].map(|tensor| tensor.flatten_all()?.to_vec1::<f32>());
    Ok(flat.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

fn main() -> Result<()> {
    // `new_cuda` may give the per-thread stream, which can't be shared.
    let gpu = Device::new_cuda_with_stream(0)?;
    let silu = Silu::new(&gpu)?;
    let expected = both_passes(&Device::Cpu, Tensor::silu)?;
    for device in [&gpu, &Device::Cpu] {
        let ours = both_passes(device, |x| silu.apply(x))?;
        assert_eq!(ours.len(), expected.len());
        for (ours, theirs) in ours.iter().zip(&expected) {
            assert!((ours - theirs).abs() < 1e-4, "{ours} is not {theirs}, on {device:?}");
        }
    }
    println!("all agree with candle's autograd: {} values", expected.len());
    Ok(())
}
