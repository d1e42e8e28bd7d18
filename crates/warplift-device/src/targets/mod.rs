//! Which family of GPUs a kernel is being compiled for, and what each has for NVIDIA's operations.

/// Declares a target's intrinsics. One whose name begins `warplift.late.` is no intrinsic of LLVM's,
/// but a value that the target's own passes supply, and that is the same throughout a thread's life.
macro_rules! intrinsics {
    ($($vis:vis fn $name:ident($($arg:ident: $ty:ty),*) $(-> $out:ty)? = $text:literal;)*) => {$(
        #[inline(always)]
        $vis fn $name($($arg: $ty),*) $(-> $out)? {
            // SAFETY: `op!` lays the operands out, and the row's intrinsic is defined for all of them.
            unsafe {
                op!(Intrinsic, Memory, 0, stringify!($name), $text, ($($arg: $ty),*) [] -> ops!(@type $($out)?))
            }
        }
    )*};
}

/// Gives a target its own version of rows in `nvidia.rs`, each with that row's name and signature.
/// A kernel that reaches any other row is an error there.
macro_rules! stand_ins {
    (for $target:ident; $(fn $name:ident($($arg:ident: $ty:ty),*) $(-> $out:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        #[allow(non_snake_case)]
        fn $name($($arg: $ty),*) $(-> $out)? {
            $body
        }
        const _: fn($($ty),*) $(-> $out)? = crate::nvidia::$name;
        substitute! { for $target; concat!("operation ", stringify!($name)) => $name; }
    )*};
}

/// A fence with an `Order` and a `Reach`.
macro_rules! fence {
    ($order:ident, $reach:ident) => {{
        use warplift_abi::descriptor::{Order, Reach};
        // SAFETY: a fence only orders accesses.
        unsafe { op!(Fence, Memory, 0, "fence", "", () [Order::$order => u32, Reach::$reach => u32] -> ()) }
    }};
}

pub(crate) mod amdgpu;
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
