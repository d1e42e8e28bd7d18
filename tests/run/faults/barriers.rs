//! Barriers that must stay where they were written, and shared memory around them.

use warplift::*;

use crate::harness::{Outcome, check_threads, line, stream, try_threads};

static SLOTS: SharedCells<u32, 512> = SharedCells::UNINIT;

#[inline(never)]
fn publish(slot: usize, value: u32) {
    SLOTS.set(slot, value);
}

/// Small enough to be inlined, and to be copied into both arms of a neighbouring branch.
fn barrier() {
    thread::sync_threads();
}

#[cuda_module]
mod kernels {
    use super::*;

    // ptx fault_guarded_copy: 1 bar\.sync
    #[kernel]
    pub fn fault_guarded_copy(from: &[u32], mut to: DisjointSlice<u32>) {
        let index = thread::index_1d();
        let lane = thread::threadIdx_x() as usize % 512;
        let inside = index.get() < from.len();
        if inside {
            SLOTS.set(lane, from[index.get()]);
        }
        thread::sync_threads();
        if inside && let Some(to) = to.get_mut(index) {
            *to = SLOTS.get(lane ^ 1);
        }
    }

    // ptx fault_leader_sections: 3 bar\.sync
    #[kernel]
    pub fn fault_leader_sections(seed: u32, mut out: DisjointSlice<u32>) {
        let leads = thread::threadIdx_x() == 0;
        if leads {
            publish(0, seed);
        }
        thread::sync_threads();
        if leads {
            publish(1, SLOTS.get(0) + 1);
        }
        barrier();
        if leads {
            publish(2, SLOTS.get(1) * 2);
        }
        barrier();
        if let Some((out, _)) = out.get_mut_indexed() {
            *out = SLOTS.get(2);
        }
    }
}

#[test]
fn a_barrier_between_two_guards_is_reached_by_all() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let from = DeviceBuffer::from_host(&stream, &(0..1000).collect::<Vec<u32>>())?;
    let mut to = DeviceBuffer::zeroed(&stream, 1000)?;
    module.fault_guarded_copy_checked(&stream, line(2, 512, 0), &from, &mut to)?;
    assert!(to.to_host_vec(&stream)?.into_iter().eq((0..1000).map(|i| i ^ 1)));

    module.fault_leader_sections_checked(&stream, line(2, 512, 0), 20, &mut to)?;
    assert_eq!(to.to_host_vec(&stream)?, [42; 1000]);
    Ok(())
}

#[test]
fn two_shared_statics_that_look_alike_each_get_their_writes() {
    static LEFT: SharedCells<u32, 32> = SharedCells::UNINIT;
    static RIGHT: SharedCells<u32, 32> = SharedCells::UNINIT;
    let device = |i: u32| {
        // The choice leaves the optimiser a pointer that is into either.
        let lane = i as usize;
        let [near, far] = if i.is_multiple_of(3) { [&LEFT, &RIGHT] } else { [&RIGHT, &LEFT] };
        near.set(lane, i + 100);
        far.set(lane, i + 200);
        thread::sync_threads();
        [LEFT.get(lane ^ 1), RIGHT.get(lane ^ 1)]
    };
    let host = |i: u32| {
        if (i ^ 1).is_multiple_of(3) { [100, 200] } else { [200, 100] }.map(|n| n + (i ^ 1))
    };
    check_threads(line(1, 32, 0), device, host);
}

#[test]
fn an_unrolled_sum_with_a_ragged_tail_feeds_a_reduction() {
    static SUMS: SharedCells<f32, 64> = SharedCells::UNINIT;
    const LEN: u32 = 64 * 4 + 21;
    fn sigmoid(i: u32) -> f32 {
        1.0 / (1.0 + (2.0 - i as f32 / 50.0).exp())
    }
    let device = |i: u32| {
        let mut sum: f32 = (0..4).map(|round| sigmoid(round * 64 + i)).sum();
        if 256 + i < LEN {
            sum += sigmoid(256 + i);
        }
        let lane = i as usize;
        SUMS.set(lane, sum);
        for half in [32, 16, 8, 4, 2, 1] {
            thread::sync_threads();
            if lane < half {
                SUMS.set(lane, SUMS.get(lane) + SUMS.get(lane + half));
            }
        }
        thread::sync_threads();
        SUMS.get(0)
    };
    let expected: f32 = (0..LEN).map(sigmoid).sum();
    for total in try_threads(line(1, 64, 0), device).unwrap() {
        assert!((total - expected).abs() < 1e-3, "{total} is not {expected}");
    }
}
