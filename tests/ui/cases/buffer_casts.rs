use std::cell::Cell;
use std::sync::atomic::AtomicU32;

use warplift::atomic::{BlockAtomicU32, DeviceAtomicF32};
use warplift::prelude::*;

pub struct Owner(pub *mut u8);

pub fn refused(words: fn() -> DeviceBuffer<u64>, halves: fn() -> DeviceBuffer<u32>) {
    let _ = words().cast_elem::<Option<&'static mut u32>>();
    let _ = words().cast_elem::<Owner>();
    let _ = halves().cast_elem::<Cell<u32>>();
    let _ = halves().cast_elem::<BlockAtomicU32>();
    let _ = words().cast_chunks::<fn()>();
}

pub fn allowed(halves: fn() -> DeviceBuffer<u32>) {
    let _ = halves().cast_elem::<AtomicU32>().cast_elem::<DeviceAtomicF32>().cast_elem::<f32>();
    let _ = halves().cast_chunks::<warplift::vector::F32x4>();
}

pub fn swapped(all: &mut DeviceBuffer<u32>, other: &mut DeviceBuffer<u32>) {
    let mut view = all.slice_mut(..1).unwrap();
    std::mem::swap(&mut *view, other);
}

fn main() {}
