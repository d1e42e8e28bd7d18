//! Which GPU the simulator poses as.

use warplift_sim::Properties;

use crate::DriverError;
use crate::error::Result;

/// The GPU that `WARPLIFT_SIM_ARCH` names, as `sm_80` or `80`, or else the default one.
pub(super) fn properties() -> Result<Properties> {
    let name = std::env::var_os("WARPLIFT_SIM_ARCH").unwrap_or_default();
    if name.is_empty() {
        return Ok(Properties::default());
    }
    let number = name.to_str().map(|name| name.strip_prefix("sm_").unwrap_or(name));
    let number = number.and_then(|it| it.strip_suffix('a').unwrap_or(it).parse().ok());
    number.and_then(Properties::of).ok_or_else(|| {
        let known: Vec<_> = Properties::architectures().map(|it| format!("sm_{it}")).collect();
        DriverError::invalid(format_args!(
            "WARPLIFT_SIM_ARCH is {name:?}, and must be one of {}",
            known.join(", ")
        ))
    })
}
