//! Warplift's launch support, under the names that cuda-oxide programs use.
//!
//! | Missing | Instead |
//! | --- | --- |
//! | The functions of `ltoir` that run libNVVM and nvJitLink, and NVVM IR for GPUs before sm_100 | CUDA C++ files named in the manifest, and `cargo warplift emit-ltoir` |
//! | `type_id_u128`, `entry_registry` | `k_ptx_name`, for a kernel `k` |
//! | `AsyncKernelLaunchBuilder`, the `push_*` functions, `CudaKernelSignature` | [`cuda_launch_async!`] |
//! | Names for the types of prepared lazy launches | [`AsyncKernelLaunch`] |
//! | Implementing [`KernelSliceArg`] by a raw address | Implement its `buffer` method |

pub mod kernel_family;
pub mod tiling;

#[cfg(feature = "async")]
pub use cuda_async;
#[doc(hidden)]
pub use warplift::__private;
pub use warplift::{cuda_launch, cuda_launch_async, cuda_module};

pub use self::embedded::*;
pub use self::kernel_family::*;
pub use self::launch::*;
pub use self::ltoir::*;
pub use self::tiling::*;

/// The names of kernels, and the types of their arguments.
pub mod launch {
    pub use warplift::__private::KernelScalar;
    use warplift::__private::{Kernel, ptx_name};
    pub use warplift::RowWidth;
    pub use warplift::asynchronous::launch::*;

    /// The marker type of a kernel that is not generic.
    pub trait CudaKernel {
        /// The name of its entry, unless another kernel in the program has the same name.
        const PTX_NAME: &'static str;
    }

    impl<K: Kernel> CudaKernel for K {
        const PTX_NAME: &'static str = K::DESCRIPTOR.name.get();
    }

    /// The marker type of any kernel instance.
    pub trait GenericCudaKernel {
        /// The name of its entry. Calling this makes the instance exist.
        fn ptx_name() -> &'static str;
    }

    impl<K: Kernel> GenericCudaKernel for K {
        fn ptx_name() -> &'static str {
            ptx_name::<K>()
        }
    }
}

/// Loaders of the program's own kernels. One image holds those of every package, so all load that.
pub mod embedded {
    pub use cuda_core::embedded::*;

    pub use self::load_first_embedded_module as load_all_ptx_bundles_merged;
}

/// The loader that cuda-oxide programs use for kernels that call maths functions.
pub mod ltoir {
    pub use crate::embedded::{
        EmbeddedModuleError as LtoirError, load_embedded_module as load_kernel_module,
    };
}
