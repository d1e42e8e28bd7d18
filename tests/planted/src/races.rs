//! Accesses that nothing orders.

use std::hint::black_box;

use warplift::async_copy::*;
use warplift::atomic::{AtomicOrdering::*, BlockAtomicU32, DeviceAtomicU32};
use warplift::barrier::*;
use warplift::prelude::*;
use warplift::{cluster, grid, threadfence, threadfence_block, tma, wgmma};

use crate::{Cases, Cx};

static CELLS: SharedCells<u32, 64> = SharedCells::UNINIT;
static mut TILE: SharedArray<u32, 64, 128> = SharedArray::UNINIT;
static mut READY: Barrier = Barrier::UNINIT;

#[inline(always)]
fn tile() -> *mut u32 {
    (&raw mut TILE).cast()
}

/// Gives every cell a value, so that a race is not also an uninitialised read.
#[inline(always)]
fn clear(cx: Cx) {
    for index in (cx.thread..64).step_by(thread::blockDim_x() as usize) {
        CELLS.set(index, 0);
        unsafe { tile().add(index).write_volatile(0) };
    }
    sync_threads();
}

#[inline(always)]
fn flag(cx: Cx) -> &'static DeviceAtomicU32 {
    unsafe { DeviceAtomicU32::from_ptr(cx.data.add(200)) }
}

pub fn plain(cases: &Cases) {
    cases.run(1, 64, |cx| {
        clear(cx);
        CELLS.set(cx.thread, 1); //^
        cx.sync_if_mended();
        cx.output(CELLS.get(63 - cx.thread)); //~ race
    });
    // The second barrier of a loop over tiles.
    cases.run(1, 64, |cx| {
        let mut sum = 0;
        for round in 0..2 + cx.off as u32 {
            CELLS.set(cx.thread, round); //~ race
            sync_threads();
            sum += CELLS.get(63 - cx.thread); //^
            cx.sync_if_mended();
        }
        cx.output(sum);
    });
    // Lanes of a warp need not run in lockstep, and a shuffle orders no memory.
    cases.run(1, 32, |cx| {
        CELLS.set(cx.thread, 1); //^
        let other = warp::shuffle_xor(cx.thread as u32, 1);
        if !cx.bug {
            warp::sync_mask(u32::MAX);
        }
        cx.output(CELLS.get(other as usize)); //~ race
    });
    cases.run(1, 32, |cx| {
        CELLS.set(cx.thread, 1); //^
        warp::sync_mask(0xffff << (cx.thread & 16));
        cx.output(CELLS.get(cx.thread ^ 8 << cx.off)); //~ race
    });
    cases.run(1, 64, |cx| {
        clear(cx);
        CELLS.set(cx.thread, 1); //^
        warp::sync_mask(u32::MAX);
        cx.output(CELLS.get(cx.thread ^ 16 << cx.off)); //~ race
    });
    cases.run(1, 32, |cx| unsafe {
        *cx.data.add(cx.thread >> cx.off) = 1; //~ race
    });
    cases.run(2, 32, |cx| unsafe {
        *cx.data.add(cx.index - 32 * cx.block * cx.off) = 1; //~ race
    });
    // Stores to different bytes of a word don't race, but a wider store overlaps them.
    cases.run(1, 32, |cx| unsafe {
        *cx.data.cast::<u8>().add(cx.thread) = 1; //^
        if cx.thread == 0 {
            *black_box(cx.data.add(8 - 8 * cx.off)) = 2; //~ race
        }
    });
    // A barrier orders only its own block.
    cases.run(2, 32, |cx| unsafe {
        *cx.data.add(cx.index) = 1; //^
        sync_threads();
        cx.output(*cx.data.add(cx.index ^ 16 << cx.off)); //~ race
    });
    cases.run(1, 64, |cx| {
        if cx.thread == 0 {
            CELLS.set(0, 0); //^
        }
        cx.sync_if_mended();
        CELLS.fetch_add(0, 1); //~ race
    });
    cases.run(1, 64, |cx| {
        clear(cx);
        CELLS.fetch_add(0, 1); //^
        cx.sync_if_mended();
        cx.output(CELLS.get(0)); //~ race
    });
    // Every lane loads the cell, but only with the bug does another than its writer use it.
    cases.run(1, 64, |cx| {
        clear(cx);
        let cell = CELLS.get(0); //^
        cx.output(std::hint::select_unpredictable(cx.thread == 32 * cx.off, cell, 0));
        if cx.thread == 0 {
            CELLS.set(0, 1); //~ race
        }
    });
}

