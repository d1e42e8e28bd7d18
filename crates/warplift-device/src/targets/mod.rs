//! Which target a kernel is being compiled for, and how each supplies the portable operations.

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

pub(crate) mod amdgpu;
mod nvptx;
mod spirv;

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
