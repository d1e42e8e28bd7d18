//! The radix sort.

use std::cmp::Ordering;

use warplift_algo::Key;

use super::*;

/// Sorts random pairs, whose keys come from `key`.
fn pairs<K: Key + Debug, V: Element + Debug>(
    lengths: &[usize],
    key: fn(K) -> K,
    order: fn(&K, &K) -> Ordering,
) {
    let mut gpu = Fixture::new();
    for &len in lengths {
        let keys = Vec::from_iter(gpu.random(len).into_iter().map(key));
        let values = gpu.random::<V>(len);
        let (mut on_keys, mut on_values) = (gpu.upload(&keys), gpu.upload(&values));
        gpu.primitives.sort_pairs(&gpu.stream, &mut on_keys, &mut on_values).unwrap();
        let mut expected = Vec::from_iter(keys.into_iter().zip(values));
        expected.sort_by(|a, b| order(&a.0, &b.0));
        let (keys, values): (Vec<K>, Vec<V>) = expected.into_iter().unzip();
        gpu.assert_holds(&on_keys, &keys, "keys");
        gpu.assert_holds(&on_values, &values, "values");
    }
}

#[test]
fn equal_keys_keep_their_order() {
    // Few keys, among them the one that pads a tile.
    pairs::<u32, u32>(&lengths(7680, 5), |key| key | 0xFCFE_7FF3, Ord::cmp);
}

#[test]
fn signed_keys_of_any_width() {
    pairs::<i8, [u32; 3]>(&lengths(1920, 3), |key| key, Ord::cmp);
    pairs::<i64, u8>(&[1, 4001], |key| key >> (key & 63), Ord::cmp);
}

#[test]
fn floats_are_in_total_order() {
    let mut gpu = Fixture::new();
    let mut keys: Vec<f32> = gpu.random(16_001);
    keys.extend([0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -f32::NAN, 1e-45]);
    let mut buffer = gpu.upload(&keys);
    gpu.primitives.sort(&gpu.stream, &mut buffer).unwrap();
    keys.sort_by(f32::total_cmp);
    gpu.assert_holds(&buffer, &keys, "keys");
}

#[test]
fn views_need_only_their_elements_alignment() {
    let mut gpu = Fixture::new();
    // One pass, so that the result is copied back a chunk at a time.
    let mut keys = gpu.random::<i8>(9000);
    let mut values = gpu.random::<[u32; 3]>(9000);
    let (mut on_keys, mut on_values) = (gpu.upload(&keys), gpu.upload(&values));
    let mut views = (on_keys.slice_mut(1..).unwrap(), on_values.slice_mut(1..).unwrap());
    gpu.primitives.sort_pairs(&gpu.stream, &mut views.0, &mut views.1).unwrap();
    drop(views);
    let mut pairs = Vec::from_iter(keys.drain(1..).zip(values.drain(1..)));
    pairs.sort_by_key(|&(key, _)| key);
    let mut expected = (keys, values);
    expected.extend(pairs);
    gpu.assert_holds(&on_keys, &expected.0, "keys");
    gpu.assert_holds(&on_values, &expected.1, "values");
}