pub fn ordered(cases: &Cases) {
    cases.run(2, 32, |cx| unsafe {
        match cx.bug {
            true => _ = BlockAtomicU32::from_ptr(cx.data).fetch_add(1, Relaxed), //~ race
            false => _ = DeviceAtomicU32::from_ptr(cx.data).fetch_add(1, Relaxed),
        }
    });
    cases.run(2, 1, |cx| unsafe {
        if cx.block == 0 {
            *cx.data = 7; //^
            if cx.bug { flag(cx).store(1, Relaxed) } else { flag(cx).store(1, Release) }
        } else {
            while flag(cx).load(Acquire) == 0 {}
            cx.output(*cx.data); //~ race
        }
    });
    cases.run(2, 1, |cx| unsafe {
        if cx.block == 0 {
            *cx.data = 7; //^
            threadfence();
            flag(cx).store(1, Relaxed);
        } else {
            while flag(cx).load(Relaxed) == 0 {}
            if !cx.bug {
                threadfence();
            }
            cx.output(*cx.data); //~ race
        }
    });
    // The last block to finish reads what all wrote.
    cases.run(4, 64, |cx| unsafe {
        *cx.data.add(cx.index / 2).cast::<u16>().add(cx.index % 2) = 7; //^
        sync_threads();
        if cx.thread == 0 {
            if cx.bug {
                threadfence_block()
            } else {
                threadfence()
            }
            CELLS.set(0, flag(cx).fetch_add(1, Relaxed));
            threadfence();
        }
        sync_threads();
        if CELLS.get(0) == 3 {
            cx.output(*cx.data.add(2 * cx.thread)); //~ race
        }
    });
    // A lock that is released too early.
    cases.run(2, 32, |cx| unsafe {
        while flag(cx).swap(1, Acquire) != 0 {}
        if cx.bug {
            flag(cx).store(0, Release);
        }
        *cx.data += 1; //~ race
        if !cx.bug {
            flag(cx).store(0, Release);
        }
    });
    cases.run_cooperative(|cx| unsafe {
        *cx.data.add(cx.index) = 1; //^
        if cx.bug {
            sync_threads()
        } else {
            grid::sync()
        }
        cx.output(*cx.data.add(95 - cx.index)); //~ race
    });
    cases.run_paired(|cx| unsafe {
        clear(cx);
        cluster::cluster_sync();
        *tile().add(cx.thread) = 1; //^
        if cx.bug {
            sync_threads()
        } else {
            cluster::cluster_sync()
        }
        cx.output(*cluster::map_shared_rank(tile().add(cx.thread), cx.block as u32 ^ 1)); //~ race
        cluster::cluster_sync();
    });
    cases.run_paired(|cx| unsafe {
        clear(cx);
        cluster::cluster_sync();
        cx.output(*cluster::map_shared_rank(tile(), cx.block as u32 ^ 1)); //~ use-after-free
        if !cx.bug {
            cluster::cluster_sync();
        }
    });
}

/// Initialises the mbarrier for `count` arrivals.
#[inline(always)]
fn prepare(cx: Cx, count: u32) {
    if cx.thread == 0 {
        unsafe { mbarrier_init(&raw mut READY, count) };
    }
    clear(cx);
}

#[inline(always)]
fn wait() {
    while !unsafe { mbarrier_try_wait_parity(&raw const READY, 0) } {}
}

