//! `core`'s atomics of every width and ordering, in global, shared and local memory.

use std::hint::black_box;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::*;

use warplift::*;

use crate::differential::{Log, log, noise, on_gpu, same};

/// Where the atomics of a test lie. Each thread has 16 bytes of its own in each memory.
#[inline(always)]
fn place(memory: u64, local: &mut u128, global: *mut u128) -> *mut u128 {
    static mut SHARED: SharedArray<u128, 64> = SharedArray::UNINIT;
    match memory % 3 {
        1 if on_device() => global.wrapping_add(thread::threadIdx_x() as usize),
        2 if on_device() => {
            (&raw mut SHARED).cast::<u128>().wrapping_add(thread::threadIdx_x() as usize)
        }
        _ => local,
    }
}

macro_rules! widths {
    ($($int:ident $atomic:ident),*) => {$(
        #[test]
        fn $int() {
            #[inline(always)]
            fn exercise(atomic: &$atomic, [a, b, c]: [$int; 3], log: &mut Log) {
                atomic.store(a, Release);
                log!(log, atomic.fetch_add(b, Relaxed), atomic.fetch_sub(c, Acquire));
                log!(log, atomic.fetch_or(a, Release), atomic.fetch_and(b, AcqRel));
                log!(log, atomic.fetch_xor(c, SeqCst), atomic.fetch_nand(a, SeqCst));
                log!(log, atomic.fetch_max(b, Relaxed), atomic.fetch_min(c, AcqRel));
                log!(log, atomic.load(Acquire), atomic.swap(a, SeqCst));
                log!(log, atomic.compare_exchange(a, b, AcqRel, Acquire));
                log!(log, atomic.compare_exchange(c, a, Relaxed, SeqCst));
                log!(log, atomic.fetch_update(Release, Relaxed, |old| old.checked_add(c)));
            }
            static mut GLOBAL: [u128; 64] = [0; _];
            same(&noise::<5>(64), |&[a, b, c, memory, lane], log| {
                let values = [a, b, c].map(|word| word as $int);
                exercise(black_box(&$atomic::new(0)), values, log);

                let mut local = 0;
                let mut on_host = [0_u128; 64];
                let global = if warplift::on_device() { &raw mut GLOBAL } else { &raw mut on_host };
                let place = place(memory, &mut local, global.cast());
                // SAFETY: the place is this thread's own, and aligned for any atomic within it.
                unsafe {
                    *place = u128::MAX / 7;
                    let lane = lane as usize % (16 / size_of::<$int>());
                    exercise($atomic::from_ptr(place.cast::<$int>().add(lane)), values, log);
                    log!(log, *place);
                }
            });
        }
    )*};
}

widths!(u8 AtomicU8, i8 AtomicI8, u16 AtomicU16, i16 AtomicI16, u32 AtomicU32, i32 AtomicI32);
widths!(u64 AtomicU64, i64 AtomicI64);

#[test]
fn flags_pointers_and_fences() {
    #[inline(never)]
    fn flip(flag: &AtomicBool, pointer: &AtomicPtr<u8>, to: *mut u8) -> (bool, bool, *mut u8) {
        compiler_fence(SeqCst);
        fence(AcqRel);
        (flag.fetch_not(AcqRel), flag.fetch_nand(true, SeqCst), pointer.swap(to, AcqRel))
    }
    same(&[0u8, 1], |&n, log| {
        let mut bytes = [5, 6];
        let flag = AtomicBool::new(n == 1);
        let pointer = AtomicPtr::new(&raw mut bytes[0]);
        let (first, second, old) = flip(&flag, &pointer, &raw mut bytes[1]);
        // SAFETY: both point into `bytes`.
        log!(log, first, second, flag.into_inner(), unsafe { (*old, *pointer.load(SeqCst)) });
    });
}

/// Neighbouring bytes, halves and a locked counter, each of which every thread updates once.
#[test]
fn contended_updates_lose_nothing() {
    static BYTES: [AtomicU8; 3] = [const { AtomicU8::new(0) }; _];
    static HALF: AtomicU16 = AtomicU16::new(0);
    static LOCK: AtomicBool = AtomicBool::new(false);
    static mut COUNT: u64 = 0;
    let pages = on_gpu(&[0u8; 200], |_, log| {
        BYTES.iter().for_each(|byte| log!(log, byte.fetch_add(1, Relaxed)));
        log!(log, HALF.fetch_add(1, SeqCst));
        while LOCK.swap(true, Acquire) {
            std::hint::spin_loop();
        }
        // SAFETY: the lock is held.
        log!(log, unsafe { (&raw mut COUNT).replace(COUNT + 1) });
        LOCK.store(false, Release);
    });
    let pages = pages.unwrap();
    for counter in 0..5 {
        let mut tickets: Vec<_> = pages.iter().map(|page| page[counter]).collect();
        tickets.sort();
        assert!(tickets.into_iter().eq(0..200), "counter {counter}");
    }
}
