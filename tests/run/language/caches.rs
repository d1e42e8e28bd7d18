//! Statics that host and device both use, and whose two copies give the same answers.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Once, OnceLock};

use warplift::on_device;

use crate::differential::{Log, log, on_gpu, same};

fn squares() -> [u32; 8] {
    std::array::from_fn(|n| (n * n) as u32)
}

#[test]
fn tables_that_build_themselves() {
    static LAZY: LazyLock<[u32; 8]> = LazyLock::new(squares);
    static TWICE: LazyLock<[u32; 8]> = LazyLock::new(|| LAZY.map(|square| 2 * square));
    fn cube(n: usize) -> u32 {
        static CUBES: OnceLock<[u32; 8]> = OnceLock::new();
        CUBES.get_or_init(|| std::array::from_fn(|n| n.pow(3) as u32))[n]
    }
    fn by_hand(n: usize) -> u32 {
        static FILLED: Once = Once::new();
        static mut TABLE: [u32; 8] = [0; 8];
        // SAFETY: it is written once, before any thread reads it.
        unsafe {
            FILLED.call_once(|| TABLE = squares());
            TABLE[n]
        }
    }
    assert_eq!((LAZY[3], TWICE[3], cube(2)), (9, 18, 8));
    same(&[0usize, 3, 7], |&n, log| log!(log, LAZY[n], TWICE[n], cube(n), by_hand(n)));
}

#[test]
fn one_initialiser_in_two_places() {
    static TABLE: OnceLock<[u32; 8]> = OnceLock::new();
    let pages = on_gpu(&[5usize], |&n, log| log!(log, TABLE.get_or_init(squares)[n])).unwrap();
    assert_eq!(pages[0][0], TABLE.get_or_init(squares)[5].into());
}

#[test]
fn a_static_that_neither_side_changes() {
    static LIMITS: [AtomicU32; 2] = [AtomicU32::new(4), AtomicU32::new(6)];
    same(&[0usize, 1], |&n, log| log!(log, LIMITS[n].load(Relaxed)));
}

#[test]
fn a_static_that_only_the_device_reaches() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    same(&[1u32, 2], |&n, log| {
        if on_device() {
            CALLS.fetch_add(1, Relaxed);
        }
        log!(log, n);
    });
}

#[test]
fn a_table_beside_atomics_in_one_struct() {
    static BINS: LazyLock<Vec<usize>> = LazyLock::new(|| vec![1, 0, 1]);
    static WIDE: AtomicU64 = AtomicU64::new(3);
    static COUNTS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
    struct Histogram<'a>(&'a [usize], &'a [AtomicU32]);
    #[inline(never)]
    fn add(histogram: &Histogram, at: usize) -> u32 {
        histogram.1[histogram.0[at]].fetch_add(5, Relaxed)
    }
    let count = |&at: &usize, log: &mut Log| {
        let histogram = black_box(Histogram(&BINS, &COUNTS));
        log!(log, add(&histogram, at), add(&histogram, 0), WIDE.load(Relaxed));
    };
    let page = on_gpu(&[2usize], count).unwrap()[0];
    assert_eq!((&page[..3], BINS[2]), (&[0, 5, WIDE.load(Relaxed)][..], 1));
}

#[test]
fn both_sides_build_a_table_of_floats_alike() {
    static RAMP: LazyLock<[f32; 64]> =
        LazyLock::new(|| std::array::from_fn(|n| black_box(n as f32) * 0.1 + 0.3));
    same(&Vec::from_iter(0..64usize), |&n, log| log!(log, RAMP[n].to_bits()));
}
