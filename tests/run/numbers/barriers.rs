//! mbarriers, and the copies from global to shared memory that complete on them or in groups.

use warplift::async_copy::*;
use warplift::barrier::*;
use warplift::*;

use crate::harness::stream;
use crate::{check, noise};

/// Warp 1 hands warp 0 five values for each lane, through one slot and a pair of barriers.
#[test]
fn a_producer_and_a_consumer_take_turns() {
    static mut FULL: Barrier = Barrier::UNINIT;
    static mut EMPTY: Barrier = Barrier::UNINIT;
    static mut SLOT: SharedArray<u32, 32> = SharedArray::UNINIT;
    // SAFETY: each side waits for the other before it touches the slot.
    let device = |i: u32| unsafe {
        let full = TmaBarrier0::<Uninit>::from_static(&raw mut FULL).init(32);
        let empty = TmaBarrier1::<Uninit>::from_static(&raw mut EMPTY).init_by(32, 40);
        let lane = i as usize % 32;
        let mut sum = 0_u32;
        for round in 0..5 {
            if i >= 32 {
                while !empty.try_wait_parity(!round & 1) {}
                SLOT[lane] = noise(i + round);
                full.arrive();
            } else {
                while !full.try_wait_parity(round & 1) {}
                sum = sum.rotate_left(1) ^ SLOT[31 - lane];
                empty.arrive();
            }
        }
        let _ = (full.inval(), empty.inval_by(63));
        sum
    };
    let sum = |i: u32| (0..5).fold(0_u32, |sum, round| sum.rotate_left(1) ^ noise(63 - i + round));
    check(90, device, |i| if i < 32 { sum(i) } else { 0 });
}

#[test]
fn copies_complete_by_group_and_on_a_barrier() {
    static mut BARRIER: Barrier = Barrier::UNINIT;
    static mut ROWS: SharedArray<[u32; 16], 64, 16> = SharedArray::UNINIT;
    let words: Vec<_> = (0..64 * 16).map(noise).collect();
    let stream = stream();
    let input = DeviceBuffer::from_host(&stream, &words).unwrap();
    stream.synchronize().unwrap();
    let address = input.cu_deviceptr();
    // SAFETY: each thread fills its own row, and waits for whatever it reads.
    let device = move |i: u32| unsafe {
        let from = (address as *const u32).add(16 * i as usize);
        let to = (&raw mut ROWS).cast::<u32>().add(16 * i as usize);
        if i == 0 {
            mbarrier_init(&raw mut BARRIER, 128);
        }
        sync_threads();
        cp_async_cg_16(to, from);
        cp_async_commit_group();
        cp_async_ca_8(to.add(4), from.add(4));
        cp_async_ca_4(to.add(6), from.add(6));
        cp_async_commit_group();
        cp_async_wait_group(1);
        cp_async_ca_zfill_4(to.add(7), from.add(7).cast(), 4 * (i & 1));
        let early = *to;
        cp_async_wait_all();
        let late = *to.add(7);
        cp_async_cg_zfill_16(to.add(8), from.add(8).cast(), i % 17);
        cp_async_mbarrier_arrive(&raw mut BARRIER);
        cp_async_ca_16(to.add(12), from.add(12));
        cp_async_mbarrier_arrive_noinc_shared(&raw mut BARRIER);
        mbarrier_arrive_and_wait(&raw const BARRIER);
        while !mbarrier_test_wait_parity(&raw const BARRIER, 0) {}
        (ROWS[63 - i as usize], early, late)
    };
    let row = |i: u32| {
        let mut row: [u32; 16] = words[16 * i as usize..][..16].try_into().unwrap();
        row[7] *= i & 1;
        (i % 17..16).for_each(|byte| row[8 + byte as usize / 4] &= !(0xff << (byte % 4 * 8)));
        row
    };
    check(80, device, |i| (row(63 - i), row(i)[0], row(i)[7]));
}
