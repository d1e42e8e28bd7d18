//! The limits of the GPU that a device emulates.

/// The architecture and limits of a simulated GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// The compute capability as one number: 90 is sm_90.
    pub architecture: u32,
    /// Streaming multiprocessors. With the limits below, this sets how many blocks can be resident.
    pub multiprocessors: u32,
    /// Bytes of global memory.
    pub total_memory: u64,
    /// The largest grid, in blocks.
    pub max_grid: [u32; 3],
    /// The largest block, in threads.
    pub max_block: [u32; 3],
    /// The most threads in one block.
    pub max_threads_per_block: u32,
    /// The most threads resident on one multiprocessor.
    pub max_threads_per_multiprocessor: u32,
    /// The most blocks resident on one multiprocessor.
    pub max_blocks_per_multiprocessor: u32,
    /// Bytes of shared memory that a block gets without opting in to more.
    pub shared_per_block: u32,
    /// Bytes of shared memory that a block can opt in to.
    pub shared_per_block_opt_in: u32,
    /// Bytes of `.const` variables in one module.
    pub constant_memory: u32,
    /// Bytes of parameters of one kernel.
    pub max_parameter_bytes: u32,
    /// The assembler that counts a kernel's registers. Without one, they limit nothing.
    pub ptxas: Option<std::path::PathBuf>,
}

/// Architecture, multiprocessors, their threads and blocks, and opt-in shared memory in KiB.
const ARCHITECTURES: [(u32, u32, u32, u32, u32); 11] = [
    (75, 40, 1024, 16, 64),
    (80, 108, 2048, 32, 163),
    (86, 84, 1536, 16, 99),
    (87, 16, 1536, 16, 163),
    (89, 128, 1536, 24, 99),
    (90, 132, 2048, 32, 227),
    (100, 148, 2048, 32, 227),
    (103, 148, 2048, 32, 227),
    (110, 20, 1536, 24, 227),
    (120, 170, 1536, 24, 99),
    (121, 48, 1536, 24, 99),
];

impl Properties {
    /// The architectures that [`of`](Self::of) knows.
    pub fn architectures() -> impl Iterator<Item = u32> {
        ARCHITECTURES.iter().map(|row| row.0)
    }

    /// A typical GPU of `architecture`, such as 80 for sm_80.
    pub fn of(architecture: u32) -> Option<Self> {
        let &(_, multiprocessors, threads, blocks, shared) =
            ARCHITECTURES.iter().find(|row| row.0 == architecture)?;
        Some(Self {
            architecture,
            multiprocessors,
            total_memory: 16 << 30,
            max_grid: [i32::MAX as u32, 65535, 65535],
            max_block: [1024, 1024, 64],
            max_threads_per_block: 1024,
            max_threads_per_multiprocessor: threads,
            max_blocks_per_multiprocessor: blocks,
            shared_per_block: 48 << 10,
            shared_per_block_opt_in: shared << 10,
            constant_memory: 64 << 10,
            max_parameter_bytes: 32764,
            ptxas: None,
        })
    }

    /// Whether blocks can form clusters.
    pub fn has_clusters(&self) -> bool {
        self.architecture >= 90
    }

    /// How many blocks of this many threads and shared bytes one multiprocessor holds at once.
    pub fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> u32 {
        let by_threads = self.max_threads_per_multiprocessor / 32 / threads.div_ceil(32).max(1);
        let by_shared = self.shared_per_block_opt_in / shared_bytes.max(1);
        self.max_blocks_per_multiprocessor.min(by_threads).min(by_shared)
    }
}

impl Default for Properties {
    fn default() -> Self {
        Self::of(90).expect("sm_90 is in the table")
    }
}
