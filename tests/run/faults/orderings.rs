//! Atomics whose ordering or scope must not be lost: these kernels' code is checked.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, compiler_fence, fence};

use warplift::*;

// ptx orderings_of_updates: 1 atom\.relaxed\.sys\.global\.add\.u32
// ptx orderings_of_updates: 1 atom\.acquire\.sys\.global\.or\.b32
// ptx orderings_of_updates: 1 atom\.release\.sys\.global\.and\.b32
// ptx orderings_of_updates: 1 atom\.acq_rel\.sys\.global\.max\.u32
// ptx orderings_of_updates: 1 atom\.acquire\.sys\.global\.exch\.b32
// ptx orderings_of_updates: 1 atom\.acq_rel\.sys\.global\.cas\.b32
// ptx orderings_of_updates: 1 fence\.sc\.sys
// ptx orderings_of_updates: no isspacep|fence\.acq_rel
#[kernel]
pub fn orderings_of_updates(words: &[AtomicU32], n: u32) {
    let [word, ..] = words else { return };
    let n = word.fetch_or(word.fetch_add(n, Relaxed), Acquire);
    let n = word.fetch_max(word.fetch_and(n, Release), AcqRel);
    let _ = word.compare_exchange(word.swap(n, SeqCst), 1, AcqRel, Acquire);
}

// ptx orderings_of_accesses: 1 ld\.relaxed\.sys
// ptx orderings_of_accesses: 2 ld\.acquire\.sys
// ptx orderings_of_accesses: 1 st\.release\.sys
// ptx orderings_of_accesses: 2 fence\.sc\.sys
// ptx orderings_of_accesses: 1 fence\.acq_rel\.sys
#[kernel]
pub fn orderings_of_accesses(words: &[AtomicU64]) {
    let [word, ..] = words else { return };
    let n = word.load(Relaxed) ^ word.load(Acquire) ^ word.load(SeqCst);
    fence(SeqCst);
    word.store(n, Release);
    compiler_fence(SeqCst);
    word.store(n, Relaxed);
    fence(Acquire);
}

// ptx atomics_on_the_stack: no atom\.|isspacep|\.relaxed|\.acquire
#[kernel]
pub fn atomics_on_the_stack(n: usize, mut out: DisjointSlice<u32>) {
    let counters = [const { AtomicU32::new(1) }; 8];
    counters[n % 8].fetch_add(2, SeqCst);
    if let Some((out, index)) = out.get_mut_indexed() {
        *out = counters[index.get() % 8].load(Acquire);
    }
}
