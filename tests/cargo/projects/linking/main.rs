//! Calls CUDA C++ from a kernel and Rust from CUDA C++, and compares both with the CPU.
//! Given a file, it takes all its kernels from there.

use std::hint::black_box;
use std::sync::atomic::{AtomicU8, Ordering};

use half::f16;
use warplift::prelude::*;

#[repr(C)]
pub struct Tagged(u8, f32);
#[repr(C)]
pub struct Colour([u8; 3]);
#[repr(C, align(16))]
pub struct Wide(f32, i16);
#[repr(C)]
pub struct Large([f64; 5]);
#[repr(transparent)]
pub struct Metres(f32);
#[repr(i8)]
pub enum Sign {
    Minus = -1,
    Plus = 1,
}

#[device]
unsafe extern "C" {
    safe fn c_widen(a: i8, b: u8, _: i16, _: u16) -> i64;
    safe fn c_narrow(x: i32) -> i8;
    #[cfg_attr(unix, cfg_attr(not(windows), link_name = concat!("c_", "unsigned")), must_use)]
    #[cfg_attr(windows, link_name = "c_narrow",)]
    safe fn c_unsign(x: i32) -> u16;
    safe fn c_differ(a: bool, b: bool) -> bool;
    safe fn c_half(a: f16, b: f32) -> f16;
    safe fn c_tagged(t: Tagged, c: Colour) -> Tagged;
    safe fn c_colour(s: Sign, w: Wide) -> Colour;
    safe fn c_sign(x: Metres) -> Sign;
    safe fn c_square(x: i128) -> i128;
    safe fn c_large(l: Large, by: &f64) -> Large;
    fn c_neighbour(cells: *mut i32, own: i32) -> i32;
    fn c_store_dynamic(value: i32);
    safe fn c_pick(index: i32) -> i32;
    safe fn ptx_reverse(x: u32) -> u32;
    safe fn __nv_floorf(x: f32) -> f32;
    #[allow(dead_code)]
    fn never_called() -> !;
}

#[device]
pub fn widen(a: i8, b: u8, c: i16, d: u16) -> i64 {
    1_000_000_000 * i64::from(a) + 1_000_000 * i64::from(b) + i64::from(c) - i64::from(d)
}

#[device]
pub const fn narrow(x: i32) -> i8 {
    (2 * x) as i8
}

#[device]
#[unsafe(no_mangle)]
pub extern "C" fn unsign(x: i32) -> u16 {
    !x as u16
}

#[device]
pub fn differ(a: bool, b: bool) -> bool {
    a != b
}

#[device]
pub fn add_half(a: f16, b: f32) -> f16 {
    a + f16::from_f32(b)
}

#[device]
pub fn tagged(Tagged(tag, value): Tagged, c: Colour) -> Tagged {
    Tagged(tag.wrapping_add(c.0[2]), value * f32::from(c.0[0]))
}

#[device]
pub fn colour(s: Sign, w: Wide) -> Colour {
    Colour([s as u8, w.0 as u8, w.1 as u8])
}

#[device]
pub fn sign(x: Metres) -> Sign {
    if x.0 < 0.0 { Sign::Minus } else { Sign::Plus }
}

#[device]
pub fn square(x: i128) -> i128 {
    x * x
}

#[device]
pub fn large(l: Large, by: &f64) -> Large {
    Large(l.0.map(|value| value * by))
}

#[device]
pub fn pick(index: i32) -> i32 {
    Table::entry([10, 20, 30], index as usize)
}

struct Table<T>(T);

impl<T: Copy> Table<T> {
    /// No function of an `impl` is offered to C++, and each must still compile.
    #[device]
    pub fn entry(all: [T; 3], index: usize) -> T {
        all[index]
    }
}

/// As `calls_rust` in callers.cu, by the functions of either language.
macro_rules! answers {
    ($thread:expr, $widen:ident $narrow:ident $unsign:ident $differ:ident $half:ident
     $tagged:ident $colour:ident $sign:ident $square:ident $large:ident) => {{
        let i = $thread as i32 - 16;
        let x = i as f32;
        let t = $tagged(Tagged(i as u8, x * 0.5), Colour([3, 0, 200]));
        let Colour([r, g, b]) = $colour($sign(Metres(x)), Wide(x + 20.0, (i * 300) as i16));
        let l = $large(Large([1.0, 2.0, 3.0, 4.0, 5.0]), &i.into());
        [
            $widen((i * 7) as i8, (i * 9) as u8, (i * 2000) as i16, (i * 4000) as u16),
            $narrow(i * 5).into(),
            $unsign(i).into(),
            $differ(i < 0, i & 1 == 1).into(),
            $half(f16::from_f32(x), 0.25).to_bits().into(),
            t.0.into(),
            (t.1 * 2.0) as i64,
            u32::from_be_bytes([0, r, g, b]).into(),
            $sign(Metres(x)) as i64,
            ($square(i128::from(i) << 50) >> 64) as i64,
            (l.0[0] + 10.0 * l.0[4]) as i64,
        ]
    }};
}

