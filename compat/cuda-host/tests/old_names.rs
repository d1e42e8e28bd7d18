//! The attributes find their paths through `cuda-device`, and their output needs no `std`.

#![no_std]
#![deny(warnings)]

use cuda_core::{BlockRequirement, DeviceCopy, KernelLaunchContract};
use cuda_device::{
    ConstantMemory, DisjointSlice, constant, kernel, launch_bounds, launch_contract,
};
use cuda_host::{CudaKernel, cuda_module};

/// Hides the package's own dependency on `warplift`, which a cuda-oxide program does not have.
extern crate core as warplift;

#[derive(Clone, Copy, DeviceCopy)]
struct Wrapped<T>(T);

#[cuda_module]
mod kernels {
    use super::*;

    #[constant]
    static VALUE: ConstantMemory<u32> = ConstantMemory::UNINIT;

    #[launch_contract(domain = 1)]
    #[kernel]
    #[launch_bounds(64)]
    fn broadcast(mut out: DisjointSlice<Wrapped<u32>>) {
        if let Some((cell, _)) = out.get_mut_indexed() {
            cell.0 = VALUE.get();
        }
    }
}

#[test]
fn markers_have_the_old_traits() {
    assert_eq!(kernels::__broadcast_CudaKernel::PTX_NAME, "broadcast");
    assert_eq!(kernels::__broadcast_CudaKernel::SPEC.block(), BlockRequirement::MaxThreads(64));
}
