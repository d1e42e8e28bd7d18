//! The offsets that cut an output into ragged chunks.
//!
//! A thread can't tell from its own two offsets that no other chunk overlaps its own. So they are
//! all checked on the host, and kept in a buffer that nothing else can write to, not even a graph.

use warplift_device::__private::Boundaries;
use warplift_device::{Chunks, DisjointSlice, Owner, View};

use crate::{CudaStream, DeviceBuffer, DeviceRange, DriverError};

/// Offsets in device memory that never fall, for an output whose space is [`Chunks`].
///
/// ```no_run
/// # use warplift_device::{Chunks, DisjointSlice};
/// # use warplift_runtime::{CudaStream, DeviceBuffer, DriverError, Offsets};
/// # fn example(stream: &CudaStream, mut values: DeviceBuffer<f32>) -> Result<(), DriverError> {
/// let rows = Offsets::from_host(stream, &[0, 3, 3, 10])?;
/// let output: DisjointSlice<f32, Chunks> = rows.cut(values.output());
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Offsets {
    buffer: DeviceBuffer<usize>,
    end: usize,
}

impl Offsets {
    /// Uploads offsets, of which `n + 1` make `n` chunks. It is an error if one is negative or
    /// below the one before. It waits for the stream.
    pub fn from_host<O: Copy + TryInto<usize>>(
        stream: &CudaStream,
        offsets: &[O],
    ) -> Result<Self, DriverError> {
        let mut checked = Vec::with_capacity(offsets.len());
        let mut end = 0;
        for (index, &offset) in offsets.iter().enumerate() {
            let Ok(offset) = offset.try_into() else {
                return Err(DriverError::invalid(format_args!("offset {index} is no valid index")));
            };
            if offset < end {
                return Err(DriverError::invalid(format_args!(
                    "offset {index} is {offset}, which is below the {end} before it, so chunks would overlap"
                )));
            }
            checked.push(offset);
            end = offset;
        }
        Ok(Self { buffer: DeviceBuffer::from_host(stream, &checked)?, end })
    }

    /// As [`from_host`](Self::from_host), for offsets that a kernel made. They pass through the host, so a
    /// graph can't capture this.
    pub fn from_device<O: Copy + TryInto<usize>>(
        stream: &CudaStream,
        offsets: &DeviceRange<O>,
    ) -> Result<Self, DriverError> {
        Self::from_host(stream, &offsets.to_host_vec(stream)?)
    }

    /// The offsets, for a kernel to read.
    pub fn view(&self) -> View<'_, usize> {
        self.buffer.view()
    }

    /// An output in these chunks. A safe launch refuses it if the last offset is past its end.
    pub fn cut<'a, T, By: Owner>(
        &'a self,
        output: DisjointSlice<'a, T>,
    ) -> DisjointSlice<'a, T, Chunks<By>> {
        // SAFETY: they were checked, they never change, and they are borrowed as long as the output is.
        output.with_space(unsafe { Boundaries::new(self.view(), self.end) })
    }
}
