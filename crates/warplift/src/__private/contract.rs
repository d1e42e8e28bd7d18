//! What a kernel's attributes promise: checked while compiling, and assumed in the entry.

use warplift_device::__private::descriptor::{self, Bounds, Text};
use warplift_device::thread;

/// The descriptor of a listed instance, whose entry is called `name`.
pub const fn listed(name: &'static str, kernel: descriptor::Kernel) -> descriptor::Kernel {
    descriptor::Kernel { name: Text::new(name), generic: false, ..kernel }
}

/// `bounds` with those of `#[launch_bounds]`, whose values the macro may not have seen.
pub const fn with_launch_bounds(bounds: Bounds, max_threads: u32, min_blocks: u32) -> Bounds {
    assert!(
        matches!(max_threads, 1..=1024),
        "`#[launch_bounds]`: a block has from 1 to 1024 threads"
    );
    let [x, y, z] = bounds.block;
    assert!(
        x * y * z <= max_threads,
        "the contract's `block` has more threads than `#[launch_bounds]` allows"
    );
    Bounds { max_threads, min_blocks, ..bounds }
}

/// The factor of `#[unroll(N)]`, where the macro could not see its value.
pub const fn unroll_factor(factor: i128) -> u32 {
    assert!(matches!(factor, 1..=1024), "`#[unroll(N)]` takes a factor from 1 to 1024");
    factor as u32
}

/// Lets the optimiser rely on a contract. `block` is all zeros if it is not exact.
///
/// # Safety
/// The running launch must meet the contract.
#[inline(always)]
pub unsafe fn assume_contract<const DOMAIN: u8, const U32: bool>(block: [u32; 3]) {
    // SAFETY: the caller's promise.
    unsafe {
        warplift_device::__private::assume_contract::<DOMAIN, U32>();
        let [x, y, z] = block;
        if x != 0 {
            assume_axis(thread::threadIdx_x(), thread::blockDim_x(), x);
            assume_axis(thread::threadIdx_y(), thread::blockDim_y(), y);
            assume_axis(thread::threadIdx_z(), thread::blockDim_z(), z);
        }
    }
}

/// # Safety
/// The block must have the `exact` size along the axis.
#[inline(always)]
unsafe fn assume_axis(thread: u32, size: u32, exact: u32) {
    // SAFETY: the caller's promise.
    unsafe {
        core::hint::assert_unchecked(size == exact);
        core::hint::assert_unchecked(thread < exact);
    }
}
