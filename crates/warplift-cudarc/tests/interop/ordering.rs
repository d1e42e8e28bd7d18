//! Buffers change hands in place, and each library's work waits for the other's on every stream.

use cudarc::driver::{self as theirs, DevicePtr};
use warplift::{DriverError, LaunchConfig};
use warplift_cudarc::Bridge;

use crate::{Rig, their_download, their_upload};

#[test]
fn a_kernel_runs_on_their_views_in_place() {
    let Some(rig) = Rig::new() else { return };
    let stream = rig.bridge.cudarc();
    let mut slice = their_upload(stream, &[1, 2, 0, 0, 9]);
    let address = slice.device_ptr(stream).0;
    let (front, mut back) = slice.split_at_mut(2);
    let mut back = back.slice_mut(..2);
    rig.bridge.scope(|scope| {
        let (input, out) = (scope.borrow(&front).unwrap(), scope.borrow_mut(&mut back).unwrap());
        assert_eq!([input.cu_deviceptr(), out.cu_deviceptr()], [address, address + 8]);
        rig.add(rig.stream(), input, 10, out).unwrap();
    });
    assert_eq!(their_download(stream, &slice), [1, 2, 11, 12, 9]);
}

#[test]
fn cudarc_copies_between_our_views_in_place() {
    let Some(rig) = Rig::new() else { return };
    let stream = rig.bridge.cudarc();
    let mut buffer = rig.upload(&[1, 2, 0, 0]);
    let address = buffer.cu_deviceptr();
    let (front, mut back) = buffer.split_at_mut(2).unwrap();
    rig.bridge.scope(|scope| {
        let (from, mut to) = (scope.lend(&front).unwrap(), scope.lend_mut(&mut back).unwrap());
        assert_eq!([from.device_ptr(stream).0, to.device_ptr(stream).0], [address, address + 8]);
        stream.memcpy_dtod(&from, &mut to).unwrap();
    });
    assert_eq!(buffer.to_host_vec(rig.stream()).unwrap(), [1, 2, 1, 2]);
}

/// Their writer, our kernel, their next writer and their reader each have a stream of their own.
fn borrows_across_streams(
    rig: &Rig,
    their_stream: impl Fn() -> std::sync::Arc<theirs::CudaStream>,
) {
    let [first, second, third] = [(); 3].map(|()| their_stream());
    let kernel_stream = rig.new_stream();
    let (mut input, mut out) = (their_upload(&first, &[1, 2]), their_upload(&first, &[7, 7]));
    let launched = rig.bridge.scope(|scope| {
        rig.add(&kernel_stream, scope.borrow(&input)?, 10, scope.borrow_mut(&mut out)?)
    });
    launched.unwrap();
    second.memset_zeros(&mut input).unwrap();
    second.synchronize().unwrap();
    assert_eq!(their_download(&third, &out), [11, 12]);
}

#[test]
fn borrowed_slices_keep_their_order_across_streams() {
    let Some(rig) = Rig::new() else { return };
    borrows_across_streams(&rig, || rig.their_new_stream());
}

#[test]
fn so_do_those_of_a_context_handle_that_counts_no_streams() {
    let Some(rig) = Rig::new() else { return };
    let apart = theirs::CudaContext::new(0).unwrap();
    borrows_across_streams(&rig, || apart.default_stream());
}

/// Our writer, their copy, our next writer and our reader each have a stream of their own.
fn lends_across_streams(rig: &Rig, copier: &std::sync::Arc<theirs::CudaStream>) {
    let [first, second, third] = [(); 3].map(|()| rig.new_stream());
    let [input, mut middle, mut out] = [[1, 2], [0, 0], [0, 0]].map(|data| rig.upload(&data));
    rig.add(&first, &input, 10, &mut middle).unwrap();
    rig.bridge.scope(|scope| {
        let (from, mut to) = (scope.lend(&middle).unwrap(), scope.lend_mut(&mut out).unwrap());
        copier.memcpy_dtod(&from, &mut to).unwrap();
    });
    middle.zero_async(&second).unwrap();
    second.synchronize().unwrap();
    assert_eq!(out.to_host_vec(&third).unwrap(), [11, 12]);
}

#[test]
fn lent_buffers_keep_their_order_across_streams() {
    let Some(rig) = Rig::new() else { return };
    lends_across_streams(&rig, rig.bridge.cudarc());
    lends_across_streams(&rig, &rig.their_new_stream());
}

