//! Tells the tool which host it is built for, which saves asking rustc on every run.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").expect("Cargo names the target");
    println!("cargo::rustc-env=WARPLIFT_HOST={target}");
}
