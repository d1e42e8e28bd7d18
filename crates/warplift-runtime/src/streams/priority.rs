//! Stream priorities, which choose the kernel that a GPU starts next when several are ready.

use std::sync::Arc;

use super::queue::Queue;
use crate::{CudaContext, CudaStream, DriverError};

/// `CU_STREAM_NON_BLOCKING`, which every stream of ours is.
const NON_BLOCKING: u32 = 1;

/// The priorities that a device's streams can have. A smaller number is a higher priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamPriorityRange {
    least: i32,
    greatest: i32,
}

impl StreamPriorityRange {
    /// The lowest priority, which is the largest number.
    pub fn least(&self) -> i32 {
        self.least
    }

    /// The highest priority, which is the smallest number.
    pub fn greatest(&self) -> i32 {
        self.greatest
    }

    /// Whether there is more than one priority. OpenCL has only 0.
    pub fn is_supported(&self) -> bool {
        self.greatest < self.least
    }

    /// Whether a stream can have this priority.
    pub fn contains(&self, priority: i32) -> bool {
        self.clamp(priority) == priority
    }

    /// The priority that a stream gets if it asks for this one.
    pub fn clamp(&self, priority: i32) -> i32 {
        priority.max(self.greatest).min(self.least)
    }
}

impl CudaContext {
    /// The priorities that this device's streams can have.
    pub fn stream_priority_range(&self) -> Result<StreamPriorityRange, DriverError> {
        let (least, greatest) = self.session.call(|driver| driver.priority_range())?;
        Ok(StreamPriorityRange { least, greatest })
    }

    /// As [`new_stream`](Self::new_stream), with the nearest priority that the device has. A GPU
    /// starts the blocks of a higher priority first, but interrupts none that is running.
    ///
    /// ```no_run
    /// # let context = warplift_runtime::CudaContext::new(0)?;
    /// let highest = context.stream_priority_range()?.greatest();
    /// let urgent = context.new_stream_with_priority(highest)?;
    /// assert_eq!(urgent.priority()?, highest);
    /// # Ok::<(), warplift_runtime::DriverError>(())
    /// ```
    pub fn new_stream_with_priority(
        self: &Arc<Self>,
        priority: i32,
    ) -> Result<Arc<CudaStream>, DriverError> {
        let handle =
            self.session.call(|driver| driver.create_stream_with(NON_BLOCKING, priority))?;
        Ok(CudaStream::new(self, Queue::new(&self.session, handle)))
    }
}

impl CudaStream {
    /// Its priority, which is 0 unless it was [given one](CudaContext::new_stream_with_priority).
    pub fn priority(&self) -> Result<i32, DriverError> {
        // SAFETY: the stream is borrowed.
        self.queue.session.call(|driver| unsafe { driver.priority(self.queue.handle) })
    }
}
