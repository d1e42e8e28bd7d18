//! Prints kernels' output, whenever the host has waited for them.

pub(crate) mod printf;
mod reader;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use warplift_abi::print::{GROUPS, Ring, Slot};

use crate::lock;
use reader::{Reader, Stream};

/// The size of a module's print buffer, unless the context sets another.
pub(crate) const DEFAULT_BYTES: usize = 16 << 20;

/// The size of the largest.
pub(crate) const MAX_BYTES: usize = size_of::<Slot>() << 31;

/// How many slots a buffer of at least this size has.
pub(crate) fn slots(bytes: usize) -> usize {
    bytes.div_ceil(size_of::<Slot>()).max(GROUPS).next_power_of_two()
}

/// The print buffers of one session's modules.
#[derive(Default)]
pub(crate) struct Printer {
    /// Spares a program that never prints from taking the lock.
    used: AtomicBool,
    inbox: Mutex<Inbox>,
}

#[derive(Default)]
struct Inbox {
    readers: Vec<Reader>,
    /// What was taken from the rings, and is yet to be printed.
    texts: Vec<(Stream, String)>,
}

impl Printer {
    /// Clears a ring and starts to read it.
    ///
    /// # Safety
    /// Its memory must be valid until it is removed, and no kernel may be using it yet.
    pub unsafe fn add(&self, ring: Ring) {
        // SAFETY: the caller's promise.
        lock(&self.inbox).readers.push(unsafe { Reader::new(ring) });
        self.used.store(true, Relaxed);
    }

    /// Stops reading the ring at this address.
    pub fn remove(&self, start: usize) {
        lock(&self.inbox).readers.retain(|reader| reader.start() != start);
    }

    /// Takes in the calls that have finished, which makes room for more, and says if any text waits.
    #[inline]
    pub fn collect(&self) -> bool {
        self.used.load(Relaxed) && {
            let Inbox { readers, texts } = &mut *lock(&self.inbox);
            readers.iter_mut().for_each(|reader| reader.read(texts));
            !texts.is_empty()
        }
    }

    /// Prints the calls that have finished. It uses `print!`, which the test harness captures.
    #[inline]
    pub fn flush(&self) {
        if !self.collect() {
            return;
        }
        // The caller may hold this already, so it always comes before our own lock. That one is
        // held throughout, so that no other thread's wait returns before its text is out.
        let _output = std::io::stdout().lock();
        let mut inbox = lock(&self.inbox);
        let texts = std::mem::take(&mut inbox.texts);
        let print = || {
            for (stream, text) in &texts {
                match stream {
                    Stream::Output => print!("{text}"),
                    Stream::Error => eprint!("{text}"),
                }
            }
        };
        // On a closed stream `print!` panics, as the kernel's own would have on the host. But that
        // must not escape from a destructor during another panic.
        if std::thread::panicking() { drop(std::panic::catch_unwind(print)) } else { print() }
    }
}
