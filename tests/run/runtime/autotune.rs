//! Whichever instance of a kernel wins, its work is done once.

use warplift::prelude::*;

use crate::harness::{Outcome, stream};

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn add_in_steps<const STEPS: u32>(mut sums: DisjointSlice<u32>) {
        let Some((_, sum)) = sums.mine() else { return };
        *sum += STEPS * (12 / STEPS);
    }
}

#[test]
fn a_kernel_that_accumulates_is_tuned_in_place() -> Outcome {
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context())?;
    let mut sums = DeviceBuffer::from_host(&stream, &[1, 2, 3])?;
    let mut tune = || {
        autotune!(stream, sums.len(), const STEPS: u32 in [3, 4], |stream| {
            kernels.add_in_steps_checked::<STEPS>(stream, Auto, &mut sums)
        })
    };
    assert_eq!(tune()?, tune()?);
    assert_eq!(sums.to_host_vec(&stream)?, [25, 26, 27]);
    Ok(())
}
