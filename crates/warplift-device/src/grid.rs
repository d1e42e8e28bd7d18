//! The barrier of a whole grid, which a cooperative launch has.

use crate::atomic::{AtomicOrdering, DeviceAtomicU32};
use crate::cooperative_groups::{ThreadGroup, this_grid, this_thread_block};
use crate::thread::sync_threads;

ops! {
    /// The high half of the address of the driver's workspace for a cooperative launch.
    pub safe fn envreg1() -> u32 = nvvm("llvm.nvvm.read.ptx.sreg.envreg1").gives(PerGrid);
    /// Its low half. In any other launch both are 0.
    pub safe fn envreg2() -> u32 = nvvm("llvm.nvvm.read.ptx.sreg.envreg2").gives(PerGrid);
}

/// Waits for every thread of the grid, and orders their memory accesses.
///
/// # Panics
/// If the launch is not cooperative: the kernel needs `#[cooperative_launch]`.
#[inline(always)]
#[track_caller]
pub fn sync() {
    const PHASE: u32 = 1 << 31;
    let workspace = (envreg1() as usize) << 32 | envreg2() as usize;
    assert!(workspace != 0, "a grid can only synchronise in a `#[cooperative_launch]`");
    // SAFETY: it only tells the compiler.
    unsafe { op!("grid::sync", request(OpKind::Rendezvous).among(Grid), () -> ()) };
    sync_threads();
    if this_thread_block().thread_rank() == 0 {
        // SAFETY: the driver keeps the workspace for the launch. Its second word is the counter.
        let counter = unsafe { DeviceAtomicU32::from_ptr((workspace as *mut u32).add(1)) };
        // The blocks' shares come to `PHASE`, so the last flips that bit and leaves the rest clear.
        let grid = this_grid();
        let share = if grid.block_rank() == 0 { PHASE - (grid.num_blocks() - 1) } else { 1 };
        let phase = counter.fetch_add(share, AtomicOrdering::Release) & PHASE;
        while counter.load(AtomicOrdering::Acquire) & PHASE == phase {}
    }
    sync_threads();
}
