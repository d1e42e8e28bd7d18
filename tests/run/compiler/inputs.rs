//! A `&[T]` goes through the read-only cache, unless the kernel writes to it all the same.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use warplift::*;

use crate::harness::{line, stream};

#[inline(never)]
fn add_five(counter: &u32) {
    // SAFETY: the buffer is writable, and each thread has its own element.
    unsafe { AtomicU32::from_ptr(std::ptr::from_ref(counter).cast_mut()) }.fetch_add(5, Relaxed);
}

#[cuda_module]
mod kernels {
    use super::*;

    // Only `steps` is cached.
    // ptx input_atomic: 1 ld\.global\.nc
    #[kernel]
    pub fn input_atomic(counters: &[u32], steps: &[u32], mut out: DisjointSlice<u32>) {
        let Some((element, index)) = out.get_mut_indexed() else { return };
        let i = index.get();
        let before = counters[i];
        // SAFETY: as in `add_five`.
        unsafe { &*counters.as_ptr().add(i).cast::<AtomicU32>() }.fetch_add(steps[i], Relaxed);
        *element = counters[i] - before;
    }

    // ptx input_(helper|integer|plain): no \.nc
    #[kernel]
    pub fn input_helper(counters: &[u32], mut out: DisjointSlice<u32>) {
        let Some((element, index)) = out.get_mut_indexed() else { return };
        let before = counters[index.get()];
        add_five(&counters[index.get()]);
        *element = counters[index.get()] - before;
    }

    #[kernel]
    pub fn input_integer(counters: &[u32], mut out: DisjointSlice<u32>) {
        let Some((element, index)) = out.get_mut_indexed() else { return };
        let before = counters[index.get()];
        let address = counters.as_ptr() as usize + 4 * index.get();
        // SAFETY: as in `add_five`.
        unsafe { AtomicU32::from_ptr(address as *mut u32) }.fetch_add(5, Relaxed);
        *element = counters[index.get()] - before;
    }

    #[kernel]
    pub fn input_plain(counters: &[u32], mut out: DisjointSlice<u32>) {
        let Some((element, index)) = out.get_mut_indexed() else { return };
        let before = counters[index.get()];
        // SAFETY: as in `add_five`.
        unsafe { *counters.as_ptr().cast_mut().add(index.get()) = before + 5 };
        *element = counters[index.get()] - before;
    }

    // ptx input_iterated: no ld\.global\.[^n]
    #[kernel]
    pub fn input_iterated(values: &[u32], total: &[AtomicU32]) {
        total[0].fetch_add(values.iter().rev().zip(values).map(|(a, b)| a ^ b).sum(), AcqRel);
    }
}

#[test]
fn a_reload_sees_a_write_through_a_cast() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let config = line(1, 64, 0);
    let steps = DeviceBuffer::from_host(&stream, &[5; 64]).unwrap();
    let counters = DeviceBuffer::from_host(&stream, &[1; 64]).unwrap();
    for kernel in 0..4 {
        let mut out = DeviceBuffer::zeroed(&stream, 64).unwrap();
        match kernel {
            0 => module.input_atomic_checked(&stream, config, &counters, &steps, &mut out),
            1 => module.input_helper_checked(&stream, config, &counters, &mut out),
            2 => module.input_integer_checked(&stream, config, &counters, &mut out),
            _ => module.input_plain_checked(&stream, config, &counters, &mut out),
        }
        .unwrap();
        assert_eq!(out.to_host_vec(&stream).unwrap(), [5; 64], "kernel {kernel}");
    }
    assert_eq!(counters.to_host_vec(&stream).unwrap(), [21; 64]);
}

#[test]
fn an_iterated_input_beside_atomics() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let values = DeviceBuffer::from_host(&stream, &[1, 2, 4]).unwrap();
    let mut total = DeviceBuffer::<u32>::zeroed(&stream, 1).unwrap();
    module.input_iterated_checked(&stream, line(1, 8, 0), &values, total.as_atomic()).unwrap();
    assert_eq!(total.to_host_vec(&stream).unwrap(), [80]);
}
