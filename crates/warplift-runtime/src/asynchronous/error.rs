//! The error of a lazy operation.

use std::fmt;

use crate::{DriverError, EmbeddedModuleError, LaunchContractError};

/// Why an operation failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceError {
    /// A call to the device failed, or a kernel did.
    Driver(DriverError),
    /// A launch was refused.
    Launch(String),
    /// There was no stream to run it on.
    Scheduling(String),
}

impl fmt::Display for DeviceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Driver(error) => error.fmt(f),
            Self::Launch(text) | Self::Scheduling(text) => f.write_str(text),
        }
    }
}

impl std::error::Error for DeviceError {}

impl From<DriverError> for DeviceError {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}

impl From<EmbeddedModuleError> for DeviceError {
    fn from(error: EmbeddedModuleError) -> Self {
        Self::Driver(error.into())
    }
}

impl From<LaunchContractError> for DeviceError {
    fn from(error: LaunchContractError) -> Self {
        match error {
            LaunchContractError::Driver(error) => Self::Driver(error),
            refusal => Self::Launch(refusal.to_string()),
        }
    }
}
