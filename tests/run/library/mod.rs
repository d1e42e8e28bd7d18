//! The device library: index spaces, shared memory, warps and maths.

mod maths;
mod shared;
mod spaces;
mod warp;

use std::sync::Arc;

use warplift::*;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn each_thread<T: Copy, F: Fn(u32) -> T + Copy>(f: F, mut out: DisjointSlice<T>) {
        let value = f(thread::index_1d().get() as u32);
        if let Some((element, _)) = out.get_mut_indexed() {
            *element = value;
        }
    }
}

fn stream() -> Arc<CudaStream> {
    CudaContext::new(0).unwrap().default_stream()
}

fn line(blocks: u32, threads: u32, shared_mem_bytes: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes }
}

/// What `f` gives in each thread of a one-dimensional launch, from that thread's position.
fn try_threads<T: DeviceCopy + Send>(
    config: LaunchConfig,
    f: impl Fn(u32) -> T + Copy + Send,
) -> Result<Vec<T>, DriverError> {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let mut out = DeviceBuffer::zeroed(&stream, (config.grid_dim.0 * config.block_dim.0) as usize)?;
    // SAFETY: the closures of these tests capture nothing of the host's.
    unsafe { module.each_thread(&stream, config, f, &mut out) }?;
    out.to_host_vec(&stream)
}

/// Checks that `device` gives in each thread what `host` gives for that thread's position.
#[track_caller]
fn check_threads<T: DeviceCopy + Send + PartialEq + std::fmt::Debug>(
    config: LaunchConfig,
    device: impl Fn(u32) -> T + Copy + Send,
    host: impl Fn(u32) -> T,
) {
    for (i, got) in (0..).zip(try_threads(config, device).unwrap()) {
        assert_eq!(got, host(i), "thread {i}");
    }
}

#[track_caller]
fn check_panics(config: LaunchConfig, message: &str, f: impl Fn(u32) -> u32 + Copy + Send) {
    let error = try_threads(config, f).unwrap_err().to_string();
    assert!(error.contains(message) && error.contains("library/"), "{error}");
}

#[test]
fn an_assertion_is_a_panic() {
    check_panics(line(1, 8, 0), "{five} is unlucky", |i| {
        gpu_assert!(i < 8);
        gpu_assert!(i != 5, "{five} is unlucky");
        i
    });
}

#[test]
fn a_trap_ends_the_launch() {
    assert!(try_threads(line(1, 8, 0), |i| if i == 5 { debug::trap() } else { i }).is_err());
}

#[test]
fn clocks_do_not_go_back_and_ids_are_within_their_bounds() {
    let device = |_| {
        let (cycles, time) = (debug::clock64(), debug::globaltimer());
        debug::prof_trigger::<3>();
        let low = debug::clock();
        [
            debug::clock64() >= cycles,
            debug::globaltimer() >= time,
            debug::clock().wrapping_sub(low) < 1 << 31,
            thread::smid() < thread::nsmid(),
            warplift::warp::warpid() < warplift::warp::nwarpid(),
            warplift::warp::shuffle_u64(thread::gridid(), 0) == thread::gridid(),
        ]
        .map(u8::from)
    };
    check_threads(line(2, 32, 0), device, |_| [1; 6]);
}
