//! Launch sizes whose type says how many axes they use.

use crate::driver::{Dim, LaunchConfig};

mod sealed {
    pub trait Ranked {}
}

/// A configuration whose type says how many axes it uses.
pub trait KernelLaunchConfig: sealed::Ranked + Copy + Into<LaunchConfig> {}

macro_rules! ranked {
    ($($(#[$doc:meta])* $name:ident, $sizes:ty, |$size:ident| $widened:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(LaunchConfig);

        impl $name {
            /// A grid of blocks of threads, each block with this much dynamic shared memory.
            pub const fn new(grid: $sizes, block: $sizes, shared_mem_bytes: u32) -> Self {
                const fn widen($size: $sizes) -> Dim {
                    $widened
                }
                Self(LaunchConfig { grid_dim: widen(grid), block_dim: widen(block), shared_mem_bytes })
            }
        }

        impl From<$name> for LaunchConfig {
            fn from(config: $name) -> Self {
                config.0
            }
        }

        impl sealed::Ranked for $name {}

        impl KernelLaunchConfig for $name {}
    )*};
}

ranked! {
    /// A launch along x alone.
    LaunchConfig1D, u32, |x| (x, 1, 1);
    /// A launch along x and y.
    LaunchConfig2D, (u32, u32), |xy| (xy.0, xy.1, 1);
    /// A launch along x, y and z.
    LaunchConfig3D, (u32, u32, u32), |xyz| xyz;
}
