//! Slides a square filter, of a size given at run time, over the places where it fits in an image.

use warplift::prelude::*;

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn convolution(
        width: u32,
        height: u32,
        size: u32,
        image: &[f32],
        filter: &[f32],
        mut out: DisjointSlice<f32, Runtime2DIndex>,
    ) {
        let (y, x) = (thread::index_2d_row() as u32, thread::index_2d_col() as u32);
        if x + size > width || y + size > height {
            return;
        }
        let mut sum = 0.0;
        for i in 0..size {
            for j in 0..size {
                sum += image[((y + i) * width + x + j) as usize] * filter[(i * size + j) as usize];
            }
        }
        if let Some(element) = thread::index_2d_runtime(&out).and_then(|index| out.get_mut(index)) {
            *element = sum;
        }
    }
}
