//! Takes finished calls out of a ring, while kernels may be adding more. A faulty kernel may have
//! written anything there.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use warplift_abi::print::{Control, GROUPS, Ring, Slot, State};

/// Where text goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stream {
    Output,
    Error,
}

pub(super) struct Reader {
    ring: Ring,
    /// Our own copy of the control's field.
    released: u64,
    /// How many slots of each group have been read since it was last released.
    taken: [usize; GROUPS],
}

// SAFETY: the ring belongs to no thread.
unsafe impl Send for Reader {}

impl Reader {
    /// # Safety
    /// The ring must outlive the reader, and nothing may be using it yet.
    pub unsafe fn new(ring: Ring) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            ring.control().write_bytes(0, 1);
            ring.state(0).write_bytes(0, ring.slots);
        }
        Self { ring, released: 0, taken: [0; GROUPS] }
    }

    pub fn start(&self) -> usize {
        self.ring.start.addr()
    }

    fn control(&self) -> &Control {
        // SAFETY: the ring outlives `self`.
        unsafe { &*self.ring.control() }
    }

    fn states(&self) -> &[AtomicU8] {
        // SAFETY: the ring outlives `self`.
        unsafe { std::slice::from_raw_parts(self.ring.state(0), self.ring.slots) }
    }

    /// Adds the text of each finished call, oldest first, and releases what it can.
    pub fn read(&mut self, texts: &mut Vec<(Stream, String)>) {
        let mut add = |stream, text: &str| match texts.last_mut() {
            Some((last, joined)) if *last == stream => *joined += text,
            _ => texts.push((stream, text.to_owned())),
        };
        // Read first, so that the notice follows the text that came before the loss.
        let overflowed = &self.control().overflowed;
        let overflowed = overflowed.load(Relaxed) != 0 && overflowed.swap(0, AcqRel) != 0;
        for (last, state) in self.published().into_iter().rev() {
            let bytes = self.take_chain(last);
            match state {
                State::Output => add(Stream::Output, &String::from_utf8_lossy(&bytes)),
                State::Error => add(Stream::Error, &String::from_utf8_lossy(&bytes)),
                State::Printf => add(Stream::Output, &super::printf::render(&bytes)),
                State::Unpublished | State::Abandoned => {}
            }
        }
        if overflowed {
            let size = self.ring.slots * size_of::<Slot>();
            let notice = format!(
                "warplift: some of what kernels printed is missing, as the print buffer of {size} \
                 bytes was full. Synchronise more often, or raise its size with \
                 `CudaContext::set_print_buffer_size`\n"
            );
            add(Stream::Error, &notice);
        }
        while self.taken[self.oldest_group()] >= self.ring.group_len() {
            self.taken[self.oldest_group()] = 0;
            self.released += self.ring.group_len() as u64;
            self.control().released.store(self.released, Release);
        }
    }

    fn oldest_group(&self) -> usize {
        self.ring.group_of(self.ring.index(self.released))
    }

    /// The last slot of each finished call, newest first. In that order, a thread's call is never
    /// found without those that it made before.
    fn published(&self) -> Vec<(usize, State)> {
        let states = self.states();
        let len = self.ring.group_len();
        let oldest = self.oldest_group();
        let mut found = Vec::new();
        for group in (oldest..oldest + GROUPS).rev().map(|group| group % GROUPS) {
            let news = &self.control().news[group];
            if news.load(Relaxed) == 0 || news.swap(0, AcqRel) == 0 {
                continue;
            }
            for index in (group * len..(group + 1) * len).rev() {
                if let state @ 1.. = states[index].load(Acquire) {
                    states[index].store(State::Unpublished as u8, Relaxed);
                    found.extend(State::from_number(state.into()).map(|state| (index, state)));
                }
            }
        }
        found
    }

    /// The bytes of the chain that ends at a published slot.
    fn take_chain(&mut self, mut index: usize) -> Vec<u8> {
        let mut backwards = Vec::new();
        // The count also ends a damaged chain that leads back to itself.
        while index < self.ring.slots
            && let taken = &mut self.taken[self.ring.group_of(index)]
            && *taken < self.ring.group_len()
        {
            *taken += 1;
            // SAFETY: the slot is in the ring, and was written before its chain was published.
            let slot = unsafe { self.ring.slot(index).read_volatile() };
            backwards.extend(slot.bytes.iter().take(slot.len as usize).rev());
            index = slot.previous as usize;
        }
        backwards.reverse();
        backwards
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Copy)]
    #[repr(align(64))]
    struct Line(#[expect(dead_code, reason = "it is read as a ring")] [u8; 64]);

    /// Does a kernel's part: fills a slot, and publishes it if there is a state.
    fn put(reader: &Reader, index: usize, previous: u32, text: &str, state: Option<State>) {
        let mut slot = Slot { previous, len: text.len() as u32, bytes: [0; Slot::BYTES] };
        slot.bytes[..text.len()].copy_from_slice(text.as_bytes());
        // SAFETY: the tests use only indices in the ring.
        unsafe { reader.ring.slot(index).write(slot) };
        if let Some(state) = state {
            reader.states()[index].store(state as u8, Release);
            reader.control().news[reader.ring.group_of(index)].store(1, Release);
        }
    }

    fn with_reader(test: impl FnOnce(&mut Reader)) {
        let mut memory = vec![Line([0xa5; 64]); Ring::size(GROUPS).div_ceil(64)];
        // SAFETY: the memory is large enough, and outlives the reader.
        test(&mut unsafe {
            Reader::new(Ring { start: memory.as_mut_ptr().cast(), slots: GROUPS })
        });
    }

    fn read(reader: &mut Reader) -> String {
        let mut texts = Vec::new();
        reader.read(&mut texts);
        texts.into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn an_unfinished_call_holds_back_only_its_own_text_and_room() {
        with_reader(|reader| {
            put(reader, 0, Slot::FIRST, "slow ", None);
            put(reader, 1, Slot::FIRST, "quick", Some(State::Output));
            assert_eq!((read(reader), reader.released), ("quick".into(), 0));
            put(reader, 2, 0, "call", Some(State::Output));
            assert_eq!((read(reader), reader.released), ("slow call".into(), 3));
            assert_eq!(read(reader), "");
        });
    }

    #[test]
    fn a_chain_that_loops_still_ends() {
        with_reader(|reader| {
            put(reader, 0, 0, "again", Some(State::Output));
            assert_eq!(read(reader), "again");
        });
    }
}
