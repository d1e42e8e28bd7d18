//! Works out the shape of a safe launch that was given none.

use std::sync::Arc;

use warplift_device::__private::Unit;
use warplift_device::{Owners, PerThread, warp};

use super::LaunchContractError::{self, *};
use super::arguments::Arg;
use super::typed::Kernel;
use super::{KernelLaunchConfig, LaunchConfig, outputs};
use crate::modules::instance::Function;
use crate::{CudaFunction, CudaModule};

/// Asks a safe launch to take its shape from its outputs, so that each part of each has an owner.
///
/// The block is the one in the kernel's `#[launch_contract]`. Without that, a kernel with shared
/// memory gets the threads of its `#[launch_bounds]`, or else 256. Any other gets the size that keeps
/// the most threads on a multiprocessor.
///
/// ```
/// # use warplift_runtime::{Auto, LaunchConfig, LaunchShape};
/// # fn launch(_: impl LaunchShape) {}
/// launch(Auto); // From the outputs.
/// launch(1000); // At least 1,000 threads.
/// launch([480, 640]); // At least 480 threads along y, and 640 along x.
/// launch(LaunchConfig { grid_dim: (4, 1, 1), block_dim: (64, 1, 1), shared_mem_bytes: 0 });
/// ```
///
/// A block that is chosen by occupancy has at most 256 threads. One with shared memory has the same size on
/// every device. In several dimensions a block is about a warp wide, as in 32 by 8. The grid is rounded up
/// to whole clusters, and has a block even if there is nothing to do. The dynamic shared memory is the least
/// that the contract allows.
///
/// `Auto` is refused if the kernel has no output. Where blocks own one output and threads own another, as
/// with partial sums, the kernel needs a contract with a `block`, and the blocks' output needs a part for
/// every block. Likewise, an output that warps own needs a part for every warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Auto;

/// What a safe launch takes for its shape: [`Auto`], a least number of threads, or a [`LaunchConfig`].
///
/// A number is a `usize`, or an array of up to three whose last is along x. It is rounded up to
/// whole blocks, which are chosen as for `Auto`, so the kernel must test its position.
///
/// ```
/// use warplift_runtime::LaunchShape;
///
/// fn one_thread_for_each_pixel(height: usize, width: usize) -> impl LaunchShape {
///     [height, width]
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the shape of a launch",
    note = "pass `Auto`, a number of threads as a `usize` or an array of them, or a `LaunchConfig`"
)]
pub trait LaunchShape {
    #[doc(hidden)]
    fn __request(self) -> Request;
}

/// A [`LaunchShape`] as a value.
#[derive(Clone, Copy, Debug)]
pub enum Request {
    Exact(LaunchConfig),
    Threads(Owners),
    Outputs,
}

macro_rules! requests {
    ($([$($generics:tt)*] $ty:ty: |$shape:pat_param| $request:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> LaunchShape for $ty {
            #[inline]
            fn __request(self) -> Request {
                let $shape = self;
                $request
            }
        }
    )*};
}

requests! {
    [] Auto: |_| Request::Outputs;
    [] LaunchConfig: |config| Request::Exact(config);
    [C: KernelLaunchConfig] C: |config| Request::Exact(config.into());
    [] usize: |threads| [threads].__request();
    [] [usize; 1]: |[x]| Request::Threads(Owners::new::<PerThread>(&[x]));
    [] [usize; 2]: |[y, x]| Request::Threads(Owners::new::<PerThread>(&[x, y]));
    [] [usize; 3]: |[z, y, x]| Request::Threads(Owners::new::<PerThread>(&[x, y, z]));
}

/// The threads of a block, unless something speaks for fewer. No larger block keeps more threads
/// on a multiprocessor, and this one fits there with any number of registers.
const USUAL_THREADS: u32 = 256;
const LANES: usize = warp::SIZE as usize;

