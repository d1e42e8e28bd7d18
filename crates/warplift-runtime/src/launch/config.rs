//! Launch sizes whose type says how many axes they use.

use crate::driver::{Dim, LaunchConfig};

pub(super) mod sealed {
    pub trait Ranked {
        /// How many axes may be larger than 1.
        const RANK: usize;
    }
}

/// A configuration whose type says how many axes it uses.
pub trait KernelLaunchConfig: sealed::Ranked + Copy {
    #[doc(hidden)]
    fn __raw(self) -> LaunchConfig;
}

macro_rules! ranked {
    ($($(#[$doc:meta])* $name:ident, $rank:literal, $sizes:ty, |$size:ident| $widened:expr;)*) => {$(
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

        impl sealed::Ranked for $name {
            const RANK: usize = $rank;
        }

        impl KernelLaunchConfig for $name {
            fn __raw(self) -> LaunchConfig {
                self.0
            }
        }
    )*};
}

ranked! {
    /// A launch along x alone.
    LaunchConfig1D, 1, u32, |x| (x, 1, 1);
    /// A launch along x and y.
    LaunchConfig2D, 2, (u32, u32), |xy| (xy.0, xy.1, 1);
    /// A launch along x, y and z.
    LaunchConfig3D, 3, (u32, u32, u32), |xyz| xyz;
}
