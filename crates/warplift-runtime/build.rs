//! Refuses a system that the runtime can't work on, before rustc says so in a hundred errors.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |key: &str, value: &str| {
        var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|found| found == value)
    };
    if !(is("OS", "linux") && is("ENV", "gnu") && is("POINTER_WIDTH", "64")) {
        println!(
            "cargo::error=`{}` is not supported. Warplift needs 64-bit Linux with glibc (x86-64 or \
             AArch64). On Windows, use WSL2; on macOS, a Linux container",
            var("TARGET").unwrap_or_default()
        );
    }
}
