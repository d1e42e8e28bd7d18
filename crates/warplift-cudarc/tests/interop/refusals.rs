//! What can't be shared, or put in order, is refused with its reason.

use cudarc::driver as theirs;
use warplift::{Backend, CudaContext, DeviceBuffer, DriverError, LaunchConfig};
use warplift_cudarc::Bridge;

use crate::{Rig, needs, their_upload};

#[track_caller]
fn assert_says<T>(outcome: Result<T, DriverError>, part: &str) {
    let error = outcome.err().expect("the call must fail").to_string();
    assert!(error.contains(part), "`{part}` is not in: {error}");
}

#[test]
fn a_backend_other_than_cuda() {
    let context = CudaContext::new(0).unwrap();
    let bridge = Bridge::from_warplift(&context.default_stream());
    match context.backend() {
        Backend::Cuda => assert!(bridge.unwrap().cudarc().cu_stream().is_null()),
        other => {
            assert_says(bridge, &format!("CUDA driver, and this context's backend is `{other:?}`"))
        }
    }
}

#[test]
fn the_per_thread_stream() {
    let Some(rig) = Rig::new() else { return };
    let stream = rig.bridge.cudarc().context().per_thread_stream();
    assert_says(Bridge::from_cudarc(&stream), "each thread has another");
}

#[test]
fn memory_on_another_device() {
    let Some(rig) = Rig::new() else { return };
    let Some(()) = needs("two GPUs", CudaContext::device_count().unwrap() > 1) else { return };
    let far = theirs::CudaContext::new(1).unwrap();
    let theirs = their_upload(&far.default_stream(), &[1]);
    let ours = DeviceBuffer::<u32>::zeroed(&CudaContext::new(1).unwrap().default_stream(), 1);
    let ours = ours.unwrap();
    rig.bridge.scope(|scope| {
        assert_says(scope.borrow(&theirs), "slice is on device 1, and the stream is on device 0");
        assert_says(scope.lend(&ours), "buffer is on device 1, and the stream is on device 0");
    });
    // cudarc frees a slice in whichever context is current.
    far.bind_to_thread().unwrap();
    drop(theirs);
}

#[test]
fn a_borrowed_buffer_that_outlives_its_scope() {
    let Some(rig) = Rig::new() else { return };
    let input = rig.upload(&[1]);
    let mut slice = their_upload(rig.bridge.cudarc(), &[0]);
    let graph = rig.bridge.scope(|scope| {
        let out = scope.borrow_mut(&mut slice).unwrap();
        let graph =
            rig.stream().context().capture(|stream| rig.add(stream, &input, 1, out)).unwrap();
        graph.launch(rig.stream()).unwrap();
        assert_eq!(out.to_host_vec(rig.stream()).unwrap(), [2]);
        rig.bridge.scope(|inner| assert_says(inner.lend(out), "can't be lent on"));
        graph
    });
    drop(slice);
    assert_says(graph.launch(rig.stream()), "has it back");
}

#[test]
fn a_graph_that_writes_a_lent_buffer_on_another_stream() {
    let Some(rig) = Rig::new() else { return };
    let input = rig.upload(&[1]);
    let mut lent = rig.upload(&[0]);
    let other = rig.new_stream();
    let graph = other.context().capture(|stream| rig.add(stream, &input, 1, &mut lent)).unwrap();
    rig.bridge.scope(|scope| {
        scope.lend(&lent).unwrap();
        assert_says(graph.launch(&other), "lent to another library");
    });
    graph.launch(&other).unwrap();
    assert_eq!(lent.to_host_vec(rig.stream()).unwrap(), [2]);
}

#[test]
fn enums_that_a_panic_may_have_torn() {
    let Some(rig) = Rig::new() else { return };
    let mut options = DeviceBuffer::from_host(rig.stream(), &[Some(1), None]).unwrap();
    rig.kernels.toggle_checked(rig.stream(), LaunchConfig::for_num_elems(2), &mut options).unwrap();
    rig.bridge.scope(|scope| assert_says(scope.lend(&options), "stopped midway"));
}

#[test]
fn a_capture_of_cudarcs() {
    let Some(rig) = Rig::new() else { return };
    let input = rig.upload(&[1]);
    let mut out = rig.upload(&[0]);
    let stream = rig.bridge.cudarc();
    stream.begin_capture(theirs::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED).unwrap();
    assert_says(out.copy_from_device_async(&input, rig.stream()), "another library is capturing");
    rig.bridge.scope(|scope| assert_says(scope.lend(&input), "another library is capturing"));
    stream.end_capture(theirs::sys::CUgraphInstantiate_flags(0)).unwrap();
    rig.add(rig.stream(), &input, 1, &mut out).unwrap();
    assert_eq!(out.to_host_vec(rig.stream()).unwrap(), [2]);
}
