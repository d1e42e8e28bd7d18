//! Where a launch's blocks, threads, shared arrays and parameters lie.

use super::launch::Launch;
use super::observe::Tool;

/// A variable in shared memory. All dynamic ones are one, which has no name.
pub(super) struct SharedArray<'a> {
    pub name: Option<&'a str>,
    pub start: u64,
    pub size: u64,
}

/// The index of the thing that is `number` in order, among `sizes` of them.
fn index(number: u64, sizes: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = sizes.map(u64::from);
    [number % x, number / x % y, number / x / y].map(|index| index as u32)
}

impl Launch {
    /// `%ctaid` of block `rank` of cluster `number`.
    pub(super) fn block_index(&self, number: u64, rank: u32) -> [u32; 3] {
        let cluster = index(number, self.clusters);
        let within = if rank == 0 { [0; 3] } else { index(rank.into(), self.cluster) };
        [0, 1, 2].map(|axis| cluster[axis] * self.cluster[axis] + within[axis])
    }

    /// The indices of a block and of one of its threads, given their places in order.
    pub(super) fn position(&self, block: u64, thread: u64) -> [[u32; 3]; 2] {
        let size = u64::from(self.cluster_size());
        [self.block_index(block / size, (block % size) as u32), index(thread, self.block)]
    }

    pub(super) fn is_sanitized(&self) -> bool {
        self.observation.as_ref().is_some_and(|run| matches!(run.tool, Tool::Sanitize { .. }))
    }

    /// Bytes of shared memory that a block would have on a GPU.
    pub fn requested_shared(&self) -> u32 {
        self.shared_bytes - self.kernel.shared_gaps
    }

    /// How many of its warps a multiprocessor holds, registers aside, and how many it could.
    pub(super) fn resident_warps(&self) -> [u32; 2] {
        let device = self.kernel.program.device.properties();
        let blocks = device.resident_blocks(self.warps * 32, self.requested_shared());
        [blocks * self.warps, device.max_threads_per_multiprocessor / 32]
    }

    pub(super) fn shared_arrays(&self) -> Vec<SharedArray<'_>> {
        let dynamic = self.requested_shared() - self.kernel.static_shared;
        let array = |&(index, start): &(usize, u64)| match &self.kernel.program.variables[index] {
            array if array.is_extern => SharedArray { name: None, start, size: dynamic.into() },
            array => SharedArray { name: Some(&array.name), start, size: array.size },
        };
        self.kernel.shared_addresses.iter().map(array).collect()
    }

    /// The eight bytes of the parameters at `offset`, a multiple of eight.
    pub(super) fn parameter_word(&self, offset: usize) -> u64 {
        let half = |word: usize| u64::from(self.parameters[word / 32].0[word % 32]);
        half(offset / 4) | half(offset / 4 + 1) << 32
    }
}
