//! `bf16` attention beside PyTorch's `scaled_dot_product_attention`, if `python3` has it.

use std::fs;
use std::process::Command;

use warplift::Backend;
use warplift::prelude::*;
use warplift_algo::attention::Attention;
use warplift_algo::gemm::bf16;
use warplift_bench::{Bench, Result, Work, check};

/// About how many queries' results are checked.
const CHECKED: usize = 256;

#[derive(Clone, Copy)]
struct Problem {
    /// The batch, the heads, the queries and a head's size.
    q: [usize; 4],
    /// The same for keys and values.
    k: [usize; 4],
    is_causal: bool,
}

fn problems(is_tiny: bool) -> Vec<(String, Problem)> {
    let mut all = Vec::new();
    for size in [64, 128] {
        let q = if is_tiny { [1, 2, 150, size] } else { [4, 2048 / size, 4096, size] };
        for (kind, is_causal) in [("full", false), ("causal", true)] {
            all.push((format!("attention {size} {kind}"), Problem { q, k: q, is_causal }));
        }
        let [batch, heads, keys] = if is_tiny { [1, 8, 600] } else { [16, 32, 8192] };
        let (q, k) = ([batch, heads, 1, size], [batch, heads / 4, keys, size]);
        all.push((format!("attention {size} decoding"), Problem { q, k, is_causal: false }));
    }
    all
}

pub fn rows() -> Vec<String> {
    problems(false).into_iter().map(|(name, _)| name).collect()
}

pub fn run(bench: &Bench) -> Result {
    for (name, problem) in problems(bench.tiny).into_iter().filter(|(name, _)| bench.wants(name)) {
        let Problem { q, k, is_causal } = problem;
        bench.reseed();
        // Large queries let a few keys stand out, so results are not all near zero.
        let inputs = [(q, 8.0), (k, 1.0), (k, 1.0)].map(|(extents, most)| {
            bench.random(extents.iter().product(), |rng| {
                bf16::from_f32(most * (2.0 * rng.f32() - 1.0))
            })
        });
        let upload = |at: usize, extents| -> Result<_> {
            Ok(NdBuffer::new(bench.upload(&inputs[at])?, extents)?)
        };
        let (queries, keys, values) = (upload(0, q)?, upload(1, k)?, upload(2, k)?);
        let mut out = NdBuffer::zeroed(&bench.stream, q)?;
        let ours = bench.time(|| {
            let all = Attention::new(queries.view(), keys.view(), values.view(), out.output());
            Ok(if is_causal { all.causal() } else { all }.run(&bench.stream)?)
        })?;
        problem.check(&name, &inputs, &out.flat().to_host_vec(&bench.stream)?)?;

        let theirs = pytorch(bench, problem, &inputs);
        let theirs =
            theirs.inspect_err(|why| bench.remark(&format!("PyTorch is left out: {why}"))).ok();
        if let Some((_, out)) = &theirs {
            problem.check(&format!("PyTorch's {name}"), &inputs, out)?;
        }
        let work = match q[2] {
            1 => Work::Bytes(2 * size_of_val(&*inputs[1])),
            _ => Work::TensorFlops(4 * inputs[0].len() * k[2] / (1 + usize::from(is_causal))),
        };
        bench.report(&name, work, ours, theirs.map(|(time, _)| time));
    }
    Ok(())
}

impl Problem {
    fn check(self, name: &str, [q, k, v]: &[Vec<bf16>; 3], out: &[bf16]) -> Result {
        let ([_, heads, queries, size], [_, kv_heads, keys, _]) = (self.q, self.k);
        let rows = q.len() / size;
        for row in (0..rows).step_by((rows / CHECKED) | 1).chain([rows - 1]) {
            let first = row / queries / (heads / kv_heads) * keys;
            let seen = first..first + if self.is_causal { row % queries + 1 } else { keys };
            let weight = |key: usize| {
                let terms = q[row * size..][..size].iter().zip(&k[key * size..]);
                (terms.map(|(q, k)| q.to_f64() * k.to_f64()).sum::<f64>() / (size as f64).sqrt())
                    .exp()
            };
            let weights = Vec::from_iter(seen.clone().map(weight));
            let total: f64 = weights.iter().sum();
            check(&format!("{name}, query {row}"), &out[row * size..][..size], 0.0, |at, got| {
                let terms = seen
                    .clone()
                    .zip(&weights)
                    .map(|(key, weight)| weight * v[key * size + at].to_f64());
                // The weights and the result are each rounded to 8 bits, and no value passes 1.
                (got.to_f64() - terms.sum::<f64>() / total).abs() <= 2.0 / 256.0
            })?;
        }
        Ok(())
    }
}

/// PyTorch's milliseconds and result. Beside the simulator, it runs on the CPU.
fn pytorch(bench: &Bench, problem: Problem, inputs: &[Vec<bf16>; 3]) -> Result<(f64, Vec<bf16>)> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(
        &file,
        Vec::from_iter(inputs.iter().flatten().flat_map(|value| value.to_ne_bytes())),
    )?;
    let device = if bench.stream.context().backend() == Backend::Cuda { "cuda" } else { "cpu" };
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("attention.py")]).arg(file.path()).arg(device);
    python.args(problem.q.iter().chain(&problem.k).map(usize::to_string));
    let ran = python
        .args(problem.is_causal.then_some("causal"))
        .output()
        .or(Err("there is no python3"))?;
    if !ran.status.success() {
        return Err(String::from_utf8_lossy(&ran.stderr)
            .lines()
            .last()
            .unwrap_or("python3 failed")
            .into());
    }
    let out = fs::read(&file)?.as_chunks().0.iter().copied().map(bf16::from_ne_bytes).collect();
    Ok((String::from_utf8(ran.stdout)?.trim().parse()?, out))
}
