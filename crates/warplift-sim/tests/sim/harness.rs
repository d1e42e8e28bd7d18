//! Buffers, launches and seeded data for the tests.

use std::marker::PhantomData;
use std::path::Path;

use bytemuck::Pod;
use warplift_sim::{Device, Error, Module};
use warplift_test_support::nvidia::nvcc_ptx;

pub struct Buffer<T> {
    device: Device,
    pub address: u64,
    length: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn new(device: &Device, values: &[T]) -> Self {
        let address = device.allocate(size_of_val(values) as u64).unwrap();
        device.write(address, bytemuck::cast_slice(values)).unwrap();
        Self { device: device.clone(), address, length: values.len(), element: PhantomData }
    }

    pub fn zeroed(device: &Device, length: usize) -> Self {
        Self::new(device, &vec![T::zeroed(); length])
    }

    pub fn read(&self) -> Vec<T> {
        let mut values = vec![T::zeroed(); self.length];
        self.device.read(self.address, bytemuck::cast_slice_mut(&mut values)).unwrap();
        values
    }
}

/// The bytes of each argument of a launch.
macro_rules! args {
    ($($argument:expr),* $(,)?) => { &[$(bytemuck::bytes_of(&$argument)),*] };
}
pub(crate) use args;

/// Launches a kernel in one dimension.
pub fn launch(
    module: &Module,
    name: &str,
    blocks: u32,
    threads: u32,
    args: &[&[u8]],
) -> Result<(), Error> {
    module.kernel(name)?.launch([blocks, 1, 1], [threads, 1, 1], 0, args)
}

/// Compiles a CUDA C++ file, named from this crate's folder, and loads it.
pub fn load_cuda(device: &Device, path: &str, flags: &[&str]) -> Module {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    Module::load(device, &nvcc_ptx(&source, "sm_90", flags)).unwrap()
}

/// An endless stream of seeded random bits, by SplitMix64.
pub fn random(mut state: u64) -> impl Iterator<Item = u64> {
    std::iter::repeat_with(move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    })
}

/// Floats between -1 and 1.
pub fn floats(seed: u64, count: usize) -> Vec<f32> {
    random(seed).take(count).map(|bits| bits as i32 as f32 / i32::MAX as f32).collect()
}

pub const HEADER: &str = ".version 8.8\n.target sm_90\n.address_size 64\n";

/// Declares `p0`..`p7`, `h0`..`h7`, `r0`..`r7`, `d0`..`d7` and `q0`..`q3`.
pub const REGISTERS: &str =
    ".reg .pred p<8>; .reg .b16 h<8>; .reg .b32 r<8>; .reg .b64 d<8>; .reg .b128 q<4>;";
