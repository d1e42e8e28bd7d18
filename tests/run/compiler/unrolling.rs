//! `#[unroll]` unrolls the loop that it is on, and no other.

use warplift::*;

use crate::harness::{line, stream};

#[inline(never)]
fn step(x: u32, k: u32) -> u32 {
    x.rotate_left(5) ^ k
}

#[cuda_module]
mod kernels {
    use super::*;

    // ptx unroll_fully: 300 call.*step
    #[kernel]
    pub fn unroll_fully(mut out: DisjointSlice<u32>) {
        let Some((x, _)) = out.get_mut_indexed() else { return };
        #[unroll]
        for k in 0..300 {
            *x = step(*x, k);
        }
    }

    // The outer loop has no known trip count, so LLVM would not unroll it unasked.
    // ptx unroll_by_factor: 3 call.*step
    #[kernel]
    pub fn unroll_by_factor(mut iterations: u32, mut out: DisjointSlice<u32>) {
        let Some((x, _)) = out.get_mut_indexed() else { return };
        while iterations != 0 {
            iterations /= 2;
            let mut k = 0;
            #[unroll(3)]
            while k < 300 {
                *x = step(*x, k);
                k += 1;
            }
        }
    }

    // A trip count that is known only at run time needs a remainder loop.
    // ptx unroll_with_remainder: some (?s)(call.*?step.*?){4}
    #[kernel]
    pub fn unroll_with_remainder(iterations: u32, mut out: DisjointSlice<u32>) {
        let Some((x, _)) = out.get_mut_indexed() else { return };
        #[unroll(4)]
        for k in 0..iterations {
            *x = step(*x, k);
        }
    }
}

#[test]
fn unrolled_loops_keep_their_meaning() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let config = line(1, 1, 0);
    let mut out = DeviceBuffer::zeroed(&stream, 1).unwrap();
    module.unroll_fully_checked(&stream, config, &mut out).unwrap();
    module.unroll_by_factor_checked(&stream, config, 2, &mut out).unwrap();
    module.unroll_with_remainder_checked(&stream, config, 7, &mut out).unwrap();
    let expected = (0..300).cycle().take(900).chain(0..7).fold(0, step);
    assert_eq!(out.to_host_vec(&stream).unwrap(), [expected]);
}
