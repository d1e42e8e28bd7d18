//! The memory that views have been made of, by address.
//!
//! A view is plain bytes inside an argument, so its address is all that a launch has to find its
//! buffer by.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, PoisonError, RwLock, Weak};

use smallvec::SmallVec;

use super::allocation::Memory;

/// What the views of one allocation have been.
#[derive(Default)]
pub(super) struct Exposure {
    /// It changes only under the table's lock.
    is_listed: AtomicBool,
    /// Whether safe code could write through one, as it can to atomics.
    is_writable: AtomicBool,
}

struct Entry {
    start: u64,
    end: u64,
    memory: Weak<Memory>,
}

struct Table {
    /// By their starts. No two overlap.
    disjoint: BTreeMap<u64, Entry>,
    /// Those that overlapped another when they came, as two borrows of another library's memory can.
    others: Vec<Entry>,
}

static TABLE: RwLock<Table> = RwLock::new(Table { disjoint: BTreeMap::new(), others: Vec::new() });

#[inline]
pub(super) fn add(memory: &Arc<Memory>, is_writable: bool) {
    if is_writable {
        memory.exposure.is_writable.store(true, Relaxed);
    }
    if !memory.exposure.is_listed.load(Acquire) {
        insert(memory);
    }
}

#[cold]
fn insert(memory: &Arc<Memory>) {
    let mut table = TABLE.write().unwrap_or_else(PoisonError::into_inner);
    if memory.exposure.is_listed.swap(true, Release) {
        return;
    }
    let (start, end) = (memory.start, memory.start.saturating_add(memory.bytes as u64));
    let entry = Entry { start, end, memory: Arc::downgrade(memory) };
    match table.disjoint.range(..end).next_back() {
        Some((_, before)) if before.end > start => table.others.push(entry),
        _ => drop(table.disjoint.insert(start, entry)),
    }
}

pub(super) fn remove(memory: &Memory) {
    if !memory.exposure.is_listed.load(Acquire) {
        return;
    }
    let mut table = TABLE.write().unwrap_or_else(PoisonError::into_inner);
    memory.exposure.is_listed.store(false, Relaxed);
    // Memory that is being freed may have been moved out of its `Arc`.
    let goes = |entry: &Entry| {
        entry.memory.strong_count() == 0 || std::ptr::eq(entry.memory.as_ptr(), memory)
    };
    if table.disjoint.get(&memory.start).is_some_and(goes) {
        table.disjoint.remove(&memory.start);
    }
    table.others.retain(|entry| !goes(entry));
}

/// Each exposed allocation that has a byte at the address.
#[inline]
pub(crate) fn find(address: u64) -> SmallVec<[Arc<Memory>; 2]> {
    let table = TABLE.read().unwrap_or_else(PoisonError::into_inner);
    let nearest = table.disjoint.range(..=address).next_back().map(|(_, entry)| entry);
    let entries = nearest.into_iter().chain(&table.others);
    let holders = entries.filter(|entry| (entry.start..entry.end).contains(&address));
    // None may be dropped here, as freeing one takes the table's lock.
    holders.filter_map(|entry| entry.memory.upgrade()).collect()
}

impl Memory {
    /// Whether safe code could write through a view that has been made of it.
    pub fn has_writable_views(&self) -> bool {
        self.exposure.is_writable.load(Relaxed)
    }
}
