//! Lets the host's copy of a kernel link when it calls libdevice's functions by name.

/// Gives the host a weak definition of each name, which aborts.
macro_rules! only_on_device {
    ($($name:expr),*) => {
        #[cfg(target_os = "linux")]
        core::arch::global_asm!(
            ".pushsection .text.warplift_libdevice, \"ax\"",
            ".balign 4",
            $(
                concat!(".weak ", $name, "\n.hidden ", $name, "\n.type ", $name, ", %function"),
                concat!($name, ":"),
            )*
            concat!(jump!(), " {}"),
            ".popsection",
            sym super::host::refuse,
        );
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b"
    };
}

#[cfg(not(target_arch = "aarch64"))]
macro_rules! jump {
    () => {
        "jmp"
    };
}

pub extern "C" fn refuse() -> ! {
    panic!("a `__nv_*` function exists only on the device, and was called on the host")
}
