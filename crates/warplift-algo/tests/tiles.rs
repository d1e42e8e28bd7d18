//! Kernels of our own on tiles, in the elements, sizes and layouts that the GEMM and attention leave out.

#![forbid(unsafe_code)]

mod fixture;

use warplift::prelude::*;
use warplift::tile::*;

use crate::fixture::{Fixture, product, transposed};

#[cuda_module]
mod kernels {
    use super::*;

    /// `sign(a * b) * c`, whose second left factor comes from registers.
    #[kernel]
    #[launch_contract(domain = 1, block = (threads(R), 1, 1))]
    pub fn chained<
        T: Element,
        A: Layout,
        B: Layout,
        const R: usize,
        const K: usize,
        const C: usize,
    >(
        a: Input<T, R, K, 2, A>,
        b: Input<T, K, 32, 2, B>,
        c: Input<T, 32, C, 2, B>,
        out: Output<T::Sum, R, C>,
    ) {
        out.each_tile(|out| {
            let [row, column] = out.index();
            let mut inner = Tile::<T::Sum, R, 32>::splat(Default::default());
            let tiles = |step| (a.tile([row, step]), b.tile([step, 0]));
            Pipeline::<2>::for_each(a.extents()[1].div_ceil(K), tiles, |_, (a, b)| inner.mma(a, b));
            let signs = inner.map(|_, sum| sum.to_f32().clamp(-1.0, 1.0)).cast::<T>();
            out.store(c.tile([0, column]).load(|c| Tile::product(signs, c)));
        });
    }

    #[kernel]
    #[launch_contract(domain = 1, block = (threads(R), 1, 1))]
    pub fn multiply<const R: usize, const K: usize, const C: usize, const STAGES: usize>(
        a: Input<f16, R, K>,
        b: Input<f16, K, C>,
        c: Output<i8, R, C>,
    ) {
        let product = |[row, column]: [usize; 2]| a.tile([row, 0]).times(b.tile([0, column]));
        Pipeline::<STAGES>::multiply(c, product, |out, sums| out.store(sums.cast()));
    }

    /// Each element less its row's greatest, and each row's sum.
    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1))]
    pub fn by_rows(input: Input<i32, 256, 48>, out: Output<i32, 256, 48>, sums: Cells<i32>) {
        let [rows, columns] = input.extents();
        out.each_tile(|out| {
            let (tile, [top, _]) = (input.tile(out.index()).to_registers(), out.origin());
            tile.row_sum().for_each(|row, sum| {
                if top + row < rows {
                    sums.set(top + row, sum);
                }
            });
            let max = tile.mask(i32::MIN, |_| 0..columns as isize).row_max();
            out.store(tile.zip_rows(max, |x, max| x - max));
        });
    }

    /// The sum of the squares of a batch's matrices.
    #[kernel]
    #[launch_contract(domain = 1, block = (128, 1, 1))]
    pub fn squares(batch: Input<f16, 64, 64, 4>, out: Output<f32, 64, 64>) {
        let [groups, each, ..] = batch.extents();
        out.each_tile(|out| {
            let mut sum = Tile::splat(0.0);
            for group in 0..groups {
                Pipeline::<3>::for_each(
                    each,
                    |step| batch.tile([group, step, 0, 0]),
                    |_, a| sum.mma(a, a),
                );
            }
            out.store(sum);
        });
    }

    /// Each element's number within a sliding window, and -1 outside it.
    #[kernel]
    #[launch_contract(domain = 1, block = (128, 1, 1))]
    pub fn window(out: Output<i32, 64, 144>) {
        out.each_tile(|out| {
            let numbers = Tile::splat(()).map(|[row, column], ()| (row * 144 + column) as i32);
            out.store(numbers.mask(-1, |row| 3 * row as isize - 20..4 * row as isize - 25));
        });
    }

    #[kernel]
    #[launch_contract(domain = 1, block = (128, 1, 1))]
    pub fn convert<T: Number>(input: Input<f32, 64, 32>, out: Output<T, 64, 32>) {
        out.each_tile(|out| {
            let tile = input.tile(out.index()).to_registers();
            out.store(tile.cast());
        });
    }
}

