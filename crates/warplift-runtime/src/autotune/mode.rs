//! Reads `WARPLIFT_AUTOTUNE`.

use crate::DriverError;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    On,
    /// Saved winners are used, and nothing is timed.
    Cached,
    /// The first candidate from this one on that the device accepts.
    Pick(usize),
}

impl Mode {
    pub fn current() -> Result<Self> {
        let value = std::env::var_os("WARPLIFT_AUTOTUNE").unwrap_or_default();
        let mode = match value.to_string_lossy().trim() {
            "" | "on" => Some(Self::On),
            "cached" => Some(Self::Cached),
            "off" => Some(Self::Pick(0)),
            other => other.strip_prefix("pick:").and_then(|n| n.parse().ok()).map(Self::Pick),
        };
        mode.ok_or_else(|| {
            DriverError::invalid(format_args!(
                "WARPLIFT_AUTOTUNE is {value:?}, and must be `on`, `cached`, `off` or `pick:N`"
            ))
        })
    }

    /// Which of `count` candidates is tried first.
    pub fn first(self, count: usize) -> usize {
        if let Self::Pick(index) = self { index % count } else { 0 }
    }
}
