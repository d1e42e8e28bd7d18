//! Ways to choose an operation's stream.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::device_operation::OutputOf;
use super::{DeviceError, DeviceFuture, DeviceOperation, ExecutionContext};
use crate::{CudaContext, CudaStream};

/// Chooses streams. A stream is itself the policy that always chooses it.
pub trait SchedulingPolicy: Sync {
    /// The stream for the next operation.
    fn next_stream(&self) -> Result<Arc<CudaStream>, DeviceError>;

    /// The future of an operation on the next stream.
    fn schedule<Op: DeviceOperation>(
        &self,
        op: Op,
    ) -> Result<DeviceFuture<OutputOf<Op>, Op>, DeviceError> {
        Ok(DeviceFuture::on(op, ExecutionContext::new(self.next_stream()?)))
    }

    /// Runs an operation on the next stream, and waits.
    fn sync<Op: DeviceOperation>(&self, op: Op) -> Result<OutputOf<Op>, DeviceError> {
        op.sync_on(&self.next_stream()?)
    }
}

impl SchedulingPolicy for Arc<CudaStream> {
    fn next_stream(&self) -> Result<Self, DeviceError> {
        Ok(self.clone())
    }
}

/// Cycles through some streams, so that operations overlap.
#[derive(Debug)]
pub struct StreamPoolRoundRobin {
    streams: Vec<Arc<CudaStream>>,
    next: AtomicUsize,
}

impl StreamPoolRoundRobin {
    /// A pool of `count` new streams, which must be at least one.
    pub fn with_streams(ctx: &Arc<CudaContext>, count: usize) -> Result<Self, DeviceError> {
        if count == 0 {
            return Err(DeviceError::Scheduling("a pool needs at least one stream".into()));
        }
        let streams = (0..count).map(|_| ctx.new_stream()).collect::<Result<_, _>>()?;
        Ok(Self { streams, next: AtomicUsize::new(0) })
    }
}

impl SchedulingPolicy for StreamPoolRoundRobin {
    fn next_stream(&self) -> Result<Arc<CudaStream>, DeviceError> {
        Ok(self.streams[self.next.fetch_add(1, Relaxed) % self.streams.len()].clone())
    }
}
