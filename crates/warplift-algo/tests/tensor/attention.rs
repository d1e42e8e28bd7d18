//! Attention against the same sums in `f64`.

use warplift::prelude::*;
use warplift::tile::f16;
use warplift_algo::attention::Attention;

use crate::fixture::Fixture;

#[derive(Clone, Copy, Debug)]
struct Case {
    /// Of queries, and of keys.
    heads: [usize; 2],
    tokens: [usize; 2],
    size: usize,
    is_causal: bool,
    /// One for each sequence of the batch, or none for a batch of one.
    lengths: &'static [u32],
}

const PLAIN: Case =
    Case { heads: [1, 1], tokens: [1, 1], size: 64, is_causal: false, lengths: &[] };

/// The arrays are stored by token and then by head, as a projection writes them.
fn check(case: Case) {
    let Case { heads: [heads, kv_heads], tokens: [queries, keys], size, is_causal, lengths } = case;
    let (mut gpu, batches) = (Fixture::new(), lengths.len().max(1));
    let len_of = |batch: usize| lengths.get(batch).map_or(keys, |&len| len as usize);
    let mut numbers = |len| {
        Vec::from_iter((0..len).map(|_| f16::from_f32(4.0 * gpu.random.f32() - 2.0).to_f32()))
    };
    let q = numbers(batches * queries * heads * size);
    let [k, v] = [(); 2].map(|()| {
        let mut cache = numbers(batches * keys * kv_heads * size);
        for (token, row) in cache.chunks_mut(kv_heads * size).enumerate() {
            if token % keys >= len_of(token / keys) {
                row.fill(f32::NAN);
            }
        }
        cache
    });

    let inputs = [&q, &k, &v].map(|values| gpu.upload::<f16>(values));
    let mut out = gpu.upload::<f16>(&vec![f32::NAN; q.len()]);
    let on_device = DeviceBuffer::from_host(&gpu.stream, lengths).unwrap();
    let (by_head, q_extents) = ([0, 2, 1, 3], [batches, queries, heads, size]);
    let view = |input: usize, extents| {
        inputs[input].view().shaped(extents).unwrap().permuted(by_head).unwrap()
    };
    let [keys_view, values_view] = [1, 2].map(|input| view(input, [batches, keys, kv_heads, size]));
    let output = out.output().shaped(q_extents).unwrap().permuted(by_head).unwrap();
    let mut attention = Attention::new(view(0, q_extents), keys_view, values_view, output);
    attention = if is_causal { attention.causal() } else { attention };
    attention = if lengths.is_empty() { attention } else { attention.lengths(on_device.view()) };
    attention.run(&gpu.stream).unwrap();

    for (row, got) in gpu.download(&out).chunks(size).enumerate() {
        let (batch, query, head) = (row / heads / queries, row / heads % queries, row % heads);
        let hidden = if is_causal { queries - 1 - query } else { 0 };
        let start =
            |key: usize| ((batch * keys + key) * kv_heads + head / (heads / kv_heads)) * size;
        let weight = |key| {
            let terms = q[row * size..][..size].iter().zip(&k[start(key)..]);
            (terms.map(|(&q, &k)| f64::from(q * k)).sum::<f64>() / (size as f64).sqrt()).exp()
        };
        let weights = Vec::from_iter((0..len_of(batch).saturating_sub(hidden)).map(weight));
        let (mut expected, total) = (vec![0.0; size], weights.iter().sum::<f64>());
        for (key, weight) in weights.iter().enumerate() {
            let terms = expected.iter_mut().zip(&v[start(key)..]);
            terms.for_each(|(sum, &v)| *sum += weight / total * f64::from(v));
        }
        for (&got, expected) in got.iter().zip(expected) {
            // The weights and the result are each rounded to 11 bits, and the values are below 2.
            assert!(
                (f64::from(got) - expected).abs() < 4.0 / 2048.0,
                "{case:?}: row {row} has {got}, not {expected}"
            );
        }
    }
}

#[test]
fn any_lengths_with_and_without_a_mask() {
    for tokens in [[0, 3], [3, 0], [1, 1], [11, 11], [64, 200], [65, 65], [300, 130], [129, 400]] {
        for is_causal in [false, true] {
            check(Case { tokens, is_causal, ..PLAIN });
        }
    }
}

#[test]
fn groups_of_heads_of_any_size() {
    for (size, tokens) in [(128, [140, 270]), (128, [9, 70]), (80, [70, 70]), (20, [5, 5])] {
        check(Case { heads: [4, 2], tokens, size, is_causal: true, ..PLAIN });
    }
}

/// What lies past a sequence's length is NaN. The long caches are split.
#[test]
fn decoding_reads_only_what_the_cache_holds() {
    let decode = Case { heads: [6, 2], is_causal: true, ..PLAIN };
    check(Case { tokens: [1, 100], lengths: &[100, 1, 0, 65], ..decode });
    check(Case { tokens: [1, 800], lengths: &[777, 3, 0], ..decode });
    check(Case { tokens: [1, 520], size: 128, lengths: &[520], ..decode });
    check(Case { heads: [2, 1], tokens: [3, 600], lengths: &[590, 2], ..decode });
    check(Case { heads: [1, 1], tokens: [70, 200], lengths: &[150], ..decode });
}

#[test]
fn wrong_arguments_are_refused() {
    let gpu = Fixture::new();
    let zeros = |extents| NdBuffer::<f16, 4>::zeroed(&gpu.stream, extents).unwrap();
    let refusal = |q, kv, scale| {
        let (inputs, mut out) = ([zeros(q), zeros(kv)], zeros(q));
        let [q, kv] = inputs.each_ref().map(NdBuffer::view);
        Attention::new(q, kv, kv, out.output())
            .scale(scale)
            .run(&gpu.stream)
            .unwrap_err()
            .to_string()
    };
    let q = [1, 3, 2, 64];
    assert_eq!(refusal(q, [1, 3, 2, 32], 1.0), "`k` has 32 indices along axis 3, and must have 64");
    assert_eq!(
        refusal(q, [1, 2, 2, 64], 1.0),
        "`q` must have a multiple of the heads that `k` has"
    );
    assert_eq!(refusal(q, q, -1.0), "`scale` must be positive and finite");
    assert_eq!(refusal([1, 1, 1, 256], [1, 1, 1, 256], 1.0), "`a head's size` must be at most 128");
}

/// Equal keys share the weight evenly, however large their scores are. The longest cache is split.
#[test]
fn huge_scores_keep_their_proportions() {
    let gpu = Fixture::new();
    for (element, [queries, keys]) in
        [(12_000.0, [70, 130]), (20_000.0, [2, 2]), (1000.0, [1, 513])]
    {
        let values = Vec::from_iter((0..keys * 64).map(|at| f32::from(at / 64 % 3 == 0)));
        let inputs = [vec![element; queries * 64], vec![element; keys * 64], values];
        let inputs = inputs.map(|values| gpu.upload::<f16>(&values));
        let [q, k, v] =
            inputs.each_ref().map(|all| all.view().shaped([1, 1, all.len() / 64, 64]).unwrap());
        let mut out = NdBuffer::zeroed(&gpu.stream, q.extents()).unwrap();
        Attention::new(q, k, v, out.output()).run(&gpu.stream).unwrap();
        let expected = keys.div_ceil(3) as f32 / keys as f32;
        for got in gpu.download(out.flat()) {
            assert!(
                (got - expected).abs() < 1e-3,
                "scores of {element}² give {got}, not {expected}"
            );
        }
    }
}
