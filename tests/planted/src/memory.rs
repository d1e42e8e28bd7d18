//! Accesses that are out of bounds, misaligned or too late, and values that were never written.

use std::hint::black_box;
use std::mem::MaybeUninit;

use warplift::atomic::{AtomicOrdering::Relaxed, DeviceAtomicU32};
use warplift::prelude::*;

use crate::{Cases, It, WORDS};

static mut TILE: SharedArray<u32, 64> = SharedArray::UNINIT;
static mut NEXT: SharedArray<u32, 64> = SharedArray::UNINIT;
static CELLS: SharedCells<u32, 64> = SharedCells::UNINIT;
static mut TABLE: [u32; 32] = [7; 32];

/// Two shared arrays, which lie side by side on a GPU.
#[inline(always)]
fn tiles() -> [*mut u32; 2] {
    [(&raw mut TILE).cast(), (&raw mut NEXT).cast()]
}

pub fn bounds(cases: &Cases) {
    cases.run(4, 64, |it| unsafe {
        *it.data.add(it.index + it.off) = 1; //~ out-of-bounds
    });
    cases.run(1, 32, |it| unsafe {
        let before = *it.data.add(it.index).sub(it.off); //~ out-of-bounds
        it.give(before);
    });
    cases.run(1, 32, |it| unsafe {
        let last = DeviceAtomicU32::from_ptr(it.data.add(WORDS - 1 + it.off));
        last.fetch_add(1, Relaxed); //~ out-of-bounds
    });
    cases.run(1, 32, |it| {
        #[inline(never)]
        fn fetch(from: *const u32, index: usize) -> u32 {
            unsafe { from.add(index).read() } //~ out-of-bounds
        }
        it.give(fetch(it.data, it.index + 1000 * it.off));
    });
    cases.run(1, 32, |it| unsafe {
        (&raw mut TABLE).cast::<u32>().add(it.thread + it.off).write(1); //~ out-of-bounds
    });
    // Either array's end is the other's start, or the end of them all.
    cases.run(1, 64, |it| unsafe {
        let [tile, next] = tiles();
        tile.add(it.thread + it.off).write_volatile(1); //~ out-of-bounds
        next.add(it.thread).write_volatile(1);
    });
    cases.run(1, 64, |it| unsafe {
        let [tile, next] = tiles();
        tile.add(it.thread).write_volatile(1);
        next.add(it.thread + it.off).write_volatile(1); //~ out-of-bounds
    });
    cases.run(1, 64, |it| unsafe {
        DynamicSharedArray::<u32>::get().add(it.thread + it.off).write_volatile(1); //~ out-of-bounds
    });
    cases.run(1, 32, |it| unsafe {
        let own = black_box([1_u32; 8]);
        let value = *own.as_ptr().add(it.thread % 8 + 64 * it.off); //~ out-of-bounds
        it.give(value);
    });
    cases.run(1, 32, |it| unsafe {
        let value = *it.data.byte_add(2 * it.off); //~ misaligned
        it.give(value);
    });
    cases.run(1, 32, |it| unsafe {
        tiles()[0].add(it.off).cast::<u64>().write_volatile(1); //~ misaligned
    });
    cases.run(1, 32, |it| unsafe {
        let own = black_box([1_u32; 8]);
        let value = own.as_ptr().byte_add(it.off).read_volatile(); //~ misaligned
        it.give(value);
    });
    cases.run(1, 32, |it| unsafe {
        *it.gone.add(it.index) = 1; //~ use-after-free
    });
    cases.run(1, 32, |it| unsafe {
        let mut boxed = black_box(Some(Box::new(5_u32)));
        let pointer = black_box(boxed.as_deref().map_or(std::ptr::null(), std::ptr::from_ref));
        boxed = boxed.filter(|_| !it.bug);
        let value = pointer.read_volatile(); //~ use-after-free
        it.give(value + u32::from(black_box(boxed).is_some()));
    });
}

/// With the bug, half the cells are never set.
#[inline(always)]
fn fill_cells(it: It) {
    if it.thread < 32 || !it.bug {
        CELLS.set(it.thread, 3);
    }
    sync_threads();
}

#[inline(always)]
fn fill_fresh(it: It) {
    if !it.bug {
        unsafe { it.fresh.add(it.index).write_volatile(3) };
    }
}

// It would move a comment off the line that it marks.
#[rustfmt::skip]
pub fn undefined(cases: &Cases) {
    cases.run(1, 64, |it| unsafe {
        fill_cells(it);
        let value = CELLS.get(63 - it.thread); //^
        *it.out.add(it.index) = value; //~ uninitialised
    });
    cases.run(1, 64, |it| {
        fill_cells(it);
        let value = CELLS.get(it.thread); //^
        if value == 3 { //~ uninitialised
            it.give(1);
        }
    });
    cases.run(1, 64, |it| unsafe {
        fill_cells(it);
        let index = CELLS.get(it.thread) as usize % WORDS; //^
        let value = *it.data.add(index); //~ uninitialised
        it.give(value);
    });
    cases.run(2, 32, |it| unsafe {
        fill_fresh(it);
        let value = f32::from_bits(*it.fresh.add(it.index)); //^
        *it.out.add(it.index) = (value * 2.0).min(1.0).to_bits(); //~ uninitialised
    });
    cases.run(1, 32, |it| unsafe {
        fill_fresh(it);
        DeviceAtomicU32::from_ptr(it.fresh.add(it.index)).fetch_add(1, Relaxed); //~ uninitialised
    });
    cases.run(1, 32, |it| unsafe {
        let mut own = [MaybeUninit::<u32>::uninit(); 8];
        own.iter_mut().take(8 - it.off).for_each(|element| _ = element.write(1));
        let value = black_box(&own)[it.thread % 8].assume_init(); //^
        *it.out.add(it.index) = value.wrapping_add(1); //~ uninitialised
    });
    // Through a shuffle, to another lane.
    cases.run(1, 64, |it| unsafe {
        fill_cells(it);
        let value = CELLS.get((it.thread + 1) % 64); //^
        let last = warp::shuffle(value, 31);
        if it.thread == 0 {
            *it.out = last; //~ uninitialised
        }
    });
    // Only the half of the word that the mask keeps matters.
    cases.run(1, 32, |it| unsafe {
        it.fresh.add(it.index).cast::<u16>().write_volatile(9);
        let word = it.fresh.add(it.index).read_volatile(); //^
        *it.out.add(it.index) = (word & 0xffff << it.off) + 1; //~ uninitialised
    });
    cases.run(1, 1, |it| unsafe {
        fill_fresh(it);
        let value = *it.fresh;
        eprintln!("a kernel prints {value}"); //~ uninitialised
    });

    // No bugs: a load that only some lanes use, and copies of padding and of an unused variant.
    cases.run(1, 64, |it| {
        if it.thread < 32 {
            CELLS.set(it.thread, 3);
        }
        sync_threads();
        it.give(std::hint::select_unpredictable(it.thread < 32, CELLS.get(it.thread), 0));
    });
    cases.run(1, 8, |it| unsafe {
        let value = black_box((it.thread as u8, (it.thread == 3).then_some([1_u32; 3])));
        it.out.cast::<(u8, Option<[u32; 3]>)>().add(it.index).write(value);
    });
}
