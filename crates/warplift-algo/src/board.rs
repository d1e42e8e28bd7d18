//! The scratch memory through which the blocks of one launch pass results to one another.
//!
//! Each 64-bit slot holds a tag beside its payload, and is read and written by one relaxed atomic.
//! So a reader needs no fence to trust a payload. The tag names the launch, so the board is not
//! cleared between launches, and says whether the payload covers one tile or all tiles up to it.

use warplift::atomic::{AtomicOrdering::Relaxed, DeviceAtomicU64};
use warplift::{CudaStream, DeviceBuffer, DisjointSlice, DriverError, SharedCells};
use warplift::{device, ptx_asm, sync_threads, thread, warp};

use crate::block;
use crate::element::{Element, MOST_WORDS, from_words, to_words, words_in};
use crate::warp::Warp;

/// The slots before the first tile's. The first counts tickets, on a cache line of its own.
const HEADER: usize = 16;
const PAYLOAD_BITS: u32 = 48;
/// A tag is an epoch and one more bit. Epoch 0 is that of fresh memory, and the highest is kept for
/// graphs: a replay can't take a new epoch, so it clears its slots first.
const GRAPH_EPOCH: u32 = (1 << (63 - PAYLOAD_BITS)) - 1;
const LAST_EPOCH: u32 = GRAPH_EPOCH - 1;

/// The host's side of the board.
pub struct Slots {
    buffer: DeviceBuffer<u64>,
    epoch: u32,
}

impl Slots {
    pub fn new(stream: &CudaStream) -> Result<Self, DriverError> {
        Ok(Self { buffer: DeviceBuffer::zeroed(stream, 0)?, epoch: 0 })
    }

    /// A board with `count` slots for one launch, and that launch's epoch.
    pub fn next(
        &mut self,
        stream: &CudaStream,
        count: usize,
    ) -> Result<(&mut DeviceBuffer<u64>, u32), DriverError> {
        if self.buffer.len() < HEADER + count {
            let buffer = DeviceBuffer::zeroed(stream, HEADER + count + count / 8)?;
            // A graph has only noted the clearing, so the next plain launch must do its own.
            *self = Self { buffer, epoch: if stream.is_capturing() { LAST_EPOCH } else { 0 } };
        }
        if stream.is_capturing() {
            self.buffer.slice_mut(..HEADER + count)?.zero_async(stream)?;
            return Ok((&mut self.buffer, GRAPH_EPOCH));
        }
        if self.epoch == LAST_EPOCH {
            self.buffer.zero_async(stream)?;
            self.epoch = 0;
        }
        self.epoch += 1;
        Ok((&mut self.buffer, self.epoch))
    }
}

/// The device's side.
#[derive(Clone, Copy)]
pub struct Board {
    slots: *mut u64,
    epoch: u32,
}

/// What a slot's payload covers.
#[derive(Clone, Copy, PartialEq)]
pub enum Covers {
    OneTile,
    AllSoFar,
}

impl Board {
    /// # Safety
    /// The arguments must come from [`Slots::next`], whose count covers every slot that is used.
    #[inline(always)]
    pub unsafe fn new(mut slots: DisjointSlice<u64>, epoch: u32) -> Self {
        Self { slots: slots.as_mut_ptr(), epoch }
    }

    #[inline(always)]
    fn atomic(&self, index: usize) -> &DeviceAtomicU64 {
        // SAFETY: the promise to `new`, and every access is atomic.
        unsafe { DeviceAtomicU64::from_ptr(self.slots.add(index)) }
    }

    /// How many blocks asked before this one. Each block asks once, with all its threads.
    ///
    /// A block that takes this for its tile waits only for blocks that have started, which PTX does
    /// not promise of those with a lower index.
    #[inline(always)]
    pub fn ticket(self) -> usize {
        static TICKET: SharedCells<u32, 1> = SharedCells::UNINIT;
        if thread::threadIdx_x() == 0 {
            let ticket = self.atomic(0).fetch_add(1, Relaxed) as u32;
            if ticket == thread::gridDim_x() - 1 {
                self.atomic(0).store(0, Relaxed);
            }
            TICKET.set(0, ticket);
        }
        sync_threads();
        TICKET.get(0) as usize
    }

    /// Writes a payload of up to 48 bits.
    #[inline(always)]
    pub fn post(self, slot: usize, covers: Covers, payload: u64) {
        let tag = u64::from(self.epoch << 1 | covers as u32);
        self.atomic(HEADER + slot).store(tag << PAYLOAD_BITS | payload, Relaxed);
    }

