//! The classic kernels, in safe code. Each has a CUDA C++ twin in `tests/twins`.

#![forbid(unsafe_code)]

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use warplift::prelude::*;

use crate::harness::{Outcome, check_threads, line, same_as_cpu, stream};

const TILE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C, align(16))]
struct Quad([f32; 4]);

#[cuda_module]
mod kernels {
    use super::*;

    // ptx basic_add: 2 ld\.global\.nc\.b32
    // ptx basic_add: 1 st\.global\.b32
    // ptx basic_.*: no \.local
    #[kernel]
    pub fn basic_add(a: &[f32], b: &[f32], mut sum: DisjointSlice<f32>) {
        if let Some((element, index)) = sum.get_mut_indexed() {
            *element = a[index.get()] + b[index.get()];
        }
    }

    // ptx basic_map_TID_[0-9a-f]{32}: 1 ld\.global\.nc
    #[kernel]
    pub fn basic_map<T: Copy, F: Fn(T) -> T + Copy>(f: F, input: &[T], mut out: DisjointSlice<T>) {
        if let Some((element, index)) = out.get_mut_indexed() {
            *element = f(input[index.get()]);
        }
    }

    // ptx basic_scale4: 1 ld\.global\.nc\.v(4\.b32|2\.b64)
    // ptx basic_scale4: 1 st\.global\.v(4\.b32|2\.b64)
    #[kernel]
    pub fn basic_scale4(factor: f32, input: &[Quad], mut out: DisjointSlice<Quad>) {
        if let Some((element, index)) = out.get_mut_indexed() {
            *element = Quad(input[index.get()].0.map(|x| x * factor));
        }
    }

    // sass basic_copy4: 2 LDG\.E\.128\.CONSTANT
    // sass basic_copy4: 2 STG\.E\.128
    #[kernel]
    pub fn basic_copy4(input: &[[Quad; 2]], mut out: DisjointSlice<[Quad; 2]>) {
        if let Some((element, index)) = out.get_mut_indexed() {
            *element = input[index.get()];
        }
    }

    // ptx basic_reduce: 10 shfl\.sync\.down
    #[kernel]
    #[launch_bounds(256)]
    pub fn basic_reduce(input: &[f32], mut sums: DisjointSlice<f32, BlockRows>) {
        static PARTS: SharedCells<f32, 32> = SharedCells::UNINIT;
        let warp_sum =
            |x: f32| [16, 8, 4, 2, 1].iter().fold(x, |x, &by| x + warp::shuffle_down_f32(x, by));
        let warp = thread::threadIdx_x() as usize / 32;
        let lane = thread::threadIdx_x() as usize % 32;
        let sum = warp_sum(input.get(thread::index_1d().get()).copied().unwrap_or(0.0));
        if lane == 0 {
            PARTS.set(warp, sum);
        }
        sync_threads();
        if warp == 0 {
            let warps = thread::blockDim_x() as usize / 32;
            let sum = warp_sum(if lane < warps { PARTS.get(lane) } else { 0.0 });
            sums.block_row().into_iter().flatten().for_each(|(_, element)| *element = sum);
        }
    }

    // The checked and the unchecked version of the loop have one each.
    // ptx basic_histogram: 2 (atom|red)\S*\.shared
    // ptx basic_histogram: 1 (atom|red)\S*\.global
    #[kernel]
    pub fn basic_histogram(bytes: &[u8], bins: &[AtomicU32]) {
        static COUNTS: SharedCells<u32, 256> = SharedCells::UNINIT;
        let mine = thread::threadIdx_x() as usize;
        COUNTS.set(mine, 0);
        sync_threads();
        let stride = thread::gridDim_x() as usize * thread::blockDim_x() as usize;
        let mut i = thread::index_1d().get();
        while i < bytes.len() {
            COUNTS.fetch_add(bytes[i].into(), 1);
            i += stride;
        }
        sync_threads();
        bins[mine].fetch_add(COUNTS.get(mine), Relaxed);
    }

