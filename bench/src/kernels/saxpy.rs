//! `y = a * x + y`, with a thread for each element.

use warplift::prelude::*;

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn saxpy(a: f32, x: &[f32], mut y: DisjointSlice<f32>) {
        if let Some((y, i)) = y.get_mut_indexed() {
            *y += a * x[i.get()];
        }
    }
}
