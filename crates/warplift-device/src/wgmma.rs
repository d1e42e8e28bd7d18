//! Hopper's multiplies, which a warpgroup starts and later waits for. They need sm_90a.
//!
//! ```no_run
//! # use warplift_device::wgmma::*;
//! # unsafe fn example(a: u64, b: u64) { unsafe {
//! let mut acc = [[0.0; 8]; 8]; // 64 rows by 128 columns
//! wgmma_fence();
//! wgmma_mma::<Bf16, false, false, _>(&mut acc, a, b, true);
//! wgmma_commit_group();
//! wgmma_wait_group::<0>();
//! # }}
//! ```
//!
//! A warpgroup is 128 threads that start at a multiple of 128, and all of them make each call. The
//! accumulators stay in registers if every index into them is a constant once loops are unrolled.
//!
//! So put `#[unroll]` on the loop that stores them. Multiplies may be in flight across any control flow. But
//! `ptxas` may serialise them if the accumulators are on the stack, or if the kernel makes a call, such as
//! that of a panic.
//!
//! A result has 64 rows, and from 16 to 256 columns.

use warplift_abi::arch::Feature;
use warplift_abi::op::{Effects, Op, Scalar, Scope};

use crate::assembly::Joined;
use crate::nvidia::shared_offset;
use crate::op::{Register, in_place};
use crate::sealed::Sealed;

/// One thread's accumulators for a 64×64 result. [`acc_coords`] says where each lies.
pub type Acc64x64 = [[f32; 8]; 4];

/// Accumulators that are all zero.
#[inline(always)]
pub const fn zero_accumulator() -> Acc64x64 {
    [[0.0; 8]; 4]
}

/// The row and column of `acc[i][j]` in the warpgroup's thread `thread`.
#[inline(always)]
pub const fn acc_coords(thread: usize, i: usize, j: usize) -> (usize, usize) {
    let (row, column) = crate::mma_frag::acc_coords(thread, j);
    (thread / 32 % 4 * 16 + row, 16 * i + j / 4 * 8 + column)
}

/// A type of the elements of `a` and `b`. One multiply takes 32 bytes of each row and column.
pub trait Element: Sealed {
    /// The type of the accumulators.
    type Sum: Copy + Register;
    #[doc(hidden)]
    const NAME: &str;
    #[doc(hidden)]
    const BYTES: usize;
}

macro_rules! elements {
    ($($ty:ident $name:literal, $bytes:literal -> $sum:ty;)*) => {$(
        #[doc = concat!("Stands for PTX's `.", $name, "`.")]
        #[derive(Clone, Copy, Debug)]
        pub struct $ty;

        impl Sealed for $ty {}

        impl Element for $ty {
            type Sum = $sum;
            const NAME: &str = $name;
            const BYTES: usize = $bytes;
        }

        call!(Wgmma, concat!("wgmma_mma::<wgmma::", stringify!($ty), ", false, false, 16>"),
            (acc, a, b, adds));
        call!(Wgmma,
            concat!("wgmma_mma_from_registers::<wgmma::", stringify!($ty), ", false, 1>"),
            (acc, a, b, adds));
    )*};
}

elements! {
    F16 "f16", 2 -> f32;
    Bf16 "bf16", 2 -> f32;
    Tf32 "tf32", 4 -> f32;
    E4m3 "e4m3", 1 -> f32;
    E5m2 "e5m2", 1 -> f32;
    S8 "s8", 1 -> i32;
    U8 "u8", 1 -> i32;
}

/// `transposed` is whether `a` is transposed, unless it is in registers, and whether `b` is.
const fn template<T: Element>(sixteens: usize, transposed: (Option<bool>, bool)) -> Joined<144> {
    assert!(matches!(sixteens, 1..=16), "a result has from 16 to 256 columns");
    let is_float = !matches!(T::NAME.as_bytes(), [_, b'8']);
    let transposes = match transposed {
        (None | Some(false), false) if T::BYTES != 2 => "",
        _ if T::BYTES != 2 => panic!("only 16-bit elements can be transposed"),
        (None, b) => [", 0", ", 1"][b as usize],
        (Some(a), b) => [[", 0, 0", ", 0, 1"], [", 1, 0", ", 1, 1"]][a as usize][b as usize],
    };
    Joined::of(&[
        "wgmma.mma_async.sync.aligned.m64n$(4)k",
        ["32", "16", "8"][T::BYTES / 2],
        if is_float { ".f32." } else { ".s32." },
        T::NAME,
        ".",
        T::NAME,
        if transposed.0.is_some() { " $[0], $(1), $(2), $(3)" } else { " $[0], $[1], $(2), $(3)" },
        if is_float { ", 1, 1" } else { "" },
        transposes,
        ";",
    ])
}

