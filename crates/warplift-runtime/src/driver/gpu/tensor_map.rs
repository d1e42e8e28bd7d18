//! Encodes a tensor map through the CUDA driver, and corrects what that gets wrong on Blackwell.
//!
//! The driver can set bit 85 in the map of a tensor that is under 128 KiB and not dense, which gives
//! sporadic illegal accesses. NVIDIA's release notes for driver 595.71.05 say to clear it. Drivers
//! for CUDA 13.3 are reported to do it still, so this can go once we require one that is mended.

use super::headers::cuda::{CUtensorMap, Calls};
use super::library::Table;
use crate::driver::TensorMap;
use crate::error::Result;

/// The major versions of Blackwell. The bit may mean something else on later GPUs.
const BLACKWELL: std::ops::RangeInclusive<u32> = 10..=12;

/// The bytes of an element of each `CUtensorMapDataType` whose elements are whole bytes.
const ELEMENT_BYTES: [u64; 13] = [1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4];

/// Whether the tensor's last element may start within 128 KiB of its first.
fn is_small(map: &TensorMap) -> bool {
    let element = ELEMENT_BYTES.get(map.data_type as usize).copied().unwrap_or(0);
    let axes = map.sizes[..map.rank].iter().zip(std::iter::once(element).chain(map.strides));
    let spans = axes.map(|(size, stride)| size.saturating_sub(1).saturating_mul(stride));
    spans.fold(1, u64::saturating_add) < 128 << 10
}

pub(super) fn encode(api: &Table<Calls>, major: u32, map: &TensorMap) -> Result<[u64; 16]> {
    let mut words = CUtensorMap([0; 16]);
    // SAFETY: the C function takes any numbers, and each array has `rank` elements or more.
    api.check(unsafe {
        (api.calls.cuTensorMapEncodeTiled)(
            &raw mut words,
            map.data_type,
            map.rank as u32,
            map.address as _,
            map.sizes.as_ptr(),
            map.strides.as_ptr(),
            map.tile.as_ptr(),
            map.steps.as_ptr(),
            map.interleave,
            map.swizzle,
            map.promotion,
            map.fill,
        )
    })?;
    if BLACKWELL.contains(&major) && is_small(map) {
        words.0[1] &= !(1 << (85 - 64));
    }
    Ok(words.0)
}
