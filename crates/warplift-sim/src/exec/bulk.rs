//! Bulk copies in flight, each of which completes only when something waits for it.
//!
//! A load fills its target with junk when it is issued, and with the data when a thread finds its
//! mbarrier incomplete. A store reads its source, and later writes its target, only when its thread
//! waits for each. So a missing wait shows.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use super::{Cx, Mbarrier};
use crate::error::{Result, bail};
use crate::isa::Reduction;
use crate::memory::JUNK;
use crate::syntax::Space;

/// How many of a thread's stores and groups stay unwritten once their sources have been read.
const MAX_UNWRITTEN: usize = 64;

/// Bytes on their way to shared memory of the running cluster.
#[derive(Hash)]
pub(crate) struct BulkLoad {
    pub to: *mut u8,
    pub bytes: Rc<[u8]>,
    pub barrier: *mut u64,
    pub reduction: Option<Reduction>,
}

/// How a tile's 16-byte chunks are exchanged in shared memory.
#[derive(Clone, Copy, Default, Hash)]
pub(crate) struct Swizzle {
    /// The bytes within which they move, if they do.
    pub span: Option<u64>,
    /// The tile's shared address, as the pattern follows addresses and not offsets.
    pub address: u64,
}

impl Swizzle {
    /// Turns a tile's rows into its bytes in shared memory, or the reverse.
    pub fn apply(self, tile: &mut [u8]) {
        let Some(span) = self.span else { return };
        let (chunks, _) = tile.as_chunks_mut::<16>();
        for index in 0..chunks.len() {
            let line = (self.address + 16 * index as u64) / 128;
            let other = index ^ (line % (span / 16)) as usize;
            if other > index {
                chunks.swap(index, other);
            }
        }
    }
}

/// Bytes of a tile, and their global address.
#[derive(Hash)]
pub(crate) struct Run {
    pub within: Range<usize>,
    pub address: u64,
}

/// Bytes on their way from the block's shared memory.
#[derive(Hash)]
pub(crate) struct BulkStore {
    pub from: *const u8,
    pub size: usize,
    pub swizzle: Swizzle,
    pub runs: Vec<Run>,
    pub reduction: Option<Reduction>,
}

#[derive(Hash)]
enum Stage {
    Issued(BulkStore),
    Read(Vec<u8>, Vec<Run>, Option<Reduction>),
    /// The end of a group.
    Commit,
}

/// A block's stores: by thread, and oldest first.
#[derive(Default, Hash)]
pub(crate) struct BulkStores(BTreeMap<usize, VecDeque<Stage>>);

impl Stage {
    fn read(&mut self) {
        let Self::Issued(store) = self else { return };
        // SAFETY: the promise made to `store_in_bulk`.
        let mut bytes = unsafe { std::slice::from_raw_parts(store.from, store.size) }.to_vec();
        store.swizzle.apply(&mut bytes);
        *self = Self::Read(bytes, std::mem::take(&mut store.runs), store.reduction);
    }
}

