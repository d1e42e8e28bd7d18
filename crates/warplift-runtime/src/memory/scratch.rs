//! Scratch memory, which each stream pools so that a steady loop allocates none.
//!
//! A block goes back to the pool as soon as its work is queued, since the next user's work is queued
//! later on the same stream. A capture has a stream of its own, so a graph shares its blocks with
//! nothing else, and keeps them as it does any buffer.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use bytemuck::AnyBitPattern;

use super::allocation::{Allocation, Home};
use super::device_buffer::size_of_array;
use crate::driver::Source;
use crate::error::Result;
use crate::reports::faults::HideErrors;
use crate::streams::ordering::{Access, Tracked, in_order};
use crate::streams::queue::Queue;
use crate::{CudaStream, DeviceBuffer, DeviceRange, DriverError, lock};

const SMALLEST_BLOCK: usize = 4096;

struct Block {
    bytes: Allocation,
    align: usize,
    /// The latest epoch, if it is only lent by [`Scratch::tagged`]. It is 0 until the block is cleared.
    epoch: Option<u32>,
}

struct Pool {
    queue: Arc<Queue>,
    idle: Mutex<Vec<Block>>,
}

impl Pool {
    fn of(stream: &CudaStream) -> &Self {
        let new = || Box::new(Self { queue: stream.queue.clone(), idle: Mutex::default() }) as _;
        stream.scratch.get_or_init(new).downcast_ref().expect("only this file sets it")
    }

    /// Frees a block after the stream's work, without waiting for that.
    fn release(&self, block: Block) -> Result<()> {
        if self.queue.capture.is_some() { Ok(()) } else { block.bytes.release_on(&self.queue) }
    }

    fn trim(&self) -> Result<()> {
        let idle = std::mem::take(&mut *lock(&self.idle));
        idle.into_iter().try_for_each(|block| self.release(block))
    }

    /// The smallest idle block that fits. Failing that, a new one replaces the largest, so that a pool
    /// never has more blocks than were once in use together.
    fn take(&self, stream: &CudaStream, bytes: usize, align: usize, tagged: bool) -> Result<Block> {
        let queue = &self.queue;
        let mut idle = lock(&self.idle);
        let alike = (0..idle.len()).filter(|&at| idle[at].epoch.is_some() == tagged);
        let fits = |block: &Block| block.bytes.len >= bytes && block.align >= align;
        let rank = |&at: &usize| (!fits(&idle[at]), idle[at].bytes.len.abs_diff(bytes));
        let nearest = alike.min_by_key(rank).map(|at| idle.swap_remove(at));
        drop(idle);
        match nearest {
            Some(block) if fits(&block) => return Ok(block),
            Some(block) => self.release(block)?,
            None => {}
        }
        queue.require_usable()?;
        let size = (bytes + bytes / 8).next_multiple_of(SMALLEST_BLOCK).max(SMALLEST_BLOCK);
        let source =
            if stream.is_capturing() { Source::Device } else { Source::Pool(queue.handle) };
        let align = align.max(crate::driver::ALIGNMENT);
        let address = queue.session.allocate(size, align, source)?;
        queue.session.allow_padding(address);
        let context = stream.context().clone();
        let bytes = Allocation::new(address, size, size, source, context, Home::default());
        in_order(queue, [Some((&bytes, Access::Write))], || Ok(()))?;
        lock(bytes.users()).is_pooled = queue.capture.is_none();
        Ok(Block { bytes, align, epoch: tagged.then_some(0) })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let _hidden = HideErrors::begin();
        // A block that can't be released in order is dropped, which waits.
        let _ = self.trim();
    }
}

impl CudaStream {
    /// Borrows `len` elements of temporary memory for work on this stream. They hold whatever their last
    /// user left. The stream keeps the memory for its next borrower, so a steady loop allocates none.
    ///
    /// ```no_run
    /// # use warplift_runtime::{CudaStream, DeviceBuffer, DriverError};
    /// # fn example(stream: &CudaStream, values: &DeviceBuffer<f32>) -> Result<(), DriverError> {
    /// let mut partial_sums = stream.scratch::<f32>(values.len() / 256)?;
    /// partial_sums.zero_async(stream)?;
    /// # Ok(()) }
    /// ```
    pub fn scratch<T: AnyBitPattern>(&self, len: usize) -> Result<Scratch<'_, T>, DriverError> {
        // SAFETY: any bytes are a `T`.
        unsafe { Scratch::new(self, len) }
    }

    /// Frees the scratch memory that parallel iterators and algorithms have left on this stream for
    /// their next call. Dropping the stream does so too.
    pub fn trim_scratch(&self) -> Result<(), DriverError> {
        Pool::of(self).trim()
    }
}

