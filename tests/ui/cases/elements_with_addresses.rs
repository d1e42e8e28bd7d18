use std::marker::PhantomData as Marker;

use warplift::PinnedHostBuffer;
use warplift::prelude::*;

#[derive(Clone, Copy, DeviceCopy)]
struct Borrowing {
    fine: u32,
    name: &'static str,
}

#[derive(Clone, Copy, DeviceCopy)]
enum Calling {
    Nothing(Marker<u8>),
    Function([(u8, fn()); 2]),
}

#[derive(Clone, Copy, DeviceCopy)]
struct Viewing<'a> {
    weights: View<'a, f32>,
}

#[derive(Clone, Copy)]
struct PhantomData<T>(T);

#[derive(Clone, Copy, DeviceCopy)]
struct Disguised(PhantomData<&'static u8>);

#[derive(Clone, Copy, DeviceCopy)]
struct Wrapper<T>(T);

#[constant]
static NAME: ConstantMemory<&str> = ConstantMemory::new("host");

fn refused(stream: &CudaStream, view: View<f32>, object: *const dyn Send) {
    let _ = DeviceBuffer::from_host(stream, &[&1]);
    let _ = DeviceBuffer::from_host(stream, &[(1, Some(view))]);
    let _ = DeviceBuffer::filled(stream, 1, Wrapper([main as fn()]));
    let _ = DeviceBuffer::filled(stream, 1, object);
    let _ = PinnedHostBuffer::from_slice(stream.context(), &["host"]);
    let _ = warplift::asynchronous::upload(vec!["host"]);
}

fn main() {}
