//! Products at the shapes that take each of the GEMM's paths.

use std::process::Command;

use warplift::Shape as Strides;
use warplift::prelude::*;
use warplift_algo::Error;
use warplift_algo::gemm::{Gemm, Shape, bf16};

use crate::fixture::{Fixture, product, transposed};

/// Empty; matvecs either way round; narrow tiles likewise; small ones; and split along `k`.
const SHAPES: [[usize; 3]; 13] = [
    [0, 5, 3],
    [5, 0, 3],
    [5, 3, 0],
    [40, 48, 0],
    [1, 1, 1],
    [8, 40, 2200],
    [257, 3, 9],
    [11, 200, 328],
    [130, 17, 64],
    [37, 301, 77],
    [128, 64, 64],
    [130, 264, 600],
    [40, 72, 4000],
];

fn gemm(gpu: &Fixture) -> Gemm {
    Gemm::new(gpu.stream.context()).unwrap()
}

/// A view of a row-major matrix, or of one that was stored transposed.
fn view<T>(
    buffer: &DeviceRange<T>,
    [rows, columns]: [usize; 2],
    is_transposed: bool,
) -> NdView<'_, T, 2> {
    match is_transposed {
        true => buffer.view().shaped([columns, rows]).unwrap().transposed(),
        false => buffer.view().shaped([rows, columns]).unwrap(),
    }
}

/// Each bit of a layout says whether `a`, `b` or `c` is stored transposed.
fn check_layouts(gpu: &mut Fixture, [m, n, k]: [usize; 3], layouts: impl IntoIterator<Item = u8>) {
    let (a, b) = (gpu.small_numbers(m * k), gpu.small_numbers(k * n));
    let c = product(&a, &b, [m, n, k]);
    for layout in layouts {
        let [in_a, in_b, in_c] = [1, 2, 4].map(|bit| layout & bit != 0);
        let stored = |matrix: &[f32], size, is_transposed| match is_transposed {
            true => transposed(matrix, size),
            false => matrix.to_vec(),
        };
        let (a, b) =
            (gpu.upload::<bf16>(&stored(&a, [m, k], in_a)), gpu.upload(&stored(&b, [k, n], in_b)));
        let mut got = gpu.upload::<bf16>(&vec![f32::NAN; m * n]);
        let out = got.output().shaped(if in_c { [n, m] } else { [m, n] }).unwrap();
        let out = if in_c { out.transposed() } else { out };
        gemm(gpu)
            .product(view(&a, [m, k], in_a), view(&b, [k, n], in_b), out)
            .run(&gpu.stream)
            .unwrap();
        gpu.assert_holds(
            &got,
            &stored(&c, [m, n], in_c),
            &format!("{m}×{n}×{k} in layout {layout}"),
        );
    }
}

#[test]
fn every_layout_at_every_shape() {
    let mut gpu = Fixture::new();
    SHAPES.into_iter().for_each(|shape| check_layouts(&mut gpu, shape, [0, 1, 2, 3, 6]));
}

/// The larger tiles are chosen only when there are enough to fill the GPU. Some blocks then take two.
#[test]
fn tiles_that_fill_the_gpu() {
    // Rows and columns repeat with periods that no tile has, so that the CPU computes only a corner.
    const DOWN: usize = 37;
    const ACROSS: usize = 41;
    let mut gpu = Fixture::new();
    let shapes = match gpu.stream.context().compute_capability().unwrap() < (8, 0) {
        // Plain arithmetic is slow to simulate.
        true => &[[1024, 1280, 16]][..],
        false => &[[2440, 2568, 72], [1200, 1288, 200], [136, 1032, 6000]],
    };
    for &[m, n, k] in shapes {
        let (a, b) = (gpu.small_numbers(DOWN * k), gpu.small_numbers(ACROSS * k));
        let corner = product(&a, &transposed(&b, [ACROSS, k]), [DOWN, ACROSS, k]);
        let halves = |values: &[f32]| Vec::from_iter(values.iter().copied().map(bf16::from_f32));
        let upload = |period: &[f32], lines: usize| {
            let all = halves(period).repeat((lines * k).div_ceil(period.len()));
            DeviceBuffer::from_host(&gpu.stream, &all[..lines * k]).unwrap()
        };
        let (a, b, mut c) =
            (upload(&a, m), upload(&b, n), DeviceBuffer::zeroed(&gpu.stream, m * n).unwrap());
        gemm(&gpu).multiply_transposed(&gpu.stream, Shape { m, n, k }, &a, &b, &mut c).unwrap();
        let rows =
            Vec::from_iter(corner.chunks(ACROSS).map(|row| halves(row).repeat(n.div_ceil(ACROSS))));
        for (row, got) in c.to_host_vec(&gpu.stream).unwrap().chunks(n).enumerate() {
            let [got, expected] = [got, &rows[row % DOWN][..n]].map(bytemuck::cast_slice::<_, u16>);
            assert!(got == expected, "row {row} of {m}×{n}×{k}");
        }
    }
}

