//! The shape of a launch, and the checks on its clusters and on a cooperative grid.

use crate::Kernel;
use crate::error::{Result, bail};

/// The most blocks in a cluster that every GPU with clusters allows.
const MAX_CLUSTER: u32 = 8;

/// How a launch's threads are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// The grid, in blocks.
    pub grid: [u32; 3],
    /// A block, in threads.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory for each block.
    pub dynamic_shared_bytes: u32,
    /// A cluster, in blocks. With `None` it is the one that the kernel requires, or one block.
    pub cluster: Option<[u32; 3]>,
    /// Whether all blocks must be resident at once, and get the workspace of a grid's barrier.
    pub cooperative: bool,
    /// Whether it is a programmatic dependent launch. It fails if it could race with the kernel before it.
    pub dependent: bool,
}

impl Shape {
    /// A launch that is not cooperative, and names no cluster.
    pub fn new(grid: [u32; 3], block: [u32; 3], dynamic_shared_bytes: u32) -> Self {
        Self {
            grid,
            block,
            dynamic_shared_bytes,
            cluster: None,
            cooperative: false,
            dependent: false,
        }
    }
}

pub(crate) fn volume(sizes: [u32; 3]) -> u64 {
    sizes.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

impl Kernel {
    /// The `.reqnctapercluster` directive.
    pub fn required_cluster(&self) -> Option<[u32; 3]> {
        self.0.declaration().required_cluster
    }

    /// The most blocks that a cluster of this kernel can have on its device.
    pub fn max_cluster_size(&self) -> u32 {
        let most = if self.0.program.device.properties().has_clusters() { MAX_CLUSTER } else { 1 };
        self.0.declaration().max_cluster.map_or(most, |own| own.min(most))
    }

    /// What a driver gives as the largest cluster: the one that the kernel requires, if any.
    pub fn potential_cluster_size(&self) -> u32 {
        let most = self.max_cluster_size();
        self.required_cluster().map_or(most, |required| volume(required).min(most.into()) as u32)
    }

    /// How many clusters of such a launch the device holds at once.
    pub fn resident_clusters(&self, shape: &Shape) -> Result<u32> {
        let device = self.0.program.device.properties();
        let threads = u32::try_from(volume(shape.block)).unwrap_or(u32::MAX);
        let blocks = self.resident_blocks(threads, shape.dynamic_shared_bytes);
        Ok(blocks.saturating_mul(device.multiprocessors) / volume(self.cluster_of(shape)?) as u32)
    }

    pub(crate) fn cluster_of(&self, shape: &Shape) -> Result<[u32; 3]> {
        let name = &self.0.declaration().name;
        let most = self.max_cluster_size();
        let cluster = match (shape.cluster, self.required_cluster()) {
            (Some(given), Some(required)) if given != required => {
                bail!(InvalidCluster, "`{name}` requires a cluster of {required:?}, not {given:?}")
            }
            (None, None) if self.0.declaration().needs_cluster => {
                bail!(InvalidCluster, "`{name}` must be launched in clusters")
            }
            (given, required) => given.or(required).unwrap_or([1; 3]),
        };
        if !(1..=most.into()).contains(&volume(cluster)) {
            bail!(InvalidCluster, "`{name}`: a cluster has 1 to {most} blocks, not {cluster:?}");
        }
        Ok(cluster)
    }

    /// Makes the checks of a launch's shape, with no launch.
    pub fn check(&self, shape: &Shape) -> Result<()> {
        let name = &self.0.declaration().name;
        let grid = shape.grid;
        self.check_sizes(grid, shape.block, shape.dynamic_shared_bytes)?;
        let cluster = self.cluster_of(shape)?;
        if grid.iter().zip(cluster).any(|(grid, cluster)| grid % cluster != 0) {
            bail!(
                InvalidCluster,
                "`{name}`: clusters of {cluster:?} don't divide the grid {grid:?}"
            );
        }
        if !shape.cooperative {
            return Ok(());
        }
        let (blocks, room) = (volume(grid), u64::from(self.resident_clusters(shape)?));
        let room = room * volume(cluster);
        if blocks > room {
            bail!(
                GridTooLarge,
                "`{name}`: a cooperative grid has {blocks} blocks, and only {room} can be resident"
            );
        }
        Ok(())
    }
}