const fn multiply<Accumulator: Register>(text: &'static str) -> Op {
    let op = crate::op::row::ptx(Effects::Memory, text);
    in_place::<Accumulator>(op.needs(Feature::Wgmma).aligned(Scope::Subgroup))
}

/// Starts `acc = a * b`, plus the old `acc` if `adds`, for a result of 64 rows by `16 * N` columns.
///
/// The rows of `a` and the columns of `b` are contiguous, unless that one is transposed, which only
/// 16-bit elements can be.
///
/// # Safety
/// The whole warpgroup must call it together, after a [`wgmma_fence`], with the same descriptors of
/// matrices in bounds. Until [`wgmma_wait_group`] has waited for it, nothing may write the matrices,
/// and only further multiplies of this shape may use `acc`. Ordinary writes to the matrices must
/// be followed by a `fence.proxy.async` before it.
#[inline(always)]
pub unsafe fn wgmma_mma<T: Element, const TRANS_A: bool, const TRANS_B: bool, const N: usize>(
    acc: &mut [[T::Sum; 8]; N],
    desc_a: u64,
    desc_b: u64,
    adds: bool,
) {
    // SAFETY: the caller's promise.
    unsafe {
        op!("wgmma_mma",
            multiply::<[[T::Sum; 8]; N]>(const { &template::<T>(N, (Some(TRANS_A), TRANS_B)) }.text()),
            (acc => *mut [[T::Sum; 8]; N], desc_a => u64, desc_b => u64, adds => bool,
            Known(16 * N as i64) => Known) -> ())
    }
}

/// [`wgmma_mma`], where each warp holds its 16 rows of `a` as for a [`wmma`](crate::wmma) multiply.
///
/// # Safety
/// As there, and the fence must come after `a` was computed.
#[inline(always)]
pub unsafe fn wgmma_mma_from_registers<T: Element, const TRANS_B: bool, const N: usize>(
    acc: &mut [[T::Sum; 8]; N],
    a: [u32; 4],
    desc_b: u64,
    adds: bool,
) {
    // SAFETY: the caller's promise.
    unsafe {
        op!("wgmma_mma_from_registers",
            multiply::<[[T::Sum; 8]; N]>(const { &template::<T>(N, (None, TRANS_B)) }.text()),
            (acc => *mut [[T::Sum; 8]; N], a => [u32; 4], desc_b => u64, adds => bool,
            Known(16 * N as i64) => Known) -> ())
    }
}

/// A thread's accumulators for 64 rows of `COLUMNS`.
struct Accumulators<S, const COLUMNS: usize>(S);

impl<S: Register, const COLUMNS: usize> Register for Accumulators<S, COLUMNS> {
    const SCALAR: Scalar = S::SCALAR;
    const COUNT: u32 = COLUMNS as u32 / 2;
}

/// Where a multiply's `a` is.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Left {
    Descriptor(u64),
    Registers([u32; 4]),
}

