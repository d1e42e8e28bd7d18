//! Reduce, scan, select and histogram.

use warplift_algo::Error;

use super::*;

/// Checks the reduction and one of the scans of `input`, which holds `values`.
fn fold<T: Element + Debug + PartialEq, const INCLUSIVE: bool>(
    gpu: &mut Fixture,
    (input, values): (&DeviceBuffer<T>, &[T]),
    identity: T,
    op: impl Fn(T, T) -> T + Copy + Send,
) {
    let (expected, len) = (prefixes(values, identity, op), values.len());
    assert_eq!(
        gpu.primitives.reduce(&gpu.stream, input, identity, op).unwrap(),
        expected[len],
        "{len}"
    );
    let mut out = gpu.upload(values);
    if INCLUSIVE {
        gpu.primitives.inclusive_scan(&gpu.stream, input, identity, op, &mut out).unwrap();
    } else {
        gpu.primitives.exclusive_scan(&gpu.stream, input, identity, op, &mut out).unwrap();
    }
    gpu.assert_holds(&out, &expected[usize::from(INCLUSIVE)..][..len], "scan");
}

fn folds<T: Element + Debug + PartialEq, const INCLUSIVE: bool>(
    lengths: &[usize],
    identity: T,
    op: impl Fn(T, T) -> T + Copy + Send,
) {
    let mut gpu = Fixture::new();
    for &len in lengths {
        let values: Vec<T> = gpu.random(len).into_iter().map(|value| op(identity, value)).collect();
        let input = gpu.upload(&values);
        fold::<T, INCLUSIVE>(&mut gpu, (&input, &values), identity, op);
    }
}

#[test]
fn folds_keep_their_operands_in_order() {
    folds::<_, false>(&lengths(4096, 70), IDENTITY, compose);
}

#[test]
fn folds_take_elements_of_any_size() {
    folds::<u8, true>(&lengths(8192, 3), 0, u8::wrapping_add);
    let mix = |a: [u16; 3], b: [u16; 3]| [a[0].wrapping_add(b[0]), a[1] ^ b[1], a[2].max(b[2])];
    folds::<_, true>(&lengths(2048, 3), [0; 3], mix);
    // Enough tiles that a warp of the reduction folds several chunks, and a thread several blocks.
    let add = |a: [u64; 8], b: [u64; 8]| std::array::from_fn(|at| a[at].wrapping_add(b[at]));
    folds::<_, false>(&lengths(512, 1100), [0; 8], add);
}

#[test]
fn select_keeps_all_some_or_none() {
    let mut gpu = Fixture::new();
    for (len, share) in lengths(8192, 35).into_iter().zip([2, 4, 2, 1, 4, 0, 3]) {
        let values: Vec<u32> = gpu.random(len);
        // Views that start `share` elements in, which is 16 bytes for only some.
        let lead = share as usize;
        let input = gpu.upload(&[&vec![0; lead], &values[..]].concat());
        let mut out = gpu.upload(&vec![7; lead + len]);
        let (input, mut out) = (input.slice(lead..).unwrap(), out.slice_mut(lead..).unwrap());
        let keep = move |value: u32| value % 4 < share;
        let mut expected = Vec::from_iter(values.into_iter().filter(|&value| keep(value)));
        assert_eq!(
            gpu.primitives.select(&gpu.stream, &input, keep, &mut out).unwrap(),
            expected.len()
        );
        expected.resize(len, 7);
        gpu.assert_holds(&out, &expected, "select");
    }
}

fn count(gpu: &mut Fixture, input: &DeviceBuffer<u16>, values: &[u16], bins: usize) {
    // A few elements have no bin.
    let (bin, mut expected) = (move |value: u16| value as usize % (bins + 2), vec![0; bins + 2]);
    values.iter().for_each(|&value| expected[bin(value)] += 1);
    let mut counts = gpu.upload(&vec![7; bins]);
    gpu.primitives.histogram(&gpu.stream, input, bin, &mut counts).unwrap();
    gpu.assert_holds(&counts, &expected[..bins], "histogram");
}

#[test]
fn histogram_takes_any_number_of_bins() {
    let mut gpu = Fixture::new();
    for len in [0, 1, 333, 20_001] {
        let values = gpu.random(len);
        let input = gpu.upload(&values);
        [0, 1, 256, 257, 8192, 8193]
            .into_iter()
            .for_each(|bins| count(&mut gpu, &input, &values, bins));
    }
}

#[test]
fn buffers_need_only_their_elements_alignment() {
    let mut gpu = Fixture::new();
    let (maps, halves) = (Vec::from_iter((0..9000).map(|at| [2 * at + 1, at])), gpu.random(9000));
    let (on_maps, on_halves, mut out) = (gpu.upload(&maps), gpu.upload(&halves), gpu.upload(&maps));
    let tail = on_maps.slice(1..).unwrap();
    fold::<_, false>(&mut gpu, (&tail, &maps[1..]), IDENTITY, compose);
    count(&mut gpu, &on_halves.slice(1..).unwrap(), &halves[1..], 10);
    let Fixture { stream, primitives, .. } = &mut gpu;
    primitives
        .exclusive_scan(stream, &tail, IDENTITY, compose, &mut out.slice_mut(1..).unwrap())
        .unwrap();
    gpu.assert_holds(
        &out,
        &[&maps[..1], &prefixes(&maps[1..8999], IDENTITY, compose)].concat(),
        "scan",
    );
}

#[test]
fn a_graph_replays_between_other_calls() {
    let mut gpu = Fixture::new();
    let len = 9 * 4096;
    let (mut input, mut out) = (gpu.upload(&vec![IDENTITY; len]), gpu.upload(&vec![IDENTITY; len]));
    let scan = |stream: &CudaStream| {
        gpu.primitives.exclusive_scan(stream, &input, IDENTITY, compose, &mut out)
    };
    let graph = gpu.stream.context().capture(scan).unwrap();
    for _ in 0..3 {
        let maps = gpu.random_maps(len);
        input.copy_from_host(&gpu.stream, &maps).unwrap();
        fold::<_, false>(
            &mut gpu,
            (&input.slice(..5000).unwrap(), &maps[..5000]),
            IDENTITY,
            compose,
        );
        graph.launch(&gpu.stream).unwrap();
        gpu.assert_holds(&out, &prefixes(&maps, IDENTITY, compose)[..len], "replayed scan");
    }
}

#[test]
fn mistakes_are_named() {
    let mut gpu = Fixture::new();
    let (input, mut short) = (gpu.upload(&[IDENTITY; 3]), gpu.upload(&[IDENTITY; 2]));
    let error = gpu.primitives.exclusive_scan(&gpu.stream, &input, IDENTITY, compose, &mut short);
    assert_eq!(error.unwrap_err().to_string(), "`out` has 2 elements, and must have 3");
    let error = gpu.primitives.reduce_into(&gpu.stream, &input, IDENTITY, compose, &mut short);
    assert!(matches!(error, Err(Error::Length { parameter: "result", len: 2, needed: 1 })));

    let on_host = [0; 2];
    let mut counts = gpu.upload(&[0]);
    let borrows = |map: [u32; 2]| on_host[map[0] as usize];
    let error = gpu.primitives.histogram(&gpu.stream, &input, borrows, &mut counts).unwrap_err();
    assert!(matches!(error, Error::Launch(LaunchContractError::HostAddress { .. })), "{error}");
}
