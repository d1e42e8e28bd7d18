//! Supplies the device's versions of functions that the host has its own of.

/// Keeps a descriptor in this crate's bitcode, and out of every host program.
///
/// rustc emits every static, and the optimiser or the linker drops one that nothing uses.
#[doc(hidden)]
#[macro_export]
macro_rules! __describe {
    ($ty:ty = $value:expr) => {
        const _: () = {
            static DESCRIPTOR: $ty = $value;
            // To the dead-code lint, this uses the static and all that it names.
            let _ = &raw const DESCRIPTOR;
        };
    };
}

/// Tells the compiler to call one function in place of another, which has the same signature.
///
/// ```text
/// substitute! {
///     "memcmp" => compare;       // a C symbol, a Rust path or an LLVM intrinsic
/// }
/// substitute! {
///     fn on_device => always;    // a function that can be named
/// }
/// substitute! {
///     for AMDGPU;                // on one target only
///     fn target => amdgpu;
/// }
/// ```
///
/// Only the replacements that a kernel reaches are compiled.
macro_rules! substitute {
    (@row $name:expr, $original:expr, $replacement:expr, $in_panic_message:expr) => {
        substitute!(@row $name, $original, $replacement, $in_panic_message, ALL);
    };
    (@row $name:expr, $original:expr, $replacement:expr, $in_panic_message:expr, $targets:ident) => {
        __describe! {
            warplift_abi::descriptor::Substitution = warplift_abi::descriptor::Substitution {
                magic: warplift_abi::descriptor::Magic::SUBSTITUTION,
                name: warplift_abi::descriptor::Text::new($name),
                original: warplift_abi::descriptor::Address($original),
                replacement: warplift_abi::descriptor::Address($replacement as *const ()),
                in_panic_message: $in_panic_message,
                targets: warplift_abi::target::$targets,
            }
        }
    };
    (for $targets:ident; $(fn $original:expr => $replacement:expr;)+) => {
        $(substitute!(@row "", $original as *const (), $replacement, false, $targets);)+
    };
    (for $targets:ident; $($name:expr => $replacement:expr;)+) => {
        $(substitute!(@row $name, core::ptr::null(), $replacement, false, $targets);)+
    };
    ($($rows:tt)+) => {
        substitute! { for ALL; $($rows)+ }
    };
}

/// Whether this code is running in a kernel.
///
/// In a kernel the answer is known when compiling, and the other branch is dropped before anything
/// is checked, so that branch may use files, threads or whatever else the host has.
#[inline(never)]
pub fn on_device() -> bool {
    false
}

#[inline(always)]
fn always() -> bool {
    true
}

substitute! {
    fn on_device => always;
}
