//! Multiplies matrices in tiles of shared memory, with a launch contract and no `unsafe`.

#![forbid(unsafe_code)]

use warplift::prelude::*;

const TILE: usize = 16;

#[cuda_module]
mod kernels {
    use super::*;

    /// `c = a * b`, for row-major matrices of `n` by `n`.
    #[kernel]
    #[launch_contract(domain = 2, block = (16, 16, 1), requires = (a.len() >= n * n, b.len() >= n * n))]
    pub fn matmul(n: usize, a: &[f32], b: &[f32], mut c: DisjointSlice<f32, Runtime2DIndex>) {
        static A: SharedCells<f32, { TILE * TILE }> = SharedCells::UNINIT;
        static B: SharedCells<f32, { TILE * TILE }> = SharedCells::UNINIT;
        let (x, y) = (thread::threadIdx_x() as usize, thread::threadIdx_y() as usize);
        let (row, col) = (thread::index_2d_row(), thread::index_2d_col());
        let element = |m: &[f32], row, col| if row < n && col < n { m[row * n + col] } else { 0.0 };

        let mut sum = 0.0;
        for start in (0..n).step_by(TILE) {
            A.set(y * TILE + x, element(a, row, start + x));
            B.set(y * TILE + x, element(b, start + y, col));
            sync_threads();
            for k in 0..TILE {
                sum += A.get(y * TILE + k) * B.get(k * TILE + x);
            }
            sync_threads();
        }
        if let Some(element) = thread::index_2d_runtime(&c).and_then(|index| c.get_mut(index)) {
            *element = sum;
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const N: usize = 200;
    // Small whole numbers, whose products and sums are exact.
    let matrix = |seed| (0..N * N).map(|i| ((i * seed) % 17) as f32 - 8.0).collect::<Vec<_>>();
    let (a, b) = (matrix(3), matrix(5));

    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    let kernels = kernels::LoadedModule::new(&ctx)?;
    let (on_a, on_b) =
        (DeviceBuffer::from_host(&stream, &a)?, DeviceBuffer::from_host(&stream, &b)?);
    let mut c = DeviceBuffer::zeroed(&stream, N * N)?;
    let blocks = N.div_ceil(TILE) as u32;
    let prepared = kernels.prepare_matmul(LaunchConfig2D::new((blocks, blocks), (16, 16), 0))?;
    kernels.matmul(&stream, &prepared, N, &on_a, &on_b, RowWidth::new(&mut c, N as u32))?;

    let element = |at: usize| (0..N).map(|k| a[at / N * N + k] * b[k * N + at % N]).sum();
    assert_eq!(c.to_host_vec(&stream)?, (0..N * N).map(element).collect::<Vec<f32>>());
    println!("{N} x {N} on {}: the same as the CPU", ctx.device_name()?);
    Ok(())
}
