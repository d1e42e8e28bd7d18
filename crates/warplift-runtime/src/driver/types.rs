//! What the driver trait's methods take and give.

use super::{DeviceLaunchLimits, Dim};

/// A driver's name for a context, stream, event, module or function. Stream 0 is the default one.
pub(crate) type Handle = usize;

/// What a device is and can do.
#[derive(Clone, Debug)]
pub(crate) struct Properties {
    /// The driver's own names for the device and for the context.
    pub device: i32,
    pub context: Handle,
    pub name: String,
    /// The driver's version, in its own form.
    pub driver: String,
    /// As `--arch` names it.
    pub arch: String,
    pub capability: (u32, u32),
    pub subgroup_size: u32,
    pub limits: DeviceLaunchLimits,
    pub opt_in_shared_memory: u32,
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
    pub cooperative: bool,
    pub clusters: bool,
}

/// What a compiled kernel needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    /// The simulator leaves registers out of this, as counting them is slow.
    pub max_threads: u32,
    pub static_shared: u32,
    /// The most dynamic shared memory that a launch may ask for, until that is raised.
    pub dynamic_shared: u32,
    pub cluster: Option<Dim>,
}

/// A figure of a compiled kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Resource {
    Registers,
    /// The most threads in a block, given its registers.
    MaxThreads,
    LocalBytes,
    ConstantBytes,
    /// This and the rest are for a raw handle, which comes with no [`Needs`].
    #[cfg(feature = "compat")]
    StaticShared,
    #[cfg(feature = "compat")]
    DynamicShared,
    /// How many it takes.
    #[cfg(feature = "compat")]
    Parameters,
}

/// A question about how much of a launch fits on the device at once.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Occupancy {
    BlocksPerMultiprocessor,
    LargestCluster,
    ActiveClusters,
}

/// How a host thread waits for the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncPolicy {
    /// As the driver sees fit.
    Auto = 0,
    /// It spins, which wakes it soonest.
    Spin = 1,
    /// It spins, and lets other threads run.
    Yield = 2,
    /// It sleeps.
    BlockingSync = 4,
}

/// A number that a context keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    StackSize,
    HeapSize,
    /// A [`SyncPolicy`]'s discriminant.
    SyncPolicy,
}

/// The most axes that a tensor has.
pub(crate) const MAX_RANK: usize = 5;

/// The arguments of `cuTensorMapEncodeTiled`. `strides` starts at the second axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TensorMap {
    pub data_type: u32,
    pub address: u64,
    /// From 1 to [`MAX_RANK`].
    pub rank: usize,
    pub sizes: [u64; MAX_RANK],
    pub strides: [u64; MAX_RANK],
    pub tile: [u32; MAX_RANK],
    pub steps: [u32; MAX_RANK],
    pub interleave: u32,
    pub swizzle: u32,
    pub promotion: u32,
    pub fill: u32,
}

/// A transfer of some number of bytes. A peer copy's source is on the device of another context.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Transfer {
    Upload { to: u64, from: *const u8 },
    Download { to: *mut u8, from: u64 },
    Copy { to: u64, from: u64 },
    PeerCopy { to: u64, from: u64, context: Handle },
    Fill { to: u64, byte: u8 },
}

/// Where an allocation comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Device,
    /// Stream-ordered memory, on this live stream. It can be freed as `Device`, and the reverse.
    Pool(Handle),
    /// Memory that the host can use at the same address, while other kernels run.
    Managed,
    /// Page-locked host memory, which devices have at the same address.
    Pinned,
}
