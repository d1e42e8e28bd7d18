//! Accesses that nothing orders.

use std::hint::black_box;

use warplift::async_copy::*;
use warplift::atomic::{AtomicOrdering::*, BlockAtomicU32, DeviceAtomicU32};
use warplift::barrier::*;
use warplift::prelude::*;
use warplift::{cluster, grid, threadfence, threadfence_block, tma, wgmma};

use crate::{Cases, It};

static CELLS: SharedCells<u32, 64> = SharedCells::UNINIT;
static mut TILE: SharedArray<u32, 64, 128> = SharedArray::UNINIT;
static mut READY: Barrier = Barrier::UNINIT;

#[inline(always)]
fn tile() -> *mut u32 {
    (&raw mut TILE).cast()
}

/// Gives every cell a value, so that a race is not also a read of nothing.
#[inline(always)]
fn clear(it: It) {
    for index in (it.thread..64).step_by(thread::blockDim_x() as usize) {
        CELLS.set(index, 0);
        unsafe { tile().add(index).write_volatile(0) };
    }
    sync_threads();
}

#[inline(always)]
fn flag(it: It) -> &'static DeviceAtomicU32 {
    unsafe { DeviceAtomicU32::from_ptr(it.data.add(200)) }
}

pub fn plain(cases: &Cases) {
    cases.run(1, 64, |it| {
        clear(it);
        CELLS.set(it.thread, 1); //^
        it.sync_if_mended();
        it.give(CELLS.get(63 - it.thread)); //~ race
    });
    // The second barrier of a loop over tiles.
    cases.run(1, 64, |it| {
        let mut sum = 0;
        for turn in 0..2 + it.off as u32 {
            CELLS.set(it.thread, turn); //~ race
            sync_threads();
            sum += CELLS.get(63 - it.thread); //^
            it.sync_if_mended();
        }
        it.give(sum);
    });
    // Lanes of a warp need not run in step, and a shuffle orders no memory.
    cases.run(1, 32, |it| {
        CELLS.set(it.thread, 1); //^
        let other = warp::shuffle_xor(it.thread as u32, 1);
        if !it.bug {
            warp::sync_mask(u32::MAX);
        }
        it.give(CELLS.get(other as usize)); //~ race
    });
    cases.run(1, 32, |it| {
        CELLS.set(it.thread, 1); //^
        warp::sync_mask(0xffff << (it.thread & 16));
        it.give(CELLS.get(it.thread ^ 8 << it.off)); //~ race
    });
    cases.run(1, 64, |it| {
        clear(it);
        CELLS.set(it.thread, 1); //^
        warp::sync_mask(u32::MAX);
        it.give(CELLS.get(it.thread ^ 16 << it.off)); //~ race
    });
    cases.run(1, 32, |it| unsafe {
        *it.data.add(it.thread >> it.off) = 1; //~ race
    });
    cases.run(2, 32, |it| unsafe {
        *it.data.add(it.index - 32 * it.block * it.off) = 1; //~ race
    });
    // Bytes of one word are apart, until a wider store covers two.
    cases.run(1, 32, |it| unsafe {
        *it.data.cast::<u8>().add(it.thread) = 1; //^
        if it.thread == 0 {
            *black_box(it.data.add(8 - 8 * it.off)) = 2; //~ race
        }
    });
    // A barrier is only its block's.
    cases.run(2, 32, |it| unsafe {
        *it.data.add(it.index) = 1; //^
        sync_threads();
        it.give(*it.data.add(it.index ^ 16 << it.off)); //~ race
    });
    cases.run(1, 64, |it| {
        if it.thread == 0 {
            CELLS.set(0, 0); //^
        }
        it.sync_if_mended();
        CELLS.fetch_add(0, 1); //~ race
    });
    cases.run(1, 64, |it| {
        clear(it);
        CELLS.fetch_add(0, 1); //^
        it.sync_if_mended();
        it.give(CELLS.get(0)); //~ race
    });
    // Every lane loads the cell, but only with the bug does another than its writer use it.
    cases.run(1, 64, |it| {
        clear(it);
        let cell = CELLS.get(0); //^
        it.give(std::hint::select_unpredictable(it.thread == 32 * it.off, cell, 0));
        if it.thread == 0 {
            CELLS.set(0, 1); //~ race
        }
    });
}