    /// A slot's tag and payload.
    #[inline(always)]
    fn peek(self, slot: usize) -> (u32, u64) {
        let word = self.atomic(HEADER + slot).load(Relaxed);
        ((word >> PAYLOAD_BITS) as u32, word & ((1 << PAYLOAD_BITS) - 1))
    }

    /// What a tag says, if this launch wrote it.
    #[inline(always)]
    fn covers(self, tag: u32) -> Option<Covers> {
        (tag >> 1 == self.epoch).then_some(if tag & 1 == 0 {
            Covers::OneTile
        } else {
            Covers::AllSoFar
        })
    }

    /// Waits for what [`post`](Self::post) writes.
    #[inline(always)]
    pub fn wait(self, slot: usize) -> (Covers, u64) {
        loop {
            let (tag, payload) = self.peek(slot);
            match self.covers(tag) {
                Some(covers) => return (covers, payload),
                None => pause(),
            }
        }
    }

    /// Writes a tile's value, a word to a slot.
    #[device]
    pub fn post_value<T: Element>(self, tile: usize, covers: Covers, value: T) {
        let words = to_words(value);
        #[unroll]
        for at in 0..words_in::<T>() {
            self.post(tile * words_in::<T>() + at, covers, words[at].into());
        }
    }

    /// A tile's value, unless it is unwritten or half rewritten.
    #[inline(always)]
    fn peek_value<T: Element>(self, tile: usize) -> (Option<Covers>, T) {
        let (mut in_all, mut in_any) = (u32::MAX, 0);
        let value = from_words(|at| {
            let (tag, payload) = self.peek(tile * words_in::<T>() + at);
            (in_all, in_any) = (in_all & tag, in_any | tag);
            payload as u32
        });
        (self.covers(in_all).filter(|_| in_all == in_any), value)
    }

    /// Waits for what [`post_value`](Self::post_value) writes.
    #[inline(always)]
    pub fn wait_for_value<T: Element>(self, tile: usize) -> T {
        loop {
            match self.peek_value(tile) {
                (Some(_), value) => return value,
                (None, _) => pause(),
            }
        }
    }

    /// Posts this tile's `total`, and gives the whole block those of all earlier tiles combined.
    ///
    /// This is the decoupled look-back of Merrill and Garland.
    #[device]
    pub fn look_back<T: Element>(
        self,
        warp: Warp,
        tile: usize,
        total: T,
        identity: T,
        op: &impl Fn(T, T) -> T,
    ) -> T {
        static BEFORE: SharedCells<u32, MOST_WORDS, 16> = SharedCells::UNINIT;
        if warp.index == 0 {
            if warp.lane == 0 {
                self.post_value(tile, Covers::OneTile, total);
            }
            // The lanes look at the 32 tiles before `end`, in order.
            let (mut before, mut end) = (identity, tile);
            loop {
                let (covers, value) = match (end + warp.lane as usize).checked_sub(32) {
                    Some(earlier) => self.peek_value(earlier),
                    None => (Some(Covers::AllSoFar), identity),
                };
                let complete = warp::ballot(covers == Some(Covers::AllSoFar));
                let is_needed = complete >> warp.lane <= 1;
                if warp::any(is_needed && covers.is_none()) {
                    pause();
                    continue;
                }
                before = op(warp.reduce(if is_needed { value } else { identity }, op), before);
                if complete != 0 {
                    break;
                }
                end -= 32;
            }
            if warp.lane == 0 {
                self.post_value(tile, Covers::AllSoFar, op(before, total));
                block::write(&BEFORE, 0, before);
            }
        }
        sync_threads();
        block::read(&BEFORE, 0)
    }
}

/// Leaves the cache to the block that is waited for.
#[inline(always)]
fn pause() {
    // SAFETY: it touches no register and no memory.
    unsafe { ptx_asm!("nanosleep.u32 200;") };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_board_is_cleared_before_an_epoch_comes_again() -> Result<(), DriverError> {
        let stream = warplift::CudaContext::new(0)?.default_stream();
        let mut slots = Slots::new(&stream)?;
        slots.next(&stream, 1)?.0.copy_from_host(&stream, &[7; HEADER + 1])?;
        for epoch in 2..=LAST_EPOCH {
            assert_eq!(slots.next(&stream, 1)?.1, epoch);
        }
        assert_eq!(slots.buffer.to_host_vec(&stream)?, [7; HEADER + 1]);
        assert_eq!(slots.next(&stream, 1)?.1, 1);
        assert_eq!(slots.buffer.to_host_vec(&stream)?, [0; HEADER + 1]);
        Ok(())
    }
}
