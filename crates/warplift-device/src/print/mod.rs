//! A kernel's `println!` and its kin: each call's bytes go through the ring to the host.

pub mod printf;

use core::fmt::{self, Arguments};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use warplift_abi::print::{Control, Link, Ring, Slot, State};

substitute! {
    "std::io::stdio::_print" => to_output;
    "std::io::stdio::_eprint" => to_error;
}

#[unsafe(export_name = "__warplift_v1_print")]
static LINK: Link = Link {
    ring: AtomicU64::new(0),
    slots: AtomicU64::new(0),
    admitted: AtomicU64::new(0),
    next: AtomicU64::new(0),
};

#[inline(always)]
fn to_output(text: Arguments<'_>) {
    print(State::Output, text);
}

#[inline(always)]
fn to_error(text: Arguments<'_>) {
    print(State::Error, text);
}

#[inline(never)]
fn print(stream: State, text: Arguments<'_>) {
    let mut call = Call::new();
    let failed = fmt::write(&mut call, text).is_err();
    call.finish(stream);
    assert!(
        !failed,
        "a formatting trait implementation returned an error when the underlying stream did not"
    );
}

/// One call's bytes, on their way. No slot is held while a `Display` implementation runs but those
/// that are full, so one that prints or panics holds up nothing.
struct Call {
    /// The part that is being filled, which crosses the bus in a few wide stores.
    part: Slot,
    /// Whether some part found no room.
    lost: bool,
}

impl fmt::Write for Call {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.write(text.as_bytes());
        Ok(())
    }
}

impl Call {
    #[inline(always)]
    fn new() -> Self {
        Self { part: Slot { previous: Slot::FIRST, len: 0, bytes: [0; Slot::BYTES] }, lost: false }
    }

    #[inline(never)]
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.part.len as usize >= Slot::BYTES && !self.send() {
                return;
            }
            if let Some(free) = self.part.bytes.get_mut(self.part.len as usize) {
                *free = byte;
                self.part.len += 1;
            }
        }
    }

    /// Moves the part to a slot of the ring, and says whether there was room.
    #[inline(never)]
    fn send(&mut self) -> bool {
        let Some((ring, control)) = ring().filter(|_| !self.lost) else { return false };
        // Room is asked for first, so that every ticket is used and the host never skips one.
        let place = LINK.admitted.fetch_add(1, Relaxed);
        if place >= control.released.load(Acquire).wrapping_add(ring.slots as u64) {
            LINK.admitted.fetch_sub(1, Relaxed);
            control.overflowed.store(1, Relaxed);
            self.lost = true;
            return false;
        }
        let index = ring.index(LINK.next.fetch_add(1, AcqRel));
        // SAFETY: the ticket is this thread's. Of the threads that have had one so far, the last to
        // be admitted saw that the host had released this slot.
        unsafe { ring.slot(index).write(self.part) };
        (self.part.previous, self.part.len) = (index as u32, 0);
        true
    }

    /// Shows the call to the host.
    #[inline(never)]
    fn finish(&mut self, state: State) {
        let state = if self.part.len == 0 || self.send() { state } else { State::Abandoned };
        let Some((ring, control)) = ring() else { return };
        if self.part.previous != Slot::FIRST {
            let last = self.part.previous as usize;
            // SAFETY: it is the index of a slot.
            unsafe { &*ring.state(last) }.store(state as u8, Release);
            control.news[ring.group_of(last)].store(1, Release);
        }
    }
}

/// The ring, unless something other than the runtime loaded the module.
#[inline(always)]
fn ring() -> Option<(Ring, &'static Control)> {
    let start = LINK.ring.load(Relaxed) as *mut u8;
    let ring = Ring { start, slots: LINK.slots.load(Relaxed) as usize };
    // SAFETY: the runtime keeps the ring for as long as the module.
    Some((ring, unsafe { ring.control().as_ref() }?))
}
