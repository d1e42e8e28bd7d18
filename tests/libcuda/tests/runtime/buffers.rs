//! Contexts, events, and memory of every shape.

use warplift_runtime::*;

use crate::fixture::Gpu;
use crate::{Backends, assert_says};

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(1048576))]
struct Aligned(u32);

// SAFETY: any bytes are a `u32` and padding.
unsafe impl DeviceCopy for Aligned {}

tests! {
    #[on(sim, cuda)]
    fn a_context_describes_its_device() {
        let context = CudaContext::new(0).unwrap();
        assert_eq!(context, CudaContext::new(0).unwrap());
        assert_eq!(context.compute_capability().unwrap(), (9, 0));
        assert_eq!(context.launch_limits().unwrap().max_block_dim(), (1024, 1024, 64));
        assert_eq!(context.max_opt_in_shared_memory_per_block().unwrap(), 227 << 10);
        context.set_stack_size(8192).unwrap();
        assert_eq!(context.stack_size().unwrap(), 8192);
        for policy in [SyncPolicy::BlockingSync, SyncPolicy::Spin] {
            context.set_sync_policy(policy).unwrap();
            assert_eq!(context.sync_policy().unwrap(), Some(policy));
        }
        assert_says(CudaContext::new(9), &["CUDA_ERROR_INVALID_DEVICE", "no device 9"]);
    }

    #[on(sim, cuda)]
    fn every_copy_moves_the_right_elements() {
        let gpu = Gpu::new();
        let stream = &gpu.stream;
        let source = gpu.upload(&[1_u16, 2, 3]);
        let mut buffer = DeviceBuffer::<u16>::zeroed(stream, 3).unwrap();
        assert_eq!(gpu.download(&buffer), [0, 0, 0]);
        buffer.copy_from_device_async(&source, stream).unwrap();
        let mut longer = [9; 4];
        buffer.copy_to_host(stream, &mut longer).unwrap();
        assert_eq!(longer, [1, 2, 3, 9]);

        let shorter = PinnedHostBuffer::from_slice(&gpu.context, &[7, 8]).unwrap();
        let mut pinned = PinnedHostBuffer::zeroed(&gpu.context, 4).unwrap();
        // SAFETY: `shorter` outlives the wait on the next line.
        unsafe { buffer.copy_from_pinned_host_async(stream, &shorter) }.unwrap();
        buffer.copy_to_pinned_host(stream, &mut pinned).unwrap();
        assert_eq!(*pinned, [7, 8, 3, 0]);

        assert_says(buffer.copy_from_host(stream, &[1]), &["has 3 elements", "source has 1"]);
        assert_says(buffer.copy_to_host(stream, &mut [0]), &["destination has 1"]);
        assert_says(buffer.copy_from_device_async(&gpu.upload(&[0; 4]), stream), &["source has 4"]);
    }

    #[on(sim, cuda)]
    fn empty_and_zero_sized_buffers_work() {
        let gpu = Gpu::new();
        let (input, mut output) = (gpu.upload::<u32>(&[]), gpu.upload::<u32>(&[]));
        gpu.add(&input, &mut output, 1);
        assert!(gpu.download(&output).is_empty());
        assert_eq!(output.cast_chunks::<u128>().unwrap().cu_deviceptr(), 16);
        let units = DeviceBuffer::<()>::zeroed(&gpu.stream, usize::MAX).unwrap();
        assert_eq!((gpu.download(&units).len(), units.num_bytes()), (usize::MAX, 0));
        assert!(PinnedHostBuffer::<u64>::zeroed(&gpu.context, 0).unwrap().is_empty());
    }

    #[on(sim, cuda)]
    fn over_aligned_elements_are_aligned() {
        let gpu = Gpu::new();
        let _spacer = gpu.upload(&[0_u8]);
        let mut pinned = PinnedHostBuffer::<Aligned>::zeroed(&gpu.context, 2).unwrap();
        pinned[1].0 = 5;
        let (address, len, context) = gpu.upload(&pinned).into_raw_parts();
        assert!(pinned.as_ptr().is_aligned() && address % align_of::<Aligned>() as u64 == 0);
        // SAFETY: they are a buffer's parts.
        let buffer = unsafe { DeviceBuffer::<Aligned>::from_raw_parts(address, len, context) };
        assert_eq!(gpu.download(&buffer)[1].0, 5);
        drop(buffer);
        gpu.context.check_err().unwrap();
    }

    #[on(sim, cuda)]
    fn impossible_sizes_are_errors() {
        let Gpu { context, stream, .. } = Gpu::new();
        assert_says(DeviceBuffer::<u64>::zeroed(&stream, usize::MAX / 4), &["overflows"]);
        assert_says(PinnedHostBuffer::<u64>::zeroed(&context, usize::MAX / 4), &["overflows"]);
        assert_says(DeviceBuffer::<u8>::zeroed(&stream, 1 << 50), &["OUT_OF_MEMORY", "1125899906842624"]);
        stream.synchronize().unwrap();
    }

    #[on(sim, cuda)]
    fn casts_keep_the_bytes() {
        let gpu = Gpu::new();
        let bits = gpu.upload(&[1.0_f32, -2.0, 0.0]).cast_elem::<u32>();
        assert_eq!(gpu.download(&bits), [0x3f80_0000, 0xc000_0000, 0]);
        let bits = bits.cast_chunks::<[u32; 2]>().unwrap_err().cast_chunks::<()>().unwrap_err();
        let bits = bits.cast_chunks::<[u8; 4]>().unwrap();
        assert_eq!(gpu.download(&bits.cast_chunks::<[u16; 3]>().unwrap()), [[0, 0x3f80, 0], [0xc000, 0, 0]]);
    }

    #[on(sim, cuda)]
    fn a_buffer_works_in_any_context_of_its_device_and_on_any_thread() {
        let input = Gpu::new().upload(&[4, 5]);
        let gpu = Gpu::new();
        let output = std::thread::spawn(move || {
            let mut output = gpu.upload(&[0, 0]);
            gpu.add(&input, &mut output, 1);
            output
        });
        assert_eq!(Gpu::new().download(&output.join().unwrap()), [5, 6]);
    }

    #[on(sim, cuda)]
    fn raw_calls_use_the_threads_context() {
        let gpu = Gpu::new();
        drop(CudaContext::new(0));
        let stream = gpu.stream.cu_stream();
        let mut back = [0_u8; 4];
        // SAFETY: every range is in bounds, and the wait comes before `back` is read.
        unsafe {
            let address = memory::malloc_async(stream, 4).unwrap();
            memory::memcpy_htod_sync(address, [1_u8, 2, 3, 4].as_ptr(), 4).unwrap();
            memory::memset_d8_async(address, 9, 1, stream).unwrap();
            memory::memcpy_dtod_async(address + 3, address, 1, stream).unwrap();
            memory::memcpy_dtoh_async(back.as_mut_ptr(), address, 4, stream).unwrap();
            memory::free_async(address, stream).unwrap();
            gpu.stream.synchronize().unwrap();
            let unbound = std::thread::spawn(|| memory::malloc_sync(4)).join().unwrap();
            assert_says(unbound, &["bind_to_thread"]);
        }
        assert_eq!(back, [9, 2, 3, 9]);
    }

    #[on(sim, cuda)]
    fn events_time_only_if_asked_to() {
        let gpu = Gpu::new();
        let timed = Some(sys::CUevent_flags_enum_CU_EVENT_DEFAULT);
        let start = gpu.stream.record_event(timed).unwrap();
        gpu.tick();
        let end = gpu.stream.record_event(timed).unwrap();
        assert!(start.elapsed_ms(&end).unwrap() > 0.0 && end.query().unwrap());
        assert_says(start.elapsed_ms(&gpu.stream.record_event(None).unwrap()), &["CU_EVENT_DEFAULT"]);
        let unrecorded = gpu.context.new_event(timed).unwrap();
        assert!(unrecorded.query().unwrap() && start.elapsed_ms(&unrecorded).is_err());
    }
}
