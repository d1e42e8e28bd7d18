//! What an operation asks of the GPU, packed into [`Op::least_arch`](crate::descriptor::Op).
//!
//! A plain number, such as 80, is that architecture or any later one. The constants here are joined
//! to it with `|`.

/// Only sm_90a has it, unless other families are named too.
pub const HOPPER: u32 = 1 << 24;
/// The same for sm_100a, sm_103a and sm_110a.
pub const SERVER_BLACKWELL: u32 = 1 << 25;
/// The same for sm_120a and sm_121a.
pub const DESKTOP_BLACKWELL: u32 = 1 << 26;

/// What `wgmma` needs.
pub const SM_90A: u32 = 90 | HOPPER;
/// What `tcgen05` needs.
pub const SM_100A: u32 = 100 | SERVER_BLACKWELL;
/// What the 4-bit and 6-bit floats of `mma.sync` need.
pub const SM_120A: u32 = 120 | DESKTOP_BLACKWELL;

/// It came with a later version of PTX than its architecture did, as in 85 for 8.5.
pub const fn since_ptx(version: u32) -> u32 {
    version << 16
}

/// The oldest architecture that has it.
pub const fn level(needs: u32) -> u32 {
    needs & 0xffff
}

/// What [`since_ptx`] was given, or 0.
pub const fn version(needs: u32) -> u32 {
    needs >> 16 & 0xff
}

/// The families that have it, or 0 if it is not particular to any.
pub const fn families(needs: u32) -> u32 {
    needs & 0xff << 24
}

/// What follows the [`level`] in the name of the oldest architecture that has it.
pub const fn suffix(needs: u32) -> &'static str {
    if families(needs) == 0 { "" } else { "a" }
}
