//! Launch configurations, the contracts that kernels put on them, and the launches themselves.
//!
#![doc = include_str!("../../doc/launch.md")]

mod addresses;
pub(crate) mod arguments;
mod auto;
mod check;
mod config;
mod contract;
pub(crate) mod destination;
mod error;
mod outputs;
pub(crate) mod raw;
mod rules;
pub(crate) mod typed;
pub(crate) mod variants;

pub use arguments::RowWidth;
pub use auto::{Auto, LaunchShape};
pub use config::{KernelLaunchConfig, LaunchConfig1D, LaunchConfig2D, LaunchConfig3D};
pub use contract::{
    BlockRequirement, CoordinateRequirement, DynamicSharedMemoryRequirement, KernelLaunchContract,
    LaunchContractSpec, PreparedLaunch,
};
pub use error::{LaunchAxis, LaunchContractError, LaunchDimension};
pub use raw::*;

pub use crate::driver::{DeviceLaunchLimits, LaunchConfig};
