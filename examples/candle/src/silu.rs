//! SiLU as a candle operator. On a GPU, its kernels use candle's memory and stream, and wait for nothing.

use candle_core::cuda::cudarc::driver::CudaView;
use candle_core::{CpuStorage, CudaStorage, CustomOp1, CustomOp2, Error, Layout, Result};
use candle_core::{Shape, Tensor};
use warplift::prelude::*;
use warplift_cudarc::Bridge;

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

fn forward(x: f32) -> f32 {
    x * sigmoid(x)
}

fn backward(x: f32, dy: f32) -> f32 {
    dy * sigmoid(x) * (1.0 + x * sigmoid(-x))
}

/// The operator, for one GPU. Keeping it keeps the kernels loaded.
#[derive(Clone)]
pub struct Silu(Bridge);

/// The gradient at the input, from the input and the gradient at the output.
struct Gradient(Bridge);

impl Silu {
    pub fn new(device: &candle_core::Device) -> Result<Self> {
        let stream = device.as_cuda_device()?.cuda_stream();
        Bridge::from_cudarc(&stream).map(Self).map_err(Error::wrap)
    }

    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        x.contiguous()?.apply_op1(self.clone())
    }
}

/// Where a tensor's elements are in its storage.
fn range(layout: &Layout) -> Result<std::ops::Range<usize>> {
    let (start, end) =
        layout.contiguous_offsets().ok_or(Error::RequiresContiguous { op: "silu" })?;
    Ok(start..end)
}

fn on_gpu<'a>(storage: &'a CudaStorage, layout: &Layout) -> Result<CudaView<'a, f32>> {
    Ok(storage.as_cuda_slice()?.slice(range(layout)?))
}

fn on_cpu<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    Ok(&storage.as_slice()?[range(layout)?])
}

impl CustomOp1 for Silu {
    fn name(&self) -> &'static str {
        "silu"
    }

    fn cuda_fwd(&self, x: &CudaStorage, layout: &Layout) -> Result<(CudaStorage, Shape)> {
        let (device, x) = (x.device.clone(), on_gpu(x, layout)?);
        let mut y = device.alloc_zeros::<f32>(x.len())?;
        let launched = self.0.scope(|scope| {
            let all = scope.borrow_mut(&mut y)?.par_iter_mut().zip_eq(scope.borrow(&x)?);
            all.for_each(|(y, &x)| *y = forward(x))
        });
        launched.map_err(Error::wrap)?;
        Ok((CudaStorage::wrap_cuda_slice(y, device), layout.shape().clone()))
    }

    fn cpu_fwd(&self, x: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let y = on_cpu(x, layout)?.iter().map(|&x| forward(x)).collect();
        Ok((CpuStorage::F32(y), layout.shape().clone()))
    }

    fn bwd(&self, x: &Tensor, _: &Tensor, dy: &Tensor) -> Result<Option<Tensor>> {
        x.apply_op2_no_bwd(&dy.contiguous()?, &Gradient(self.0.clone())).map(Some)
    }
}

impl CustomOp2 for Gradient {
    fn name(&self) -> &'static str {
        "silu-gradient"
    }

    fn cuda_fwd(
        &self,
        x: &CudaStorage,
        of_x: &Layout,
        dy: &CudaStorage,
        of_dy: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        let (device, x, dy) = (x.device.clone(), on_gpu(x, of_x)?, on_gpu(dy, of_dy)?);
        let mut dx = device.alloc_zeros::<f32>(x.len())?;
        let launched = self.0.scope(|scope| {
            let all = scope.borrow_mut(&mut dx)?.par_iter_mut().zip_eq(scope.borrow(&x)?);
            all.zip_eq(scope.borrow(&dy)?).for_each(|((dx, &x), &dy)| *dx = backward(x, dy))
        });
        launched.map_err(Error::wrap)?;
        Ok((CudaStorage::wrap_cuda_slice(dx, device), of_x.shape().clone()))
    }

    fn cpu_fwd(
        &self,
        x: &CpuStorage,
        of_x: &Layout,
        dy: &CpuStorage,
        of_dy: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let pairs = on_cpu(x, of_x)?.iter().zip(on_cpu(dy, of_dy)?);
        let dx = pairs.map(|(&x, &dy)| backward(x, dy)).collect();
        Ok((CpuStorage::F32(dx), of_x.shape().clone()))
    }
}