#[test]
fn whole_buffers_have_a_short_form() {
    let mut gpu = Fixture::new();
    let [m, n, k] = [37, 72, 40];
    let (a, b) = (gpu.small_numbers(m * k), gpu.small_numbers(k * n));
    let (expected, shape, stream) = (product(&a, &b, [m, n, k]), Shape { m, n, k }, &gpu.stream);
    let [a, b, w] = [&a, &b, &transposed(&b, [k, n])].map(|values| gpu.upload::<bf16>(values));
    let [mut c, mut d] = [(); 2].map(|()| gpu.upload(&vec![f32::NAN; m * n]));
    gemm(&gpu).multiply(stream, shape, &a, &b, &mut c).unwrap();
    gemm(&gpu).multiply_transposed(stream, shape, &a, &w, &mut d).unwrap();
    gpu.assert_holds(&c, &expected, "by rows");
    gpu.assert_holds(&d, &expected, "by columns");
}

#[test]
fn views_may_have_any_start_and_any_strides() {
    let mut gpu = Fixture::new();
    for ([m, n, k], lead, step) in [([4, 64, 16], 3, 1), ([70, 64, 16], 8, 1), ([70, 64, 16], 1, 2)]
    {
        let (a, b) = (gpu.small_numbers(m * k), gpu.small_numbers(k * n));
        // What lies around each matrix would spoil any sum, and must stay.
        let spread = |values: &[f32], [rows, columns]: [usize; 2]| {
            let shape = Strides::strided([rows, columns], [step * columns + 8, step]).unwrap();
            let mut all = vec![f32::INFINITY; lead + shape.span() + 9];
            for (at, &value) in values.iter().enumerate() {
                all[lead + shape.offset([at / columns, at % columns]).unwrap()] = value;
            }
            (all, shape)
        };
        let (expected, c_shape) = spread(&product(&a, &b, [m, n, k]), [m, n]);
        let [(a, a_shape), (b, b_shape)] = [spread(&a, [m, k]), spread(&b, [k, n])];
        let [a, b, mut c] =
            [a, b, vec![f32::INFINITY; expected.len()]].map(|all| gpu.upload::<bf16>(&all));
        let a = a.view().slice(lead..).unwrap().with_shape(a_shape).unwrap();
        let b = b.view().slice(lead..).unwrap().with_shape(b_shape).unwrap();
        let mut part = c.slice_mut(lead..).unwrap();
        gemm(&gpu)
            .product(a, b, part.output().with_shape(c_shape).unwrap())
            .run(&gpu.stream)
            .unwrap();
        drop(part);
        gpu.assert_holds(&c, &expected, &format!("{m} rows from {lead} by {step}"));
    }
}

#[test]
fn an_epilogue_scales_accumulates_and_sees_each_index_of_a_batch() {
    let mut gpu = Fixture::new();
    for ([m, n, k], beta) in SHAPES.into_iter().zip([3.0, 0.0].into_iter().cycle()) {
        const BATCHES: usize = 2;
        let (a, b) = (gpu.small_numbers(BATCHES * m * k), gpu.small_numbers(k * n));
        let (old, bias) = (gpu.small_numbers(BATCHES * m * n), gpu.small_numbers(n));
        let sums = product(&a, &b, [BATCHES * m, n, k]);
        let expected = sums.iter().zip(&old).enumerate().map(|(at, (sum, old))| {
            (2.0 * sum + beta * old + bias[at % n]).max(0.0) + (at / n) as f32
        });
        let expected = Vec::from_iter(expected);
        let (a, b) = (gpu.upload::<bf16>(&a), gpu.upload(&b));
        let mut c = gpu.upload::<f32>(&if beta == 0.0 { vec![f32::NAN; old.len()] } else { old });
        let bias = gpu.upload::<f32>(&bias);
        let (bias, out) = (bias.view(), c.output().shaped([BATCHES, m, n]).unwrap());
        let (a, b) =
            (a.view().shaped([BATCHES, m, k]).unwrap(), b.view().shaped([1, k, n]).unwrap());
        (gemm(&gpu).product(a, b, out).scale(2.0).accumulate(beta))
            .map(move |[batch, row, column], x| {
                (x + bias[column]).max(0.0) + (batch * m + row) as f32
            })
            .run(&gpu.stream)
            .unwrap();
        gpu.assert_holds(&c, &expected, &format!("{m}×{n}×{k}"));
    }
}

