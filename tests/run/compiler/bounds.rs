//! Bounds checks are moved out of loops, and a loop still panics exactly where it did.

use std::hint::black_box;

use warplift::*;

use crate::harness::{check_threads, line, panics_as_cpu, same_as_cpu, stream};

static TABLE: [u32; 200] = {
    let (mut table, mut i) = ([0; 200], 0);
    while i < 200 {
        table[i] = (i as u32 * 37 + 11) % 101;
        i += 1;
    }
    table
};

static ZEROS: [u8; 4096] = [0; _];

fn table(len: u32) -> &'static [u32] {
    black_box(&TABLE[..len as usize])
}

fn mix(hash: u32, value: u32) -> u32 {
    hash.wrapping_mul(31).wrapping_add(value)
}

fn strided(values: &[u32], start: usize, stride: usize, iterations: usize) -> u32 {
    let mut hash = 0;
    for k in 0..black_box(iterations) {
        hash = mix(hash, values[start.wrapping_add(k.wrapping_mul(stride))]);
    }
    hash
}

fn until_zero(values: &[u32], iterations: usize) -> u32 {
    let (mut hash, mut i) = (0, 0);
    while i < iterations && values[i] != 0 {
        hash = mix(hash, values[i]);
        i += 1;
    }
    hash
}

fn gathered(values: &[u32], columns: &[u32], iterations: usize) -> u32 {
    let mut hash = 0;
    for j in 0..iterations {
        hash = mix(hash, values[columns[j] as usize]);
    }
    hash
}

fn blurred(values: &[u32], width: i32, at: i32, radius: i32) -> u32 {
    let mut hash = 0;
    for dy in -radius..=radius {
        for dx in -1..=1 {
            let (y, x) = ((at / 8 + dy).clamp(0, 9), (at % 8 + dx).clamp(0, width - 1));
            hash = mix(hash, values[(y * width + x) as usize]);
        }
    }
    hash
}

cases! { same_as_cpu:
    a_slice_that_just_fits: |i| strided(table(i + 40), i as usize, 3, 14);
    no_iterations_of_an_empty_slice: |i| strided(table(0), i as usize, 1, 0);
    a_stride_that_wraps_downwards: |i| strided(table(200), i as usize + 60, usize::MAX - 2, 20);
    an_exit_before_the_iteration_that_would_fail: |i| until_zero(table(101), 200 + i as usize);
    loaded_indices_in_bounds: |i| gathered(table(101), table(64), i as usize);
    a_first_access_that_only_some_threads_make: |i| {
        let (mut hash, values) = (0, table(200));
        for k in 0..black_box(9) {
            if let Some(before) = (i % 2).checked_sub(1) {
                hash = mix(hash, values[before as usize + k]);
            }
            hash = mix(hash, values[k + 3]);
        }
        hash
    };
    clamped_neighbours: |i| blurred(table(80), black_box(8), i as i32, black_box(2));
    inclusive_ranges_to_the_end_of_a_type: |i| {
        let (mut hash, values) = (0, table(200));
        for byte in 200 + i as u8 / 2..=black_box(u8::MAX) {
            hash = mix(hash, values[usize::from(byte - 100)]);
        }
        for high in i32::MAX - i as i32..=black_box(i32::MAX) {
            hash = mix(hash, values[(i32::MAX - high) as usize]);
        }
        for low in (black_box(i64::MIN)..=i64::MIN + i64::from(i)).rev() {
            hash = mix(hash, values[low.abs_diff(i64::MIN) as usize]);
        }
        hash
    };
}

