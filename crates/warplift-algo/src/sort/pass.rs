//! One pass of the sort, for one tile: ranks its keys by a digit, and moves them to their places.
//!
//! The tile is sorted in shared memory first, so that stores are coalesced. Its counts are
//! published before the ranking, which is slow, so that later tiles seldom wait.

use warplift::prelude::*;
use warplift::ptx_asm;

use super::Key;
use crate::element::words_in;
use crate::tile_state::{Status, TileState};
use crate::warp::Warp;
use crate::{Element, block};

pub const DIGITS: usize = 256;
const WARPS: u32 = 12;
pub const THREADS: u32 = 32 * WARPS;

/// The bytes of keys, or of values, that a thread holds.
const BYTES: usize = 80;

/// For each warp and digit: first a count, and then the next rank in the sorted tile.
static RANKS: SharedCells<u32, { WARPS as usize * DIGITS }, 16> = SharedCells::UNINIT;
/// For each digit, what to add to a rank in the tile to get an index in the output.
static OFFSETS: SharedCells<usize, DIGITS> = SharedCells::UNINIT;
/// The sorted tile's keys, and then its values.
static mut SORTED: SharedArray<u8, { THREADS as usize * BYTES }, 16> = SharedArray::UNINIT;

/// How many pairs a thread holds.
pub const fn items<K, V>() -> usize {
    match if size_of::<K>() > size_of::<V>() { words_in::<K>() } else { words_in::<V>() } {
        ..=1 => 20,
        2 => 10,
        3..=4 => 5,
        5..=8 => 2,
        _ => 1,
    }
}

/// Where a pass reads, and where it writes.
pub struct DoubleBuffer<T> {
    from: *const T,
    to: *mut T,
}

impl<T> DoubleBuffer<T> {
    #[inline(always)]
    pub fn new(to_spare: bool, original: *mut T, spare: *mut T) -> Self {
        if to_spare {
            Self { from: original, to: spare }
        } else {
            Self { from: spare, to: original }
        }
    }
}

pub struct Pass<K, V> {
    pub state: TileState,
    pub len: usize,
    /// The digit's lowest bit.
    pub shift: u32,
    /// How many of all the keys have each digit.
    pub counts: *const u64,
    pub keys: DoubleBuffer<K>,
    pub values: DoubleBuffer<V>,
}

impl<K: Key, V: Element> Pass<K, V> {
    /// # Safety
    /// Each buffer must have `len` elements that only this launch uses, and the counts must be
    /// right. The launch must have a block of [`THREADS`] for each tile, and a slot for each tile
    /// and digit.
    #[inline(always)]
    pub unsafe fn run(self) {
        macro_rules! with {
            ($($items:literal)*) => {
                $(if const { items::<K, V>() == $items } {
                    // SAFETY: the caller's promise.
                    unsafe { self.sort_tile::<$items>() }
                } else)* {
                    unreachable!("every number of items is listed")
                }
            };
        }
        with!(20 10 5 2 1)
    }

