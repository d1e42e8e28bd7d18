//! A parameter is passed by its type, so a name that only looks special is refused.
use warplift::prelude::*;

mod fake {
    #[derive(Clone, Copy)]
    pub struct DisjointSlice<T>(pub *mut T);
    #[derive(Clone, Copy)]
    pub struct Uniform<T>(pub T);
}

pub struct NotCopy(pub u32);

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn fake_slice(_out: fake::DisjointSlice<u32>) {}

    #[kernel]
    pub fn fake_uniform(_n: fake::Uniform<u32>) {}

    pub type Input<'a, T> = &'a [T];

    #[kernel]
    pub fn generic_alias<'a, T: Copy>(_input: Input<'a, T>) {}

    #[kernel]
    pub fn owned(_value: NotCopy) {}

    #[kernel]
    pub fn call<F: Fn()>(_: F) {}

    #[kernel]
    pub fn rows(_: DisjointSlice<u32, Runtime2DIndex>) {}
}

fn not_copy(module: &kernels::LoadedModule, stream: &CudaStream) {
    let (config, text) = (LaunchConfig::for_num_elems(1), String::new());
    let _ = module.call_checked(stream, config, move || drop(text.clone()));
}

fn no_width(module: &kernels::LoadedModule, stream: &CudaStream, buffer: &mut DeviceBuffer<u32>) {
    let _ = module.rows_checked(stream, LaunchConfig::for_num_elems(1), buffer);
}

fn main() {
    let _ = (not_copy, no_width);
}
