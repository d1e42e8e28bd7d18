//! Accesses that are out of bounds, misaligned or too late, and values that were never written.

use std::hint::black_box;
use std::mem::MaybeUninit;

use warplift::atomic::{AtomicOrdering::Relaxed, DeviceAtomicU32};
use warplift::prelude::*;

use crate::{Cases, Cx, WORDS};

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
    cases.run(4, 64, |cx| unsafe {
        *cx.data.add(cx.index + cx.off) = 1; //~ out-of-bounds
    });
    cases.run(1, 32, |cx| unsafe {
        let before = *cx.data.add(cx.index).sub(cx.off); //~ out-of-bounds
        cx.output(before);
    });
    cases.run(1, 32, |cx| unsafe {
        let last = DeviceAtomicU32::from_ptr(cx.data.add(WORDS - 1 + cx.off));
        last.fetch_add(1, Relaxed); //~ out-of-bounds
    });
    cases.run(1, 32, |cx| {
        #[inline(never)]
        fn fetch(from: *const u32, index: usize) -> u32 {
            unsafe { from.add(index).read() } //~ out-of-bounds
        }
        cx.output(fetch(cx.data, cx.index + 1000 * cx.off));
    });
    cases.run(1, 32, |cx| unsafe {
        (&raw mut TABLE).cast::<u32>().add(cx.thread + cx.off).write(1); //~ out-of-bounds
    });
    // Either array's end is the other's start, or the end of them all.
    cases.run(1, 64, |cx| unsafe {
        let [tile, next] = tiles();
        tile.add(cx.thread + cx.off).write_volatile(1); //~ out-of-bounds
        next.add(cx.thread).write_volatile(1);
    });
    cases.run(1, 64, |cx| unsafe {
        let [tile, next] = tiles();
        tile.add(cx.thread).write_volatile(1);
        next.add(cx.thread + cx.off).write_volatile(1); //~ out-of-bounds
    });
    cases.run(1, 64, |cx| unsafe {
        DynamicSharedArray::<u32>::get().add(cx.thread + cx.off).write_volatile(1); //~ out-of-bounds
    });
    cases.run(1, 32, |cx| unsafe {
        let own = black_box([1_u32; 8]);
        let value = *own.as_ptr().add(cx.thread % 8 + 64 * cx.off); //~ out-of-bounds
        cx.output(value);
    });
    cases.run(1, 32, |cx| unsafe {
        let value = *cx.data.byte_add(2 * cx.off); //~ misaligned
        cx.output(value);
    });
    cases.run(1, 32, |cx| unsafe {
        tiles()[0].add(cx.off).cast::<u64>().write_volatile(1); //~ misaligned
    });
    cases.run(1, 32, |cx| unsafe {
        let own = black_box([1_u32; 8]);
        let value = own.as_ptr().byte_add(cx.off).read_volatile(); //~ misaligned
        cx.output(value);
    });
    cases.run(1, 32, |cx| unsafe {
        *cx.gone.add(cx.index) = 1; //~ use-after-free
    });
    cases.run(1, 32, |cx| unsafe {
        let mut boxed = black_box(Some(Box::new(5_u32)));
        let pointer = black_box(boxed.as_deref().map_or(std::ptr::null(), std::ptr::from_ref));
        boxed = boxed.filter(|_| !cx.bug);
        let value = pointer.read_volatile(); //~ use-after-free
        cx.output(value + u32::from(black_box(boxed).is_some()));
    });
}

/// With the bug, half the cells are never set.
#[inline(always)]
fn fill_cells(cx: Cx) {
    if cx.thread < 32 || !cx.bug {
        CELLS.set(cx.thread, 3);
    }
    sync_threads();
}

#[inline(always)]
fn fill_fresh(cx: Cx) {
    if !cx.bug {
        unsafe { cx.fresh.add(cx.index).write_volatile(3) };
    }
}

// It would move a comment off the line that it marks.
#[rustfmt::skip]
pub fn undefined(cases: &Cases) {
    cases.run(1, 64, |cx| unsafe {
        fill_cells(cx);
        let value = CELLS.get(63 - cx.thread); //^
        *cx.out.add(cx.index) = value; //~ uninitialised
    });
    cases.run(1, 64, |cx| {
        fill_cells(cx);
        let value = CELLS.get(cx.thread); //^
        if value == 3 { //~ uninitialised
            cx.output(1);
        }
    });
    cases.run(1, 64, |cx| unsafe {
        fill_cells(cx);
        let index = CELLS.get(cx.thread) as usize % WORDS; //^
        let value = *cx.data.add(index); //~ uninitialised
        cx.output(value);
    });
    cases.run(2, 32, |cx| unsafe {
        fill_fresh(cx);
        let value = f32::from_bits(*cx.fresh.add(cx.index)); //^
        *cx.out.add(cx.index) = (value * 2.0).min(1.0).to_bits(); //~ uninitialised
    });
    cases.run(1, 32, |cx| unsafe {
        fill_fresh(cx);
        DeviceAtomicU32::from_ptr(cx.fresh.add(cx.index)).fetch_add(1, Relaxed); //~ uninitialised
    });
    cases.run(1, 32, |cx| unsafe {
        let mut own = [MaybeUninit::<u32>::uninit(); 8];
        own.iter_mut().take(8 - cx.off).for_each(|element| _ = element.write(1));
        let value = black_box(&own)[cx.thread % 8].assume_init(); //^
        *cx.out.add(cx.index) = value.wrapping_add(1); //~ uninitialised
    });
    // Through a shuffle, to another lane.
    cases.run(1, 64, |cx| unsafe {
        fill_cells(cx);
        let value = CELLS.get((cx.thread + 1) % 64); //^
        let last = warp::shuffle(value, 31);
        if cx.thread == 0 {
            *cx.out = last; //~ uninitialised
        }
    });
    // Only the half of the word that the mask keeps matters.
    cases.run(1, 32, |cx| unsafe {
        cx.fresh.add(cx.index).cast::<u16>().write_volatile(9);
        let word = cx.fresh.add(cx.index).read_volatile(); //^
        *cx.out.add(cx.index) = (word & 0xffff << cx.off) + 1; //~ uninitialised
    });
    cases.run(1, 1, |cx| unsafe {
        fill_fresh(cx);
        let value = *cx.fresh;
        eprintln!("a kernel prints {value}"); //~ uninitialised
    });

    // No bugs: a load that only some lanes use, and copies of padding and of an unused variant.
    cases.run(1, 64, |cx| {
        if cx.thread < 32 {
            CELLS.set(cx.thread, 3);
        }
        sync_threads();
        cx.output(std::hint::select_unpredictable(cx.thread < 32, CELLS.get(cx.thread), 0));
    });
    cases.run(1, 8, |cx| unsafe {
        let value = black_box((cx.thread as u8, (cx.thread == 3).then_some([1_u32; 3])));
        cx.out.cast::<(u8, Option<[u32; 3]>)>().add(cx.index).write(value);
    });
}