    /// # Safety
    /// As for [`run`](Self::run).
    #[device]
    unsafe fn sort_tile<const ITEMS: usize>(self) {
        let warp = Warp::of_full_warps(WARPS);
        let place = |digit: u32| (warp.index % WARPS * DIGITS as u32 + digit) as usize;
        #[unroll]
        for round in 0..DIGITS as u32 / 32 {
            RANKS.set(place(32 * round + warp.lane), 0);
        }
        let tile = self.state.ticket();
        let size = ITEMS * THREADS as usize;
        let start = tile * size;
        let sorted = (&raw mut SORTED).cast::<u8>();
        let filled = (self.len - start).min(size) as u32;
        // A warp's items are rows of 32 adjacent keys. Padding sorts last, and is never stored.
        let first = warp.index * 32 * ITEMS as u32 + warp.lane;
        // SAFETY: the tile has `filled` elements.
        let keys: [K; ITEMS] =
            unsafe { load(self.keys.from.add(start), first, filled, K::LAST, K::encode) };
        #[unroll]
        for item in 0..ITEMS {
            RANKS.fetch_add(place(keys[item].digit(self.shift)), 1);
        }
        sync_threads();
        let (count, earlier) = self.scan_counts(warp, tile);
        sync_threads();

        let mut ranks = [0; ITEMS];
        #[unroll]
        for item in 0..ITEMS {
            let digit = keys[item].digit(self.shift);
            let (peers, next) = (match_digit(digit), RANKS.get(place(digit)));
            ranks[item] = next + (peers & warp::lanemask_lt()).count_ones();
            warp::sync_mask(u32::MAX);
            if peers & warp::lanemask_gt() == 0 {
                RANKS.set(place(digit), ranks[item] + 1);
            }
            warp::sync_mask(u32::MAX);
            // SAFETY: the ranks are a permutation of the tile's places.
            unsafe { *sorted.cast::<K>().add(ranks[item] as usize) = keys[item] };
        }
        // SAFETY: the caller's promise.
        unsafe { self.find_offsets(warp, tile, count, earlier) };
        sync_threads();

        // Four to a register.
        let mut digits = [0u32; ITEMS];
        // SAFETY: a barrier has followed the writing of every place of the tile, and true counts give
        // each key a place of its own in the output.
        unsafe {
            scatter::<K, ITEMS>(sorted.cast(), filled, self.keys.to, |item, key| {
                let digit = key.digit(self.shift);
                digits[item / 4] |= digit << (item % 4 * 8);
                (digit, key.decode())
            });
        }
        if const { size_of::<V>() == 0 } {
            return;
        }
        // SAFETY: as for the keys.
        let values: [V; ITEMS] =
            unsafe { load(self.values.from.add(start), first, filled, V::zeroed(), |value| value) };
        sync_threads();
        #[unroll]
        for item in 0..ITEMS {
            // SAFETY: as for the keys, which were read before the barrier.
            unsafe { *sorted.cast::<V>().add(ranks[item] as usize) = values[item] };
        }
        sync_threads();
        let with_digit = |item: usize, value| (digits[item / 4] >> (item % 4 * 8) & 0xFF, value);
        // SAFETY: as for the keys.
        unsafe { scatter::<V, ITEMS>(sorted.cast(), filled, self.values.to, with_digit) };
    }

    /// Turns the warps' counts into their first ranks, and publishes the tile's counts. Thread `d`
    /// handles digit `d`, and gets how many keys of the tile have that digit, and how many a lower
    /// one.
    #[device]
    fn scan_counts(&self, warp: Warp, tile: usize) -> (u32, u32) {
        let digit = thread::threadIdx_x() as usize;
        let mut firsts = [0; WARPS as usize];
        let mut count = 0;
        if digit < DIGITS {
            #[unroll]
            for other in 0..WARPS as usize {
                firsts[other] = count;
                count += RANKS.get(other * DIGITS + digit);
            }
            // Tile 0 publishes only its prefix, in `find_offsets`, as look-back must stop there.
            if tile > 0 {
                self.state.publish(tile * DIGITS + digit, Status::Aggregate, count.into());
            }
        }
        let earlier = sum_before(warp, count, u32::wrapping_add);
        if digit < DIGITS {
            #[unroll]
            for other in 0..WARPS as usize {
                RANKS.set(other * DIGITS + digit, earlier + firsts[other]);
            }
        }
        (count, earlier)
    }

