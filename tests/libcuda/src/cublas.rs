//! The few calls of cuBLAS that the examples make. Like a kernel's, their work is queued.

use warplift_sim::{Device, Error};

use crate::state::{Handle, enter};

const CUBLAS_OP_T: u32 = 1;

fn read(device: &Device, address: u64, len: usize) -> Result<Vec<f32>, Error> {
    let mut words = vec![[0; 4]; len];
    device.read(address, words.as_flattened_mut())?;
    Ok(words.into_iter().map(f32::from_ne_bytes).collect())
}

fn write(device: &Device, address: u64, values: impl Iterator<Item = f32>) -> Result<(), Error> {
    device.write(address, &values.flat_map(f32::to_ne_bytes).collect::<Vec<_>>())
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
