//! The rules of a programmatic dependent launch, which on a GPU overlaps the kernel before it.
//!
//! Here that kernel has always finished, so a race would go unseen. Instead, any use of memory that
//! could be one is a fault.

use super::{Access, Cx};
use crate::error::{Result, bail, error};
use crate::memory::Origin;

impl Cx<'_> {
    /// Whether an access to global memory needs the wait. Reading a module's variable does not, as
    /// that may be a table which only its loader writes.
    #[cold]
    pub(super) fn is_racing(&mut self, access: &Access, address: u64) -> bool {
        let origin = self.allocation(address).map(|found| &found.extent.origin);
        access.writes || !matches!(origin, Some(Origin::Variable(_) | Origin::Constants))
    }

    /// A kernel that ended without waiting would let the next one overtake the one before it.
    pub(super) fn require_waited(&self, exiting: u32) -> Result<()> {
        if !self.warp.is_early {
            return Ok(());
        }
        let error = error!(
            BarrierMisuse,
            "a thread of a dependent launch ended with no `griddepcontrol.wait`"
        );
        Err(error.in_lane(exiting.trailing_zeros() as usize))
    }

    /// `ld.global.nc` is not ordered by the wait, wherever it stands.
    pub fn check_non_coherent(&mut self, access: &Access, address: u64) -> Result<()> {
        if self.launch.is_dependent && self.is_racing(access, address) {
            bail!(
                IllegalAddress,
                "`ld.global.nc` at {address:#x} may run before a dependent launch's `griddepcontrol.wait`"
            );
        }
        Ok(())
    }
}
