//! Times candidates on the caller's own buffers, and leaves those as they were.

use std::time::{Duration, Instant};

use super::recording::Recording;
use crate::driver::{Transfer, code, ffi};
use crate::error::Result;
use crate::{CudaEvent, CudaGraph, CudaStream, DeviceBuffer};

/// Each round runs every candidate once, so that a change of clock speed favours none.
const FEWEST_ROUNDS: usize = 2;
const MOST_ROUNDS: usize = 10;
/// No more than the fewest rounds start after this long.
const BUDGET: Duration = Duration::from_millis(250);
/// A candidate must beat those before it by this factor, so that noise seldom changes the winner.
const MARGIN: f32 = 1.02;
/// About the largest L2 cache. Filling this much evicts it, and keeps the device busy while the host
/// queues the run, whose time would otherwise include the host's.
const FLUSHED_BYTES: usize = 128 << 20;

/// The index of the fastest candidate, or why they can't be timed.
pub(super) fn fastest(
    stream: &CudaStream,
    recordings: &[Recording],
) -> Result<Result<usize, String>> {
    if let Some(effect) = recordings.iter().find_map(Recording::lasting_effect) {
        return Ok(Err(effect));
    }
    let written = |own: &Recording| own.graph.resources.written.iter().map(|range| range.1).sum();
    let most_written = recordings.iter().map(written).max().unwrap_or(0);
    let bench = match Bench::new(stream, most_written) {
        Err(error) if error.0 == code::OUT_OF_MEMORY => {
            return Ok(Err(format!("there is no room to copy the {most_written} bytes it writes")));
        }
        bench => bench?,
    };
    let mut best = vec![f32::INFINITY; recordings.len()];
    let start = Instant::now();
    for _ in (0..MOST_ROUNDS).take_while(|&done| done < FEWEST_ROUNDS || start.elapsed() < BUDGET) {
        for (recording, best) in recordings.iter().zip(&mut best) {
            *best = best.min(bench.time(&recording.graph)?);
        }
    }
    Ok(Ok(recordings[winner(&best)].index))
}

/// The first of some times that is as good as the least.
fn winner(times: &[f32]) -> usize {
    let least = times.iter().copied().fold(f32::INFINITY, f32::min);
    times.iter().position(|&time| time <= least * MARGIN).unwrap_or(0)
}

struct Bench<'a> {
    stream: &'a CudaStream,
    /// It has room for all that any one candidate writes.
    saved: DeviceBuffer<u8>,
    flushed: DeviceBuffer<u8>,
    events: [CudaEvent; 2],
}

impl<'a> Bench<'a> {
    fn new(stream: &'a CudaStream, most_written: usize) -> Result<Self> {
        let context = stream.context();
        let saved = DeviceBuffer::zeroed(stream, most_written)?;
        let (free, _) = context.memory_info()?;
        let flushed = DeviceBuffer::zeroed(stream, FLUSHED_BYTES.min(free / 8))?;
        let event = || context.new_event(Some(ffi::CUevent_flags_enum_CU_EVENT_DEFAULT));
        Ok(Self { stream, saved, flushed, events: [event()?, event()?] })
    }

    /// The milliseconds of one run. To other streams the copy, the run and its undoing are one step.
    fn time(&self, graph: &CudaGraph) -> Result<f32> {
        let (queue, [start, end]) = (&self.stream.queue, &self.events);
        let copy_all = |direction: fn(u64, u64) -> Transfer| {
            let mut saved = self.saved.cu_deviceptr();
            graph.resources.written.iter().try_for_each(|&(address, bytes)| {
                let transfer = direction(address, saved);
                saved += bytes as u64;
                // SAFETY: the graph holds the range, whose uses are in order. `saved` is large enough,
                // is used on no other stream, and waits for this one when it is dropped.
                unsafe { queue.transfer(transfer, bytes) }
            })
        };
        graph.in_order(queue, || {
            copy_all(|from, to| Transfer::Copy { to, from })?;
            let flush = Transfer::Fill { to: self.flushed.cu_deviceptr(), byte: 0 };
            // SAFETY: as for `saved`.
            unsafe { queue.transfer(flush, self.flushed.len()) }?;
            start.record(self.stream)?;
            // SAFETY: it is in order.
            let ran = unsafe { graph.replay(queue) }.and_then(|()| end.record(self.stream));
            ran.and(copy_all(|to, from| Transfer::Copy { to, from }))
        })?;
        start.elapsed_ms(end)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_later_candidate_must_be_clearly_faster() {
        assert_eq!(super::winner(&[1.0, 0.99, 2.0]), 0);
        assert_eq!(super::winner(&[1.0, 0.91, 0.9]), 1);
    }
}
