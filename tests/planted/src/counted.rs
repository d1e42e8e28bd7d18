//! Kernels whose counts can be worked out on paper: transposes, matrix products, and a bit of everything else.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use warplift::prelude::*;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn naive(n: usize, input: &[f32], mut out: DisjointSlice<f32, Runtime2DIndex>) {
        let (row, col) = (thread::index_2d_row(), thread::index_2d_col());
        let value = input[col * n + row]; // </td><script>document.title = "ran"</script>
        if let Some(element) = thread::index_2d_runtime(&out).and_then(|cell| out.get_mut(cell)) {
            *element = value;
        }
    }

    /// Goes through a tile whose rows are `WIDTH` apart.
    #[kernel]
    pub fn tiled<const WIDTH: usize>(
        n: usize,
        input: &[f32],
        mut out: DisjointSlice<f32, Runtime2DIndex>,
    ) {
        static TILE: SharedCells<f32, { 32 * 33 }> = SharedCells::UNINIT;
        let (x, y) = (thread::threadIdx_x() as usize % 32, thread::threadIdx_y() as usize % 32);
        let (top, left) = (thread::blockIdx_x() as usize * 32, thread::blockIdx_y() as usize * 32);
        TILE.set(y * WIDTH + x, input[(top + y) * n + left + x]);
        sync_threads();
        if let Some(element) = thread::index_2d_runtime(&out).and_then(|cell| out.get_mut(cell)) {
            *element = TILE.get(x * WIDTH + y);
        }
    }

    #[kernel]
    pub fn assorted(input: &[f32], counts: &[AtomicU32]) {
        let index = thread::index_1d().get();
        if index % 4 == 0 {
            let value = input[index].mul_add(0.5, 1.0);
            let table = std::hint::black_box([value as u32; 4]);
            counts[0].fetch_add(table[index / 4 % 4], Relaxed);
        }
    }

    /// Each warp multiplies `steps` pairs of matrices, and one of its lanes stores a sum.
    #[kernel]
    pub unsafe fn products(steps: u32, out: *mut f32) {
        let mut sums = [0.0; 4];
        for step in 0..steps {
            sums = unsafe { warplift::wmma::mma_m16n8k16_f32_bf16(sums, [step; 4], [step; 2]) };
            if warp::lane_id() == 0 {
                unsafe { out.add(thread::index_1d().get() / 32).write_volatile(sums[0].sqrt()) };
            }
        }
    }
}

/// Runs 14 blocks of 4 warps, each of which makes 100 products.
pub fn multiply() {
    let stream = CudaContext::new(0).unwrap().default_stream();
    let module = kernels::load(stream.context()).unwrap();
    let out = DeviceBuffer::<f32>::zeroed(&stream, 14 * 4).unwrap();
    let config = LaunchConfig1D::new(14, 128, 0).into();
    unsafe { module.products(&stream, config, 100, out.cu_deviceptr() as *mut f32) }.unwrap();
    stream.synchronize().unwrap();
}

/// Transposes a matrix of `n` by `n`, a multiple of 32, in each way.
pub fn run(n: usize) {
    let context = CudaContext::new(0).unwrap();
    let stream = context.default_stream();
    let module = kernels::load(&context).unwrap();
    let values: Vec<_> = (0..n * n).map(|index| index as f32).collect();
    let input = DeviceBuffer::from_host(&stream, &values).unwrap();
    let mut out = DeviceBuffer::zeroed(&stream, n * n).unwrap();
    let mut counts = DeviceBuffer::<u32>::zeroed(&stream, 1).unwrap();
    let (side, width) = (n as u32 / 32, n as u32);
    let square =
        LaunchConfig { grid_dim: (side, side, 1), block_dim: (32, 32, 1), shared_mem_bytes: 0 };
    unsafe {
        module.naive(&stream, square, n, &input, RowWidth::new(&mut out, width)).unwrap();
        module.tiled::<32>(&stream, square, n, &input, RowWidth::new(&mut out, width)).unwrap();
        module.tiled::<33>(&stream, square, n, &input, RowWidth::new(&mut out, width)).unwrap();
        let line = LaunchConfig::for_num_elems(width * width);
        module.assorted(&stream, line, &input, counts.as_atomic()).unwrap();
    }
    let out = out.to_host_vec(&stream).unwrap();
    let correct = (0..n * n).filter(|&at| out[at] == values[at % n * n + at / n]).count();
    println!("{correct} of {} elements are transposed", n * n);
}
