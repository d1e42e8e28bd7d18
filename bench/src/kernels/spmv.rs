//! Multiplies a sparse matrix in CSR form by a vector, with a thread for each row.

use warplift::prelude::*;

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn spmv(
        offsets: &[u32],
        columns: &[u32],
        values: &[f32],
        x: &[f32],
        mut y: DisjointSlice<f32>,
    ) {
        let Some((y, row)) = y.get_mut_indexed() else { return };
        let row = row.get();
        let mut sum = 0.0;
        for j in offsets[row] as usize..offsets[row + 1] as usize {
            sum += values[j] * x[columns[j] as usize];
        }
        *y = sum;
    }
}
