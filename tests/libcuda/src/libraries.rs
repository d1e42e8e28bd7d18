//! The few calls of cuBLAS and NCCL that the examples make. Like a kernel's, their work is queued.

use std::sync::{Arc, Mutex};

use warplift_sim::{Device, Error};

use crate::state::{Handle, enter, put};

const CUBLAS_OP_T: u32 = 1;
const NCCL_FLOAT32: u32 = 7;
const NCCL_SUM: u32 = 0;

fn read(device: &Device, address: u64, len: usize) -> Result<Vec<f32>, Error> {
    let mut words = vec![[0; 4]; len];
    device.read(address, words.as_flattened_mut())?;
    Ok(words.into_iter().map(f32::from_ne_bytes).collect())
}

fn write(device: &Device, address: u64, values: impl Iterator<Item = f32>) -> Result<(), Error> {
    device.write(address, &values.flat_map(f32::to_ne_bytes).collect::<Vec<_>>())
}

// A cuBLAS handle is a box that holds its stream, and a communicator is one that holds its ranks.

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

#[repr(C)]
struct UniqueId([u8; 128]);

#[unsafe(no_mangle)]
unsafe extern "C" fn ncclGetUniqueId(id: *mut UniqueId) -> u32 {
    // SAFETY: the caller passes room for one.
    unsafe { put(id, UniqueId([7; 128])) }.err().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn ncclCommInitRank(comm: &mut *mut usize, ranks: i32, _: UniqueId, rank: i32) -> u32 {
    *comm = Box::into_raw(Box::new(ranks as usize));
    enter("ncclCommInitRank", |state| state.current().map(|device| assert_eq!(device as i32, rank)))
}

#[unsafe(no_mangle)]
extern "C" fn ncclCommAbort(_: Box<usize>) -> u32 {
    0
}

/// A process has one all-reduce. A call returns once every rank has made it.
#[rustfmt::skip]
#[unsafe(no_mangle)]
extern "C" fn ncclAllReduce(
    from: u64, to: u64, len: usize, ty: u32, operation: u32, &ranks: &usize, stream: Handle,
) -> u32 {
    type Part = (crate::stream::Position, Arc<Mutex<Vec<f32>>>);
    static PARTS: Mutex<Vec<Part>> = Mutex::new(Vec::new());
    static ARRIVED: std::sync::Condvar = std::sync::Condvar::new();
    assert!((ty, operation) == (NCCL_FLOAT32, NCCL_SUM), "not modelled");

    let mut parts = PARTS.lock().unwrap();
    let sent = enter("ncclAllReduce", |state| {
        let part = Arc::<Mutex<Vec<f32>>>::default();
        let filled = part.clone();
        state.enqueue(stream, move |device| read(device, from, len).map(|sent| *filled.lock().unwrap() = sent))?;
        parts.push((state.end(stream)?, part));
        Ok(())
    });
    assert!(sent == 0 && parts.len() <= ranks, "not modelled");
    ARRIVED.notify_all();
    let parts = ARRIVED.wait_while(parts, |parts| parts.len() < ranks).unwrap().clone();
    enter("ncclAllReduce", |state| {
        parts.iter().try_for_each(|&(position, _)| state.wait(stream, position))?;
        state.enqueue(stream, move |device| {
            let sum = |i: usize| parts.iter().map(|(_, part)| part.lock().unwrap()[i]).sum();
            write(device, to, (0..len).map(sum))
        })
    })
}
