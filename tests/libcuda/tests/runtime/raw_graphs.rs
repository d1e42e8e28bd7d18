//! A capture that the program opens by the driver's own calls takes typed work too.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use warplift_runtime::sys::*;
use warplift_runtime::*;

use crate::fixture::{Gpu, OWN_SITE};
use crate::raw_calls::{get, ok};
use crate::{Backends, assert_says, panics};

/// The work that `record` queues, ready to launch.
///
/// # Safety
/// Its buffers and kernels must outlive the graph.
unsafe fn capture(stream: &CudaStream, record: impl FnOnce()) -> CUgraphExec {
    // SAFETY: the caller's promise.
    unsafe {
        stream.begin_capture(CUstreamCaptureMode_enum_CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        record();
        let graph = stream.end_capture().unwrap();
        let ready = get(|out| cuGraphInstantiateWithFlags(out, graph, 0));
        ok(cuGraphDestroy(graph));
        ready
    }
}

unsafe extern "C" fn count(calls: *mut c_void) {
    // SAFETY: the test passes a static of this type.
    unsafe { &*calls.cast::<AtomicU32>() }.fetch_add(1, SeqCst);
}

tests! {
    #[on(sim, cuda)]
    fn a_raw_graph_replays_the_work_of_forked_streams() {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        let first = Gpu::new();
        let [mut a, mut b] = [[1], [0]].map(|values| first.upload::<u32>(&values));
        // The buffers' last use is on a stream that the capture can't wait for.
        first.add(&a, &mut b, 0);
        first.stream.synchronize().unwrap();
        let [main, side] = [(); 2].map(|()| first.other_stream());
        let filled = first.upload(&[0_u32; 3]);
        let stream = main.stream.cu_stream();
        // SAFETY: the graph is destroyed before its buffers, and each launch is waited for.
        unsafe {
            let graph = capture(&main.stream, || {
                main.add(&a, &mut b, 10);
                side.stream.join(&main.stream).unwrap();
                assert_eq!(get(|out| cuStreamIsCapturing(side.stream.cu_stream(), out)), 1);
                side.add(&b, &mut a, 100);
                main.stream.join(&side.stream).unwrap();
                ok(cuMemsetD32Async(filled.cu_deviceptr(), 0x102, 3, stream));
                ok(cuLaunchHostFunc(stream, Some(count), CALLS.as_ptr().cast()));
            });
            assert_eq!((side.download(&a), CALLS.load(SeqCst)), (vec![1], 0));
            ok(cuGraphUpload(graph, stream));
            ok(cuGraphLaunch(graph, stream));
            ok(cuGraphLaunch(graph, stream));
            ok(cuStreamSynchronize(stream));
            ok(cuGraphExecDestroy(graph));
        }
        assert_eq!((main.download(&a), main.download(&b)), (vec![221], vec![121]));
        assert_eq!((main.download(&filled), CALLS.load(SeqCst)), (vec![0x102; 3], 2));
    }

    #[on(sim, cuda)]
    fn a_raw_capture_refuses_what_would_wait() {
        let gpu = Gpu::new().other_stream();
        let buffer = gpu.upload(&[1_u32]);
        let stream = gpu.stream.cu_stream();
        // SAFETY: there is never a graph.
        unsafe {
            gpu.stream.begin_capture(0).unwrap();
            assert_says(buffer.to_host_vec(&gpu.stream), &["cuStreamEndCapture"]);
            assert_says(gpu.stream.launch_host_function(|| ()), &["cuStreamEndCapture"]);
            assert_eq!(cuCtxSynchronize(), cudaError_enum_CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
            assert_eq!(cuStreamBeginCapture_v2(stream, 0), cudaError_enum_CUDA_ERROR_ILLEGAL_STATE);
            // Its graph would copy to a vector that is gone.
            assert_says(gpu.stream.end_capture(), &["INVALIDATED"]);
            assert_says(gpu.stream.end_capture(), &["ILLEGAL_STATE"]);
            assert_says(gpu.context.default_stream().begin_capture(0), &["CAPTURE_UNSUPPORTED"]);
        }
        gpu.context.synchronize().unwrap();
        assert_eq!(gpu.download(&buffer), [1]);
    }
}

#[test]
fn a_panic_in_a_raw_graph_is_shown_once() {
    if crate::is_child() {
        let gpu = Gpu::new().other_stream();
        let words = panics::report(&gpu, OWN_SITE, 9);
        let stream = gpu.stream.cu_stream();
        // SAFETY: the buffer outlives the graph's only launch.
        unsafe {
            let graph = capture(&gpu.stream, || panics::launch(&gpu, "second", &words));
            ok(cuStreamSynchronize(stream));
            ok(cuGraphLaunch(graph, stream));
            assert_eq!(
                [cuStreamSynchronize(stream), cuCtxSynchronize()],
                [cudaError_enum_CUDA_ERROR_LAUNCH_FAILED; 2]
            );
        }
        return;
    }
    for backend in [Backends::sim, Backends::cuda] {
        let stderr = crate::passes(backend(&mut crate::child()));
        assert_eq!(
            stderr.matches("`app::second` panicked at src/café.rs:30:9").count(),
            1,
            "{stderr}"
        );
    }
}
