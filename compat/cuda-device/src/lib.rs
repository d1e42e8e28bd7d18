//! Warplift's device library and attributes, under the names that cuda-oxide programs use.
//!
//! A program that depends on this may write through a cast of a `&T` in any function, so the optimiser
//! can't assume that such a value stays the same. Barriers that may diverge get a warning, not an error.
//!
//! | In cuda-oxide | Here |
//! | --- | --- |
//! | A helper needs `#[device]` to get its index | No helper needs an attribute |
//! | Indexing a `SharedArray` is unchecked in older releases | It is checked, unless the kernel has `unchecked_indexing` |
//! | A `#[constant]` starts as zeros | It starts with its initialiser |
//! | A block's atomic can be in a static | It is not `Sync` |
//! | A launch with a `#[grid_constant]` is `unsafe` | It is checked as any value is |
//!
//! | Missing | Instead |
//! | --- | --- |
//! | The primitive `f16` and its atomics, which need nightly | The `half` crate, and `atom_add_f16x2` |
//! | `barrier_cta_*`, `redux_sync_*_f32`, `tensormap_replace_*`, prefetches of tiles, TMA's other reductions, block-scaled `mma`, and the 8-bit, 6-bit and 4-bit helpers of `tcgen05` | [`ptx_asm!`] |
//! | `grid::dependency` | `#[kernel(dependent_launch)]` |
//! | `iket`, `tile_export` | |

#![no_std]

pub mod access;
pub mod config;
pub mod cooperative_groups;
pub mod view;

pub use cuda_derive::{convergent, pure, readonly};
#[doc(hidden)]
pub use warplift::__private;
pub use warplift::{
    cluster_launch, constant, cooperative_launch, cuda_module, device, gpu_printf, kernel,
    launch_bounds, launch_contract, ptx_asm,
};
pub use warplift_device::barrier::{
    BarrierToken, Invalidated, MmaBarrier, MmaBarrierHandle, Ready, TmaBarrier, TmaBarrier0,
    TmaBarrier1,
};
pub use warplift_device::constant::ConstantMemoryValue;
pub use warplift_device::tcgen05::{
    TensorMemoryHandle, TmemAddress, TmemDeallocated, TmemF32x4, TmemF32x32, TmemGuard, TmemReady,
    TmemUninit,
};
pub use warplift_device::thread::*;
pub use warplift_device::*;

pub use self::cusimd::{CuSimd, Float2, Float4, TmemRegs4, TmemRegs32};
pub use self::view::*;

/// Short arrays that stay in registers. They are aligned as their elements are.
pub mod cusimd {
    pub use warplift_device::cusimd::*;

    macro_rules! aliases {
        ($($name:ident = $count:literal $ty:ty),*) => {$(
            #[doc = concat!($count, " of `", stringify!($ty), "`.")]
            pub type $name = CuSimd<$ty, $count>;
        )*};
    }

    aliases! {
        Float2 = 2 f32, Float4 = 4 f32, Double2 = 2 f64, Int2 = 2 i32, Int4 = 4 i32, Uint2 = 2 u32,
        Uint4 = 4 u32, TmemRegs4 = 4 f32, TmemRegs8 = 8 f32, TmemRegs16 = 16 f32, TmemRegs32 = 32 f32
    }
}

/// Conversions between `f32` and the narrow formats.
pub mod convert {
    pub use warplift_device::convert::*;
    pub use warplift_device::tcgen05::cvt_f32x2_bf16x2 as cvt_bf16x2_f32;
}

/// Clocks, traps and printing.
pub mod debug {
    pub use warplift::gpu_printf;
    pub use warplift_device::debug::*;
}

/// A kernel's outputs.
pub mod disjoint {
    pub use warplift_device::{DisjointSlice, SpaceLayout};
}

/// Arithmetic on two `f32`s at once, from sm_100.
pub mod f32x2 {
    pub use warplift_device::f32x2::*;

    use crate::Float2;

    #[inline(always)]
    fn packed(pair: Float2) -> u64 {
        pack_f32x2(pair[0], pair[1])
    }

    #[inline(always)]
    fn unpacked(pair: u64) -> Float2 {
        Float2::new([unpack_f32x2_lo(pair), unpack_f32x2_hi(pair)])
    }

    /// The sum of the two halves.
    #[inline(always)]
    pub fn horizontal_add_f32x2_packed(pair: u64) -> f32 {
        let halves = unpacked(pair);
        halves[0] + halves[1]
    }

    /// [`add_f32x2`] of vectors.
    #[inline(always)]
    pub fn add_float2(a: Float2, b: Float2) -> Float2 {
        unpacked(add_f32x2(packed(a), packed(b)))
    }

    /// [`fma_f32x2`] of vectors.
    #[inline(always)]
    pub fn fma_float2(a: Float2, b: Float2, c: Float2) -> Float2 {
        unpacked(fma_f32x2(packed(a), packed(b), packed(c)))
    }
}

/// Fences.
pub mod fence {
    pub use warplift_device::{threadfence, threadfence_block, threadfence_system};
}

/// Bulk copies by the tensor memory accelerator.
pub mod tma {
    pub use warplift_device::tma::prefetch_tensor_map as prefetch_tma_descriptor;
    pub use warplift_device::tma::*;
}

/// Values that are the same in every thread.
pub mod uniform {
    pub use warplift_device::Uniform;
    use warplift_device::thread;

    macro_rules! sizes {
        ($($name:ident = $register:ident),* $(,)?) => {$(
            #[doc = concat!("[`thread::", stringify!($register), "`], as a uniform value.")]
            #[inline(always)]
            pub fn $name() -> Uniform<u32> {
                // SAFETY: all threads of a launch have the same sizes.
                unsafe { Uniform::new_unchecked(thread::$register()) }
            }
        )*};
    }

    sizes! {
        block_dim_x = blockDim_x, block_dim_y = blockDim_y, block_dim_z = blockDim_z,
        grid_dim_x = gridDim_x, grid_dim_y = gridDim_y, grid_dim_z = gridDim_z,
    }
}

/// Hopper's multiplies by a warpgroup.
pub mod wgmma {
    pub use warplift_device::wgmma::*;

    /// [`make_smem_desc_swizzled`], with both offsets 128 and a swizzle of 32 bytes. Each eight lines
    /// then overlap the last by half, so this does not describe a whole matrix.
    ///
    /// # Safety
    /// As there.
    #[inline(always)]
    pub unsafe fn make_smem_desc(ptr: *const u8) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { make_smem_desc_swizzled(ptr, 128, 128, 32) }
    }
}
