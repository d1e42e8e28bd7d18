//! What a safe launch costs beyond `cuLaunchKernel`, in allocations and driver calls.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::Backends;
use crate::fixture::Gpu;

thread_local! {
    /// The test driver has an allocator of its own, so its allocations are not counted.
    pub static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it only forwards to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_repeated_launch_allocates_nothing_and_makes_two_driver_calls() {
    if crate::is_child() {
        let (a, b) = (Gpu::new(), Gpu::new().other_stream());
        let [input, mut x, mut y] = [[1], [0], [0]].map(|data| a.upload(&data));
        for iteration in 0..4 {
            eprintln!("iteration {iteration}");
            let before = ALLOCATIONS.get();
            a.add(&input, &mut x, 1);
            b.add(&input, &mut y, 1);
            assert_eq!(ALLOCATIONS.get() == before, iteration > 0);
        }
        return eprintln!("iteration 4");
    }
    let trace = crate::passes(crate::child().emulating("trace"));
    let iterations: Vec<_> = trace.split("iteration ").collect();
    assert_eq!(iterations[1].matches("cuStreamWaitEvent").count(), 2, "{trace}");
    assert_eq!(
        iterations[4],
        "3\ncuCtxGetCurrent\ncuLaunchKernel\ncuCtxGetCurrent\ncuLaunchKernel\n"
    );
}
