//! The kernels in which a block of 256 threads works together along a line.

use warplift::prelude::*;

use super::{Comparison, is_sum, line, module};
use crate::twins::args;
use crate::{Bench, Result, Work, is_close};

/// Enough blocks to fill the GPU, for a grid-stride loop.
fn resident_blocks(bench: &Bench) -> Result<usize> {
    Ok(bench.size(2, 8 * bench.stream.context().multiprocessor_count()? as usize))
}

pub fn reduction(bench: &Bench, name: &str) -> Result {
    let (n, blocks) = (bench.size(11_001, 1 << 27), resident_blocks(bench)?);
    let input = bench.floats(n, 0.0, 1.0);
    let module = module!(bench, reduction);
    let on_input = bench.upload(&input)?;
    Comparison::new(name, Work::Bytes(4 * n), line(blocks * 256), blocks).run(
        bench,
        &|config, out| {
            module.reduction_checked(&bench.stream, config, &on_input, n, RowWidth::new(out, 1))
        },
        &|out| args![&on_input, n, out],
        &|block, got| is_sum(got, input.chunks(256).skip(block).step_by(blocks).flatten().copied()),
    )
}

pub fn scan(bench: &Bench, name: &str) -> Result {
    let n = bench.size(1001, 1 << 26);
    let input = bench.random(n, |random| random.u32(..1000));
    let module = module!(bench, scan);
    let on_input = bench.upload(&input)?;
    Comparison::<u32>::new(name, Work::Bytes(8 * n), line(n), n).run(
        bench,
        &|config, out| module.scan_checked(&bench.stream, config, &on_input, out),
        &|out| args![&on_input, n, out],
        &|i, got| got == input[i / 256 * 256..=i].iter().sum(),
    )
}

pub fn histogram(bench: &Bench, name: &str) -> Result {
    let (n, blocks) = (bench.size(11_001, 1 << 28), resident_blocks(bench)?);
    let bytes = bench.random(n, |random| random.u8(..));
    let mut counts = [0u32; 256];
    bytes.iter().for_each(|&byte| counts[byte as usize] += 1);
    let module = module!(bench, histogram);
    let on_bytes = bench.upload(&bytes)?;
    Comparison::<u32>::new(name, Work::Bytes(n), line(blocks * 256), 256).run(
        bench,
        &|config, out| module.histogram_checked(&bench.stream, config, &on_bytes, out.as_atomic()),
        &|out| args![&on_bytes, n, out],
        &|bin, got| got == counts[bin],
    )
}

pub fn softmax(bench: &Bench, name: &str) -> Result {
    let (rows, cols) = (bench.size(2, 8192), bench.size(5001, 8192));
    let input = bench.floats(rows * cols, -4.0, 4.0);
    let module = module!(bench, softmax);
    let on_input = bench.upload(&input)?;
    let power = |x: &f32| f64::from(x.exp());
    let sums: Vec<f64> = input.chunks(cols).map(|row| row.iter().map(power).sum()).collect();
    Comparison::new(name, Work::Bytes(8 * input.len()), line(rows * 256), input.len()).run(
        bench,
        &|config, out| {
            let out = RowWidth::new(out, cols as u32);
            module.softmax_checked(&bench.stream, config, cols, &on_input, out)
        },
        &|out| args![cols, &on_input, out],
        &|at, got| {
            let expected = power(&input[at]) / sums[at / cols];
            is_close(got, expected, expected)
        },
    )
}

pub fn layer_norm(bench: &Bench, name: &str) -> Result {
    let (rows, cols) = (bench.size(2, 8192), bench.size(5001, 8192));
    let input = bench.floats(rows * cols, -1.0, 3.0);
    let (gamma, beta) = (bench.floats(cols, 0.5, 1.5), bench.floats(cols, -1.0, 1.0));
    let (x, g, b) = (bench.upload(&input)?, bench.upload(&gamma)?, bench.upload(&beta)?);
    let moments = |row: &[f32]| {
        let mean = row.iter().map(|&x| f64::from(x)).sum::<f64>() / cols as f64;
        let squares: f64 = row.iter().map(|&x| (f64::from(x) - mean).powi(2)).sum();
        (mean, (squares / cols as f64 + 1e-5).sqrt())
    };
    let module = module!(bench, layer_norm);
    let moments = Vec::from_iter(input.chunks(cols).map(moments));
    Comparison::new(name, Work::Bytes(8 * input.len()), line(rows * 256), input.len()).run(
        bench,
        &|config, out| {
            let out = RowWidth::new(out, cols as u32);
            module.layer_norm_checked(&bench.stream, config, cols as u32, &x, &g, &b, out)
        },
        &|out| args![cols, &x, &g, &b, out],
        &|at, got| {
            let (mean, deviation) = moments[at / cols];
            let col = at % cols;
            let normal = (f64::from(input[at]) - mean) / deviation;
            is_close(got, normal * f64::from(gamma[col]) + f64::from(beta[col]), 1.0)
        },
    )
}