cases! { panics_as_cpu:
    a_failure_on_the_first_iteration: |i| strided(table(i), i as usize, 3, 14);
    a_failure_on_a_middle_iteration: |i| strided(table(i + 20), i as usize, 3, 14);
    a_failure_on_the_last_iteration: |i| strided(table(i + 39), i as usize, 3, 14);
    a_product_that_wraps_back_into_bounds: |i| strided(table(200), i as usize, black_box(1 << 62), 5);
    a_stride_whose_low_half_is_small: |i| strided(table(200), i as usize, black_box((1 << 32) + 1), 5);
    a_loaded_index_out_of_bounds: |i| gathered(table(90), table(64), i as usize);
    a_loaded_index_that_fails_before_a_counted_one: |i| gathered(table(90), table(30), i as usize);
    a_loaded_index_in_a_loop_that_ends_early: |i| {
        let mut hash = 0;
        let values = table(90);
        let columns = table(i);
        for j in 0..black_box(1 << 30) {
            hash = mix(hash, values[columns[j] as usize]);
            if j + 1 >= columns.len() {
                break;
            }
        }
        hash
    };
    // In these three, iterations after the check has failed would read far past the table.
    a_check_at_the_end_of_a_loop_that_bounds_its_counter: |i| {
        let mut hash = 0;
        let mut j = 0;
        let values = table(101);
        let columns = table(i);
        let end = black_box(1 << 20);
        while j < end {
            hash = mix(hash, values[columns[j] as usize]);
            j += 1;
            assert!(hash != 7 && j < columns.len(), "ran off the list");
        }
        hash
    };
    a_check_that_bounds_a_pointer: |i| {
        let mut hash = 0;
        let values = table(101);
        let mut rows = table(i).as_chunks::<1>().0.iter();
        let mut row = rows.next().unwrap();
        let others = black_box(&ZEROS[..]);
        for j in 0..black_box(ZEROS.len()) {
            hash = mix(hash, values[(others[j] as u32 + row[0]) as usize]);
            row = rows.next().expect("ran off the rows");
        }
        hash
    };
    a_check_that_lets_llvm_drop_another: |i| {
        let mut hash = i;
        let mut j = 0;
        let values = table(101);
        let (columns, others) = (black_box(&TABLE), black_box(&ZEROS[..]));
        let end = black_box(ZEROS.len());
        while j < end {
            hash = mix(hash, values[(others[j] as u32 + columns[j]) as usize]);
            j += 1;
            assert!(hash != 7 && j < 200, "ran off the table");
        }
        hash
    };
    clamped_neighbours_of_a_short_image: |i| blurred(table(50), black_box(8), i as i32, black_box(2));
}

/// If each thread chose its own version of the loop, they would wait at different barriers.
#[test]
fn threads_with_slices_of_different_lengths_reach_the_same_barrier() {
    let run = |i: u32, barrier: fn()| {
        let (mut hash, values) = (0, table(i % 7));
        for k in 0..black_box(6) {
            if TABLE[k] % 7 < i % 7 && k < i as usize % 7 {
                hash = mix(hash, values[k]);
            }
            barrier();
        }
        hash
    };
    check_threads(line(2, 64, 0), move |i| run(i, sync_threads), |i| run(i, || ()));
}

#[cuda_module]
mod kernels {
    use super::*;

    // Unrolled four times with no branch in between, and each address computed from the previous
    // one.
    // ptx bounds_product: some (fma\.rn\.f32[^@]*?){4}
    // sass bounds_product: some (FFMA[^@]*?){16}
    // sass bounds_product: no \bR(3[2-9]|[4-9][0-9]|[0-9]{3})\b
    #[kernel]
    pub fn bounds_product(n: u32, a: &[f32], b: &[f32], mut c: DisjointSlice<f32>) {
        let Some((sum, index)) = c.get_mut_indexed() else { return };
        let (row, col) = (index.get() as u32 / n, index.get() as u32 % n);
        let mut total = 0.0;
        for k in 0..n {
            total += a[(row * n + k) as usize] * b[(k * n + col) as usize];
        }
        *sum = total;
    }

    // ptx bounds_table: no \.local
    #[kernel]
    pub fn bounds_table(mut out: DisjointSlice<u32>) {
        if let Some((element, _)) = out.get_mut_indexed() {
            *element = schedule(*element);
        }
    }
}

/// Too long for LLVM to unroll of its own accord.
fn schedule(seed: u32) -> u32 {
    let mut words = [seed; 64];
    for i in 16..64 {
        let spread =
            |x: u32, by: u32| x.rotate_right(by) ^ x.rotate_right(by + 11) ^ (x >> (by / 2));
        let older = words[i - 16].wrapping_add(spread(words[i - 15], 7));
        words[i] = older.wrapping_add(words[i - 7]).wrapping_add(spread(words[i - 2], 17));
    }
    words[63]
}

#[test]
fn the_kernels_whose_code_is_examined_are_right() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let values: Vec<f32> = TABLE[..169].iter().map(|&value| value as f32).collect();
    let input = DeviceBuffer::from_host(&stream, &values).unwrap();
    let mut out = DeviceBuffer::zeroed(&stream, 169).unwrap();
    module.bounds_product_checked(&stream, line(3, 64, 0), 13, &input, &input, &mut out).unwrap();
    let product =
        |i: usize| (0..13).map(|k| values[i / 13 * 13 + k] * values[k * 13 + i % 13]).sum();
    assert_eq!(out.to_host_vec(&stream).unwrap(), (0..169).map(product).collect::<Vec<f32>>());

    let mut out = DeviceBuffer::from_host(&stream, &[5, 6]).unwrap();
    module.bounds_table_checked(&stream, line(1, 2, 0), &mut out).unwrap();
    assert_eq!(out.to_host_vec(&stream).unwrap(), [5, 6].map(schedule));
}
