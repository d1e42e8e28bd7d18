//! A chain of dependent launches keeps its stream's order. The simulator fails one that could race.

use warplift::prelude::*;

use crate::harness::{Outcome, stream};

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel(dependent_launch)]
    pub fn step(slice: &[u32], view: View<u32>, mut out: DisjointSlice<u32>) {
        let Some((index, element)) = out.mine() else { return };
        *element = slice[(index + 1) % slice.len()].wrapping_mul(3).wrapping_add(view[index]);
    }
}

#[test]
fn each_kernel_sees_all_that_the_last_one_wrote() -> Outcome {
    const LEN: usize = 1000;
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context())?;
    let mut expected = Vec::from_iter(0..LEN as u32);
    let mut a = DeviceBuffer::from_host(&stream, &expected)?;
    let mut b = DeviceBuffer::zeroed(&stream, LEN)?;
    let mut twice = |stream: &CudaStream| {
        kernels.step_checked(stream, Auto, &a, a.view(), &mut b)?;
        kernels.step_checked(stream, Auto, &b, b.view(), &mut a)
    };
    twice(&stream)?;
    let graph = stream.context().capture(&mut twice)?;
    graph.launch(&stream)?;
    twice(&stream)?;
    for _ in 0..6 {
        let next = |i: usize| expected[(i + 1) % LEN].wrapping_mul(3).wrapping_add(expected[i]);
        expected = (0..LEN).map(next).collect();
    }
    assert_eq!(a.to_host_vec(&stream)?, expected);
    Ok(())
}
