//! Runs one function in a kernel and on the CPU, and compares all that it logs, bit for bit.

#![allow(dead_code, reason = "each program that includes this uses part of it")]

#[allow(clippy::duplicate_mod, reason = "a program may include either harness, or both")]
#[path = "context.rs"]
mod context;

use std::fmt::Debug;
use std::hash::Hasher;

use warplift::*;

/// What one call of the function may log.
type Page = [u64; 512];

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn log_each<I: Copy, F: Fn(&I, &mut Log) + Copy>(
        f: F,
        inputs: &[I],
        mut pages: DisjointSlice<Page>,
    ) {
        if let Some((page, index)) = pages.get_mut_indexed() {
            f(&inputs[index.get()], &mut Log::new(page, 0));
        }
    }
}

/// Records every bit of any value that can be hashed.
pub struct Log<'a> {
    page: &'a mut Page,
    len: usize,
    /// On the host, the index of a word that differs, and the expression that wrote it.
    mismatch: (usize, &'static str),
}

impl<'a> Log<'a> {
    fn new(page: &'a mut Page, mismatch: usize) -> Self {
        Self { page, len: 0, mismatch: (mismatch, "") }
    }

    #[inline(always)]
    pub fn set_source(&mut self, source: &'static str) {
        if !on_device() && self.len <= self.mismatch.0 {
            self.mismatch.1 = source;
        }
    }
}

/// Widens the narrower integers to a word each, which is quicker to run than their bytes.
macro_rules! words {
    ($($name:ident: $ty:ty),*) => {$(
        fn $name(&mut self, value: $ty) {
            self.write_u64(value as u64);
        }
    )*};
}

impl Hasher for Log<'_> {
    fn finish(&self) -> u64 {
        self.len as u64
    }

    #[inline(never)]
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            self.write_u64(chunk.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
        }
    }

    #[inline(never)]
    fn write_u64(&mut self, word: u64) {
        self.page[self.len] = word;
        self.len += 1;
    }

    fn write_u128(&mut self, value: u128) {
        self.write_u64(value as u64);
        self.write_u64((value >> 64) as u64);
    }

    words!(write_u8: u8, write_u16: u16, write_u32: u32, write_usize: usize);
}

impl std::fmt::Write for Log<'_> {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.write(text.as_bytes());
        Ok(())
    }
}

/// Logs the value of each expression.
macro_rules! log {
    ($log:ident, $($value:expr),+ $(,)?) => {{$(
        $log.set_source(stringify!($value));
        std::hash::Hash::hash(&$value, $log);
    )+}};
}
pub(crate) use log;

/// A float as something to log.
pub trait Bits {
    /// Its bits, but the same for every NaN, whose sign and payload arithmetic leaves open.
    fn bits(self) -> u64;
}

impl Bits for f32 {
    fn bits(self) -> u64 {
        if self.is_nan() { u64::MAX } else { self.to_bits().into() }
    }
}

impl Bits for f64 {
    fn bits(self) -> u64 {
        if self.is_nan() { u64::MAX } else { self.to_bits() }
    }
}

/// Checks that `f` logs the same in a kernel, with one thread for each input, as on the CPU.
#[track_caller]
pub fn same<I: DeviceCopy<How> + Sync + Debug, How>(
    inputs: &[I],
    f: impl Fn(&I, &mut Log) + Copy + Send,
) {
    compare(inputs, &f, &on_gpu(inputs, f).unwrap_or_else(|error| panic!("{error}")));
}

/// What `f` logs in a kernel for each input.
pub fn on_gpu<I: DeviceCopy<How> + Sync, How>(
    inputs: &[I],
    f: impl Fn(&I, &mut Log) + Copy + Send,
) -> Result<Vec<Page>, DriverError> {
    let stream = context::context()?.default_stream();
    let module = kernels::LoadedModule::new(stream.context()).unwrap();
    let mut pages = DeviceBuffer::zeroed(&stream, inputs.len())?;
    let grid_dim = (inputs.len().div_ceil(64) as u32, 1, 1);
    let config = LaunchConfig { grid_dim, block_dim: (64, 1, 1), shared_mem_bytes: 0 };
    let inputs = DeviceBuffer::from_host(&stream, inputs)?;
    context::accepted(module.log_each_checked(&stream, config, f, &inputs, &mut pages))?;
    pages.to_host_vec(&stream)
}

#[track_caller]
fn compare<I: Debug>(inputs: &[I], f: &dyn Fn(&I, &mut Log), pages: &[Page]) {
    for (input, got) in inputs.iter().zip(pages) {
        let mut expected = [0; _];
        f(input, &mut Log::new(&mut expected, 0));
        if let Some(at) = (0..got.len()).find(|&at| got[at] != expected[at]) {
            let (got, wanted) = (got[at], expected[at]);
            let mut log = Log::new(&mut expected, at);
            f(input, &mut log);
            panic!(
                "for {input:x?}, `{}` logs {got:#x}, and {wanted:#x} on the CPU",
                log.mismatch.1
            );
        }
    }
}

/// A well-mixed word, the same on every run.
pub fn random(seed: u32) -> u64 {
    let mixed = (u64::from(seed) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed ^ mixed >> 32
}

/// `count` arrays of well-mixed words.
pub fn noise<const N: usize>(count: usize) -> Vec<[u64; N]> {
    (0..count).map(|row| std::array::from_fn(|column| random((row * N + column) as u32))).collect()
}

/// `N` well-mixed bytes, `count` times over.
pub fn noisy_bytes<const N: usize>(count: usize) -> Vec<[u8; N]> {
    noise::<N>(count).into_iter().map(|row| row.map(|word| word as u8)).collect()
}
