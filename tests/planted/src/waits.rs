//! Divergent barriers, wrong masks, and waits that never end.
//!
//! `black_box` hides a condition from the compiler, which would refuse the kernel.

use std::hint::black_box;

use warplift::atomic::{AtomicOrdering::*, DeviceAtomicU32};
use warplift::barrier::*;
use warplift::prelude::*;

use crate::Cases;

static mut READY: Barrier = Barrier::UNINIT;

pub fn all(cases: &Cases) {
    cases.run(1, 64, |cx| unsafe {
        if cx.thread < 32 * black_box(cx.off) {
            cx.data.add(cx.index).write_volatile(1);
            sync_threads(); //^
            cx.out.add(cx.index).write_volatile(1);
        } else {
            sync_threads(); //~ barrier
        }
    });
    // A loop whose trip count differs between lanes.
    cases.run(1, 32, |cx| {
        for _ in 0..1 + cx.thread % 2 * black_box(cx.off) {
            sync_threads(); //^
        }
        cx.output(1);
        sync_threads(); //~ barrier
    });
    cases.run(1, 32, |cx| unsafe {
        if cx.thread == 0 && !cx.bug {
            mbarrier_init(&raw mut READY, 32);
        }
        sync_threads();
        mbarrier_arrive(&raw const READY); //~ barrier
    });
    cases.run(1, 32, |cx| {
        cx.output(warp::ballot_sync(u32::MAX >> cx.off, true)); //~ warp-mask
    });
    // The mask names lanes that are at a barrier.
    cases.run(1, 32, |cx| {
        if cx.thread < 16 {
            warp::sync_mask(u32::MAX >> (16 - cx.off)); //~ warp-mask
        }
        sync_threads(); //^
    });
    cases.run(1, 32, |cx| unsafe {
        if cx.thread < 16 {
            let value = warp::shuffle_sync(0xffff, 1, 15 + cx.off as u32); //^
            *cx.out.add(cx.index) = value; //~ warp-mask
        }
    });
    cases.run(1, 64, |cx| unsafe {
        let flag = DeviceAtomicU32::from_ptr(cx.data);
        if cx.thread == 0 {
            while flag.load(Acquire) == 0 {} //~ deadlock
        } else if cx.thread == 32 && !cx.bug {
            flag.store(1, Release);
        }
        sync_threads(); //^
    });
    cases.run(1, 32, |cx| unsafe {
        if cx.thread == 0 {
            mbarrier_init(&raw mut READY, 32 + cx.off as u32);
        }
        sync_threads();
        mbarrier_arrive_and_wait(&raw const READY); //~ deadlock
    });
}
