//! Writes the panic report. These few functions are all the code that a panic adds to a module.

use core::panic::Location;
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32};

use warplift_abi::report::{self, Header, MESSAGE_WORDS, Options, Report, Style, Token};

use crate::nvidia::{globaltimer, trap};
use crate::thread::{blockIdx_x, blockIdx_y, blockIdx_z, threadIdx_x, threadIdx_y, threadIdx_z};

/// A [`report::Link`].
#[repr(C)]
struct Link {
    report: AtomicPtr<Report>,
    state: AtomicU32,
}

const _: () = assert!(size_of::<Link>() == size_of::<report::Link>());

const FREE: u32 = 0;
const CLAIMED: u32 = 1;
const WRITTEN: u32 = 2;

#[unsafe(export_name = "__warplift_v1_report")]
static LINK: Link =
    Link { report: AtomicPtr::new(core::ptr::null_mut()), state: AtomicU32::new(FREE) };

/// How long a second panic waits for the first one's report, in nanoseconds. It is the same thread's
/// if a `Display` implementation panics, and then the report is never finished.
const PATIENCE: u64 = 2_000_000_000;

/// Begins the report. It returns in the one thread that may write it; the others trap.
#[cold]
#[inline(never)]
pub fn open(location: &Location<'_>) {
    let report = LINK.report.load(Relaxed);
    if report.is_null() {
        stop();
    }
    if LINK.state.fetch_max(CLAIMED, Relaxed) != FREE {
        // A trap ends every thread, the one that is writing too.
        let start = globaltimer();
        while LINK.state.load(Relaxed) != WRITTEN && globaltimer().wrapping_sub(start) < PATIENCE {}
        stop();
    }
    let location = core::ptr::from_ref(location).cast::<u8>();
    // SAFETY: the operation only reads its operand.
    let site = unsafe { op!(Site, Pure, 0, "panic", "", (location: *const u8) [] -> u64) };
    let listed = site & 1 == 1;
    // SAFETY: the runtime linked a report, and this thread alone has claimed it.
    unsafe {
        (*report).block = [blockIdx_x(), blockIdx_y(), blockIdx_z()];
        (*report).thread = [threadIdx_x(), threadIdx_y(), threadIdx_z()];
        (*report).site = if listed { site } else { 0 };
        (*report).truncated = 1;
        (*report).complete = 1;
    }
    if !listed {
        // SAFETY: a site that the image does not list is the address of its location.
        let location = unsafe { &*(site as *const Location<'_>) };
        let place = [location.line().into(), location.column().into()];
        value(Token::Place, Style::Display, Options::NONE, place);
        text(Token::Text, Options::NONE, location.file());
    }
    publish(CLAIMED);
}

/// Adds a token whose payload is two words. Only the thread that opened the report may call this.
#[inline(always)]
pub fn value(token: Token, style: Style, options: Options, [low, high]: [u64; 2]) {
    let [kind, options] = Header { token, style, options }.to_words();
    add_value(kind, options, low, high);
}

/// Adds a token whose payload is text, likewise.
#[inline(always)]
pub fn text(token: Token, options: Options, text: &str) {
    let [kind, options] = Header { token, style: Style::Display, options }.to_words();
    add_text(kind, options, text.as_ptr(), text.len());
}

/// A token is begun only if this many words are left, so a report with fewer may have lost some.
const ROOM: usize = 4;

/// Takes the `len` words that `size` picks, given how many are left.
#[inline(always)]
fn reserve(size: impl FnOnce(usize) -> usize) -> Option<*mut u64> {
    let report = LINK.report.load(Relaxed);
    // SAFETY: this thread has opened the report, and `len` never exceeds `MESSAGE_WORDS`.
    unsafe {
        let used = (*report).len as usize;
        let left = MESSAGE_WORDS.wrapping_sub(used);
        if left < ROOM {
            return None;
        }
        (*report).len = used.wrapping_add(size(left)) as u32;
        Some((&raw mut (*report).words).cast::<u64>().wrapping_add(used))
    }
}

#[cold]
#[inline(never)]
fn add_value(kind: u64, options: u64, low: u64, high: u64) {
    if let Some(words) = reserve(|_| 4) {
        // SAFETY: four words were reserved.
        unsafe { *words.cast() = [kind, options, low, high] };
    }
}

#[cold]
#[inline(never)]
fn add_text(kind: u64, options: u64, start: *const u8, mut len: usize) {
    let size = |left: usize| {
        len = len.min(left.wrapping_sub(3).wrapping_mul(8));
        len.div_ceil(8).wrapping_add(3)
    };
    let Some(words) = reserve(size) else { return };
    // SAFETY: three words and `len` bytes were reserved, and the text has at least `len` bytes.
    unsafe {
        *words.cast() = [kind, options, len as u64];
        words.wrapping_add(3).cast::<u8>().copy_from_nonoverlapping(start, len);
    }
}

/// Finishes the report, and ends the launch.
#[cold]
#[inline(never)]
pub fn close() -> ! {
    let report = LINK.report.load(Relaxed);
    // SAFETY: this thread has opened the report.
    unsafe { (*report).truncated = ((*report).len as usize > MESSAGE_WORDS - ROOM).into() };
    publish(WRITTEN);
    stop()
}

/// Sets the state once all that this thread wrote has reached the host. A fence would do too, but
/// ptxas keeps every atomic's unused result in a kernel that can reach one.
#[inline(always)]
fn publish(state: u32) {
    LINK.state.store(state, Release);
}

#[inline(always)]
fn stop() -> ! {
    loop {
        trap();
    }
}
