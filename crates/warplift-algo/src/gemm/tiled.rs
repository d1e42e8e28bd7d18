//! Computes a product in tiles, each of which may be split along `k`.

use warplift::prelude::*;
use warplift::tile::{Accumulator, Element, Input, Matrix, Number, Output, Pipeline, threads};
use warplift::{NdOutput, Result};

use super::plan::{STEP_BYTES, Size, Tiling};
use super::{Epilogue, Finish, Job, Plain};

pub fn run<T: Element, O: Number, E: Epilogue<T::Sum>>(
    job: Job<T, O, E>,
    tiling: Tiling,
) -> Result {
    // A branch that is not taken here makes no kernels.
    if const { size_of::<T>() == 1 } {
        in_steps_of::<T, O, E, STEP_BYTES>(job, tiling)
    } else if const { size_of::<T>() == 2 } {
        in_steps_of::<T, O, E, { STEP_BYTES / 2 }>(job, tiling)
    } else {
        in_steps_of::<T, O, E, { STEP_BYTES / 4 }>(job, tiling)
    }
}

/// Parts are summed with no epilogue, so that all epilogues share those kernels.
fn in_steps_of<T: Element, O: Number, E: Epilogue<T::Sum>, const K: usize>(
    Job { stream, a, b, c, finish }: Job<T, O, E>,
    tiling: Tiling,
) -> Result {
    let [batches, rows, columns] = c.extents();
    let (a, b) = (Matrix::new(stream, a)?, Matrix::new(stream, b)?);
    let launch = Launch::<T, K> { stream, a, b, tiling, batches };
    match (tiling.size, tiling.splits) {
        (Size::Large, _) => return launch.tiles::<_, _, 128, 256, 4>(c, finish),
        (Size::Medium, 1) => return launch.tiles::<_, _, 128, 128, 4>(c, finish),
        (Size::Small, 1) => return launch.tiles::<_, _, 64, 64, 4>(c, finish),
        _ => {}
    }
    let len = c.shape().len();
    let mut parts = stream.scratch::<T::Sum>(tiling.splits * len)?;
    let sums = parts.output().shaped([tiling.splits * batches, rows, columns])?;
    let plain = Finish { epilogue: Plain, is_transposed: false };
    match tiling.size {
        Size::Narrow => launch.tiles::<_, _, 64, 16, 8>(sums, plain),
        Size::Small => launch.tiles::<_, _, 64, 64, 4>(sums, plain),
        _ => launch.tiles::<_, _, 128, 128, 4>(sums, plain),
    }?;
    let (parts, splits) = (parts.view(), tiling.splits);
    c.par_iter_mut().on(stream).enumerate().for_each(move |(at, element)| {
        let sum = (1..splits).fold(parts[at], |sum, split| sum.plus(parts[split * len + at]));
        let (line, column) = (at / columns, at % columns);
        *element = finish.apply([line / rows, line % rows, column], sum, *element);
    })
}

struct Launch<'a, T: Element, const K: usize> {
    stream: &'a CudaStream,
    a: Matrix<'a, T, 3, T::Left>,
    b: Matrix<'a, T, 3, T::Right>,
    tiling: Tiling,
    batches: usize,
}

impl<T: Element, const K: usize> Launch<'_, T, K> {
    fn tiles<
        O: Number,
        E: Epilogue<T::Sum>,
        const R: usize,
        const C: usize,
        const STAGES: usize,
    >(
        &self,
        c: NdOutput<O, 3>,
        finish: Finish<E>,
    ) -> Result {
        let c = Output::new(self.stream, c)?.at_most_blocks(self.tiling.most_blocks);
        let (a, b) = (self.a.tiles()?, self.b.tiles()?);
        let (batches, steps) = (self.batches as u32, self.tiling.steps as u32);
        let module = kernels::LoadedModule::new(self.stream.context())?;
        Ok(module.gemm_checked::<T, O, E, R, K, C, STAGES>(
            self.stream,
            Auto,
            a,
            b,
            c,
            batches,
            steps,
            finish,
        )?)
    }
}

#[cuda_module]
mod kernels {
    use super::*;

    /// `c` has `batches` matrices for each part of `k`, and a part has `steps` tiles.
    #[kernel(dependent_launch)]
    #[launch_contract(domain = 1, block = (threads(R), 1, 1))]
    pub(super) fn gemm<
        T,
        O,
        E,
        const R: usize,
        const K: usize,
        const C: usize,
        const STAGES: usize,
    >(
        a: Input<T, R, K, 3, T::Left>,
        b: Input<T, K, C, 3, T::Right>,
        c: Output<O, R, C, 3>,
        batches: u32,
        steps: u32,
        finish: Finish<E>,
    ) where
        T: Element,
        O: Number,
        E: Epilogue<T::Sum>,
    {
        Pipeline::<STAGES>::multiply(
            c,
            |[matrix, row, column]| {
                let (part, batch) =
                    (matrix as u32 / batches.max(1), matrix as u32 % batches.max(1));
                let own =
                    |[matrices, ..]: [usize; 3]| if matrices == 1 { 0 } else { batch as usize };
                let first = part.wrapping_mul(steps) as usize;
                let (left, right) =
                    ([own(a.extents()), row, first], [own(b.extents()), first, column]);
                a.tile(left).times(b.tile(right)).take(steps as usize)
            },
            |out, sums| match E::IS_UNIFORM {
                true => out.store(sums.map(|_, sum| finish.epilogue.apply([0; 3], sum, 0)).cast()),
                false => out.update(sums, |index, sum, old| finish.apply(index, sum, old)),
            },
        );
    }
}
