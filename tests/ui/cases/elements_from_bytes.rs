use std::mem::MaybeUninit;
use std::num::NonZero;
use std::sync::Arc;

use warplift::prelude::*;
use warplift::{CudaModule, PinnedHostBuffer};

#[derive(Clone, Copy, DeviceCopy)]
pub enum Choice {
    Yes,
    No,
}

#[derive(Clone, Copy, DeviceCopy)]
pub struct Holding<T>(pub u8, pub [T; 3]);

#[derive(Clone, Copy, DeviceCopy)]
pub union Uneven {
    pub small: u8,
    pub large: u32,
}

pub fn zeroed(stream: &CudaStream, options: &mut DeviceRange<Option<u32>>) {
    let _ = DeviceBuffer::<Choice>::zeroed(stream, 1);
    let _ = DeviceBuffer::<Holding<Choice>>::zeroed_async(stream, 1);
    let _ = DeviceBuffer::<(u8, NonZero<u8>)>::managed(stream, 1);
    let _ = PinnedHostBuffer::<[Choice; 2]>::zeroed(stream.context(), 1);
    let _ = warplift::asynchronous::zeros::<Choice>(1);
    let _ = options.zero_async(stream);
}

pub fn arbitrary(stream: &Arc<CudaStream>, module: &Arc<CudaModule>) {
    static FLAGS: SharedCells<(u8, bool), 1> = SharedCells::UNINIT;
    FLAGS.set(0, (0, true));
    let _ = module.read_global::<char>("LETTER");
    let _ = unsafe { DeviceBuffer::<Holding<bool>>::uninitialized_async(stream, 1) };
}

pub fn cast(bytes: DeviceBuffer<u8>, choices: DeviceBuffer<Choice>, view: View<u32>) {
    let _ = bytes.cast_elem::<bool>();
    let _ = choices.cast_elem::<u8>();
    let _ = view.cast::<char>();
}

pub fn padding(a: DeviceBuffer<Holding<u32>>, b: DeviceBuffer<Uneven>, c: View<MaybeUninit<u8>>) {
    let _ = a.cast_chunks::<u8>();
    let _ = b.cast_elem::<u32>();
    let _ = c.cast::<u8>();
}

pub fn allowed(bytes: DeviceBuffer<Holding<u8>>) {
    let _ = bytes.cast_chunks::<(u8, u32)>();
}

fn main() {
    std::hint::black_box((zeroed as fn(_, _), arbitrary as fn(_, _), cast as fn(_, _, _)));
    std::hint::black_box((padding as fn(_, _, _), allowed as fn(_)));
}
