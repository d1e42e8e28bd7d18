//! A fault can leave an enum half written, so nothing may then read the buffer that it was writing.

#![forbid(unsafe_code)]

use warplift::Backend;
use warplift::asynchronous::{DeviceOperation, download};
use warplift::prelude::*;

use crate::harness::{Outcome, fill, line, stream};

const LEN: usize = 64;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn write_until(last: usize, out: DisjointSlice<Option<u64>>) {
        fill(out, |i| {
            assert!(i <= last, "stopped midway");
            Some(i as u64)
        });
    }

    #[kernel]
    pub fn count(options: &[Option<u64>], out: DisjointSlice<usize>) {
        fill(out, |_| options.iter().flatten().count());
    }

    #[kernel]
    pub fn write_pairs_until(last: usize, out: DisjointSlice<(char, u32)>) {
        fill(out, |i| {
            assert!(i <= last, "stopped midway");
            ('a', 1)
        });
    }
}

#[track_caller]
fn assert_stopped<T>(outcome: Result<T, impl ToString>) {
    let report = outcome.err().expect("the buffer was read").to_string();
    assert!(report.contains("stopped midway"), "{report}");
}

#[test]
fn the_host_keeps_its_own_values() -> Outcome {
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context())?;
    let mut options = DeviceBuffer::filled(&stream, LEN, None)?;
    kernels.write_until_checked(&stream, line(2, 32, 0), 40, &mut options)?;
    let mut host = [Some(u64::MAX); LEN];
    assert_stopped(options.copy_to_host(&stream, &mut host));
    assert_eq!(host, [Some(u64::MAX); LEN]);
    assert_stopped(options.to_host_vec(&stream));
    Ok(())
}

#[test]
fn managed_memory_is_never_lent_again() -> Outcome {
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context())?;
    let mut pairs = DeviceBuffer::managed(&stream, LEN)?;
    kernels.write_pairs_until_checked(&stream, line(2, 32, 0), 40, &mut pairs)?;
    for _ in 0..2 {
        assert_stopped(pairs.with_host(|pairs| pairs[0]));
    }
    Ok(())
}

#[test]
fn another_context_can_not_use_the_buffer() -> Outcome {
    let (stream, other) = (stream(), stream());
    let kernels = kernels::LoadedModule::new(stream.context())?;
    let other_kernels = kernels::LoadedModule::new(other.context())?;
    let mut options = DeviceBuffer::filled(&stream, LEN, None)?;
    let mut copy = DeviceBuffer::filled(&other, LEN, None)?;
    let mut counts = DeviceBuffer::zeroed(&other, 1)?;
    kernels.write_until_checked(&stream, line(2, 32, 0), 40, &mut options)?;
    assert_stopped(options.to_host_vec(&other));
    assert_stopped(copy.copy_from_device_async(&options, &other));
    assert_stopped(other_kernels.count_checked(&other, line(1, 1, 0), &options, &mut counts));
    assert_stopped(download(options).sync());
    Ok(())
}

/// Where a fault ends only one context, another can see whether the second kernel ran.
#[test]
fn a_later_kernel_does_not_run() -> Outcome {
    for in_graph in [false, true] {
        let (stream, other) = (stream(), stream());
        let kernels = kernels::LoadedModule::new(stream.context())?;
        let mut options = DeviceBuffer::filled(&stream, LEN, None)?;
        let mut counts = DeviceBuffer::filled(&stream, 1, usize::MAX)?;
        let mut queue = |stream: &CudaStream| -> Outcome {
            kernels.write_until_checked(stream, line(2, 32, 0), 40, &mut options)?;
            Ok(kernels.count_checked(stream, line(1, 1, 0), &options, &mut counts)?)
        };
        let queued = match in_graph {
            true => stream.context().capture(queue)?.launch(&stream).map_err(Into::into),
            false => queue(&stream),
        };
        assert_stopped(queued.and_then(|()| Ok(stream.synchronize()?)));
        if matches!(stream.context().backend(), Backend::Cuda | Backend::Hip) {
            break;
        }
        assert_eq!(counts.to_host_vec(&other)?, [usize::MAX]);
    }
    Ok(())
}
