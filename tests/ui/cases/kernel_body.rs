//! Errors in a body read as they would with no attribute.
use warplift::prelude::*;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn mistaken(input: &[f32], out: DisjointSlice<f32>) {
        #[unroll(2)]
        for i in 0..4 {
            let _: u32 = input[i];
        }
        out.missing();
    }
}

fn main() {}
