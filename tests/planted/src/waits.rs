//! Barriers that don't meet, wrong masks, and waits that never end.

use warplift::atomic::{AtomicOrdering::*, DeviceAtomicU32};
use warplift::barrier::*;
use warplift::prelude::*;

use crate::Cases;

static mut READY: Barrier = Barrier::UNINIT;

pub fn all(cases: &Cases) {
    cases.run(1, 64, |it| unsafe {
        if it.thread < 32 * it.off {
            it.data.add(it.index).write_volatile(1);
            sync_threads(); //^
            it.out.add(it.index).write_volatile(1);
        } else {
            sync_threads(); //~ barrier
        }
    });
    // A loop whose count of turns differs between lanes.
    cases.run(1, 32, |it| {
        for _ in 0..1 + it.thread % 2 * it.off {
            sync_threads(); //^
        }
        it.give(1);
        sync_threads(); //~ barrier
    });
    cases.run(1, 32, |it| unsafe {
        if it.thread == 0 && !it.bug {
            mbarrier_init(&raw mut READY, 32);
        }
        sync_threads();
        mbarrier_arrive(&raw const READY); //~ barrier
    });
    cases.run(1, 32, |it| {
        it.give(warp::ballot_sync(u32::MAX >> it.off, true)); //~ warp-mask
    });
    // The mask names lanes that are at a barrier.
    cases.run(1, 32, |it| {
        if it.thread < 16 {
            warp::sync_mask(u32::MAX >> (16 - it.off)); //~ warp-mask
        }
        sync_threads(); //^
    });
    cases.run(1, 32, |it| unsafe {
        if it.thread < 16 {
            let value = warp::shuffle_sync(0xffff, 1, 15 + it.off as u32); //^
            *it.out.add(it.index) = value; //~ warp-mask
        }
    });
    cases.run(1, 64, |it| unsafe {
        let flag = DeviceAtomicU32::from_ptr(it.data);
        if it.thread == 0 {
            while flag.load(Acquire) == 0 {} //~ deadlock
        } else if it.thread == 32 && !it.bug {
            flag.store(1, Release);
        }
        sync_threads(); //^
    });
    cases.run(1, 32, |it| unsafe {
        if it.thread == 0 {
            mbarrier_init(&raw mut READY, 32 + it.off as u32);
        }
        sync_threads();
        mbarrier_arrive_and_wait(&raw const READY); //~ deadlock
    });
}