impl Request {
    /// The shape that it stands for. The launch checks that as it does any other.
    #[inline]
    pub(super) fn resolve(
        self,
        kernel: &Kernel,
        module: &Arc<CudaModule>,
        function: &Arc<Function>,
        args: &[Arg<'_>],
    ) -> Result<LaunchConfig, LaunchContractError> {
        let need = match self {
            Self::Exact(config) => return Ok(config),
            Self::Threads(owners) => Need::of(owners),
            Self::Outputs => Need::of_outputs(kernel, args)?,
        };
        let limits = module.instance.session.properties.limits;
        let block = match kernel.contract.block() {
            Some(exact) => exact.map(|size| size as usize),
            None if need.is_alone => need.threads,
            None => {
                let threads = block_threads(kernel, module, function)? as usize;
                need.block(threads, limits.block.into(), limits.grid.into())
            }
        };
        let clusters = kernel.contract.cluster().unwrap_or([1; 3]);
        let grid = need.grid(block);
        // A size that is too large stays so, and the launch's checks name it.
        let narrow = |size: usize| u32::try_from(size).unwrap_or(u32::MAX);
        let whole = |axis: usize| grid[axis].checked_next_multiple_of(clusters[axis] as usize);
        Ok(LaunchConfig {
            grid_dim: [0, 1, 2].map(|axis| whole(axis).map_or(u32::MAX, narrow)).into(),
            block_dim: block.map(narrow).into(),
            shared_mem_bytes: kernel.contract.dynamic_shared[0],
        })
    }
}

/// The threads in a block of a kernel that has no exact one.
fn block_threads(
    kernel: &Kernel,
    module: &Arc<CudaModule>,
    function: &Arc<Function>,
) -> Result<u32, LaunchContractError> {
    if let Some(&known) = function.auto_threads.get() {
        return Ok(known);
    }
    let lanes = module.instance.session.properties.subgroup_size;
    let most = function.needs.max_threads;
    let bound = kernel.contract.bounds.max_threads;
    let shares_memory = function.needs.static_shared != 0 || kernel.contract.dynamic_shared[1] != 0;
    let mut best = if shares_memory && bound != 0 { bound } else { USUAL_THREADS.min(most) };
    if bound != 0 {
        best = best.min(bound);
    }
    // Threads that share memory may count on the block's size, so it is the same on every device.
    if !shares_memory && best > lanes {
        let held = CudaFunction { function: function.clone(), module: module.clone() };
        let largest = best - best % lanes;
        let mut most_resident = 0;
        for threads in [largest, 128, 64].into_iter().filter(|&threads| threads <= largest) {
            let resident = threads * held.max_active_blocks_per_multiprocessor(threads, 0)?;
            if resident > most_resident {
                (best, most_resident) = (threads, resident);
            }
        }
    }
    Ok(*function.auto_threads.get_or_init(|| best))
}

/// The least that a launch must have along x, y and z.
#[derive(Clone, Copy, Debug, Default)]
struct Need {
    threads: [usize; 3],
    blocks: [usize; 3],
    warps: [usize; 3],
    /// Whether one thread or warp owns a whole output, which allows no others in the launch.
    is_alone: bool,
}

impl Need {
    fn of(Owners { unit, rank, counts }: Owners) -> Self {
        if counts.contains(&0) {
            return Self::default();
        }
        let [x, y, z] = counts;
        let need = Self { is_alone: rank == 0, ..Self::default() };
        match unit {
            Unit::Thread => Self { threads: counts, ..need },
            Unit::Warp => Self { threads: [x.saturating_mul(LANES), y, z], warps: counts, ..need },
            Unit::Block => Self { blocks: counts, ..Self::default() },
        }
    }

