//! `std`'s locks exclude on the device, within a warp and across blocks.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, OnceLock, RwLock};

use crate::harness::{check_threads, line, try_threads};

fn each_gets_its_own_number(take: impl Fn(u32) -> u32 + Copy + Send) {
    let mut numbers = try_threads(line(2, 48, 0), take).unwrap();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(1..=96));
}

#[test]
fn a_mutex_guards_a_vector() {
    static ARRIVALS: Mutex<Vec<u32>> = Mutex::new(Vec::new());
    each_gets_its_own_number(|i| {
        let mut arrivals = ARRIVALS.lock().unwrap();
        arrivals.push(i);
        arrivals.len() as u32
    });
}

#[test]
fn readers_never_see_half_a_write() {
    static PAIR: RwLock<[u32; 2]> = RwLock::new([0; 2]);
    each_gets_its_own_number(|_| {
        let [first, second] = *PAIR.read().unwrap();
        assert_eq!(first, second);
        let mut pair = PAIR.write().unwrap();
        pair[0] += 1;
        black_box(&mut *pair)[1] += 1;
        pair[1]
    });
}

#[test]
fn one_thread_initialises() {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    static ONCE: OnceLock<u32> = OnceLock::new();
    static LAZY: LazyLock<Vec<u32>> = LazyLock::new(|| vec![RUNS.fetch_add(1, Relaxed); 3]);
    let read = |_| [*ONCE.get_or_init(|| RUNS.fetch_add(1, Relaxed)), LAZY[2], RUNS.load(Relaxed)];
    check_threads(line(2, 48, 0), read, |_| [0, 1, 2]);
}