impl Cx<'_> {
    /// # Safety
    /// The barrier, and the target of a reduction, must be aligned. Both must lie in
    /// shared memory of the running cluster.
    pub unsafe fn load_in_bulk(&mut self, load: BulkLoad) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            Mbarrier::from_bits(*load.barrier)?;
            if load.reduction.is_none() {
                load.to.write_bytes(JUNK, load.bytes.len());
            }
        }
        self.cluster.loads.push(load);
        Ok(())
    }

    /// Completes the loads whose mbarrier is `awaited`.
    pub fn complete_loads(&mut self, awaited: impl Fn(*mut u64) -> bool) -> Result<()> {
        for load in self.cluster.loads.extract_if(.., |load| awaited(load.barrier)) {
            let size = load.bytes.len();
            // SAFETY: the promise made to `load_in_bulk`.
            unsafe {
                match load.reduction {
                    Some(reduction) => _ = reduction.apply(load.to, &load.bytes),
                    None => load.to.copy_from_nonoverlapping(load.bytes.as_ptr(), size),
                }
                Mbarrier::update(load.barrier, |barrier| barrier.bytes -= size as i64)?;
            }
        }
        Ok(())
    }

    /// # Safety
    /// The source must lie in the block's own shared memory.
    pub unsafe fn store_in_bulk(&mut self, thread: usize, store: BulkStore) {
        self.block.stores.0.entry(thread).or_default().push_back(Stage::Issued(store));
    }

    pub fn commit_stores(&mut self, thread: usize) {
        // A group with no store before it needs no record.
        if let Some(queue) = self.block.stores.0.get_mut(&thread) {
            queue.push_back(Stage::Commit);
        }
    }

    /// Completes all but the newest `pending` of a thread's groups, or only their reads.
    pub fn await_stores(&mut self, thread: usize, pending: usize, only_reads: bool) -> Result<()> {
        let Some(queue) = self.block.stores.0.get_mut(&thread) else { return Ok(()) };
        let ends = (0..queue.len()).rev().filter(|&at| matches!(queue[at], Stage::Commit));
        let end = ends.map(|at| at + 1).nth(pending).unwrap_or(0);
        queue.range_mut(..end).for_each(Stage::read);
        let due = if only_reads { end.saturating_sub(MAX_UNWRITTEN) } else { end };
        let due: Vec<_> = queue.drain(..due).collect();
        if queue.is_empty() {
            self.block.stores.0.remove(&thread);
        }
        self.write_stores(due)
    }

    /// Completes every copy, as hardware eventually would, for threads that spin and never wait.
    pub(super) fn settle_bulk_copies(&mut self) -> Result<()> {
        self.complete_loads(|_| true)?;
        let stores = std::mem::take(&mut self.block.stores.0);
        self.write_stores(stores.into_values().flatten())
    }

    /// Completes the stores of a block whose last thread has exited.
    pub(super) fn retire_stores(&mut self) -> Result<()> {
        let stores = std::mem::take(&mut self.block.stores.0);
        let is_unread = |stage: &Stage| matches!(stage, Stage::Issued(_));
        if let Some((thread, _)) = stores.iter().find(|(_, queue)| queue.iter().any(is_unread)) {
            bail!(
                IllegalAddress,
                "the block exited before a bulk copy by its thread {thread} had read its shared \
                 memory: that thread must commit the copy and wait for it"
            );
        }
        self.write_stores(stores.into_values().flatten())
    }

    fn write_stores(&mut self, stages: impl IntoIterator<Item = Stage>) -> Result<()> {
        for mut stage in stages {
            stage.read();
            let Stage::Read(bytes, runs, reduction) = stage else { continue };
            for Run { within, address } in runs {
                let to = self.locate_span(Space::Global, address, within.len() as u64, true)?;
                // SAFETY: `locate_span` checked it, and a run starts at a multiple of 16 bytes.
                self.block.activity.changed |= unsafe {
                    match reduction {
                        Some(reduction) => reduction.apply(to, &bytes[within]),
                        None => write_racing(to, &bytes[within]),
                    }
                };
            }
        }
        Ok(())
    }
}

/// Reads global memory that other host threads may be writing.
///
/// # Safety
/// `from` must be good for as many bytes as `to` has, and aligned to 8 if that is 8 or more.
pub(crate) unsafe fn read_racing(from: *mut u8, to: &mut [u8]) {
    use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
    let (words, rest) = to.as_chunks_mut::<8>();
    // SAFETY: the caller's promise.
    unsafe {
        for (index, word) in words.iter_mut().enumerate() {
            *word = AtomicU64::from_ptr(from.cast::<u64>().add(index)).load(Relaxed).to_ne_bytes();
        }
        for (index, byte) in (8 * words.len()..).zip(rest) {
            *byte = AtomicU8::from_ptr(from.add(index)).load(Relaxed);
        }
    }
}

/// Writes global memory that other host threads may be reading, and says whether it changed.
///
/// # Safety
/// `to` must be good for as many bytes as `from` has.
unsafe fn write_racing(to: *mut u8, from: &[u8]) -> bool {
    use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
    from.iter().enumerate().fold(false, |changed, (index, &byte)| {
        // SAFETY: the caller's promise.
        let cell = unsafe { AtomicU8::from_ptr(to.add(index)) };
        let differs = cell.load(Relaxed) != byte;
        cell.store(byte, Relaxed);
        changed | differs
    })
}
