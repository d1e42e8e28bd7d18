//! Allocations, which every copy must lie within.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::queue::{Work, enqueue};
use crate::*;

/// Each allocation's size, and whether it is the device's, by its address.
static LIVE: Mutex<BTreeMap<usize, (usize, bool)>> = Mutex::new(BTreeMap::new());

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, 256).expect("a size that fits in memory")
}

pub fn allocate(bytes: usize, on_device: bool) -> Outcome<*mut u8> {
    require((1..1 << 32).contains(&bytes), hipErrorInvalidValue)?;
    // SAFETY: the size is not zero.
    let start = unsafe { alloc_zeroed(layout(bytes)) };
    LIVE.lock().unwrap().insert(start as usize, (bytes, on_device));
    Ok(start)
}

pub fn free(start: *mut u8, on_device: bool) -> Outcome {
    let found = LIVE.lock().unwrap().remove(&(start as usize));
    let (bytes, _) = found.filter(|found| found.1 == on_device).ok_or(hipErrorInvalidValue)?;
    // SAFETY: `allocate` gave it, with this layout.
    unsafe { dealloc(start, layout(bytes)) };
    Ok(())
}

/// Whether the allocation that holds all these bytes is the device's.
fn owner(start: *const u8, bytes: usize) -> Outcome<bool> {
    let live = LIVE.lock().unwrap();
    let before = live.range(..=start as usize).next_back();
    let holder = before.filter(|(at, (size, _))| start as usize + bytes <= *at + size);
    holder.map(|(_, &(_, on_device))| on_device).ok_or(hipErrorInvalidValue)
}

exports! {
    fn hipMalloc(out: *mut *mut u8, bytes: usize) {
        give(out, allocate(bytes, true)?)
    }
    fn hipFree(start: *mut u8) {
        free(start, true)
    }
    fn hipHostMalloc(out: *mut *mut u8, bytes: usize, _flags: u32) {
        give(out, allocate(bytes, false)?)
    }
    fn hipHostFree(start: *mut u8) {
        free(start, false)
    }
    fn hipMemGetInfo(free: *mut usize, total: *mut usize) {
        let used: usize = LIVE.lock().unwrap().values().map(|(bytes, _)| bytes).sum();
        give(free, (4 << 30) - used).and(give(total, 4 << 30))
    }
    fn hipPointerGetAttribute(out: *mut u32, attribute: u32, pointer: *const u8) {
        let on_device = owner(pointer, 1)?;
        give(out, if attribute == 2 { 1 + u32::from(on_device) } else { 0 })
    }
    fn hipMemcpyAsync(to: *mut u8, from: *const u8, bytes: usize, kind: u32, stream: usize) {
        let sides = [(to.cast_const(), kind & 1), (from, kind & 2)];
        require((1..=3).contains(&kind), hipErrorInvalidValue)?;
        sides.into_iter().filter(|side| side.1 != 0).try_for_each(|side| owner(side.0, bytes).map(drop))?;
        let (to, from) = (to as usize, from as usize);
        enqueue(stream, Work::new(move || (to as *mut u8).copy_from(from as *const u8, bytes)))
    }
    fn hipMemcpyPeerAsync(_to: *mut u8, _here: i32, _from: *const u8, _there: i32, _bytes: usize, _stream: usize) {
        Err(hipErrorNotSupported)
    }
    fn hipMemsetAsync(to: *mut u8, byte: i32, bytes: usize, stream: usize) {
        owner(to, bytes)?;
        let to = to as usize;
        enqueue(stream, Work::new(move || (to as *mut u8).write_bytes(byte as u8, bytes)))
    }
}
