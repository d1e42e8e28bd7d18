//! Runs closures on the device and on the CPU, and compares them.

#![allow(dead_code, reason = "each program that includes this uses part of it")]

#[allow(clippy::duplicate_mod, reason = "a program may include either harness, or both")]
#[path = "context.rs"]
mod context;

use std::cell::RefCell;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Once};

use warplift::*;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn per_thread<T: Copy, F: Fn(u32) -> T + Copy>(f: F, mut out: DisjointSlice<T>) {
        let value = f(thread::index_1d().get() as u32);
        if let Some((element, _)) = out.get_mut_indexed() {
            *element = value;
        }
    }
}

/// What a test returns, so that it can use `?`.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// In a kernel, sets this thread's element, if it has one, from its index.
pub fn fill<T>(mut out: DisjointSlice<T>, value: impl FnOnce(usize) -> T) {
    if let Some((cell, index)) = out.get_mut_indexed() {
        *cell = value(index.get());
    }
}

/// The default stream of a new context.
pub fn stream() -> Arc<CudaStream> {
    context::context().unwrap().default_stream()
}

/// A one-dimensional launch.
pub const fn line(blocks: u32, threads: u32, shared_mem_bytes: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes }
}

/// Calls `f` with the global index of each thread of a one-dimensional launch.
pub fn try_threads<T: DeviceCopy<How> + Send, How>(
    config: LaunchConfig,
    f: impl Fn(u32) -> T + Copy + Send,
) -> Result<Vec<T>, DriverError> {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context()).unwrap();
    let mut out = DeviceBuffer::zeroed(&stream, (config.grid_dim.0 * config.block_dim.0) as usize)?;
    context::accepted(module.per_thread_checked(&stream, config, f, &mut out))?;
    out.to_host_vec(&stream)
}

/// Checks that `device(i)` in thread `i` equals `host(i)` on the CPU.
#[track_caller]
pub fn check_threads<T: DeviceCopy<How> + Send + PartialEq + Debug, How>(
    config: LaunchConfig,
    device: impl Fn(u32) -> T + Copy + Send,
    host: impl Fn(u32) -> T,
) {
    for (i, got) in (0..).zip(try_threads(config, device).unwrap()) {
        assert_eq!(got, host(i), "thread {i}");
    }
}

/// Checks that `f` gives the CPU's answer in each of 64 threads.
#[track_caller]
pub fn same_as_cpu<T: DeviceCopy<How> + Send + PartialEq + Debug, How>(
    f: impl Fn(u32) -> T + Copy + Send,
) {
    check_threads(line(2, 32, 0), f, f);
}

/// Checks that `f(37)` panics with the same message and location on the device as on the CPU. Only
/// thread 37, which is thread 5 of block 1, calls `f`.
#[track_caller]
pub fn panics_as_cpu(f: impl Fn(u32) -> u32 + Copy + Send) {
    let (message, location) = cpu_panic(|| f(std::hint::black_box(37)));
    // The optimiser must not learn the argument from the condition.
    let chosen = std::hint::black_box(37);
    let error =
        try_threads(line(2, 32, 0), move |i| if i == chosen { f(i) } else { 0 }).unwrap_err();
    let report = error.to_string();
    for part in [&*message, &location, "per_thread", "block (1, 0, 0)", "thread (5, 0, 0)"] {
        assert!(report.contains(part), "no {part:?} in: {report}");
    }
}

/// The message of the panic that `f` raises, and its `file:line:column`.
fn cpu_panic<T>(f: impl FnOnce() -> T) -> (String, String) {
    thread_local!(static LAST: RefCell<(String, String)> = RefCell::default());
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |info| {
            let message = info.payload_as_str().unwrap_or("Box<dyn Any>").to_owned();
            LAST.set((message, info.location().unwrap().to_string()));
            usual(info);
        }));
    });
    assert!(catch_unwind(AssertUnwindSafe(f)).is_err(), "the CPU does not panic");
    LAST.take()
}
