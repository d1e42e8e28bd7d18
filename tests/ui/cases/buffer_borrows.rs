use std::sync::atomic::AtomicU32;

use warplift::prelude::*;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn copy(_: &[u32], _: DisjointSlice<u32>) {}

    #[kernel]
    pub fn count(_: &[u32], _: &[AtomicU32]) {}

    /// It could keep the slice in a static, for a later launch.
    #[kernel]
    pub fn keep(_: &'static [u32]) {}
}

fn host(module: &kernels::LoadedModule, stream: &CudaStream, mut buffer: DeviceBuffer<u32>) {
    let config = LaunchConfig::for_num_elems(1);
    let _ = module.copy_checked(stream, config, &buffer, &mut buffer);
    let _ = module.count_checked(stream, config, &buffer, buffer.as_atomic());
    let _ = module.keep_checked(stream, config, &buffer);
}

fn main() {
    let _ = host;
}