/// [`wgmma_mma`] or [`wgmma_mma_from_registers`], for code that is generic over the number of columns and
/// the layouts, and so can't name the accumulators' array. The flags must fold to constants, and count
/// only for 16-bit elements.
///
/// # Safety
/// As for those, with `COLUMNS / 2` accumulators at `acc`.
#[doc(hidden)]
#[inline(always)]
pub unsafe fn multiply_in_place<T: Element, const COLUMNS: usize>(
    acc: *mut T::Sum,
    a: Left,
    desc_b: u64,
    transposed: [bool; 2],
    adds: bool,
) {
    macro_rules! start {
        ($a:ident => $ty:ty, $trans_a:expr, $trans_b:expr) => {
            op!("wgmma_mma",
                multiply::<Accumulators<T::Sum, COLUMNS>>(const {
                    &template::<T>(COLUMNS / 16, ($trans_a, $trans_b && T::BYTES == 2))
                }.text()),
                (acc => *mut T::Sum, $a => $ty, desc_b => u64, adds => bool,
                Known(COLUMNS as i64) => Known) -> ())
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        match (a, transposed) {
            (Left::Descriptor(a), [false, false]) => start!(a => u64, Some(false), false),
            (Left::Descriptor(a), [false, true]) => start!(a => u64, Some(false), true),
            (Left::Descriptor(a), [true, false]) => start!(a => u64, Some(T::BYTES == 2), false),
            (Left::Descriptor(a), [true, true]) => start!(a => u64, Some(T::BYTES == 2), true),
            (Left::Registers(a), [_, false]) => start!(a => [u32; 4], None, false),
            (Left::Registers(a), [_, true]) => start!(a => [u32; 4], None, true),
        }
    }
}

macro_rules! squares {
    ($($name:ident $ty:ident),*) => {$(
        call!(Wgmma, stringify!($name), (acc, desc_a, desc_b));
        #[doc = concat!("Starts `acc += a * b` on [`", stringify!($ty), "`], with neither transposed.")]
        ///
        /// # Safety
        /// As for [`wgmma_mma`].
        #[inline(always)]
        pub unsafe fn $name(acc: &mut Acc64x64, desc_a: u64, desc_b: u64) {
            // SAFETY: the caller's promise.
            unsafe { wgmma_mma::<$ty, false, false, 4>(acc, desc_a, desc_b, true) }
        }
    )*};
}

squares!(wgmma_mma_m64n64k16_f32_bf16 Bf16, wgmma_mma_m64n64k16_f32_f16 F16);

ptx_table! {
    /// Orders the warpgroup's uses of registers before its next multiplies, and must precede the first.
    safe () -> () = Memory("wgmma.fence" .. ";") [needs(Wgmma), aligned(Subgroup)] {
        wgmma_fence ".sync.aligned",
    }
    /// Makes a batch of the multiplies that were started since the last one.
    safe () -> () = Memory("wgmma.commit_group" .. ";") [needs(Wgmma), aligned(Subgroup)] {
        wgmma_commit_group ".sync.aligned",
    }
}

/// Waits for all but the newest `N` batches.
#[inline(always)]
pub fn wgmma_wait_group<const N: u32>() {
    // SAFETY: it only waits.
    unsafe { crate::__private::raw::wgmma_wait_group(N.into()) }
}

macro_rules! register_limits {
    ($($name:ident $action:literal $doc:literal;)*) => {$(
        call!(Wgmma, concat!(stringify!($name), "::<96>"), ());
        #[doc = $doc]
        ///
        /// It has an effect only in a kernel whose `#[launch_bounds]` give both numbers, which fix
        /// how many each thread starts with.
        ///
        /// # Safety
        /// The whole warpgroup must call it together, and synchronise before another change. The count
        /// must move in the stated direction, and the block's total must not pass what it started with.
        #[inline(always)]
        pub unsafe fn $name<const COUNT: u32>() {
            const { assert!(matches!((COUNT, COUNT % 8), (24..=256, 0)), "the count is a multiple of 8 from 24 to 256") };
            // SAFETY: the caller's promise.
            unsafe {
                op!(stringify!($name),
                    ptx(Memory, concat!("setmaxnreg.", $action, ".sync.aligned.u32 $0;"))
                        .needs(SetMaxNReg).aligned(Subgroup),
                    (Known(COUNT.into()) => Known) -> ())
            }
        }
    )*};
}

register_limits! {
    setmaxnreg_dec "dec" "Gives back all but `COUNT` of each thread's registers, for other warpgroups to take.";
    setmaxnreg_inc "inc" "Takes registers until each thread has `COUNT`, waiting for them to be free.";
}

/// The descriptor of a matrix in shared memory. Adding `n` to it moves its start by `16 * n` bytes.
///
/// `swizzle` is 32, 64 or 128, the bytes within which 16-byte pieces are shuffled, or 0 for none. The
/// pattern must start at a multiple of eight times that. The offsets are in bytes:
///
/// | Matrix | `leading_dim` | `stride` |
/// | --- | --- | --- |
/// | Swizzled | Not used | 8 lines on |
/// | Swizzled, transposed | `swizzle / 2` lines on | 8 elements along `k` |
/// | Plain | 16 bytes along `k` | 8 lines on |
/// | Plain, transposed | 8 elements along `k` | 8 lines on |
///
/// A line is a row of `a` or a column of `b`. Panics on any other `swizzle`.
///
/// # Safety
/// `ptr` must point into this block's shared memory. It and the offsets are multiples of 16.
#[inline(always)]
pub unsafe fn make_smem_desc_swizzled(
    ptr: *const u8,
    leading_dim: u32,
    stride: u32,
    swizzle: u32,
) -> u64 {
    let mode = match swizzle {
        0 => 0,
        128 => 1,
        64 => 2,
        32 => 3,
        _ => panic!("a swizzle is of 0, 32, 64 or 128 bytes"),
    };
    let field = |bytes: u32| u64::from(bytes >> 4 & 0x3fff);
    field(shared_offset(ptr) as u32) | field(leading_dim) << 16 | field(stride) << 32 | mode << 62
}

/// [`make_smem_desc_swizzled`], with a swizzle of 128 bytes or none.
///
/// # Safety
/// As there.
#[inline(always)]
pub unsafe fn make_smem_desc_custom(
    ptr: *const u8,
    leading_dim: u32,
    stride: u32,
    swizzle_128b: bool,
) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { make_smem_desc_swizzled(ptr, leading_dim, stride, 128 * u32::from(swizzle_128b)) }
}
