//! Work on several streams keeps its order. The test driver's lazy streams show any missing wait.

use warplift_runtime::__private::{self, Arg};
use warplift_runtime::*;

use crate::Backends;
use crate::fixture::{Gpu, ONE_THREAD, SCALE};

/// `add` by raw addresses, which the runtime can't order.
fn add_unseen(gpu: &Gpu, input: &DeviceBuffer<u32>, output: &DeviceBuffer<u32>) {
    let function = gpu.module.load_function("add").unwrap();
    let mut values = [input.cu_deviceptr(), 1, output.cu_deviceptr(), 1, 1];
    let mut params = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
    // SAFETY: both buffers have an element, and the low half of the last value is the amount.
    unsafe {
        launch_kernel_on_stream(&function, (1, 1, 1), (1, 1, 1), 0, &gpu.stream, &mut params)
    }
    .unwrap();
}

tests! {
    #[on(cuda)]
    fn the_test_driver_shows_a_missing_wait() {
        let a = Gpu::new();
        let (input, output) = (a.upload(&[1]), a.upload(&[0]));
        add_unseen(&a.other_stream(), &input, &output);
        assert_eq!(a.download(&output), [0]);
        a.context.synchronize().unwrap();
        assert_eq!(a.download(&output), [2]);
    }

    #[on(sim, cuda)]
    fn fork_join_and_events_order_unseen_work() {
        let a = Gpu::new();
        let [x, y] = [[0], [0]].map(|data| a.upload(&data));
        add_unseen(&a, &x, &y);
        let b = Gpu { stream: a.stream.fork().unwrap(), ..a.other_stream() };
        add_unseen(&b, &y, &x);
        let c = a.other_stream();
        c.stream.wait(&b.stream.record_event(None).unwrap()).unwrap();
        add_unseen(&c, &x, &y);
        a.stream.join(&c.stream).unwrap();
        assert_eq!(a.download(&y), [3]);
    }

    #[on(sim, cuda)]
    fn every_reader_waits_for_the_writer() {
        let a = Gpu::new();
        let (input, mut middle) = (a.upload(&[1]), a.upload(&[0]));
        a.add(&input, &mut middle, 10);
        let readers = [a.other_stream(), a.other_stream()].map(|reader| {
            let mut output = reader.upload(&[0]);
            reader.add(&middle, &mut output, 100);
            (reader, output)
        });
        for (reader, output) in readers.iter().rev() {
            assert_eq!(reader.download(output), [111]);
        }
    }

    #[on(sim, cuda)]
    fn a_writer_waits_for_every_reader_even_one_whose_stream_is_gone() {
        let a = Gpu::new();
        let mut input = a.upload(&[1]);
        let live = a.other_stream();
        let mut outputs = [0; 4].map(|_| a.upload(&[0]));
        live.add(&input, &mut outputs[0], 1);
        outputs[1..].iter_mut().for_each(|output| a.other_stream().add(&input, output, 1));
        input.copy_from_host(&a.stream, &[50]).unwrap();
        assert_eq!(outputs.map(|output| a.download(&output)[0]), [2; 4]);
    }

    #[on(sim, cuda)]
    fn a_later_write_wins() {
        let (a, b) = (Gpu::new(), Gpu::new().other_stream());
        let (input, mut output) = (a.upload(&[1]), a.upload(&[0]));
        a.add(&input, &mut output, 1);
        output.zero_async(&b.stream).unwrap();
        b.context.synchronize().unwrap();
        assert_eq!(b.download(&output), [0]);
    }

    #[on(sim, cuda)]
    fn dropping_waits_for_the_kernels_that_need_it() {
        let a = Gpu::new();
        let mut output = a.upload(&[0]);
        let b = Gpu::new().other_stream();
        b.add(&a.upload(&[1]), &mut output, 1);
        drop(b);
        assert_eq!(a.download(&output), [2]);
    }

    #[on(sim, cuda)]
    fn threads_that_share_buffers_neither_race_nor_deadlock() {
        let a = Gpu::new();
        let [one, total] = [[1_u32], [0]].map(|data| a.upload(&data));
        let zeros = [[0_u32], [0]].map(|data| a.upload(&data));
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let (gpu, one, total, zeros) = (a.other_stream(), &one, &total, &zeros);
                scope.spawn(move || {
                    for iteration in 0..50 {
                        let crossed = [&zeros[thread % 2], &zeros[1 - thread % 2]];
                        gpu.raw("bump", ONE_THREAD, crossed.map(|buffer| Arg::shared(buffer))).unwrap();
                        gpu.raw("bump", ONE_THREAD, [one, total].map(|buffer| Arg::shared(buffer))).unwrap();
                        assert!(iteration % 8 != 0 || gpu.download(total)[0] > iteration);
                    }
                });
            }
        });
        assert_eq!(a.download(&total), [200]);
    }

    #[on(sim, cuda)]
    fn setting_a_constant_waits_for_the_launches_before_it() {
        let a = Gpu::new();
        a.other_stream().tick();
        // SAFETY: the constant is a `u32`.
        unsafe { __private::set_constant(&a.module, SCALE, &3, None, &10_u32) }.unwrap();
        assert_eq!(a.counter(), 103);
        a.other_stream().tick();
        assert_eq!(a.counter(), 133);
    }
}
