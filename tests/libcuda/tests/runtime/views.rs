//! Finding the buffers that views borrow, by their addresses.

use std::sync::atomic::AtomicU32;

use warplift_abi::image::{Address, Tag, Usage};
use warplift_runtime::__private::{Arg, Loan};
use warplift_runtime::*;

use crate::cost::ALLOCATIONS;
use crate::fixture::{Gpu, ONE_THREAD, Pair, address};
use crate::{Backends, assert_says};

fn merge(
    gpu: &Gpu,
    from: &DeviceRange<u32>,
    to: &mut DeviceRange<u32>,
) -> Result<(), LaunchContractError> {
    let views = Pair(from.view(), to.as_atomic::<AtomicU32>().view());
    gpu.checked("merge", ONE_THREAD, [Arg::value(&views)])
}

/// A context whose `tick` takes a value of `words` words, and uses them as `uses` says.
fn ticking_with(words: u32, uses: Vec<Address>) -> Gpu {
    Gpu::listed_as(|module| {
        let mut param = module.kernels[4].params[0].clone();
        (param.size, param.usage) = (8 * words, Usage::Addresses(uses));
        let signature = format!("tick(.param .align 8 .b8 value[{}])", param.size);
        module.code = crate::fixture::PTX.replace("tick()", &signature).into();
        module.kernels[5].params.push(param);
    })
}

tests! {
    #[on(sim, cuda)]
    fn a_view_of_another_device_is_refused_by_name() {
        let (near, far) = (Gpu::new(), Gpu::on(1));
        let (theirs, mut ours) = (far.upload(&[1]), near.upload(&[2]));
        let parts = ["`views` is on device 1", "the stream is on device 0"];
        assert_says(merge(&near, &theirs, &mut ours), &parts);
        let views = Pair(theirs.view(), ours.view());
        assert_says(near.raw("merge", ONE_THREAD, [Arg::value(&views)]), &parts);
        assert_eq!(near.download(&ours), [2]);
    }

    #[on(sim)]
    fn a_stale_view_in_another_variant_refuses_nothing() {
        let unless = vec![Tag { offset: 0, size: 1, values: vec![1] }];
        let gpu = ticking_with(3, vec![Address { unless, ..address(8, true) }]);
        let theirs = Gpu::on(1).upload(&[1_u32]);
        let launch = |tag: u64| gpu.checked("tick", ONE_THREAD, [Arg::value(&Pair(tag, theirs.view()))]);
        launch(1).unwrap();
        assert_says(launch(0), &["is on device 1"]);
    }

    #[on(cuda)]
    fn every_one_of_a_hundred_views_is_found() {
        let gpu = ticking_with(200, (0..100).map(|index| address(16 * index, true)).collect());
        let theirs = gpu.other_stream();
        let mut buffers: [_; 100] = std::array::from_fn(|_| gpu.upload(&[0_u32]));
        let atomics = buffers.each_mut().map(|buffer| buffer.as_atomic::<AtomicU32>());
        let views = atomics.map(|buffer| buffer.view());
        let launch = || gpu.checked("tick", ONE_THREAD, [Arg::value(&views)]);
        for buffer in atomics {
            let _loan = Loan::lend(buffer, &theirs.stream, false).unwrap();
            assert_says(launch(), &["lent to another library"]);
        }
        launch().unwrap();
    }

    #[on(cuda)]
    fn memory_may_be_borrowed_twice_at_once_and_again_later() {
        let gpu = Gpu::new();
        let (theirs, other) = (gpu.other_stream(), gpu.other_stream());
        let (owner, mut sum) = (gpu.upload(&[3_u32, 4]), gpu.upload(&[0]));
        // SAFETY: the owner is idle, and outlives each loan.
        let borrow = |skip: u64, len| unsafe {
            Loan::borrow::<u32, _>(owner.cu_deviceptr() + 4 * skip, len, &theirs.stream).unwrap()
        };
        let (whole, whole_loan) = borrow(0, 2);
        let (last, last_loan) = borrow(1, 1);
        merge(&other, &whole, &mut sum).unwrap();
        merge(&other, &last, &mut sum).unwrap();
        drop(whole_loan);
        merge(&other, &last, &mut sum).unwrap();
        drop(last_loan);
        // The first two buffers still exist, and may be used no more.
        let (mut again, loan) = borrow(0, 2);
        merge(&other, &sum, &mut again).unwrap();
        drop(loan);
        theirs.stream.synchronize().unwrap();
        assert_eq!(gpu.download(&owner), [14, 4]);
    }

    #[on(cuda)]
    fn a_view_of_a_lent_buffer_may_be_read_but_not_written_elsewhere() {
        let (gpu, theirs) = (Gpu::new(), Gpu::new().other_stream());
        let [mut lent, mut own] = [[1], [2]].map(|data| gpu.upload(&data));
        let loan = Loan::lend(&lent, &theirs.stream, false).unwrap();
        merge(&gpu, &lent, &mut own).unwrap();
        assert_says(merge(&gpu, &own, &mut lent), &["lent to another library"]);
        drop(loan);
        assert_eq!(gpu.download(&own), [3]);
    }

    #[on(cuda)]
    fn a_buffer_that_was_given_up_is_found_as_its_next_owner() {
        let (gpu, other) = (Gpu::new().other_stream(), Gpu::new().other_stream());
        let (one, mut first) = (gpu.upload(&[1]), gpu.upload(&[0]));
        merge(&gpu, &one, &mut first).unwrap();
        let (address, len, context) = first.into_raw_parts();
        // SAFETY: these are the parts of a buffer.
        let mut second = unsafe { DeviceBuffer::from_raw_parts(address, len, context) };
        merge(&other, &one, &mut second).unwrap();
        assert_eq!(gpu.download(&second), [2]);
    }
}

#[test]
fn a_repeated_launch_with_views_allocates_nothing_and_makes_two_driver_calls() {
    if crate::is_child() {
        let gpu = Gpu::new();
        let [from, mut to] = [[1], [0]].map(|data| gpu.upload(&data));
        for iteration in 0..3 {
            eprintln!("iteration {iteration}");
            let before = ALLOCATIONS.get();
            merge(&gpu, &from, &mut to).unwrap();
            assert_eq!(ALLOCATIONS.get() == before, iteration > 0);
        }
        return eprintln!("iteration 3");
    }
    let trace = crate::passes(crate::child().emulating("trace"));
    let iterations: Vec<_> = trace.split("iteration ").collect();
    assert_eq!(iterations[3], "2\ncuCtxGetCurrent\ncuLaunchKernel\n");
}
