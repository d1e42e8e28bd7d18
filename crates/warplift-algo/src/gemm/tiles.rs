//! The order in which blocks take the tiles of the result.

use warplift::DeviceCopy;

/// Tiles are ordered column by column within bands of this many rows. The tiles in progress then
/// form roughly a square, whose inputs fit the L2 cache.
const BAND_ROWS: u32 = 2048;

/// The sizes of a product, none of which is 0.
#[derive(Clone, Copy, DeviceCopy)]
pub(super) struct Sizes {
    pub m: u32,
    pub n: u32,
    pub k: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Tiles {
    /// The rows and columns of one.
    size: (u32, u32),
    down: u32,
    across: u32,
}

impl Sizes {
    #[inline(always)]
    pub fn tiles(self, size: (u32, u32)) -> Tiles {
        Tiles { size, down: self.m.div_ceil(size.0), across: self.n.div_ceil(size.1) }
    }
}

impl Tiles {
    #[inline(always)]
    pub fn count(self) -> u32 {
        self.down * self.across
    }

    /// The first row and column of a tile.
    #[inline(always)]
    pub fn corner(self, index: u32) -> (u32, u32) {
        // No divisor is 0. `max` and `clamp` prove it, which keeps a panic out of the kernel.
        let band = BAND_ROWS / self.size.0;
        let per_band = (band * self.across).max(1);
        let (top, within) = (index / per_band * band, index % per_band);
        let height = (self.down - top).clamp(1, band);
        ((top + within % height) * self.size.0, within / height * self.size.1)
    }
}
