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

    // The outer loop has no count, so LLVM has no reason of its own to unroll it.
    // ptx unroll_by_factor: 3 call.*step
    #[kernel]
    pub fn unroll_by_factor(mut turns: u32, mut out: DisjointSlice<u32>) {
        let Some((x, _)) = out.get_mut_indexed() else { return };
        while turns != 0 {
            turns /= 2;
            let mut k = 0;
            #[unroll(3)]
            while k < 300 {
                *x = step(*x, k);
                k += 1;
            }
        }
    }

    // A number of turns that is known only at run time leaves a remainder.
    // ptx unroll_with_remainder: some (?s)(call.*?step.*?){4}
    #[kernel]
    pub fn unroll_with_remainder(turns: u32, mut out: DisjointSlice<u32>) {
        let Some((x, _)) = out.get_mut_indexed() else { return };
        #[unroll(4)]
        for k in 0..turns {
            *x = step(*x, k);
        }
    }
}

#[test]
fn unrolled_loops_keep_their_meaning() {
    let stream = stream();
    let (module, config) = (kernels::load(stream.context()).unwrap(), line(1, 1, 0));
    let mut out = DeviceBuffer::zeroed(&stream, 1).unwrap();
    module.unroll_fully_checked(&stream, config, &mut out).unwrap();
    module.unroll_by_factor_checked(&stream, config, 2, &mut out).unwrap();
    module.unroll_with_remainder_checked(&stream, config, 7, &mut out).unwrap();
    let expected = (0..300).cycle().take(900).chain(0..7).fold(0, step);
    assert_eq!(out.to_host_vec(&stream).unwrap(), [expected]);
}
