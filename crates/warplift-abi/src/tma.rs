//! The tensor map, which the runtime makes and kernels take.

/// Describes a tensor in global memory, and the tiles in which bulk copies move it.
///
/// It is the driver's `CUtensorMap`. As a raw pointer does, it neither keeps the tensor alive nor
/// orders the streams that use it. `TmaLayout` makes one.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct TmaDescriptor([u64; 16]);

impl TmaDescriptor {
    /// Zeros, which describe nothing.
    pub const UNINIT: Self = Self([0; 16]);
}

// SAFETY: it is plain integers, with no padding.
unsafe impl bytemuck::Zeroable for TmaDescriptor {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for TmaDescriptor {}
