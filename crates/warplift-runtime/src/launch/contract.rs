//! The public view of a kernel's contract, and the proof that one launch meets it.

use std::fmt;
use std::marker::PhantomData;

use warplift_abi::descriptor::Contract;

use super::typed::Kernel;
use super::{KernelLaunchConfig, LaunchConfig, LaunchContractError, check};
use crate::{CudaFunction, CudaStream};

/// What a kernel requires of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockRequirement {
    /// This shape and no other.
    Exact((u32, u32, u32)),
    /// Any shape of at most this many threads.
    MaxThreads(u32),
}

/// How much dynamic shared memory a kernel requires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DynamicSharedMemoryRequirement {
    /// One size.
    Exact {
        /// That size.
        bytes: u32,
        /// The alignment of its start.
        min_alignment: u32,
    },
    /// Any size between two, both included.
    Range {
        /// The least.
        min_bytes: u32,
        /// The most.
        max_bytes: u32,
        /// The alignment of its start.
        min_alignment: u32,
    },
}

/// How large a thread's global coordinates may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CoordinateRequirement {
    /// As large as the device allows.
    #[default]
    Native,
    /// Each fits in a `u32`.
    U32,
}

/// A `#[launch_contract]` as data.
#[derive(Clone, Copy, Debug, Eq)]
pub struct LaunchContractSpec {
    kernel: &'static str,
    contract: Contract,
}

impl PartialEq for LaunchContractSpec {
    /// Compares what the methods show. A kernel's own also has its domain and `min_blocks`.
    fn eq(&self, other: &Self) -> bool {
        let shown = |spec: &Self| {
            let Contract { capability, u32_coordinates, cooperative, .. } = spec.contract;
            let sizes = (spec.block(), spec.dynamic_shared_memory(), spec.cluster());
            (spec.kernel, sizes, capability, u32_coordinates, cooperative)
        };
        shown(self) == shown(other)
    }
}

impl LaunchContractSpec {
    #[doc(hidden)]
    pub const fn __of(kernel: &'static str, contract: Contract) -> Self {
        Self { kernel, contract }
    }

    /// A contract on the block and the shared memory alone.
    pub const fn new(
        kernel: &'static str,
        block: BlockRequirement,
        shared: DynamicSharedMemoryRequirement,
    ) -> Self {
        use DynamicSharedMemoryRequirement::{Exact, Range};
        let mut contract = Contract::NONE;
        match block {
            BlockRequirement::Exact((x, y, z)) => contract.bounds.block = [x, y, z],
            BlockRequirement::MaxThreads(most) => contract.bounds.max_threads = most,
        }
        contract.is_shared_range = matches!(shared, Range { .. });
        (contract.dynamic_shared, contract.bounds.dynamic_shared_alignment) = match shared {
            Exact { bytes, min_alignment } => ([bytes; 2], min_alignment),
            Range { min_bytes, max_bytes, min_alignment } => {
                ([min_bytes, max_bytes], min_alignment)
            }
        };
        Self { kernel, contract }
    }

    /// Also requires clusters of this shape.
    #[must_use]
    pub const fn with_cluster(mut self, cluster: (u32, u32, u32)) -> Self {
        self.contract.bounds.cluster = [cluster.0, cluster.1, cluster.2];
        self
    }

    /// Also requires all blocks to be resident at once.
    #[must_use]
    pub const fn with_cooperative(self) -> Self {
        Self { contract: Contract { cooperative: true, ..self.contract }, ..self }
    }

    /// Also requires this architecture or a newer one.
    #[must_use]
    pub const fn with_min_compute_capability(self, major: u32, minor: u32) -> Self {
        Self { contract: Contract { capability: [major, minor], ..self.contract }, ..self }
    }

    /// Also requires global coordinates to fit in 32 bits.
    #[must_use]
    pub const fn with_u32_coordinates(self) -> Self {
        Self { contract: Contract { u32_coordinates: true, ..self.contract }, ..self }
    }

    /// The kernel's name, for messages.
    pub const fn kernel_name(&self) -> &'static str {
        self.kernel
    }

    /// What it requires of a block.
    pub const fn block(&self) -> BlockRequirement {
        match self.contract.block() {
            Some([x, y, z]) => BlockRequirement::Exact((x, y, z)),
            None => BlockRequirement::MaxThreads(self.contract.bounds.max_threads),
        }
    }

    /// How much dynamic shared memory it requires.
    pub const fn dynamic_shared_memory(&self) -> DynamicSharedMemoryRequirement {
        let [min_bytes, max_bytes] = self.contract.dynamic_shared;
        let min_alignment = self.contract.bounds.dynamic_shared_alignment;
        match self.contract.is_shared_range {
            true => DynamicSharedMemoryRequirement::Range { min_bytes, max_bytes, min_alignment },
            false => DynamicSharedMemoryRequirement::Exact { bytes: max_bytes, min_alignment },
        }
    }

    /// The shape of cluster that it requires, if any.
    pub const fn cluster(&self) -> Option<(u32, u32, u32)> {
        if let Some([x, y, z]) = self.contract.cluster() { Some((x, y, z)) } else { None }
    }

    /// Whether all blocks must be resident at once.
    pub const fn cooperative(&self) -> bool {
        self.contract.cooperative
    }

    /// The oldest architecture that it allows, if it names one.
    pub const fn min_compute_capability(&self) -> Option<(u32, u32)> {
        match self.contract.capability {
            [0, 0] => None,
            [major, minor] => Some((major, minor)),
        }
    }

    /// How large coordinates may be.
    pub const fn coordinates(&self) -> CoordinateRequirement {
        match self.contract.u32_coordinates {
            true => CoordinateRequirement::U32,
            false => CoordinateRequirement::Native,
        }
    }
}

/// The marker type of a kernel instance that has a `#[launch_contract]`.
pub trait KernelLaunchContract {
    /// The configuration type of the contract's rank.
    type Config: KernelLaunchConfig;
    /// The contract.
    const SPEC: LaunchContractSpec;
}

/// A configuration that was checked, once, against one kernel's contract and one device.
pub struct PreparedLaunch<C: KernelLaunchContract> {
    pub(super) function: CudaFunction,
    pub(super) kernel: Kernel,
    pub(super) config: LaunchConfig,
    pub(super) marker: PhantomData<fn(C) -> C>,
}

impl<C: KernelLaunchContract> PreparedLaunch<C> {
    /// The kernel.
    pub fn function(&self) -> &CudaFunction {
        &self.function
    }

    /// Refuses a stream of another device, as a launch does.
    pub fn validate_stream(&self, stream: &CudaStream) -> Result<(), LaunchContractError> {
        check::stream(self.kernel.name, &self.function.module, stream)
    }
}

impl<C: KernelLaunchContract> Clone for PreparedLaunch<C> {
    fn clone(&self) -> Self {
        Self { function: self.function.clone(), ..*self }
    }
}

impl<C: KernelLaunchContract> fmt::Debug for PreparedLaunch<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PreparedLaunch").field(&self.function).field(&self.config).finish()
    }
}
