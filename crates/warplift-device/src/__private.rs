//! What the macros' output and the runtime call. None of it is stable.

use core::any::TypeId;
use core::fmt::Arguments;
use core::marker::PhantomData;

use warplift_abi::descriptor::{Magic, Registration};
pub use warplift_abi::{descriptor, element, predicate};

/// What `ptx_asm!` expands to.
pub mod assembly {
    pub use crate::assembly::*;
    pub use crate::op::marker;
    pub use warplift_abi::{arch::*, op::*, target::NVPTX};
}

/// What `#[device]` expands to.
pub mod linking {
    pub use crate::linking::*;
}

/// What `warplift::tile` is built on.
pub mod tile {
    pub use crate::tile_support::*;
}

/// What only `cuda-intrinsics` offers.
pub mod raw {
    pub use crate::tcgen05::transfer::Transfer;

    ops! {
        /// Whether the lanes of `mask` agree.
        ///
        /// # Safety
        /// They must all call it.
        pub unsafe fn uni_sync(mask: u32, predicate: bool) -> bool
            = nvvm("llvm.nvvm.vote.uni.sync").masked(0).gives(PerSubgroup);
        /// Signals one of the profiler's 16 events, which must be a constant.
        pub safe fn pmevent(event: u32 => Below<16>) = ptx(Volatile, "pmevent $0;");
        /// Waits for all but the newest `count` batches of multiplies, which must be a constant.
        ///
        /// # Safety
        /// The whole warpgroup must call it.
        pub unsafe fn wgmma_wait_group(count: u64 => Known)
            = ptx(Memory, "wgmma.wait_group.sync.aligned $0;").needs(Wgmma).aligned(Subgroup);
    }
}

pub use crate::block::group::Block;
use crate::on_device;
pub use crate::output::internal::*;
pub use crate::panic::end_if_faulted;
pub use crate::print::printf;
pub use crate::shared::slice::{Room, reserve};
use crate::thread::position::Position;
pub use crate::warp::group::Lanes;
pub use crate::words::{Words, words_in};

/// The marker type of a kernel instance.
///
/// # Safety
/// The descriptor's entry must read its parameters as the descriptor lists them.
#[diagnostic::on_unimplemented(message = "this instance is not one that its `#[kernel(..)]` lists")]
pub unsafe trait Kernel {
    /// What the compiler needs to know.
    const DESCRIPTOR: &'static descriptor::Kernel;
}

/// Keeps a kernel that runs in clusters out of the modules for GPUs that have none.
#[inline(always)]
pub fn require_clusters() {
    // SAFETY: it is no instruction.
    unsafe { op!("#[cluster_launch]", ptx(Volatile, "// In clusters.").needs(Sm90), () -> ()) }
}

/// What asks the compiler for `K`, once it is in the bitcode.
pub const fn registration<K: Kernel + 'static>() -> Registration {
    Registration { magic: Magic::KERNEL, key: TypeId::of::<K>(), kernel: K::DESCRIPTOR }
}

/// The key by which the image lists `K`. A call of this is what makes a generic instance exist.
#[inline]
pub fn key<K: Kernel>() -> u128 {
    let marker: &dyn Keyed = &PhantomData::<K>;
    // SAFETY: only the lifetime changes, and `key` reads nothing: lifetimes are erased before a
    // `TypeId` is computed, so a closure that borrows has one all the same.
    let marker: &(dyn Keyed + 'static) = unsafe { core::mem::transmute(marker) };
    descriptor::key_bits(marker.key())
}

trait Keyed {
    fn key(&self) -> TypeId
    where
        Self: 'static;
}

impl<K: Kernel> Keyed for PhantomData<K> {
    #[inline]
    fn key(&self) -> TypeId
    where
        Self: 'static,
    {
        keep(const { &registration::<K>() });
        TypeId::of::<K>()
    }
}

/// Puts a constant in the unoptimised bitcode. The host's optimiser then drops the call, and with
/// it the host's copy of the kernel.
#[inline(never)]
fn keep<T>(_: &'static T) {}

/// Tells the optimiser what the launch contract promises, so that the witnesses' checks fold away.
///
/// `DOMAIN` is how many axes the launch may use, and `U32` whether positions fit in 32 bits.
///
/// # Safety
/// The running launch must keep those promises.
#[inline(always)]
pub unsafe fn assume_contract<const DOMAIN: u8, const U32: bool>() {
    let Position { x, y, z } = Position::current();
    // SAFETY: the caller's promise.
    unsafe {
        x.assume(true, U32);
        y.assume(DOMAIN >= 2, U32);
        z.assume(DOMAIN >= 3, U32);
    }
}

/// Unrolls the enclosing loop `FACTOR` times, or fully if that is 0. Does nothing on the host.
#[inline(always)]
pub fn unroll<const FACTOR: u32>() {
    if on_device() {
        // SAFETY: the request changes no result.
        unsafe { op!("#[unroll]", request(OpKind::Unroll), () [FACTOR] -> ()) }
    }
}

/// An unrolling factor that depends on generic parameters, which a const argument cannot.
pub trait Factor {
    /// As for [`unroll`].
    const FACTOR: u32;
}

/// As [`unroll`], by `F::FACTOR`.
#[inline(always)]
pub fn unroll_by<F: Factor>() {
    if on_device() {
        // SAFETY: the request changes no result.
        unsafe { op!("#[unroll]", request(OpKind::Unroll), () [F::FACTOR] -> ()) }
    }
}

/// Gives back `start`, and lets the compiler keep the `bytes` there in registers.
///
/// # Safety
/// They must be readable, aligned as widely as their number allows, up to 16. If they are
/// written, that must be through the result, by this thread alone, and before its [`end_run`].
#[inline(always)]
pub unsafe fn begin_run(start: *mut u8, bytes: usize) -> *mut u8 {
    // SAFETY: the caller's promise.
    unsafe { op!("run", request(OpKind::Run), (start => *mut u8, bytes => usize) -> *mut u8) }
}

/// Writes a run back to memory.
///
/// # Safety
/// `run` must come from [`begin_run`].
#[inline(always)]
pub unsafe fn end_run(run: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe { op!("end of a run", request(OpKind::EndRun), (run => *mut u8) -> ()) }
}

/// Keeps the enclosing function's multiplications and additions apart. Does nothing on the host.
#[inline(always)]
pub fn no_contraction() {
    if on_device() {
        // SAFETY: the request only keeps Rust's own rounding.
        unsafe { op!("no_contraction", request(OpKind::NoContraction), () -> ()) }
    }
}

/// Lets them fuse in all the crates that the enclosing function calls. Does nothing on the host.
#[inline(always)]
pub fn contract_dependencies() {
    if on_device() {
        // SAFETY: the request changes only how floats are rounded.
        unsafe { op!("fmad_in_dependencies", request(OpKind::ContractDependencies), () -> ()) }
    }
}

/// A `gpu_assert!` with a message has failed. The device has its own version.
#[cold]
#[inline(never)]
#[track_caller]
pub fn assertion_failed(message: Arguments<'_>) -> ! {
    panic!("{message}")
}
