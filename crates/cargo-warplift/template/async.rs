//! Computes `a * x + y` on the GPU, or on the simulator where there is none.

#![forbid(unsafe_code)]

use std::error::Error;

use warplift::asynchronous::{DeviceOperation, download, upload, zeros, zip};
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

async fn saxpy(a: f32, x: Vec<f32>, y: Vec<f32>) -> Result<Vec<f32>, Box<dyn Error>> {
    let module = kernels::load_async(0)?;
    let (config, out) = (LaunchConfig::for_num_elems(x.len().try_into()?), zeros(x.len()));

    // Nothing reaches the device until an operation is awaited.
    let (x, y, out) = zip!(upload(x), upload(y), out).await?;
    let launch = module.saxpy_async_owned_checked(config, a, x, y, out)?;
    Ok(launch.and_then(|(_, _, out)| download(out)).await?)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let result = saxpy(2.0, vec![1.0, 2.0, 3.0], vec![10.0, 20.0, 30.0]).await?;
    println!("2 * [1, 2, 3] + [10, 20, 30] = {result:?}");
    Ok(())
}

#[tokio::test]
async fn matches_the_cpu() -> Result<(), Box<dyn Error>> {
    let x: Vec<f32> = (0..1000).map(|i| i as f32).collect();
    let expected: Vec<f32> = x.iter().map(|x| 3.0 * x + 0.5).collect();
    assert_eq!(saxpy(3.0, x, vec![0.5; 1000]).await?, expected);
    Ok(())
}
