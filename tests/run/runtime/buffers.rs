//! Buffers of unusual shapes reach kernels intact.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use warplift::prelude::*;
use warplift::{DeviceCopy, PinnedHostBuffer};

use crate::harness::{Outcome, fill, stream};

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(1024))]
pub struct Page([u32; 256]);

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn measure<T: Sync>(items: &[T], out: DisjointSlice<[usize; 2]>) {
        // Hidden, or the compiler would take the alignment for granted.
        let address = core::hint::black_box(items.as_ptr().addr());
        let misalignment = if address == 0 { usize::MAX } else { address % align_of::<T>() };
        fill(out, |_| [items.len(), misalignment]);
    }

    #[kernel]
    pub fn count_residues(values: &[u32], bins: &[AtomicU32]) {
        if let Some(&value) = values.get(thread::index_1d().get()) {
            bins[value as usize % bins.len()].fetch_add(1, Relaxed);
        }
    }
}

fn measure<T: DeviceCopy + Sync>(len: usize) -> Outcome<[usize; 2]> {
    let stream = stream();
    let module = kernels::load(stream.context())?;
    let items = DeviceBuffer::<T>::zeroed(&stream, len)?;
    let mut out = DeviceBuffer::zeroed(&stream, 1)?;
    module.measure_checked(&stream, LaunchConfig::for_num_elems(1), &items, &mut out)?;
    Ok(out.to_host_vec(&stream)?[0])
}

#[test]
fn every_slice_is_aligned_and_not_null() -> Outcome {
    assert_eq!(measure::<u64>(0)?, [0, 0]);
    assert_eq!(measure::<()>(1 << 40)?, [1 << 40, 0]);
    assert_eq!(measure::<Page>(0)?, [0, 0]);
    assert_eq!(measure::<Page>(3)?, [3, 0]);
    Ok(())
}

#[test]
fn plain_integers_can_be_lent_as_atomics() -> Outcome {
    let stream = stream();
    let module = kernels::load(stream.context())?;
    let values = PinnedHostBuffer::from_slice(stream.context(), &(0..1000).collect::<Vec<u32>>())?;
    let values = DeviceBuffer::from_host(&stream, &values)?;
    let mut bins = DeviceBuffer::from_host(&stream, &[10_000_u32, 0, 0])?;
    let config = LaunchConfig::for_num_elems(1000);
    module.count_residues_checked(&stream, config, &values, bins.as_atomic())?;
    assert_eq!(bins.to_host_vec(&*stream.context().new_stream()?)?, [10_334, 333, 333]);
    Ok(())
}
