//! One pass of the sort, for one tile: ranks its keys by a digit, and moves them to their places.
//!
//! The tile is sorted in shared memory first, so that the keys of one digit are stored together.
//! Its counts are posted before the ranking, which is slow, so that later tiles seldom wait.

use warplift::prelude::*;
use warplift::ptx_asm;

use super::Key;
use crate::board::{Board, Covers};
use crate::element::words_in;
use crate::warp::Warp;
use crate::{Element, block};

pub const DIGITS: usize = 256;
const WARPS: u32 = 12;
pub const THREADS: u32 = 32 * WARPS;

/// The bytes of keys, or of values, that a thread holds.
const BYTES: usize = 80;

/// For each warp and digit: first a count, and then the next place in the sorted tile.
static PLACES: SharedCells<u32, { WARPS as usize * DIGITS }, 16> = SharedCells::UNINIT;
/// For each digit, what to add to a place in the sorted tile to get a place in the output.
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
pub struct Sides<T> {
    from: *const T,
    to: *mut T,
}

impl<T> Sides<T> {
    #[inline(always)]
    pub fn new(forth: bool, home: *mut T, spare: *mut T) -> Self {
        if forth { Self { from: home, to: spare } } else { Self { from: spare, to: home } }
    }
}

pub struct Pass<K, V> {
    pub board: Board,
    pub len: usize,
    /// The digit's lowest bit.
    pub shift: u32,
    /// How many of all the keys have each digit.
    pub counts: *const u64,
    pub keys: Sides<K>,
    pub values: Sides<V>,
}

impl<K: Key, V: Element> Pass<K, V> {
    /// # Safety
    /// Each side must have `len` elements that only this launch uses, and the counts must be true.
    /// The launch must have a block of [`THREADS`] for each tile, and the board a slot a digit.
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
        let warp = Warp::among(WARPS);
        let place = |digit: u32| (warp.index % WARPS * DIGITS as u32 + digit) as usize;
        #[unroll]
        for round in 0..DIGITS as u32 / 32 {
            PLACES.set(place(32 * round + warp.lane), 0);
        }
        let (tile, size) = (self.board.ticket(), ITEMS * THREADS as usize);
        let (start, sorted) = (tile * size, (&raw mut SORTED).cast::<u8>());
        let filled = (self.len - start).min(size) as u32;
        // A warp's items are rows of 32 adjacent keys. Padding sorts last, and is never stored.
        let first = warp.index * 32 * ITEMS as u32 + warp.lane;
        // SAFETY: the tile has `filled` elements.
        let keys: [K; ITEMS] =
            unsafe { load(self.keys.from.add(start), first, filled, K::LAST, K::encode) };
        #[unroll]
        for item in 0..ITEMS {
            PLACES.fetch_add(place(keys[item].digit(self.shift)), 1);
        }
        sync_threads();
        let (count, earlier) = self.share_out(warp, tile);
        sync_threads();

        let mut ranks = [0; ITEMS];
        #[unroll]
        for item in 0..ITEMS {
            let digit = keys[item].digit(self.shift);
            let (peers, next) = (lanes_with(digit), PLACES.get(place(digit)));
            ranks[item] = next + (peers & warp::lanemask_lt()).count_ones();
            warp::sync_mask(u32::MAX);
            if peers & warp::lanemask_gt() == 0 {
                PLACES.set(place(digit), ranks[item] + 1);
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
            unsafe { load(self.values.from.add(start), first, filled, V::zeroed(), |it| it) };
        sync_threads();
        #[unroll]
        for item in 0..ITEMS {
            // SAFETY: as for the keys, which a barrier has seen read.
            unsafe { *sorted.cast::<V>().add(ranks[item] as usize) = values[item] };
        }
        sync_threads();
        let with_digit = |item: usize, value| (digits[item / 4] >> (item % 4 * 8) & 0xFF, value);
        // SAFETY: as for the keys.
        unsafe { scatter::<V, ITEMS>(sorted.cast(), filled, self.values.to, with_digit) };
    }

    /// Turns the warps' counts into their first places, and posts the tile's. Thread `d` sees to
    /// digit `d`, and gets how many keys of the tile have it, and how many have a lower one.
    #[device]
    fn share_out(&self, warp: Warp, tile: usize) -> (u32, u32) {
        let (digit, mut firsts, mut count) =
            (thread::threadIdx_x() as usize, [0; WARPS as usize], 0);
        if digit < DIGITS {
            #[unroll]
            for other in 0..WARPS as usize {
                firsts[other] = count;
                count += PLACES.get(other * DIGITS + digit);
            }
            // The first tile's post must count the lower digits too, and nobody can look past it.
            if tile > 0 {
                self.board.post(tile * DIGITS + digit, Covers::OneTile, count.into());
            }
        }
        let earlier = sum_before(warp, count, u32::wrapping_add);
        if digit < DIGITS {
            #[unroll]
            for other in 0..WARPS as usize {
                PLACES.set(other * DIGITS + digit, earlier + firsts[other]);
            }
        }
        (count, earlier)
    }

    /// Fills [`OFFSETS`] from what [`share_out`](Self::share_out) gave, and from the earlier tiles.
    ///
    /// # Safety
    /// There must be a count for each digit.
    #[device]
    unsafe fn find_offsets(&self, warp: Warp, tile: usize, count: u32, earlier: u32) {
        let (digit, mut before) = (thread::threadIdx_x() as usize, 0);
        if tile == 0 {
            // SAFETY: the caller's promise.
            let total = if digit < DIGITS { unsafe { *self.counts.add(digit) } } else { 0 };
            before = sum_before(warp, total, u64::wrapping_add);
        }
        if digit < DIGITS {
            #[unroll(1)]
            for other in (0..tile).rev() {
                let (covers, keys) = self.board.wait(other * DIGITS + digit);
                before += keys;
                if covers == Covers::AllSoFar {
                    break;
                }
            }
            self.board.post(tile * DIGITS + digit, Covers::AllSoFar, before + u64::from(count));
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

/// The lanes whose `digit` is this one's. Eight votes are quicker than the `match` instruction.
#[device]
#[inline(always)]
fn lanes_with(digit: u32) -> u32 {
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

/// Every 32nd element of a tile from `first` on, through `convert`, or `padding` from `filled` on.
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
    let (mut items, mine) = ([padding; ITEMS], tile.wrapping_add(first as usize));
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

/// Stores the first `filled` elements of the sorted tile in `out`, at the [`OFFSETS`] of their digits.
/// `prepare` takes this thread's count of them so far and an element, and gives its digit and value.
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
