//! Temporaries and uploads make no call that a real driver could block in.

use warplift_runtime::asynchronous::{DeviceOperation, upload, zip};
use warplift_runtime::vmm::*;
use warplift_runtime::*;

use crate::fixture::Gpu;
use crate::{Backends, assert_says};

/// Checks that the present test may block when it first runs `iteration`, and never after.
fn blocks_only_at_first(iteration: impl Fn(&Gpu)) {
    if crate::is_child() {
        let gpu = Gpu::new().other_stream();
        for _ in 0..3 {
            eprintln!("iteration");
            iteration(&gpu);
        }
        return eprintln!("iteration");
    }
    let trace = crate::passes(crate::child().emulating("trace"));
    let blocks = Vec::from_iter(trace.split("iteration").map(|calls| calls.contains("may block")));
    assert_eq!(blocks[1..4], [true, false, false], "{trace}");
}

#[test]
fn the_pool_keeps_its_memory_through_a_wait() {
    blocks_only_at_first(|gpu| {
        let buffer = DeviceBuffer::<u32>::zeroed_async(&gpu.stream, 1000).unwrap();
        // SAFETY: nothing uses it by its address.
        unsafe { buffer.drop_async(&gpu.stream) }.unwrap();
        gpu.stream.synchronize().unwrap();
    });
}

#[test]
fn an_upload_copies_no_pageable_memory() {
    blocks_only_at_first(|gpu| {
        upload(vec![1_u32; 1000]).sync_on(&gpu.stream).unwrap();
    });
}

tests! {
    #[on(sim, cuda, hip)]
    fn uploads_of_any_size_share_a_stream() {
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        // Over 8 MiB, with an element across that boundary.
        let long = Vec::from_iter((0..700_000).map(|index| [index; 3]));
        let all = zip!(upload(long.clone()), upload(vec![7_u8]), upload(vec![(); 3]));
        let (first, second, third) = all.sync_on(&stream).unwrap();
        assert!(first.to_host_vec(&stream).unwrap() == long);
        assert_eq!((second.to_host_vec(&stream).unwrap(), third.len()), (vec![7], 3));
    }

    #[on(emulating("small"))]
    fn the_pools_idle_memory_is_free_for_other_buffers() {
        let context = CudaContext::new(0).unwrap();
        let bytes = 40 << 20;
        let stream = context.default_stream();
        let before = context.memory_info().unwrap();
        drop(DeviceBuffer::<u8>::zeroed_async(&stream, bytes).unwrap());
        assert_eq!(context.memory_info().unwrap(), before);
        let _held = DeviceBuffer::<u8>::zeroed(&stream, bytes).unwrap();
        assert_says(DeviceBuffer::<u8>::zeroed(&stream, bytes), &["OUT_OF_MEMORY"]);
    }

    #[on(sim, cuda)]
    fn memory_is_mapped_only_from_its_start() {
        let _context = CudaContext::new(0).unwrap();
        let size = allocation_granularity(0).unwrap();
        let memory = PhysicalAllocation::new(0, 2 * size).unwrap();
        let range = VirtualReservation::new(2 * size, 0).unwrap();
        assert_says(Mapping::new(range.base(), size, &memory, size), &["only from its start"]);
        Mapping::new(range.base(), 2 * size, &memory, 0).unwrap();
    }
}
