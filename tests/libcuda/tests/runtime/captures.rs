//! What a driver forbids during a capture does not spoil the program's.

use warplift_abi::image::Stack;
use warplift_runtime::__private::{self, Arg};
use warplift_runtime::*;

use crate::fixture::{Gpu, ONE_THREAD, PTX, kernel};
use crate::{Backends, assert_says};

const STACK: usize = 9 << 10;

/// A context in which the first use of `tick` grows the stack.
fn needing_a_stack() -> Gpu {
    Gpu::listed_as(|module| module.stacks.push(Stack { entry: "tick".into(), bytes: STACK as u64 }))
}

fn tick(gpu: &Gpu, stream: &CudaStream) -> Result<(), DriverError> {
    // SAFETY: it has no parameters.
    unsafe { __private::launch(&gpu.module, kernel("tick"), stream, ONE_THREAD, []) }
}

/// Calls the driver as another library would, with a handle and one more word.
///
/// # Safety
/// The function of that name must take those, or the handle alone.
unsafe fn foreign_call(name: &std::ffi::CStr, handle: usize, word: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        let driver = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW);
        let call: extern "C" fn(usize, usize) -> u32 =
            std::mem::transmute(libc::dlsym(driver, name.as_ptr()));
        assert_eq!(call(handle, word), 0);
    }
}

tests! {
    #[on(cuda)]
    fn another_librarys_capture_gets_none_of_our_work() {
        let gpu = Gpu::new().other_stream();
        let other = gpu.context.new_stream().unwrap();
        let mut buffer = DeviceBuffer::<u32>::managed(&gpu.stream, 1).unwrap();
        gpu.tick();
        let handle = gpu.stream.cu_stream().addr();
        // SAFETY: the word is the relaxed mode.
        unsafe { foreign_call(c"cuStreamBeginCapture_v2", handle, 2) };
        let outcomes = [
            buffer.zero_async(&gpu.stream),
            tick(&gpu, &gpu.stream),
            DeviceBuffer::<u32>::zeroed_async(&gpu.stream, 1).map(drop),
            __private::Loan::lend(&buffer, &gpu.stream, true).map(drop),
            // These would draw the other stream into the capture.
            other.join(&gpu.stream),
            buffer.zero_async(&other),
            // A wait that was refused is still owed.
            buffer.with_host(|_| ()),
            buffer.with_host(|_| ()),
        ];
        for outcome in outcomes {
            assert_says(outcome, &["another library is capturing", "CudaContext::capture"]);
        }
        let mut graph = 0_usize;
        // SAFETY: the word is where the graph's handle goes.
        unsafe {
            foreign_call(c"cuStreamEndCapture", handle, &raw mut graph as usize);
            foreign_call(c"cuGraphDestroy", graph, 0);
        }
        assert_eq!(buffer.to_host_vec(&other).unwrap(), [0]);
    }

    #[on(cuda)]
    fn a_first_launch_grows_the_stack_and_loads_code() {
        let gpu = needing_a_stack();
        assert_eq!(gpu.context.stack_size(), Ok(1024));
        let graph = gpu.context.capture(|stream| {
            tick(&gpu, stream)?;
            gpu.context.set_heap_size(1 << 20)?;
            drop(gpu.context.load_module_from_ptx_src(PTX)?);
            tick(&gpu, stream)
        });
        assert_eq!(gpu.context.stack_size(), Ok(STACK));
        graph.unwrap().launch(&gpu.stream).unwrap();
        assert_eq!(gpu.counter(), 106);
    }

    #[on(sim, cuda)]
    fn raw_work_keeps_its_place_and_puts_off_growing_the_stack() {
        let gpu = needing_a_stack();
        let (mut input, mut output) = (gpu.upload(&[7_u32]), gpu.upload(&[0_u32]));
        gpu.module.load_function("add").unwrap();
        gpu.module.load_function("bump").unwrap();
        let graph = gpu.context.capture(|stream| {
            input.zero_async(stream)?;
            // SAFETY: the buffer outlives the graph's launch, and the kernel has these parameters.
            unsafe {
                memory::memset_d8_async(input.cu_deviceptr(), 5, 1, stream.cu_stream())?;
                let args = [Arg::shared(&input), Arg::exclusive(&mut output), Arg::value(&1_u32)];
                __private::launch(&gpu.module, kernel("add"), stream, ONE_THREAD, args)?;
            }
            assert_says(gpu.context.set_heap_size(1 << 20), &["a capture with raw work"]);
            tick(&gpu, stream)
        });
        graph.unwrap().launch(&gpu.stream).unwrap();
        assert!(gpu.context.stack_size().unwrap() >= STACK);
        assert_eq!((gpu.download(&output), gpu.counter()), (vec![6], 103));
    }

    #[on(cuda)]
    fn an_old_driver_loads_nothing_after_raw_work() {
        let gpu = Gpu::new();
        let captured = gpu.context.capture(|stream| {
            stream.cu_stream();
            gpu.context.load_module_from_ptx_src(PTX).map(drop)
        });
        assert_says(captured, &["before CUDA 12.3", "use the kernel before"]);
        gpu.tick();
        assert_eq!(gpu.counter(), 103);
    }

    #[on(cuda)]
    fn a_launch_that_the_driver_refuses_fails_its_capture() {
        let gpu = Gpu::new();
        let config = LaunchConfig { block_dim: (65, 1, 1), ..ONE_THREAD };
        // SAFETY: it has no parameters.
        let launch = |stream: &CudaStream| unsafe {
            __private::launch(&gpu.module, kernel("tick"), stream, config, [])
        };
        assert_says(gpu.context.capture(launch), &["CUDA_ERROR_INVALID_VALUE", "`tick`"]);
        gpu.context.synchronize().unwrap();
    }

    #[on(cuda, hip)]
    fn other_threads_set_limits_while_graphs_are_captured() {
        let context = CudaContext::new(0).unwrap();
        let mut buffer = DeviceBuffer::<u8>::zeroed(&context.default_stream(), 1).unwrap();
        let resize = |bytes| std::thread::scope(|scope| scope.spawn(|| context.set_stack_size(bytes)).join());
        context.capture(|stream| buffer.zero_async(stream).and(resize(2048).unwrap())).unwrap();
        assert_eq!(context.stack_size(), Ok(2048));
    }

    #[on(cuda, hip)]
    fn a_graph_outlives_its_launches_where_the_driver_needs_that() {
        let context = CudaContext::new(0).unwrap();
        let streams = [(); 2].map(|()| context.new_stream().unwrap());
        let mut buffer = DeviceBuffer::from_host(&streams[0], &[7_u8]).unwrap();
        let graph = context.capture(|stream| buffer.zero_async(stream)).unwrap();
        streams.iter().for_each(|stream| graph.launch(stream).unwrap());
        drop(graph);
        assert_eq!(buffer.to_host_vec(&streams[0]).unwrap(), [0]);
    }
}