    // The unchecked version is unrolled, and the checked one is not.
    // ptx basic_matmul: 17 fma\.rn\.f32
    // ptx basic_matmul: 4 bar\.sync
    #[kernel]
    #[launch_contract(domain = 2, block = (16, 16, 1))]
    pub fn basic_matmul(n: usize, a: &[f32], b: &[f32], mut c: DisjointSlice<f32, Runtime2DIndex>) {
        static A: SharedCells<f32, { TILE * TILE }> = SharedCells::UNINIT;
        static B: SharedCells<f32, { TILE * TILE }> = SharedCells::UNINIT;
        let (x, y) = (thread::threadIdx_x() as usize, thread::threadIdx_y() as usize);
        let (row, col) = (thread::index_2d_row(), thread::index_2d_col());
        let mut sum = 0.0;
        for tile in 0..n.div_ceil(TILE) {
            let start = tile * TILE;
            A.set(
                y * TILE + x,
                if row < n && start + x < n { a[row * n + start + x] } else { 0.0 },
            );
            B.set(
                y * TILE + x,
                if start + y < n && col < n { b[(start + y) * n + col] } else { 0.0 },
            );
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

    // `threadIdx_x` is below 1024, so the bounds check goes.
    // ptx basic_ranges: no call
    #[kernel]
    pub fn basic_ranges(table: &[[u8; 1024]], mut out: DisjointSlice<u8>) {
        if let (Some(row), Some((element, _))) = (table.first(), out.get_mut_indexed()) {
            *element = row[thread::threadIdx_x() as usize];
        }
    }
}

/// Small whole numbers, whose sums and products are exact in any order.
fn numbers(len: usize, seed: usize) -> Vec<f32> {
    (0..len).map(|i| ((i * 7 + seed) % 23) as f32 - 11.0).collect()
}

#[test]
fn vector_add() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let (a, b) = (numbers(1000, 1), numbers(1000, 5));
    let inputs = [DeviceBuffer::from_host(&stream, &a)?, DeviceBuffer::from_host(&stream, &b)?];
    let mut sum = DeviceBuffer::zeroed(&stream, 1000)?;
    module.basic_add_checked(&stream, line(4, 256, 0), &inputs[0], &inputs[1], &mut sum)?;
    assert_eq!(sum.to_host_vec(&stream)?, a.iter().zip(b).map(|(a, b)| a + b).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn map_with_a_capturing_closure() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let (scale, shift) = std::hint::black_box((3.0, 0.5));
    let f = move |x: f32| x * scale + shift;
    let host = numbers(300, 2);
    let input = DeviceBuffer::from_host(&stream, &host)?;
    let mut out = DeviceBuffer::zeroed(&stream, 300)?;
    module.basic_map_checked(&stream, line(2, 256, 0), f, &input, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, host.into_iter().map(f).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn aligned_vectors() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let quads: Vec<_> = numbers(400, 3).as_chunks().0.iter().map(|&four| Quad(four)).collect();
    let input = DeviceBuffer::from_host(&stream, &quads)?;
    let mut out = DeviceBuffer::zeroed(&stream, 100)?;
    module.basic_scale4_checked(&stream, line(1, 128, 0), 2.0, &input, &mut out)?;
    let doubled: Vec<_> = quads.iter().map(|quad| Quad(quad.0.map(|x| x * 2.0))).collect();
    assert_eq!(out.to_host_vec(&stream)?, doubled);

    let pairs = quads.as_chunks::<2>().0;
    let input = DeviceBuffer::from_host(&stream, pairs)?;
    let mut out = DeviceBuffer::zeroed(&stream, 50)?;
    module.basic_copy4_checked(&stream, line(1, 64, 0), &input, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, pairs);
    Ok(())
}

#[test]
fn block_reduction() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let host = numbers(1000, 4);
    let input = DeviceBuffer::from_host(&stream, &host)?;
    let mut sums = DeviceBuffer::zeroed(&stream, 4)?;
    module.basic_reduce_checked(&stream, line(4, 256, 0), &input, RowWidth::new(&mut sums, 1))?;
    let expected: Vec<f32> = host.chunks(256).map(|block| block.iter().sum()).collect();
    assert_eq!(sums.to_host_vec(&stream)?, expected);
    Ok(())
}

#[test]
fn histogram() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let host: Vec<u8> = (0..10_000u32).map(|i| (i * i / 7) as u8).collect();
    let bytes = DeviceBuffer::from_host(&stream, &host)?;
    let mut bins = DeviceBuffer::<u32>::zeroed(&stream, 256)?;
    module.basic_histogram_checked(&stream, line(3, 256, 0), &bytes, bins.as_atomic())?;
    let mut expected = vec![0; 256];
    host.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    assert_eq!(bins.to_host_vec(&stream)?, expected);
    Ok(())
}

#[test]
fn tiled_matmul() -> Outcome {
    const N: usize = 40;
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let (a, b) = (numbers(N * N, 1), numbers(N * N, 9));
    let inputs = [DeviceBuffer::from_host(&stream, &a)?, DeviceBuffer::from_host(&stream, &b)?];
    let mut c = DeviceBuffer::zeroed(&stream, N * N)?;
    let config = LaunchConfig { grid_dim: (3, 3, 1), block_dim: (16, 16, 1), shared_mem_bytes: 0 };
    module.basic_matmul_checked(
        &stream,
        config,
        N,
        &inputs[0],
        &inputs[1],
        RowWidth::new(&mut c, N as u32),
    )?;
    let element = |at: usize| (0..N).map(|k| a[at / N * N + k] * b[k * N + at % N]).sum();
    assert_eq!(c.to_host_vec(&stream)?, (0..N * N).map(element).collect::<Vec<f32>>());
    Ok(())
}

#[test]
fn a_helper_can_ask_where_it_runs() {
    fn place(i: u32) -> u32 {
        if on_device() { i } else { std::fs::metadata("/").map_or(0, |_| 1000) }
    }
    check_threads(line(1, 32, 0), place, |i| i);
    assert_eq!(place(1), 1000);
}

#[test]
fn black_box_keeps_its_value() {
    use std::hint::black_box;
    same_as_cpu(|i| {
        black_box(());
        black_box([i, 7, 9])[black_box(i as usize % 3)] + *black_box(&i) + black_box(5u8) as u32
    });
}
