//! Tiles, the GEMM and attention against the CPU. They are run as each kind of GPU that has its own code.

#![forbid(unsafe_code)]

mod attention;
mod gemm;
mod library;

use std::sync::Arc;

use warplift::prelude::*;
use warplift::tile::Number;

struct Fixture {
    stream: Arc<CudaStream>,
    random: fastrand::Rng,
}

impl Fixture {
    fn new() -> Self {
        Self {
            stream: CudaContext::new(0).unwrap().default_stream(),
            random: fastrand::Rng::with_seed(6),
        }
    }

    /// Whole numbers that every element holds, and whose sums are exact in any order.
    fn small_numbers(&mut self, len: usize) -> Vec<f32> {
        Vec::from_iter((0..len).map(|_| f32::from(self.random.i8(-4..=4))))
    }

    fn upload<T: Number>(&self, values: &[f32]) -> DeviceBuffer<T> {
        let values = Vec::from_iter(values.iter().copied().map(T::from_f32));
        DeviceBuffer::from_host(&self.stream, &values).unwrap()
    }

    fn download<T: Number>(&self, buffer: &DeviceRange<T>) -> Vec<f32> {
        buffer.to_host_vec(&self.stream).unwrap().into_iter().map(T::to_f32).collect()
    }

    /// The buffer must hold the nearest to each of these.
    #[track_caller]
    fn assert_holds<T: Number>(&self, buffer: &DeviceRange<T>, expected: &[f32], what: &str) {
        let got = self.download(buffer);
        assert_eq!(got.len(), expected.len());
        if let Some(at) = (0..got.len()).find(|&at| got[at] != T::from_f32(expected[at]).to_f32()) {
            panic!("{what}: element {at} is {}, and should be {}", got[at], expected[at]);
        }
    }
}

/// The product of row-major matrices.
fn product(a: &[f32], b: &[f32], [m, n, k]: [usize; 3]) -> Vec<f32> {
    let mut c = vec![0.0; m * n];
    for (row, step) in (0..m).flat_map(|row| (0..k).map(move |step| (row, step))) {
        let terms = c[row * n..][..n].iter_mut().zip(&b[step * n..]);
        terms.for_each(|(sum, b)| *sum += a[row * k + step] * b);
    }
    c
}

fn transposed(matrix: &[f32], [rows, columns]: [usize; 2]) -> Vec<f32> {
    (0..rows * columns).map(|at| matrix[at % rows * columns + at / rows]).collect()
}
