//! Computes `a * x + y` on the GPU, or on the simulator where there is none.

#![forbid(unsafe_code)]

use std::error::Error;

use warplift::prelude::*;

#[cuda_module]
mod kernels {
    use super::*;

    /// Each thread writes one element.
    #[kernel]
    pub fn saxpy(a: f32, x: &[f32], y: &[f32], mut out: DisjointSlice<f32>) {
        let index = thread::index_1d();
        let i = index.get();
        if let Some(element) = out.get_mut(index) {
            *element = a * x[i] + y[i];
        }
    }
}

fn saxpy(a: f32, x: &[f32], y: &[f32]) -> Result<Vec<f32>, Box<dyn Error>> {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    let module = kernels::LoadedModule::new(&ctx)?;

    let config = LaunchConfig::for_num_elems(x.len().try_into()?);
    let mut out = DeviceBuffer::<f32>::zeroed(&stream, x.len())?;
    let x = DeviceBuffer::from_host(&stream, x)?;
    let y = DeviceBuffer::from_host(&stream, y)?;
    module.saxpy_checked(&stream, config, a, &x, &y, &mut out)?;
    Ok(out.to_host_vec(&stream)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let result = saxpy(2.0, &[1.0, 2.0, 3.0], &[10.0, 20.0, 30.0])?;
    println!("2 * [1, 2, 3] + [10, 20, 30] = {result:?}");
    Ok(())
}

#[test]
fn matches_the_cpu() -> Result<(), Box<dyn Error>> {
    let x: Vec<f32> = (0..1000).map(|i| i as f32).collect();
    let y = vec![0.5; x.len()];
    let expected: Vec<f32> = x.iter().map(|x| 3.0 * x + 0.5).collect();
    assert_eq!(saxpy(3.0, &x, &y)?, expected);
    Ok(())
}