#[test]
fn another_stream_of_theirs_waits_for_our_writer() {
    let Some(rig) = Rig::new() else { return };
    let input = rig.upload(&[1]);
    let mut out = rig.upload(&[0]);
    let reader = rig.their_new_stream();
    rig.add(&rig.new_stream(), &input, 10, &mut out).unwrap();
    assert_eq!(rig.bridge.scope(|scope| their_download(&reader, &scope.lend(&out).unwrap())), [11]);
}

#[test]
fn a_stream_of_ours_does_as_well_and_outlives_its_handles() {
    let Some(first) = Rig::new() else { return };
    let rig = Rig::over(Bridge::from_warplift(&first.new_stream()).unwrap());
    assert_eq!(rig.stream().cu_stream().addr(), rig.bridge.cudarc().cu_stream().addr());
    lends_across_streams(&rig, &rig.bridge.cudarc().context().default_stream());
    borrows_across_streams(&rig, || rig.their_new_stream());

    let kept = rig.bridge.cudarc().clone();
    let ours = std::sync::Arc::downgrade(rig.stream());
    drop(rig);
    Bridge::from_warplift(&first.new_stream()).unwrap();
    assert_eq!(their_download(&kept, &their_upload(&kept, &[5])), [5]);
    drop(kept);
    Bridge::from_warplift(&first.new_stream()).unwrap();
    assert_eq!(ours.strong_count(), 0);
}

#[test]
fn a_reader_within_a_loan_does_not_hide_cudarc_from_the_next_writer() {
    let Some(rig) = Rig::new() else { return };
    let [reader, writer] = [(); 2].map(|()| rig.new_stream());
    let mut lent = rig.upload(&[3]);
    let mut copy = their_upload(rig.bridge.cudarc(), &[0]);
    rig.bridge.scope(|scope| {
        let view = scope.lend(&lent).unwrap();
        rig.kernels.poll_checked(&reader, LaunchConfig::for_num_elems(1), &lent).unwrap();
        rig.bridge.cudarc().memcpy_dtod(&view, &mut copy).unwrap();
    });
    lent.zero_async(&writer).unwrap();
    writer.synchronize().unwrap();
    assert_eq!(their_download(rig.bridge.cudarc(), &copy), [3]);
}

#[test]
fn either_side_can_be_dropped_while_work_is_queued() {
    let Some(rig) = Rig::new() else { return };
    let (stream, other) = (rig.bridge.cudarc().clone(), rig.new_stream());
    let (input, mut middle) = (their_upload(&stream, &[1]), rig.upload(&[0]));
    let mut out = their_upload(&stream, &[0]);
    rig.bridge.scope(|scope| rig.add(&other, scope.borrow(&input)?, 1, &mut middle)).unwrap();
    drop(input);
    rig.bridge.scope(|scope| stream.memcpy_dtod(&scope.lend(&middle).unwrap(), &mut out)).unwrap();
    drop((rig, middle));
    assert_eq!(their_download(&stream, &out), [2]);
}

#[test]
fn a_panic_in_the_scope_still_hands_everything_back_in_order() {
    let Some(rig) = Rig::new() else { return };
    let input = rig.upload(&[1]);
    let other = rig.new_stream();
    let mut out = their_upload(rig.bridge.cudarc(), &[0]);
    let work = std::panic::AssertUnwindSafe(|| {
        rig.bridge.scope(|scope| -> Result<(), DriverError> {
            rig.add(&other, &input, 5, scope.borrow_mut(&mut out)?)?;
            std::panic::resume_unwind(Box::new(()))
        })
    });
    assert!(std::panic::catch_unwind(work).is_err());
    assert_eq!(their_download(rig.bridge.cudarc(), &out), [6]);
}

#[test]
fn empty_buffers_change_hands() {
    let Some(rig) = Rig::new() else { return };
    let (ours, theirs) = (rig.upload(&[]), their_upload(rig.bridge.cudarc(), &[1]));
    let theirs = theirs.slice(1..);
    rig.bridge.scope(|scope| {
        assert!(scope.lend(&ours).unwrap().is_empty());
        assert_eq!(scope.borrow(&theirs).unwrap().to_host_vec(rig.stream()).unwrap(), []);
    });
}