pub fn ordered(cases: &Cases) {
    cases.run(2, 32, |it| unsafe {
        match it.bug {
            true => _ = BlockAtomicU32::from_ptr(it.data).fetch_add(1, Relaxed), //~ race
            false => _ = DeviceAtomicU32::from_ptr(it.data).fetch_add(1, Relaxed),
        }
    });
    cases.run(2, 1, |it| unsafe {
        if it.block == 0 {
            *it.data = 7; //^
            if it.bug { flag(it).store(1, Relaxed) } else { flag(it).store(1, Release) }
        } else {
            while flag(it).load(Acquire) == 0 {}
            it.give(*it.data); //~ race
        }
    });
    cases.run(2, 1, |it| unsafe {
        if it.block == 0 {
            *it.data = 7; //^
            threadfence();
            flag(it).store(1, Relaxed);
        } else {
            while flag(it).load(Relaxed) == 0 {}
            if !it.bug {
                threadfence();
            }
            it.give(*it.data); //~ race
        }
    });
    // The last block to finish reads what all wrote.
    cases.run(4, 64, |it| unsafe {
        *it.data.add(it.index / 2).cast::<u16>().add(it.index % 2) = 7; //^
        sync_threads();
        if it.thread == 0 {
            if it.bug {
                threadfence_block()
            } else {
                threadfence()
            }
            CELLS.set(0, flag(it).fetch_add(1, Relaxed));
            threadfence();
        }
        sync_threads();
        if CELLS.get(0) == 3 {
            it.give(*it.data.add(2 * it.thread)); //~ race
        }
    });
    // A lock that is given up too early.
    cases.run(2, 32, |it| unsafe {
        while flag(it).swap(1, Acquire) != 0 {}
        if it.bug {
            flag(it).store(0, Release);
        }
        *it.data += 1; //~ race
        if !it.bug {
            flag(it).store(0, Release);
        }
    });
    cases.run_cooperative(|it| unsafe {
        *it.data.add(it.index) = 1; //^
        if it.bug {
            sync_threads()
        } else {
            grid::sync()
        }
        it.give(*it.data.add(95 - it.index)); //~ race
    });
    cases.run_paired(|it| unsafe {
        clear(it);
        cluster::cluster_sync();
        *tile().add(it.thread) = 1; //^
        if it.bug {
            sync_threads()
        } else {
            cluster::cluster_sync()
        }
        it.give(*cluster::map_shared_rank(tile().add(it.thread), it.block as u32 ^ 1)); //~ race
        cluster::cluster_sync();
    });
    cases.run_paired(|it| unsafe {
        clear(it);
        cluster::cluster_sync();
        it.give(*cluster::map_shared_rank(tile(), it.block as u32 ^ 1)); //~ use-after-free
        if !it.bug {
            cluster::cluster_sync();
        }
    });
}

/// Makes the barrier ready for `count` arrivals.
#[inline(always)]
fn prepare(it: It, count: u32) {
    if it.thread == 0 {
        unsafe { mbarrier_init(&raw mut READY, count) };
    }
    clear(it);
}

#[inline(always)]
fn wait() {
    while !unsafe { mbarrier_try_wait_parity(&raw const READY, 0) } {}
}