#[test]
fn integers_are_exact_beyond_a_floats_precision() {
    let gpu = Fixture::new();
    for [m, n, k] in [[2, 20, 1101], [12, 20, 1101], [40, 70, 1101]] {
        let (a, b) = (gpu.upload::<i8>(&vec![127.0; m * k]), gpu.upload(&vec![-127.0; k * n]));
        let mut c = NdBuffer::<i32, 2>::zeroed(&gpu.stream, [m, n]).unwrap();
        gemm(&gpu)
            .product(view(&a, [m, k], false), view(&b, [k, n], false), c.output())
            .run(&gpu.stream)
            .unwrap();
        assert!(c.flat().to_host_vec(&gpu.stream).unwrap() == vec![-127 * 127 * 1101; m * n]);
    }
}

#[test]
fn wrong_sizes_are_refused() {
    let gpu = Fixture::new();
    let gemm = gemm(&gpu);
    let [a, b, mut c] =
        [6, 12, 8].map(|len| DeviceBuffer::<bf16>::zeroed(&gpu.stream, len).unwrap());
    let mut run =
        |m, n, k| gemm.multiply(&gpu.stream, Shape { m, n, k }, &a, &b, &mut c).unwrap_err();
    assert_eq!(run(2, 5, 3).to_string(), "`b` has 12 elements, and must have 15");
    assert_eq!(run(3, 6, 2).to_string(), "`c` has 8 elements, and must have 18");
    assert!(matches!(run(2, usize::MAX, 3), Error::TooLarge { parameter: "n", .. }));
    let product = gemm.product(
        view(&a, [2, 3], false),
        view(&b, [4, 3], false),
        c.output().shaped([2, 4]).unwrap(),
    );
    let refusal = product.run(&gpu.stream).unwrap_err().to_string();
    assert_eq!(refusal, "`b` has 4 indices along axis 0, and must have 3");
}

/// The product needs a copy of each factor, and room for its parts.
#[test]
fn a_graph_replays_its_copies() {
    let mut gpu = Fixture::new();
    let [m, n, k] = [11, 21, 301];
    let (a, b) = (gpu.small_numbers(m * k), gpu.small_numbers(k * n));
    let (mut left, right) = (gpu.upload::<bf16>(&vec![0.0; m * k]), gpu.upload(&b));
    let (gemm, mut c) = (gemm(&gpu), gpu.upload(&vec![0.0; m * n]));
    let graph = gpu
        .stream
        .context()
        .capture(|stream| gemm.multiply(stream, Shape { m, n, k }, &left, &right, &mut c))
        .unwrap();
    left.copy_from_host(&gpu.stream, &Vec::from_iter(a.iter().copied().map(bf16::from_f32)))
        .unwrap();
    graph.launch(&gpu.stream).unwrap();
    gpu.assert_holds(&c, &product(&a, &b, [m, n, k]), "the replay");
}

/// Makes the test driver name each call on stderr.
const TRACE: (&str, &str) = ("WARPLIFT_TEST_DRIVER", "trace");

#[test]
fn a_repeated_call_allocates_nothing() {
    if std::env::var(TRACE.0).as_deref() != Ok(TRACE.1) {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", "gemm::a_repeated_call_allocates_nothing", "--nocapture"]);
        let ran = child.env(TRACE.0, TRACE.1).output().unwrap();
        let trace = String::from_utf8(ran.stderr).unwrap();
        let second = trace.split("calls begin").nth(2).unwrap().split("calls end").next().unwrap();
        return assert!(ran.status.success() && !second.contains("Alloc"), "{trace}");
    }
    let gpu = Fixture::new();
    let [a, b, mut c] = [(); 3].map(|()| gpu.upload::<bf16>(&[1.0; 121]));
    for _ in 0..2 {
        eprintln!("calls begin");
        gemm(&gpu).multiply(&gpu.stream, Shape { m: 11, n: 11, k: 11 }, &a, &b, &mut c).unwrap();
        eprintln!("calls end");
        gpu.assert_holds(&c, &[11.0; 121], "the product");
    }
}
