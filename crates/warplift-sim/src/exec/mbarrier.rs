//! An mbarrier's state, which lies in its eight bytes of shared memory.

use crate::error::{Result, bail};

/// The greatest count of arrivals, and of bytes in flight.
const MAX_COUNT: i64 = (1 << 20) - 1;
/// The top bits of a live barrier, which neither zero nor fresh memory has.
const LIVE: u64 = 0b10;

#[derive(Clone, Copy)]
pub(crate) struct Mbarrier {
    /// The parity of the current phase.
    pub phase: bool,
    pub expected: i64,
    pub pending: i64,
    /// The transaction count. It goes negative if bytes arrive before their `expect_tx`.
    pub bytes: i64,
}

impl Mbarrier {
    /// Reads a barrier, or the token of an arrival, which is the barrier as it was then.
    pub fn from_bits(bits: u64) -> Result<Self> {
        if bits >> 62 != LIVE {
            bail!(BarrierMisuse, "an mbarrier is not initialised, or a token is not an arrival's");
        }
        let bits = bits as i64;
        Ok(Self {
            phase: bits >> 61 & 1 != 0,
            bytes: bits << 3 >> 43,
            expected: bits >> 20 & MAX_COUNT,
            pending: bits & MAX_COUNT,
        })
    }

    /// The state to store, in the next phase if this one is complete.
    pub fn to_bits(mut self) -> Result<u64> {
        if self.pending < 0 || self.expected < 0 {
            bail!(BarrierMisuse, "an mbarrier got more arrivals than its phase expects");
        }
        if self.pending.max(self.expected).max(self.bytes.abs()) > MAX_COUNT {
            bail!(BarrierMisuse, "an mbarrier's count of arrivals or bytes is over {MAX_COUNT}");
        }
        if self.pending == 0 && self.bytes == 0 {
            (self.phase, self.pending) = (!self.phase, self.expected);
        }
        let counts = (self.bytes & (2 * MAX_COUNT + 1)) << 40 | self.expected << 20 | self.pending;
        Ok(LIVE << 62 | u64::from(self.phase) << 61 | counts as u64)
    }

    /// Changes the barrier at `pointer`, and gives its earlier bits.
    ///
    /// # Safety
    /// `pointer` must be aligned, and in shared memory of the running cluster.
    pub unsafe fn update(pointer: *mut u64, change: impl FnOnce(&mut Self)) -> Result<u64> {
        // SAFETY: the caller's promise. Only this host thread reaches the cluster's memory.
        let bits = unsafe { &mut *pointer };
        let mut barrier = Self::from_bits(*bits)?;
        change(&mut barrier);
        Ok(std::mem::replace(bits, barrier.to_bits()?))
    }
}
