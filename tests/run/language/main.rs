//! The language and `core`: the same source in a kernel and on the CPU.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod aggregates;
mod atomics;
mod caches;
mod calls;
#[path = "../differential.rs"]
mod differential;
mod floats;
mod integers;
mod memory;
mod slices;
mod statics;
mod text;
#[cfg(target_arch = "x86_64")]
mod x86;

/// Every ordered pair of some values.
fn pairs<T: Copy>(values: &[T]) -> Vec<[T; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}
