//! What a kernel is being compiled for, and how each target supplies the portable operations.

/// Gives a target its version of operations in `portable.rs`, each with that name and signature.
/// One is a row of `ops!` if it is one instruction, and otherwise has a body.
macro_rules! supply {
    (for $target:ident; $(
        fn $name:ident($($arg:ident: $ty:ty),*) $(-> $out:ty)? $(= $op:expr;)? $($body:block)?
    )*) => {$(
        supply!(@define [fn $name($($arg: $ty),*) $(-> $out)?] $(= $op)? $($body)?);
        const _: fn($($ty),*) $(-> $out)? = crate::portable::$name;
        substitute! { for $target; concat!("operation ", stringify!($name)) => $name; }
    )*};
    (@define [$($signature:tt)*] = $op:expr) => {
        ops! { #[allow(non_snake_case)] safe $($signature)* = $op; }
    };
    (@define [$($signature:tt)*] $body:block) => {
        #[inline(always)]
        $($signature)* $body
    };
}

/// A fence with an `Order` and a `MemoryScope`.
macro_rules! fence {
    ($order:ident, $scope:ident) => {{
        use warplift_abi::atomic::{MemoryScope, Order};
        // SAFETY: a fence only orders accesses.
        unsafe { op!("fence", request(OpKind::Fence), () [Order::$order, MemoryScope::$scope] -> ()) }
    }};
}

#[macro_use]
mod derived;

pub(crate) mod amdgpu;
mod nvptx;
mod spirv;

use crate::{Feature, on_device};

/// What some code is running on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// The CPU, outside any kernel.
    Host,
    /// An NVIDIA GPU, or the simulator.
    Nvptx,
    /// An AMD GPU.
    Amdgpu,
    /// An OpenCL device.
    Spirv,
}

/// What this code is running on.
///
/// In a kernel the answer is known when compiling, and the other branches are dropped before
/// anything is checked, so each may use what only its target has.
#[inline(never)]
pub fn target() -> Target {
    Target::Host
}

macro_rules! answers {
    ($($target:ident => $variant:ident),*) => {$(
        const _: () = {
            #[inline(always)]
            fn answer() -> Target {
                Target::$variant
            }
            substitute! { for $target; fn target => answer; }
        };
    )*};
}

answers!(NVPTX => Nvptx, AMDGPU => Amdgpu, SPIRV => Spirv);

/// Whether the GPU that this code is compiled for has a feature. On the host it is `false`.
///
/// The answer is known when compiling, and the other branch is dropped before anything is checked.
/// So one kernel can use a new instruction where there is one, and still run everywhere:
///
/// ```
/// # use warplift_device::{Feature, has_feature, subgroup, warp};
/// fn warp_sum(value: u32) -> u32 {
///     if has_feature(Feature::Sm80) {
///         warp::redux_sync_add(u32::MAX, value)
///     } else {
///         subgroup::reduce(value, u32::wrapping_add)
///     }
/// }
/// ```
///
/// Without `--arch`, the program gets a module for each architecture at which an answer changes, and
/// runs the best one for its GPU. With `--arch sm_75` alone, the answer is sm_75's on any GPU. The
/// kernels are compiled once for each set of answers, so name the feature where you ask: if it is
/// not a constant there, every feature counts as asked.
///
/// Asking about one feature therefore about doubles that part of the build. The branch that is not taken
/// costs no instructions, shared memory or stack. LTOIR is one module for all its architectures, and so has
/// only the features that they all have.
#[inline(always)]
pub fn has_feature(feature: Feature) -> bool {
    // SAFETY: the compiler puts a constant in its place.
    on_device()
        && unsafe {
            op!("has_feature", request(OpKind::HasFeature), (feature as u32 => u32) -> bool)
        }
}
