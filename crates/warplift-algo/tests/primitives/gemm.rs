//! Products of small whole numbers, whose sums are exact in any order.

use warplift::prelude::*;
use warplift_algo::Error;
use warplift_algo::gemm::{Gemm, Shape, bf16, f16};

use crate::Fixture;

/// Empty, single, odd, one whole tile, and more steps of `k` than a ring has stages.
const SHAPES: [[usize; 3]; 9] = [
    [0, 5, 3],
    [5, 0, 3],
    [5, 3, 0],
    [1, 1, 1],
    [37, 301, 77],
    [256, 256, 64],
    [257, 8, 9],
    [3, 9, 8],
    [130, 264, 600],
];
/// More tiles than an H100 has clusters, in more than one band.
const LARGE: [usize; 3] = [2100, 2056, 72];

/// Each of the device's kernels.
pub fn kernels(gpu: &Fixture) -> Vec<Gemm> {
    let gemm = Gemm::new(gpu.stream.context()).unwrap();
    match gpu.stream.context().compute_capability().unwrap() {
        (9, 0) => vec![gemm.clone().without_wgmma(), gemm],
        (8.., _) => vec![gemm],
        _ => {
            println!("skipped: this needs sm_80");
            vec![]
        }
    }
}

macro_rules! products {
    ($($test:ident: $ty:ident, $method:ident, $transposed:literal, $shapes:expr;)*) => {$(
        #[test]
        fn $test() {
            let mut gpu = Fixture::new();
            let kernels = kernels(&gpu);
            for [m, n, k] in $shapes {
                let mut random = |len| Vec::from_iter((0..len).map(|_| f32::from(gpu.random.i8(-8..8))));
                let (a, b, mut expected) = (random(m * k), random(k * n), vec![0.0; m * n]);
                for (row, step) in (0..m).flat_map(|row| (0..k).map(move |step| (row, step))) {
                    let terms = expected[row * n..][..n].iter_mut().zip(&b[step * n..]);
                    terms.for_each(|(sum, b)| *sum += a[row * k + step] * b);
                }
                let b = if $transposed { (0..n * k).map(|at| b[at % k * n + at / k]).collect() } else { b };
                let round = |values: &[f32]| Vec::from_iter(values.iter().copied().map($ty::from_f32));
                let upload = |values: &[f32]| DeviceBuffer::from_host(&gpu.stream, &round(values)).unwrap();
                let (a, b, expected) = (upload(&a), upload(&b), round(&expected));
                for (which, gemm) in kernels.iter().enumerate() {
                    let mut c = upload(&vec![f32::NAN; m * n]);
                    gemm.$method(&gpu.stream, Shape { m, n, k }, &a, &b, &mut c).unwrap();
                    let got = c.to_host_vec(&gpu.stream).unwrap();
                    let wrong = (0..m * n).find(|&at| got[at] != expected[at]);
                    assert_eq!(wrong, None, "kernel {which} on {m}×{n}×{k}");
                }
            }
        }
    )*};
}

products! {
    bf16_by_rows: bf16, multiply, false, SHAPES.into_iter().chain([LARGE]);
    f16_by_columns: f16, multiply_transposed, true, SHAPES;
}

#[test]
fn wrong_sizes_are_refused() {
    let gpu = Fixture::new();
    let gemm = Gemm::new(gpu.stream.context()).unwrap();
    let [a, b, mut c] =
        [6, 12, 8].map(|len| DeviceBuffer::<bf16>::zeroed(&gpu.stream, len).unwrap());
    let mut run =
        |m, n, k| gemm.multiply(&gpu.stream, Shape { m, n, k }, &a, &b, &mut c).unwrap_err();
    assert_eq!(run(2, 5, 3).to_string(), "`b` has 12 elements, and must have 15");
    assert_eq!(run(3, 6, 2).to_string(), "`c` has 8 elements, and must have 18");
    assert!(matches!(run(2, usize::MAX, 3), Error::TooLarge { parameter: "n", .. }));
}

#[test]
fn views_may_start_at_any_element() {
    let gpu = Fixture::new();
    let [m, n, k] = [4, 64, 16];
    let number = |index: usize| bf16::from_f32((index % 5) as f32);
    let [a, b] = [m * k, k * n].map(|len| Vec::from_iter((0..len).map(number)));
    let term =
        |at: usize, step: usize| a[at / n * k + step].to_f32() * b[step * n + at % n].to_f32();
    let product = |at| bf16::from_f32((0..k).map(|step| term(at, step)).sum());
    let expected = Vec::from_iter((0..m * n).map(product));
    let padded =
        |lead: usize, values: &[bf16]| [&vec![bf16::MAX; lead], values, &[bf16::MAX]].concat();
    for gemm in kernels(&gpu) {
        for leads in [[4, 0, 0], [0, 1, 0], [0, 0, 7], [8, 8, 8], [3, 5, 2]] {
            let upload =
                |lead, values| DeviceBuffer::from_host(&gpu.stream, &padded(lead, values)).unwrap();
            let zeros = vec![bf16::ZERO; m * n];
            let (a, b, mut c) =
                (upload(leads[0], &a), upload(leads[1], &b), upload(leads[2], &zeros));
            let a = a.slice(leads[0]..a.len() - 1).unwrap();
            let b = b.slice(leads[1]..b.len() - 1).unwrap();
            let mut view = c.slice_mut(leads[2]..leads[2] + m * n).unwrap();
            gemm.multiply(&gpu.stream, Shape { m, n, k }, &a, &b, &mut view).unwrap();
            drop(view);
            assert!(
                c.to_host_vec(&gpu.stream).unwrap() == padded(leads[2], &expected),
                "{leads:?}"
            );
        }
    }
}