    fn of_outputs(own: &Kernel, args: &[Arg<'_>]) -> Result<Self, LaunchContractError> {
        let kernel = own.name;
        let mut all: Option<Self> = None;
        outputs::for_each(
            own,
            args,
            |_| true,
            |parameter, demand| {
                let unsuitable = |reason| UnsuitableOutput { kernel, parameter, reason };
                let one = Self::of(demand.owners.map_err(unsuitable)?);
                let all = all.get_or_insert_default();
                let most = |own: [usize; 3], other: [usize; 3]| {
                    [0, 1, 2].map(|axis| own[axis].max(other[axis]))
                };
                all.threads = most(all.threads, one.threads);
                all.warps = most(all.warps, one.warps);
                all.blocks = most(all.blocks, one.blocks);
                all.is_alone |= one.is_alone;
                Ok(())
            },
        )?;
        let all = all.ok_or(NoOutputs { kernel })?;
        // Owners past the end of their output would drop what they made, such as a partial sum.
        let require_parts = |owners, parts: [usize; 3], threads_in_one| {
            let needed = Self { blocks: [0; 3], ..all }.grid(threads_in_one);
            let are_enough = (0..3).all(|axis| needed[axis] <= parts[axis]);
            are_enough.then_some(()).ok_or(TooFewParts { kernel, owners, parts, needed })
        };
        if all.warps[0] != 0 {
            require_parts("warps", all.warps, [LANES, 1, 1])?;
        }
        if all.threads[0] != 0 && all.blocks[0] != 0 {
            let block = own.contract.block().ok_or(MixedOwners { kernel })?;
            require_parts("blocks", all.blocks, block.map(|size| size as usize))?;
        }
        Ok(all)
    }

    /// Lays at most `threads` out along the axes: a warp along x, so that its accesses coalesce, and
    /// the rest so that the block is compact.
    fn block(&self, threads: usize, largest_block: [u32; 3], largest_grid: [u32; 3]) -> [usize; 3] {
        let mut block = [1; 3];
        let least_x = if self.warps[0] != 0 { LANES } else { 1 };
        let mut grow = |axis: usize, least_x: usize, wants: &dyn Fn(usize) -> bool| {
            let fits = |block: &[usize; 3]| {
                let doubled = block[1] * block[2] * 2;
                doubled * least_x <= threads && block[axis] * 2 <= largest_block[axis] as usize
            };
            while wants(block[axis]) && fits(&block) {
                block[axis] *= 2;
            }
        };
        for axis in [1, 2] {
            // The grid's limits along y and z are low, and a launch that is slow beats one that is refused.
            let blocks = |size: usize| self.threads[axis].div_ceil(size);
            grow(axis, least_x, &|size| blocks(size) > largest_grid[axis] as usize);
        }
        let row = self.threads[0].clamp(least_x, LANES).next_power_of_two();
        grow(2, row, &|size| size < self.threads[2].min(2));
        grow(1, row, &|size| size < self.threads[1]);
        grow(2, row, &|size| size < self.threads[2]);
        block[0] = (threads / (block[1] * block[2])).min(largest_block[0] as usize);
        if block[0] > LANES && block[1] * block[2] > 1 {
            block[0] -= block[0] % LANES;
        }
        block
    }

    /// The blocks that meet it. A device refuses an empty grid, so there is at least one.
    fn grid(&self, block: [usize; 3]) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.threads[axis].div_ceil(block[axis]).max(self.blocks[axis]).max(1))
    }
}

#[cfg(test)]
mod tests {
    use warplift_device::{PerBlock, PerWarp};

    use super::*;

    fn shape(owners: Owners, threads: usize) -> [[usize; 3]; 2] {
        let need = Need::of(owners);
        let block = need.block(threads, [1024, 1024, 64], [u32::MAX >> 1, 65_535, 65_535]);
        [block, need.grid(block)]
    }

    #[test]
    fn blocks_are_compact_and_grids_fit_the_device() {
        let threads = |counts: &[usize]| shape(Owners::new::<PerThread>(counts), 256);
        assert_eq!(threads(&[0]), [[256, 1, 1], [1, 1, 1]]);
        assert_eq!(threads(&[1 << 33]), [[256, 1, 1], [1 << 25, 1, 1]]);
        assert_eq!(threads(&[640, 480]), [[32, 8, 1], [20, 60, 1]]);
        assert_eq!(threads(&[640, 2]), [[128, 2, 1], [5, 1, 1]]);
        assert_eq!(threads(&[3, 1000]), [[4, 64, 1], [1, 16, 1]]);
        assert_eq!(threads(&[64, 64, 64]), [[32, 4, 2], [2, 16, 32]]);
        assert_eq!(threads(&[64, 1, 64]), [[32, 1, 8], [2, 1, 8]]);
        assert_eq!(threads(&[64, 4_000_000]), [[4, 64, 1], [16, 62_500, 1]]);
    }

    #[test]
    fn warps_stay_whole_and_blocks_stay_flat() {
        assert_eq!(shape(Owners::new::<PerWarp>(&[9]), 256), [[256, 1, 1], [2, 1, 1]]);
        assert_eq!(shape(Owners::new::<PerWarp>(&[1, 100]), 96), [[32, 2, 1], [1, 50, 1]]);
        assert_eq!(shape(Owners::new::<PerBlock>(&[5, 7]), 128), [[128, 1, 1], [5, 7, 1]]);
    }
}
