use std::cell::Cell;
use std::sync::atomic::AtomicU32;

use warplift::prelude::*;

const ONE: LaunchConfig = LaunchConfig::for_num_elems(1);

#[derive(Clone, Copy)]
pub struct Pointing<'a, T>(View<'a, T>, *const T);

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn copy(_: View<u32>, _: DisjointSlice<u32>) {}

    #[kernel]
    pub fn call<F: Fn() -> u32 + Copy>(_: F, _: DisjointSlice<u32>) {}

    #[kernel]
    pub fn count(_: View<u32>, _: View<AtomicU32>) {}

    #[kernel]
    pub fn keep(_: View<'static, u32>) {}

    #[kernel]
    pub fn point<T: Copy>(_: Pointing<T>) {}
}

fn outlives_its_buffer(buffer: DeviceBuffer<u32>) -> usize {
    let view = buffer.view();
    drop(buffer);
    view.len()
}

fn held_across_a_write(stream: &CudaStream, mut buffer: DeviceBuffer<u32>) -> usize {
    let view = buffer.slice(1..).unwrap().view();
    let _ = buffer.zero_async(stream);
    view.len()
}

fn aliases(module: &kernels::LoadedModule, stream: &CudaStream, mut buffer: DeviceBuffer<u32>) {
    let _ = module.copy_checked(stream, ONE, buffer.view(), &mut buffer);
    let view = buffer.view();
    let _ = module.call_checked(stream, ONE, move || view[0], &mut buffer);
    let _ = module.count_checked(stream, ONE, buffer.view(), buffer.as_atomic().view());
    let _ = module.keep_checked(stream, ONE, buffer.view());
}

fn is_written(view: View<u32>) {
    view[0] = 1;
}

fn is_cast(view: View<u32>, atomics: View<AtomicU32>) {
    let _ = view.cast::<&u32>();
    let _ = view.cast::<AtomicU32>();
    let _ = atomics.cast::<u32>();
}

fn crosses(module: &kernels::LoadedModule, stream: &CudaStream) {
    let _ = module.point_checked(stream, ONE, Pointing(View::<u32>::default(), std::ptr::null()));
}

fn shares_cells(cells: View<Cell<u32>>) -> impl Send {
    cells
}

fn is_uploaded(stream: &CudaStream, view: View<'static, u32>) {
    let _ = DeviceBuffer::from_host(stream, &[view]);
}

fn main() {}
