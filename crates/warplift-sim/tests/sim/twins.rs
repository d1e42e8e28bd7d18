//! nvcc's PTX for the CUDA C++ twins, against the CPU.

use warplift_sim::{Device, Module};

use crate::harness::{Buffer, args, floats, launch, load_cuda, random};

/// Not a multiple of a block or a warp.
const N: usize = 10_003;
const BLOCKS: u32 = N.div_ceil(256) as u32;

fn twin(name: &str) -> (Device, Module) {
    let device = Device::default();
    let module = load_cuda(&device, &format!("../../tests/twins/{name}.cu"), &[]);
    (device, module)
}

#[test]
fn vector_add() {
    let (device, module) = twin("vector_add");
    let (a, b) = (floats(1, N), floats(2, N));
    let [x, y, z] = [&a, &b, &b].map(|values| Buffer::new(&device, values));
    launch(&module, "vector_add", BLOCKS, 256, args![x.address, y.address, z.address, N as i32])
        .unwrap();
    assert_eq!(z.read(), a.iter().zip(&b).map(|(a, b)| a + b).collect::<Vec<_>>());
}

#[test]
fn map() {
    let (device, module) = twin("map");
    let input = floats(3, N);
    let (x, y) = (Buffer::new(&device, &input), Buffer::<f32>::zeroed(&device, N));
    launch(&module, "map", BLOCKS, 256, args![1.7f32, 0.3f32, x.address, y.address, N as i32])
        .unwrap();
    assert_eq!(y.read(), input.iter().map(|x| x.mul_add(1.7, 0.3)).collect::<Vec<_>>());
}

#[test]
fn scale4() {
    let (device, module) = twin("scale4");
    let input = floats(4, 4 * N);
    let (x, y) = (Buffer::new(&device, &input), Buffer::<f32>::zeroed(&device, 4 * N));
    launch(&module, "scale4", BLOCKS, 256, args![1.7f32, x.address, y.address, N as i32]).unwrap();
    assert_eq!(y.read(), input.iter().map(|x| x * 1.7).collect::<Vec<_>>());
}

#[test]
fn block_reduce() {
    let (device, module) = twin("block_reduce");
    // Small whole numbers sum exactly in any order.
    let input: Vec<f32> = random(5).take(N).map(|bits| f32::from(bits as i8)).collect();
    let (x, sums) = (Buffer::new(&device, &input), Buffer::<f32>::zeroed(&device, BLOCKS as usize));
    launch(&module, "block_reduce", BLOCKS, 256, args![x.address, sums.address, N as i32]).unwrap();
    assert_eq!(
        sums.read(),
        input.chunks(256).map(|block| block.iter().sum()).collect::<Vec<f32>>()
    );
}

#[test]
fn histogram() {
    let (device, module) = twin("histogram");
    let bytes: Vec<u8> = random(6).take(20 * N).map(|bits| (bits & bits >> 8) as u8).collect();
    let (x, bins) = (Buffer::new(&device, &bytes), Buffer::<u32>::zeroed(&device, 256));
    launch(&module, "histogram", BLOCKS, 192, args![x.address, bins.address, bytes.len() as i32])
        .unwrap();
    let mut expected = vec![0; 256];
    bytes.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    assert_eq!(bins.read(), expected);
}

#[test]
fn tiled_matmul() {
    let (device, module) = twin("tiled_matmul");
    let n = 70;
    let (a, b) = (floats(7, n * n), floats(8, n * n));
    let [x, y, z] = [&a, &b, &b].map(|values| Buffer::new(&device, values));
    let kernel = module.kernel("tiled_matmul").unwrap();
    kernel
        .launch([5, 5, 1], [16, 16, 1], 0, args![x.address, y.address, z.address, n as i32])
        .unwrap();
    let dot = |i: usize| (0..n).fold(0.0, |sum, k| a[i / n * n + k].mul_add(b[k * n + i % n], sum));
    assert_eq!(z.read(), (0..n * n).map(dot).collect::<Vec<_>>());
}
