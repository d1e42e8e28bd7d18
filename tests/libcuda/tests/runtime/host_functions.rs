//! A driver forbids all its calls in a host function. The test driver would deadlock on one.

use std::sync::mpsc::channel;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use warplift_runtime::*;

use crate::fixture::{Gpu, ONE_THREAD};
use crate::{Backends, assert_says};

/// Every object holds its context, so they are all gone once that is.
fn wait_for_the_end_of(context: Weak<CudaContext>) {
    let start = Instant::now();
    while context.strong_count() != 0 {
        assert!(start.elapsed() < Duration::from_secs(20), "something was never dropped");
        std::thread::sleep(Duration::from_millis(1));
    }
}

tests! {
    #[on(sim, cuda, hip)]
    fn calls_are_refused() {
        let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
        let mut buffer = DeviceBuffer::<u32>::managed(&stream, 1).unwrap();
        let own = stream.clone();
        let (send, outcomes) = channel();
        let call_everything = move || {
            let all = [
                own.synchronize(),
                own.context().synchronize(),
                own.context().set_stack_size(2048),
                own.launch_host_function(|| ()),
                buffer.zero_async(&own),
                buffer.with_host(|_| ()),
                DeviceBuffer::<u32>::zeroed(&own, 1).map(drop),
                CudaContext::new(0).map(drop),
                CudaContext::device_count().map(drop),
                vmm::allocation_granularity(0).map(drop),
            ];
            send.send(all).unwrap();
        };
        stream.launch_host_function(call_everything).unwrap();
        stream.synchronize().unwrap();
        for outcome in outcomes.recv().unwrap() {
            assert_says(outcome, &["CUDA_ERROR_NOT_PERMITTED", "a host function can't"]);
        }
    }

    #[on(sim, cuda)]
    fn anything_can_be_dropped_even_while_later_work_uses_it() {
        let gpu = Gpu::new().other_stream();
        let input = Arc::new(gpu.upload(&[7_u32]));
        let mut output = gpu.upload(&[0_u32]);
        let other = Gpu::on(1);
        let context = Arc::downgrade(&other.context);
        let mut buffer = other.upload(&[1_u8]);
        let objects = (
            other.context.capture(|stream| buffer.zero_async(stream)).unwrap(),
            other.stream.record_event(None).unwrap(),
            other.context.new_stream().unwrap(),
            PinnedHostBuffer::<u8>::zeroed(&other.context, 1).unwrap(),
            vmm::VirtualReservation::new(2 << 20, 0).unwrap(),
            buffer,
            input.clone(),
        );
        let drop_everything = move || {
            assert_says(other.checked("tick", ONE_THREAD, []), &["a host function can't"]);
            drop((objects, other));
        };
        gpu.stream.launch_host_function(drop_everything).unwrap();
        gpu.add(&input, &mut output, 1);
        drop(input);
        assert_eq!(gpu.download(&output), [8]);
        wait_for_the_end_of(context);
    }
}
