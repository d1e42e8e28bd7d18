//! The sizes of a launch, and a device's limits on them.

/// Sizes along x, y and z.
pub(crate) type Dim = (u32, u32, u32);

/// The sizes of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchConfig {
    /// How many blocks there are along x, y and z.
    pub grid_dim: (u32, u32, u32),
    /// How many threads a block has along x, y and z.
    pub block_dim: (u32, u32, u32),
    /// Each block's dynamic shared memory, in bytes.
    pub shared_mem_bytes: u32,
}

/// The product of three sizes, or `u64::MAX` if that overflows.
pub(crate) fn volume((x, y, z): Dim) -> u64 {
    (u64::from(x) * u64::from(y)).saturating_mul(z.into())
}

impl LaunchConfig {
    /// A row of 256-thread blocks with a thread for each of `n` elements. It has at least one
    /// block, since a device refuses an empty grid.
    pub const fn for_num_elems(n: u32) -> Self {
        const THREADS: u32 = 256;
        let blocks = if n == 0 { 1 } else { n.div_ceil(THREADS) };
        Self { grid_dim: (blocks, 1, 1), block_dim: (THREADS, 1, 1), shared_mem_bytes: 0 }
    }

    /// The threads in one block.
    pub(crate) fn threads(&self) -> u64 {
        volume(self.block_dim)
    }
}

/// Everything about a launch but its kernel and arguments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub config: LaunchConfig,
    pub cluster: Option<Dim>,
    pub cooperative: bool,
    /// Whether it may start before the kernel before it has finished. Its code must wait for that.
    pub dependent: bool,
}

impl Shape {
    pub fn new(config: LaunchConfig, cluster: Option<Dim>, cooperative: bool) -> Self {
        Self { config, cluster, cooperative, dependent: false }
    }
}

/// The largest launch that a device takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceLaunchLimits {
    pub(crate) threads: u32,
    pub(crate) block: Dim,
    pub(crate) grid: Dim,
    pub(crate) shared_memory: u32,
}

impl DeviceLaunchLimits {
    /// Whether no axis of the grid or the block is too long.
    pub(super) fn allow(&self, config: &LaunchConfig) -> bool {
        let fits = |(x, y, z): Dim, most: Dim| x <= most.0 && y <= most.1 && z <= most.2;
        fits(config.grid_dim, self.grid) && fits(config.block_dim, self.block)
    }

    /// The most threads in a block.
    pub const fn max_threads_per_block(&self) -> u32 {
        self.threads
    }

    /// The most threads along each axis of a block.
    pub const fn max_block_dim(&self) -> (u32, u32, u32) {
        self.block
    }

    /// The most blocks along each axis of a grid.
    pub const fn max_grid_dim(&self) -> (u32, u32, u32) {
        self.grid
    }

    /// The most shared memory that a block can have before its kernel's limit is raised.
    pub const fn max_shared_memory_per_block(&self) -> u32 {
        self.shared_memory
    }
}
