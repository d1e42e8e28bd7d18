//! The attributes find `warplift` under the name that the manifest gives it.

use renamed_gpu::__private::Kernel;

#[cuda_macros::cuda_module]
mod kernels {
    #[cuda_macros::kernel]
    fn nothing() {}
}

#[test]
fn the_kernel_is_described() {
    assert_eq!(kernels::__nothing_CudaKernel::DESCRIPTOR.module.get(), "renamed::kernels");
}
