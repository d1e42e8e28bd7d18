//! The few calls of cuBLAS that the examples and the benchmark make. Like a kernel's, their work is queued.

use warplift_sim::{Device, Error};

use crate::state::{Handle, enter};

const CUBLAS_OP_N: u32 = 0;
const CUBLAS_OP_T: u32 = 1;
const CUDA_R_16BF: u32 = 14;
const CUBLAS_COMPUTE_32F: u32 = 68;

fn read(device: &Device, address: u64, len: usize) -> Result<Vec<f32>, Error> {
    let mut words = vec![[0; 4]; len];
    device.read(address, words.as_flattened_mut())?;
    Ok(words.into_iter().map(f32::from_ne_bytes).collect())
}

fn write(device: &Device, address: u64, values: impl Iterator<Item = f32>) -> Result<(), Error> {
    device.write(address, &values.flat_map(f32::to_ne_bytes).collect::<Vec<_>>())
}

fn widen(bf16: u16) -> f32 {
    f32::from_bits(u32::from(bf16) << 16)
}

/// The nearest `bf16` to a finite number.
fn narrow(value: f32) -> u16 {
    ((value.to_bits() + 0x8000) >> 16) as u16
}

// A handle is a box that holds its stream.

#[unsafe(no_mangle)]
extern "C" fn cublasCreate_v2(handle: &mut *mut Handle) -> u32 {
    *handle = Box::into_raw(Box::new(0));
    0
}

#[unsafe(no_mangle)]
extern "C" fn cublasDestroy_v2(_: Box<Handle>) -> u32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn cublasSetStream_v2(handle: &mut Handle, stream: Handle) -> u32 {
    *handle = stream;
    0
}

#[unsafe(no_mangle)]
extern "C" fn cublasSetMathMode(_: &Handle, _: u32) -> u32 {
    0
}

#[rustfmt::skip]
#[unsafe(no_mangle)]
extern "C" fn cublasSgemv_v2(
    &stream: &Handle, transpose: u32, m: i32, n: i32, &alpha: &f32, a: u64, lda: i32,
    x: u64, incx: i32, &beta: &f32, y: u64, incy: i32,
) -> u32 {
    assert!(transpose == CUBLAS_OP_T && (lda, incx, incy) == (m, 1, 1), "not modelled");
    let (m, n) = (m as usize, n as usize);
    let work = move |device: &Device| {
        let (a, x, old) = (read(device, a, m * n)?, read(device, x, m)?, read(device, y, n)?);
        let dot = |column: &[f32]| column.iter().zip(&x).map(|(a, x)| a * x).sum::<f32>();
        write(device, y, a.chunks(m).zip(old).map(|(column, old)| alpha * dot(column) + beta * old))
    };
    enter("cublasSgemv_v2", |state| state.enqueue(stream, work))
}

/// `c = α * aᵀ * b`, on column-major matrices of `bf16` with no gaps.
#[rustfmt::skip]
#[unsafe(no_mangle)]
extern "C" fn cublasGemmEx(
    &stream: &Handle, transpose_a: u32, transpose_b: u32, m: i32, n: i32, k: i32,
    &alpha: &f32, a: u64, a_type: u32, lda: i32, b: u64, b_type: u32, ldb: i32,
    &beta: &f32, c: u64, c_type: u32, ldc: i32, compute: u32, _algorithm: i32,
) -> u32 {
    let layout = (transpose_a, transpose_b, lda, ldb, ldc, beta);
    assert_eq!(layout, (CUBLAS_OP_T, CUBLAS_OP_N, k, k, m, 0.0), "not modelled");
    assert_eq!(([a_type, b_type, c_type], compute), ([CUDA_R_16BF; 3], CUBLAS_COMPUTE_32F), "not modelled");
    let [m, n, k] = [m, n, k].map(|extent| extent as usize);
    let work = move |device: &Device| {
        let read = |address, len| {
            let mut halves = vec![[0; 2]; len];
            device.read(address, halves.as_flattened_mut())?;
            Ok::<_, Error>(Vec::from_iter(halves.into_iter().map(|half| widen(u16::from_ne_bytes(half)))))
        };
        let (a, b) = (read(a, k * m)?, read(b, k * n)?);
        let dot = |at: usize| a[at % m * k..][..k].iter().zip(&b[at / m * k..]).map(|(a, b)| a * b).sum::<f32>();
        let bytes = (0..m * n).flat_map(|at| narrow(alpha * dot(at)).to_ne_bytes());
        device.write(c, &Vec::from_iter(bytes))
    };
    enter("cublasGemmEx", |state| state.enqueue(stream, work))
}
