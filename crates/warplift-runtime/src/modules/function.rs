//! A kernel as a program holds it, and what can be asked of its resources and occupancy.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::instance::Function;
use crate::driver::{Dim, Occupancy, Resource, Shape, ffi};
use crate::error::Result;
use crate::{CudaContext, CudaModule, DriverError, LaunchConfig};

/// A kernel of a module, which it keeps loaded.
#[derive(Clone)]
pub struct CudaFunction {
    pub(crate) function: Arc<Function>,
    pub(crate) module: Arc<CudaModule>,
}

impl CudaFunction {
    /// The context that its module is loaded in.
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.module.context
    }

    /// The driver's name for the kernel.
    ///
    /// # Safety
    /// The handle must not be used after the module is dropped.
    pub unsafe fn cu_function(&self) -> ffi::CUfunction {
        if !self.function.escaped.swap(true, Ordering::Relaxed) {
            self.context().session.faults.add_untracked(self.function.entry);
        }
        self.function.handle as ffi::CUfunction
    }

    /// The most threads that a block of it can have, given its launch bounds and its registers.
    pub fn max_threads_per_block(&self) -> Result<u32, DriverError> {
        self.resource(Resource::MaxThreads)
    }

    /// The size of its shared arrays and tiles.
    pub fn static_shared_memory_bytes(&self) -> Result<u32, DriverError> {
        Ok(self.function.fixed_shared())
    }

    /// The present limit on its dynamic shared memory, which launches raise as they need.
    pub fn max_dynamic_shared_memory_bytes(&self) -> Result<u32, DriverError> {
        let limit = self.function.dynamic_shared.load(Ordering::Acquire);
        Ok(limit.saturating_sub(self.function.tile_bytes))
    }

    /// The shape of cluster that it was compiled for, if any.
    pub fn required_cluster_dimensions(&self) -> Result<Option<(u32, u32, u32)>, DriverError> {
        Ok(self.function.needs.cluster)
    }

    /// The registers of each thread. The simulator asks `ptxas`, and without one warns and gives 0.
    pub fn num_registers(&self) -> Result<u32, DriverError> {
        self.resource(Resource::Registers)
    }

    /// The local memory of each thread. The simulator gives what the PTX declares, with no spills.
    pub fn local_size_bytes(&self) -> Result<u32, DriverError> {
        self.resource(Resource::LocalBytes)
    }

    /// The constant memory that it uses.
    pub fn const_size_bytes(&self) -> Result<u32, DriverError> {
        self.resource(Resource::ConstantBytes)
    }

    /// How many such blocks one multiprocessor holds at once.
    pub fn max_active_blocks_per_multiprocessor(
        &self,
        block_threads: u32,
        dynamic_shared: u32,
    ) -> Result<u32, DriverError> {
        let block = (block_threads, 1, 1);
        self.occupancy(Occupancy::BlocksPerMultiprocessor, (1, 1, 1), block, dynamic_shared, None)
    }

    /// The block size that keeps the most threads on a multiprocessor, and the largest such, with
    /// the number of those blocks that fills the device.
    pub fn max_potential_block_size(&self, dynamic_shared: u32) -> Result<(u32, u32), DriverError> {
        let most = self.max_threads_per_block()?;
        self.module.instance.allow_dynamic_shared(&self.function, dynamic_shared)?;
        let (mut best, mut blocks) = (0, 0);
        for threads in (1..=most.div_ceil(32)).map(|warps| most.min(warps * 32)) {
            let resident = self.max_active_blocks_per_multiprocessor(threads, dynamic_shared)?;
            if threads * resident >= best * blocks {
                (best, blocks) = (threads, resident);
            }
        }
        Ok((best, blocks * self.context().multiprocessor_count()?))
    }

    /// The most blocks that a cluster of such a launch can have.
    pub fn max_potential_cluster_size(
        &self,
        grid_dim: (u32, u32, u32),
        block_dim: (u32, u32, u32),
        dynamic_shared: u32,
    ) -> Result<u32, DriverError> {
        self.occupancy(Occupancy::LargestCluster, grid_dim, block_dim, dynamic_shared, None)
    }

    /// How many such clusters the device holds at once.
    pub fn max_active_clusters(
        &self,
        grid_dim: (u32, u32, u32),
        block_dim: (u32, u32, u32),
        dynamic_shared: u32,
        cluster_dim: (u32, u32, u32),
    ) -> Result<u32, DriverError> {
        let what = Occupancy::ActiveClusters;
        self.occupancy(what, grid_dim, block_dim, dynamic_shared, Some(cluster_dim))
    }

    fn resource(&self, resource: Resource) -> Result<u32> {
        // SAFETY: `self` keeps the module loaded.
        self.context()
            .session
            .call(|driver| unsafe { driver.resource(self.function.handle, resource) })
    }

    fn occupancy(
        &self,
        what: Occupancy,
        grid_dim: Dim,
        block_dim: Dim,
        shared_mem_bytes: u32,
        cluster: Option<Dim>,
    ) -> Result<u32> {
        let config = LaunchConfig { grid_dim, block_dim, shared_mem_bytes };
        let shape = self.function.with_tiles(Shape::new(config, cluster, false));
        self.module.instance.allow_dynamic_shared(&self.function, 0)?;
        // SAFETY: `self` keeps the module loaded.
        self.context()
            .session
            .call(|driver| unsafe { driver.occupancy(self.function.handle, what, &shape) })
    }
}

impl fmt::Debug for CudaFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CudaFunction").field(&self.function.entry).finish()
    }
}