    /// Fills [`OFFSETS`] from the result of `scan_counts`, and by looking back at earlier tiles.
    ///
    /// # Safety
    /// There must be a count for each digit.
    #[device]
    unsafe fn find_offsets(&self, warp: Warp, tile: usize, count: u32, earlier: u32) {
        let digit = thread::threadIdx_x() as usize;
        let mut before = 0;
        if tile == 0 {
            // SAFETY: the caller's promise.
            let total = if digit < DIGITS { unsafe { *self.counts.add(digit) } } else { 0 };
            before = sum_before(warp, total, u64::wrapping_add);
        }
        if digit < DIGITS {
            #[unroll(1)]
            for other in (0..tile).rev() {
                let (status, keys) = self.state.wait(other * DIGITS + digit);
                before += keys;
                if status == Status::Prefix {
                    break;
                }
            }
            self.state.publish(tile * DIGITS + digit, Status::Prefix, before + u64::from(count));
            OFFSETS.set(digit, (before as usize).wrapping_sub(earlier as usize));
        }
    }
}

/// The sum of the earlier threads' values. A barrier must come between two calls.
#[inline(always)]
fn sum_before<T: Element>(warp: Warp, value: T, add: impl Fn(T, T) -> T) -> T {
    let within = warp.scan(value, &add);
    let (before, _) = block::across_warps(warp, within, &add);
    add(before.unwrap_or(T::zeroed()), warp.shift_up(within, T::zeroed()))
}

/// The lanes with the same `digit` as this one. Eight ballots are quicker than `match.any`.
#[device]
#[inline(always)]
fn match_digit(digit: u32) -> u32 {
    let mut peers = u32::MAX;
    #[unroll]
    for bit in 0..DIGITS.ilog2() {
        let alike: u32;
        // SAFETY: the whole warp is here. In Rust, LLVM would test the bit twice and select a mask.
        unsafe {
            ptx_asm!(
                "{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }",
                out("=r") alike,
                in("r") digit & (1 << bit)
            );
        }
        peers &= alike;
    }
    peers
}

/// Loads every 32nd element of a tile from `first` on, through `convert`. Indices from `filled` on
/// give `padding`.
///
/// # Safety
/// `tile` must point to `filled` elements.
#[device]
unsafe fn load<T: Element, const ITEMS: usize>(
    tile: *const T,
    first: u32,
    filled: u32,
    padding: T,
    convert: impl Fn(T) -> T,
) -> [T; ITEMS] {
    let mut items = [padding; ITEMS];
    let mine = tile.wrapping_add(first as usize);
    if filled == ITEMS as u32 * THREADS {
        #[unroll]
        for item in 0..ITEMS {
            // SAFETY: the tile is full.
            items[item] = convert(unsafe { *mine.add(32 * item) });
        }
    } else {
        #[unroll]
        for item in 0..ITEMS {
            if first + 32 * (item as u32) < filled {
                // SAFETY: the element is in the tile.
                items[item] = convert(unsafe { *mine.add(32 * item) });
            }
        }
    }
    items
}

/// Stores the first `filled` elements of the sorted tile in `out`, at their digits' [`OFFSETS`].
/// `prepare` maps an item's number in this thread, and its element, to its digit and final value.
///
/// # Safety
/// Those elements must be written, and their places in `out` valid and distinct.
#[device]
unsafe fn scatter<T: Element, const ITEMS: usize>(
    sorted: *const T,
    filled: u32,
    out: *mut T,
    mut prepare: impl FnMut(usize, T) -> (u32, T),
) {
    let thread = thread::threadIdx_x();
    let (sorted, out) = (sorted.wrapping_add(thread as usize), out.wrapping_add(thread as usize));
    // SAFETY: the caller's promise, as only items within `filled` are given.
    let mut store = |item: usize| unsafe {
        let (digit, value) = prepare(item, *sorted.add(item * THREADS as usize));
        *out.wrapping_add(OFFSETS.get(digit as usize)).wrapping_add(item * THREADS as usize) =
            value;
    };
    // With no branch between items, their loads overlap.
    if filled == ITEMS as u32 * THREADS {
        #[unroll]
        for item in 0..ITEMS {
            store(item);
        }
    } else {
        let mut item = 0;
        #[unroll]
        while item < ITEMS {
            if item as u32 * THREADS + thread < filled {
                store(item);
            }
            item += 1;
        }
    }
}
