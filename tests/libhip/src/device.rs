//! The device, and its settings.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::*;

/// The offsets of those fields of `hipDeviceProp_tR0000` that are filled in.
pub const OFFSETS: [(&str, usize); 9] = [
    ("name", 0),
    ("sharedMemPerBlock", 264),
    ("warpSize", 276),
    ("maxThreadsPerBlock", 280),
    ("maxThreadsDim", 284),
    ("maxGridSize", 296),
    ("multiProcessorCount", 336),
    ("maxThreadsPerMultiProcessor", 344),
    ("gcnArchName", 396),
];

pub const SHARED_BYTES: usize = 64 << 10;

pub static STACK: AtomicUsize = AtomicUsize::new(1024);
static FLAGS: AtomicUsize = AtomicUsize::new(0);

pub fn emulated() -> String {
    std::env::var("WARPLIFT_TEST_HIP").unwrap_or("gfx942".into())
}

exports! {
    fn hipRuntimeGetVersion(out: *mut i32) {
        give(out, if emulated() == "old" { 50_731_921 } else { 60_342_134 })
    }
    fn hipGetDeviceCount(out: *mut i32) {
        require(emulated() != "none", hipErrorNoDevice).and_then(|()| give(out, 1))
    }
    fn hipSetDevice(device: i32) {
        require(device == 0, hipErrorInvalidDevice)
    }
    fn hipGetDevicePropertiesR0000(out: *mut u8, device: i32) {
        require(device == 0, hipErrorInvalidDevice)?;
        let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let values: [Vec<u8>; 9] = [
            b"Test Instinct\0".into(),
            SHARED_BYTES.to_le_bytes().into(),
            words(&[if emulated().starts_with("gfx9") { 64 } else { 32 }]),
            words(&[1024]),
            words(&[1024; 3]),
            words(&[0x7fff_ffff; 3]),
            words(&[304]),
            words(&[2048]),
            format!("{}:sramecc+:xnack-\0", emulated()).into(),
        ];
        for ((_, offset), value) in OFFSETS.into_iter().zip(values) {
            out.add(offset).copy_from(value.as_ptr(), value.len());
        }
        Ok(())
    }
    fn hipDeviceSynchronize() {
        queue::refuse_in_capture().map(|()| in_flight::finish(None))
    }
    fn hipDeviceGetLimit(out: *mut usize, limit: u32) {
        require(limit == 0, hipErrorInvalidValue).and_then(|()| give(out, STACK.load(Relaxed)))
    }
    fn hipDeviceSetLimit(limit: u32, bytes: usize) {
        queue::refuse_in_capture()?;
        require(limit == 0 && bytes < 128 << 10, hipErrorInvalidValue).map(|()| STACK.store(bytes, Relaxed))
    }
    fn hipGetDeviceFlags(out: *mut u32) {
        give(out, FLAGS.load(Relaxed) as u32)
    }
    fn hipSetDeviceFlags(flags: u32) {
        require([0, 1, 2, 4].contains(&flags), hipErrorInvalidValue).map(|()| FLAGS.store(flags as usize, Relaxed))
    }
    fn hipDeviceCanAccessPeer(out: *mut i32, device: i32, peer: i32) {
        require((device, peer) == (0, 0), hipErrorInvalidDevice).and_then(|()| give(out, 0))
    }
    fn hipDeviceEnablePeerAccess(_peer: i32, _flags: u32) {
        Err(hipErrorInvalidDevice)
    }
    fn hipDeviceDisablePeerAccess(_peer: i32) {
        Err(hipErrorInvalidDevice)
    }
}