/// What libNVVM's own verifier refuses, and a product that must not fuse with its sum.
#[device(no_fmad)]
fn awkward(i: i32) -> [i32; 4] {
    let (x, wide) = ((i - 16) as f32 / 2.0, 0x1234_u128 << (4 * i));
    let rounded = 10_000.0 * x.abs().trunc() + 100.0 * x.round() + x.round_ties_even();
    let bits = wide.leading_zeros() << 16 | wide.swap_bytes().trailing_zeros() << 8 | wide.count_ones();
    let overflows = i32::from(wide.checked_mul(wide).is_none()) + 2 * i32::from((i as i8).overflowing_mul(9).1);
    let near = 1.0 + i as f32 / 8192.0;
    [rounded as i32, bits as i32, overflows, (near * near - black_box(1.0)).to_bits() as i32]
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn calls_cuda(mut out: DisjointSlice<[i64; 11]>) {
        if let Some((cell, index)) = out.get_mut_indexed() {
            *cell = answers!(index.get(), c_widen c_narrow c_unsign c_differ c_half
                c_tagged c_colour c_sign c_square c_large);
        }
    }

    /// Its `&mut` promises LLVM that no other thread writes, which C++'s barrier makes untrue.
    #[inline(never)]
    fn around(cell: &mut i32, cells: *mut i32, own: i32) -> i32 {
        *cell = -1;
        unsafe { c_neighbour(cells, own) + *cell }
    }

    #[kernel]
    pub fn cooperates(mut out: DisjointSlice<[i32; 4]>) {
        static mut CELLS: SharedArray<i32, 32> = SharedArray::UNINIT;
        let (own, cells) = (thread::threadIdx_x() as i32, (&raw mut CELLS).cast::<i32>());
        let sum = around(unsafe { &mut *cells.add(own as usize) }, cells, own * 10);
        let dynamic = unsafe {
            c_store_dynamic(own + 5);
            *DynamicSharedArray::<i32>::get().add(own as usize)
        };
        if let Some((cell, _)) = out.get_mut_indexed() {
            let floor = __nv_floorf(own as f32 / 2.0) as i32;
            *cell = [sum, dynamic, ptx_reverse(own as u32) as i32, floor];
        }
    }

    #[kernel]
    pub fn computes(mut out: DisjointSlice<[i32; 4]>) {
        static ARRIVED: AtomicU8 = AtomicU8::new(0);
        ARRIVED.fetch_add(1, Ordering::AcqRel);
        sync_threads();
        assert_eq!(ARRIVED.load(Ordering::SeqCst), 32);
        if let Some((cell, index)) = out.get_mut_indexed() {
            *cell = awkward(index.get() as i32);
        }
    }

    #[kernel]
    pub fn there_and_back(index: i32, mut out: DisjointSlice<[i32; 4]>) {
        if let Some((cell, _)) = out.get_mut_indexed() {
            cell[0] = c_pick(index);
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let ctx = CudaContext::new(0)?;
    let (stream, file) = (ctx.default_stream(), std::env::args().nth(1));
    let kernels = match &file {
        Some(file) => kernels::from_module(ctx.load_module_from_file(file)?)?,
        None => kernels::load(&ctx)?,
    };
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (32, 1, 1), shared_mem_bytes: 128 };
    let on_cpu = |thread| answers!(thread, widen narrow unsign differ add_half tagged colour sign square large);
    let expected: Vec<[i64; 11]> = (0..32).map(on_cpu).collect();

    let mut out = DeviceBuffer::zeroed(&stream, 32)?;
    unsafe { kernels.calls_cuda(&stream, config, &mut out) }?;
    assert_eq!(out.to_host_vec(&stream)?, expected, "Rust calls C++");

    let out = DeviceBuffer::<[i64; 11]>::zeroed(&stream, 32)?;
    let (theirs, mut address) = (kernels.as_cuda_module().load_function("calls_rust")?, out.cu_deviceptr());
    let arguments = &mut [(&raw mut address).cast()];
    unsafe { warplift::launch_kernel_on_stream(&theirs, (1, 1, 1), (32, 1, 1), 0, &stream, arguments) }?;
    assert_eq!(out.to_host_vec(&stream)?, expected, "C++ calls Rust");

    let mut out = DeviceBuffer::zeroed(&stream, 32)?;
    unsafe { kernels.cooperates(&stream, config, &mut out) }?;
    let expected = |i: i32| [(i + 1) % 32 * 10 + i * 10, i + 5, i.reverse_bits(), i / 2];
    assert_eq!(out.to_host_vec(&stream)?, Vec::from_iter((0..32).map(expected)));

    unsafe { kernels.computes(&stream, config, &mut out) }?;
    assert_eq!(out.to_host_vec(&stream)?, Vec::from_iter((0..32).map(awkward)));

    unsafe { kernels.there_and_back(&stream, config, 2, &mut out) }?;
    assert_eq!(out.to_host_vec(&stream)?[0][0], 31);
    if file.is_none() {
        assert_eq!(kernels.as_cuda_module().read_global::<u32>("calls")?, 32);
        unsafe { kernels.there_and_back(&stream, config, 3, &mut out) }?;
        println!("{}", stream.synchronize().unwrap_err());
    }
    println!("all agree");
    Ok(())
}