/// Elements on loan from [`CudaStream::scratch`]. It may be dropped as soon as its work is queued. A graph
/// can use only what was borrowed from its own capture's stream.
pub struct Scratch<'a, T> {
    elements: DeviceBuffer<T>,
    block: Option<Block>,
    pool: &'a Pool,
}

impl<'a, T> Scratch<'a, T> {
    /// Room for `len` elements.
    ///
    /// # Safety
    /// It holds any bytes, so no element may be used before it is written. On AMD and OpenCL, a launch
    /// also runs after an earlier one has panicked and left some unwritten.
    #[doc(hidden)]
    pub unsafe fn new(stream: &'a CudaStream, len: usize) -> Result<Self, DriverError> {
        Self::take(stream, len, false)
    }

    fn take(stream: &'a CudaStream, len: usize, tagged: bool) -> Result<Self> {
        let pool = Pool::of(stream);
        let block = pool.take(stream, size_of_array::<T>(len)?, align_of::<T>(), tagged)?;
        let elements = DeviceBuffer::typed(block.bytes.part(0..len, size_of::<T>()));
        Ok(Self { elements, block: Some(block), pool })
    }
}

impl<'a> Scratch<'a, u64> {
    /// `len` words for one launch, and an epoch from 1 to `last_epoch`. Each word is zero, or was written
    /// by a launch with a lower epoch. So a launch that tags its words with its epoch need not clear them.
    #[doc(hidden)]
    pub fn tagged(
        stream: &'a CudaStream,
        len: usize,
        last_epoch: u32,
    ) -> Result<(Self, u32), DriverError> {
        let mut words = Self::take(stream, len, true)?;
        let block = words.block.as_mut().expect("it is taken only on drop");
        let latest = block.epoch.filter(|&latest| latest < last_epoch).unwrap_or(0);
        if latest == 0 {
            DeviceRange::<u8>::over_mut(&mut block.bytes).zero_bytes(stream)?;
        }
        block.epoch = Some(latest + 1);
        Ok((words, latest + 1))
    }
}

impl<T> Drop for Scratch<'_, T> {
    fn drop(&mut self) {
        lock(&self.pool.idle).extend(self.block.take());
    }
}

impl<T> Deref for Scratch<'_, T> {
    type Target = DeviceRange<T>;

    fn deref(&self) -> &DeviceRange<T> {
        &self.elements
    }
}

impl<T> DerefMut for Scratch<'_, T> {
    fn deref_mut(&mut self) -> &mut DeviceRange<T> {
        &mut self.elements
    }
}

#[cfg(all(test, feature = "sim"))]
mod tests {
    use super::*;
    use crate::CudaContext;

    fn room(stream: &CudaStream, len: usize) -> Scratch<'_, u32> {
        // SAFETY: no element is used.
        unsafe { Scratch::new(stream, len) }.unwrap()
    }

    #[test]
    fn a_block_is_lent_once_at_a_time_and_then_again() -> Result<()> {
        let context = CudaContext::new(0)?;
        let stream = context.default_stream();
        let addresses = || {
            let (small, large) = (room(&stream, 1), room(&stream, 100_000));
            [small.cu_deviceptr(), large.cu_deviceptr()]
        };
        let first = addresses();
        assert_ne!(first[0], first[1]);
        assert_eq!(addresses(), first);
        assert!(!first.contains(&room(&*context.new_stream()?, 1).cu_deviceptr()));
        for len in [200_000, 400_000, 800_000] {
            room(&stream, len);
        }
        assert_eq!(lock(&Pool::of(&stream).idle).len(), 2);
        stream.trim_scratch()?;
        assert!(lock(&Pool::of(&stream).idle).is_empty());
        Ok(())
    }

    #[test]
    fn a_pool_does_not_keep_its_context_alive() -> Result<()> {
        let stream = CudaContext::new(0)?.default_stream();
        room(&stream, 1);
        let context = Arc::downgrade(stream.context());
        drop(stream);
        assert_eq!(context.strong_count(), 0);
        Ok(())
    }

    #[test]
    fn tagged_words_are_cleared_before_an_epoch_comes_again() -> Result<()> {
        let stream = CudaContext::new(0)?.default_stream();
        Scratch::tagged(&stream, 1, 3)?.0.copy_from_host(&stream, &[7])?;
        for expected in [(7, 2), (7, 3), (0, 1)] {
            let (words, epoch) = Scratch::tagged(&stream, 1, 3)?;
            assert_eq!((words.to_host_vec(&stream)?[0], epoch), expected);
        }
        Ok(())
    }
}