fn load(gpu: &Fixture) -> kernels::LoadedModule {
    kernels::LoadedModule::new(gpu.stream.context()).unwrap()
}

fn chained<T: Element, A: Layout, B: Layout, const R: usize, const K: usize, const C: usize>() {
    let (mut gpu, [m, n, k]) = (Fixture::new(), [R + 5, 2 * C + 4, 3 * K + 7]);
    let [a, b, c] = [m * k, k * 32, 32 * n].map(|len| gpu.small_numbers(len));
    let signs =
        Vec::from_iter(product(&a, &b, [m, 32, k]).into_iter().map(|sum| sum.clamp(-1.0, 1.0)));
    let (expected, stream) = (product(&signs, &c, [m, n, 32]), &*gpu.stream);
    let [a, b, c] = [a, b, transposed(&c, [32, n])].map(|values| gpu.upload::<T>(&values));
    let a = Matrix::new(stream, a.view().shaped([m, k]).unwrap()).unwrap();
    let b = Matrix::new(stream, b.view().shaped([k, 32]).unwrap()).unwrap();
    let c = Matrix::new(stream, c.view().shaped([n, 32]).unwrap().transposed()).unwrap();
    let mut got = gpu.upload::<T::Sum>(&vec![99.0; m * n]);
    let out = Output::new(stream, got.output().shaped([m, n]).unwrap()).unwrap().at_most_blocks(4);
    let (a, b, c) = (a.tiles().unwrap(), b.tiles().unwrap(), c.tiles().unwrap());
    load(&gpu).chained_checked::<T, A, B, R, K, C>(stream, Auto, a, b, c, out).unwrap();
    gpu.assert_holds(&got, &expected, std::any::type_name::<T>());
}

#[test]
fn every_element_multiplies_from_shared_memory_and_from_registers() {
    chained::<Tf32, RowMajor, ColumnMajor, 64, 16, 16>();
    chained::<E4m3, RowMajor, ColumnMajor, 64, 32, 16>();
    chained::<E5m2, RowMajor, ColumnMajor, 64, 32, 16>();
    chained::<i8, RowMajor, ColumnMajor, 256, 96, 16>();
}

/// These have swizzles of 32 and 64 bytes, and several panels.
#[test]
fn halves_multiply_in_any_layout_and_size() {
    chained::<bf16, ColumnMajor, RowMajor, 256, 48, 48>();
    chained::<f16, RowMajor, ColumnMajor, 192, 96, 32>();
}

fn multiply<const R: usize, const K: usize, const C: usize, const STAGES: usize>() {
    let (mut gpu, [m, n, k]) = (Fixture::new(), [2 * R + 1, C + 16, 4 * K + 8]);
    let (a, b) = (gpu.small_numbers(m * k), gpu.small_numbers(k * n));
    let (expected, stream) = (product(&a, &b, [m, n, k]), &*gpu.stream);
    let (a, b, mut got) = (gpu.upload(&a), gpu.upload(&b), gpu.upload(&vec![99.0; m * n]));
    let a = Matrix::new(stream, a.view().shaped([m, k]).unwrap()).unwrap();
    let b = Matrix::new(stream, b.view().shaped([k, n]).unwrap()).unwrap();
    let out = Output::new(stream, got.output().shaped([m, n]).unwrap()).unwrap().at_most_blocks(2);
    let (a, b) = (a.tiles().unwrap(), b.tiles().unwrap());
    load(&gpu).multiply_checked::<R, K, C, STAGES>(stream, Auto, a, b, out).unwrap();
    gpu.assert_holds(&got, &expected, "the saturated product");
}

#[test]
fn a_block_multiplies_one_tile_after_another_through_any_number_of_stages() {
    multiply::<192, 16, 96, 3>();
    multiply::<256, 32, 16, 1>();
}