pub fn copies(cases: &Cases) {
    // An arrival orders only what came before it.
    cases.run(1, 64, |it| unsafe {
        prepare(it, 32);
        if it.thread < 32 {
            CELLS.set(it.thread, 1);
            mbarrier_arrive(&raw const READY);
            CELLS.set(it.thread + 32, 1); //^
        } else {
            wait();
            it.give(CELLS.get(it.thread - 32 + 32 * it.off)); //~ race
        }
    });
    cases.run(1, 32, |it| unsafe {
        cp_async_ca_4(tile().add(it.thread), it.data); //^
        cp_async_commit_group();
        if it.bug {
            cp_async_wait_group(1)
        } else {
            cp_async_wait_group(0)
        }
        it.give(*tile().add(it.thread)); //~ race
    });
    // A wait is only for the thread's own copies.
    cases.run(1, 64, |it| unsafe {
        clear(it);
        cp_async_ca_4(tile().add(it.thread), it.data); //^
        cp_async_wait_all();
        it.sync_if_mended();
        it.give(*tile().add(63 - it.thread)); //~ race
    });
    cases.run(1, 64, |it| unsafe {
        prepare(it, 1);
        if it.thread == 0 {
            mbarrier_arrive_expect_tx(&raw const READY, 1, 256);
            tma::cp_async_bulk_g2s(tile().cast(), it.data.cast(), 256, &raw mut READY); //^
        }
        if it.bug {
            sync_threads()
        } else {
            wait()
        }
        it.give(*tile().add(it.thread)); //~ race
        wait();
    });
    cases.run(1, 1, |it| unsafe {
        clear(it);
        fence_proxy_async_shared_cta();
        tma::cp_async_bulk_s2g(it.data.cast(), tile().cast(), 256); //^
        tma::cp_async_bulk_commit_group();
        if !it.bug {
            tma::cp_async_bulk_wait_group_read(0);
        }
        *black_box(tile()) = 1; //~ race
        tma::cp_async_bulk_wait_group(0);
    });
    // The second tile is not announced, so the wait does not cover it.
    cases.run(1, 1, |it| unsafe {
        prepare(it, 1);
        mbarrier_arrive_expect_tx(&raw const READY, 1, 256 >> it.off);
        tma::cp_async_bulk_tensor_1d_g2s(tile().cast(), it.map, 0, &raw mut READY);
        if it.bug {
            wait();
        }
        tma::cp_async_bulk_tensor_1d_g2s(tile().add(32).cast(), it.map, 32, &raw mut READY); //^
        wait();
        it.give(*tile().add(40)); //~ race
    });
    cases.run(2, 1, |it| unsafe {
        clear(it);
        fence_proxy_async_shared_cta();
        let corner = (it.block * (32 - 4 * it.off)) as i32;
        tma::cp_async_bulk_tensor_1d_s2g(tile().cast(), it.map, corner); //~ race
        tma::cp_async_bulk_commit_group();
        tma::cp_async_bulk_wait_group(0);
    });
    // A group gives its matrices back to the producer while it is still multiplying them.
    cases.run(1, 160, |it| unsafe {
        prepare(it, 128);
        if it.thread < 128 {
            let (mut sums, both) =
                ([[0.0; 8]], wgmma::make_smem_desc_swizzled(tile().cast(), 0, 0, 0));
            wgmma::wgmma_fence();
            wgmma::wgmma_mma::<wgmma::F16, false, false, 1>(&mut sums, both, both, true); //^
            wgmma::wgmma_commit_group();
            if it.bug {
                mbarrier_arrive(&raw const READY);
            }
            wgmma::wgmma_wait_group::<0>();
            if !it.bug {
                mbarrier_arrive(&raw const READY);
            }
            it.give(sums[0][0].to_bits());
        } else if it.thread == 128 {
            wait();
            *black_box(tile()) = 0; //~ race
        }
    });
}

/// A word has many readers, and its next writer waits for all but some in the middle.
pub fn crowds(cases: &Cases) {
    cases.run(1, 32, |it| {
        clear(it);
        it.give(CELLS.get(0)); //^
        if !it.bug || it.thread != 9 {
            warp::sync_mask(!((it.off as u32) << 9));
        }
        if it.thread == 0 {
            CELLS.set(0, 1); //~ race
        }
    });
    cases.run(1, 96, |it| unsafe {
        prepare(it, 96 - 32 * it.off as u32);
        it.give(CELLS.get(0)); //^
        if !it.bug || it.thread / 32 != 1 {
            mbarrier_arrive(&raw const READY);
        }
        if it.thread == 0 {
            wait();
            CELLS.set(0, 1); //~ race
        }
    });
    cases.run(3, 1, |it| unsafe {
        it.give(*it.data); //^
        if !it.bug || it.block != 1 {
            flag(it).fetch_add(1, Release);
        }
        if it.block == 0 {
            while flag(it).load(Acquire) != 3 - it.off as u32 {}
            *it.data = 1; //~ race
        }
    });
}

/// A race that happens only if block 0 is not the first to take a ticket.
pub fn scheduled(cases: &Cases) {
    cases.run(4, 32, |it| unsafe {
        if it.thread == 0 && (flag(it).fetch_add(1, Relaxed) == 0 || it.block == 0) {
            *it.data = 1;
        }
    });
}