pub fn copies(cases: &Cases) {
    // An arrival orders only what came before it.
    cases.run(1, 64, |cx| unsafe {
        prepare(cx, 32);
        if cx.thread < 32 {
            CELLS.set(cx.thread, 1);
            mbarrier_arrive(&raw const READY);
            CELLS.set(cx.thread + 32, 1); //^
        } else {
            wait();
            cx.output(CELLS.get(cx.thread - 32 + 32 * cx.off)); //~ race
        }
    });
    cases.run(1, 32, |cx| unsafe {
        cp_async_ca_4(tile().add(cx.thread), cx.data); //^
        cp_async_commit_group();
        if cx.bug {
            cp_async_wait_group(1)
        } else {
            cp_async_wait_group(0)
        }
        cx.output(*tile().add(cx.thread)); //~ race
    });
    // A wait is only for the thread's own copies.
    cases.run(1, 64, |cx| unsafe {
        clear(cx);
        cp_async_ca_4(tile().add(cx.thread), cx.data); //^
        cp_async_wait_all();
        cx.sync_if_mended();
        cx.output(*tile().add(63 - cx.thread)); //~ race
    });
    cases.run(1, 64, |cx| unsafe {
        prepare(cx, 1);
        if cx.thread == 0 {
            mbarrier_arrive_expect_tx(&raw const READY, 1, 256);
            tma::cp_async_bulk_g2s(tile().cast(), cx.data.cast(), 256, &raw mut READY); //^
        }
        if cx.bug {
            sync_threads()
        } else {
            wait()
        }
        cx.output(*tile().add(cx.thread)); //~ race
        wait();
    });
    cases.run(1, 1, |cx| unsafe {
        clear(cx);
        fence_proxy_async_shared_cta();
        tma::cp_async_bulk_s2g(cx.data.cast(), tile().cast(), 256); //^
        tma::cp_async_bulk_commit_group();
        if !cx.bug {
            tma::cp_async_bulk_wait_group_read(0);
        }
        *black_box(tile()) = 1; //~ race
        tma::cp_async_bulk_wait_group(0);
    });
    // The second tile's bytes are not expected, so the wait does not cover it.
    cases.run(1, 1, |cx| unsafe {
        prepare(cx, 1);
        mbarrier_arrive_expect_tx(&raw const READY, 1, 256 >> cx.off);
        tma::cp_async_bulk_tensor_1d_g2s(tile().cast(), cx.map, 0, &raw mut READY);
        if cx.bug {
            wait();
        }
        tma::cp_async_bulk_tensor_1d_g2s(tile().add(32).cast(), cx.map, 32, &raw mut READY); //^
        wait();
        cx.output(*tile().add(40)); //~ race
    });
    cases.run(2, 1, |cx| unsafe {
        clear(cx);
        fence_proxy_async_shared_cta();
        let corner = (cx.block * (32 - 4 * cx.off)) as i32;
        tma::cp_async_bulk_tensor_1d_s2g(tile().cast(), cx.map, corner); //~ race
        tma::cp_async_bulk_commit_group();
        tma::cp_async_bulk_wait_group(0);
    });
    // A warp group releases its matrices to the producer while it is still multiplying them.
    cases.run(1, 160, |cx| unsafe {
        prepare(cx, 128);
        if cx.thread < 128 {
            let mut acc = [[0.0; 8]];
            let both = wgmma::make_smem_desc_swizzled(tile().cast(), 0, 0, 0);
            wgmma::wgmma_fence();
            wgmma::wgmma_mma::<wgmma::F16, false, false, 1>(&mut acc, both, both, true); //^
            wgmma::wgmma_commit_group();
            if cx.bug {
                mbarrier_arrive(&raw const READY);
            }
            wgmma::wgmma_wait_group::<0>();
            if !cx.bug {
                mbarrier_arrive(&raw const READY);
            }
            cx.output(acc[0][0].to_bits());
        } else if cx.thread == 128 {
            wait();
            *black_box(tile()) = 0; //~ race
        }
    });
}

/// A word has many readers, and its next writer waits for all but some in the middle.
pub fn many_readers(cases: &Cases) {
    cases.run(1, 32, |cx| {
        clear(cx);
        cx.output(CELLS.get(0)); //^
        if !cx.bug || cx.thread != 9 {
            warp::sync_mask(!((cx.off as u32) << 9));
        }
        if cx.thread == 0 {
            CELLS.set(0, 1); //~ race
        }
    });
    cases.run(1, 96, |cx| unsafe {
        prepare(cx, 96 - 32 * cx.off as u32);
        cx.output(CELLS.get(0)); //^
        if !cx.bug || cx.thread / 32 != 1 {
            mbarrier_arrive(&raw const READY);
        }
        if cx.thread == 0 {
            wait();
            CELLS.set(0, 1); //~ race
        }
    });
    cases.run(3, 1, |cx| unsafe {
        cx.output(*cx.data); //^
        if !cx.bug || cx.block != 1 {
            flag(cx).fetch_add(1, Release);
        }
        if cx.block == 0 {
            while flag(cx).load(Acquire) != 3 - cx.off as u32 {}
            *cx.data = 1; //~ race
        }
    });
}

/// A race that happens only if block 0 is not the first to take a ticket.
pub fn scheduled(cases: &Cases) {
    cases.run(4, 32, |cx| unsafe {
        if cx.thread == 0 && (flag(cx).fetch_add(1, Relaxed) == 0 || cx.block == 0) {
            *cx.data = 1;
        }
    });
}
