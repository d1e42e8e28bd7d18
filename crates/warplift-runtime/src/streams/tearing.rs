//! Keeps a value that a fault has left half written, such as an enum with another variant's payload,
//! from ever being read.
//!
//! A buffer of such values remembers the stream that last wrote it. A later use first learns that
//! the stream got through, unless a fault would have stopped that use too.

use std::sync::Arc;

use super::ordering::Access;
use super::queue::Queue;
use crate::error::Result;

/// Whether a buffer's elements may be torn.
#[derive(Default)]
pub(crate) struct Tearing {
    /// Whether a mix of two valid elements can be invalid.
    is_possible: bool,
    /// The stream of the latest write, until that is known to have finished.
    writer: Option<Arc<Queue>>,
}

impl Tearing {
    pub fn new(is_possible: bool) -> Self {
        Self { is_possible, writer: None }
    }

    pub fn is_possible(&self) -> bool {
        self.is_possible
    }

    /// Waits for the latest write. A fault is final, so once this has failed, it always does.
    pub fn rule_out(&mut self) -> Result<()> {
        self.writer.as_ref().map_or(Ok(()), |writer| writer.synchronize())?;
        self.writer = None;
        Ok(())
    }

    /// Fails unless the next work on `queue` will either find whole elements, or never run.
    #[inline]
    pub fn admit(&mut self, queue: &Arc<Queue>, access: Access) -> Result<()> {
        if !self.is_possible {
            return Ok(());
        }
        let session = &queue.session;
        let fails_together = |writer: &Arc<Queue>| {
            Arc::ptr_eq(&writer.session, session) && session.provider.capabilities.stops_at_fault
        };
        if !self.writer.as_ref().is_some_and(fails_together) {
            self.rule_out()?;
        }
        if access == Access::Write {
            self.writer = Some(queue.clone());
        }
        Ok(())
    }
}