#[test]
fn rows_are_reduced_and_broadcast() {
    let (mut gpu, [rows, columns]) = (Fixture::new(), [300, 41]);
    let values = Vec::from_iter(
        gpu.small_numbers(rows * columns).into_iter().zip(0..).map(|(x, at)| x - (at % 97) as f32),
    );
    let less_max = |row: &[f32]| {
        Vec::from_iter(row.iter().map(|x| x - row.iter().copied().fold(f32::MIN, f32::max)))
    };
    let (input, mut got, mut sums) =
        (gpu.upload(&values), gpu.upload(&values), gpu.upload(&vec![0.0; rows]));
    let input = Matrix::new(&gpu.stream, input.view().shaped([rows, columns]).unwrap()).unwrap();
    let out = Output::new(&gpu.stream, got.output().shaped([rows, columns]).unwrap()).unwrap();
    load(&gpu)
        .by_rows_checked(&gpu.stream, Auto, input.tiles().unwrap(), out, sums.cells())
        .unwrap();
    gpu.assert_holds(&got, &Vec::from_iter(values.chunks(columns).flat_map(less_max)), "the rows");
    gpu.assert_holds(
        &sums,
        &Vec::from_iter(values.chunks(columns).map(|row| row.iter().sum())),
        "the sums",
    );
}

#[test]
fn a_pipeline_steps_through_a_batch() {
    let (mut gpu, side) = (Fixture::new(), 24);
    let (values, mut expected) = (gpu.small_numbers(2 * 5 * side * side), vec![0.0; side * side]);
    for matrix in values.chunks(side * side) {
        expected
            .iter_mut()
            .zip(product(matrix, matrix, [side; 3]))
            .for_each(|(sum, term)| *sum += term);
    }
    let (batch, mut got) = (gpu.upload(&values), gpu.upload(&vec![0.0; side * side]));
    let batch = Matrix::new(&gpu.stream, batch.view().shaped([2, 5, side, side]).unwrap()).unwrap();
    let out = Output::new(&gpu.stream, got.output().shaped([side, side]).unwrap()).unwrap();
    load(&gpu).squares_checked(&gpu.stream, Auto, batch.tiles().unwrap(), out).unwrap();
    gpu.assert_holds(&got, &expected, "the sum");
}

#[test]
fn a_mask_keeps_a_range_of_each_row() {
    let gpu = Fixture::new();
    let mut got = gpu.upload(&[0.0; 64 * 144]);
    let out = Output::new(&gpu.stream, got.output().shaped([64, 144]).unwrap()).unwrap();
    load(&gpu).window_checked(&gpu.stream, Auto, out).unwrap();
    let is_kept = |at: i32| (3 * (at / 144) - 20..4 * (at / 144) - 25).contains(&(at % 144));
    let expected =
        Vec::from_iter((0..64 * 144).map(|at| if is_kept(at) { at as f32 } else { -1.0 }));
    gpu.assert_holds(&got, &expected, "the window");
}

/// From sm_89 this compares the host's rounding with the instruction's.
#[test]
fn eight_bit_floats_convert_as_on_the_host() {
    fn convert<T: Number>() {
        let gpu = Fixture::new();
        let values = Vec::from_iter(
            (0..64 * 32)
                .map(|at: u32| f32::from_bits((at % 2) << 31 | (0x3580 + at / 2 * 8) << 16)),
        );
        let (input, mut got) =
            (gpu.upload(&values), gpu.upload::<T>(&values.iter().map(|_| 0.0).collect::<Vec<_>>()));
        let input = Matrix::new(&gpu.stream, input.view().shaped([64, 32]).unwrap()).unwrap();
        let out = Output::new(&gpu.stream, got.output().shaped([64, 32]).unwrap()).unwrap();
        load(&gpu).convert_checked(&gpu.stream, Auto, input.tiles().unwrap(), out).unwrap();
        gpu.assert_holds(&got, &values, std::any::type_name::<T>());
    }
    convert::<E4m3>();
    convert::<E5m2>();
}

#[test]
fn a_graph_can_not_use_a_copy_from_before_its_capture() {
    let gpu = Fixture::new();
    let (input, mut got) = (gpu.upload(&[1.0; 9]), gpu.upload::<E4m3>(&[0.0; 9]));
    let input = Matrix::new(&gpu.stream, input.view().shaped([3, 3]).unwrap()).unwrap();
    let refusal = gpu.stream.context().capture(|stream| -> warplift::Result {
        let out = Output::new(stream, got.output().shaped([3, 3])?)?;
        Ok(load(&gpu).convert_checked(stream, Auto, input.tiles()?, out)?)
    });
    assert!(refusal.unwrap_err().to_string().contains("`Matrix::new` within the capture"));
}
