//! Making the descriptor of a tensor in a buffer, with every rule checked and named.

use std::fmt::Display;

use warplift_abi::tma::TmaDescriptor;

use crate::driver::{MAX_RANK, TensorMap, ffi};
use crate::{CudaContext, DeviceCopy, DeviceRange, DriverError};

/// A type that a tensor's elements can have: an integer of up to 64 bits, or a float.
pub trait TmaElement: DeviceCopy + sealed::Typed {}

mod sealed {
    pub trait Typed {
        const DATA_TYPE: crate::driver::ffi::CUtensorMapDataType;
    }
}

macro_rules! elements {
    ($($($ty:ty),* => $code:ident;)*) => {$($(
        impl TmaElement for $ty {}
        impl sealed::Typed for $ty {
            const DATA_TYPE: ffi::CUtensorMapDataType = ffi::$code;
        }
    )*)*};
}

elements! {
    u8, i8 => CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_UINT8;
    u16, i16 => CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_UINT16;
    u32 => CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_UINT32;
    i32 => CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_INT32;
    u64 => CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_UINT64;
    i64 => CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_INT64;
    half::f16 => CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    half::bf16 => CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    f32 => CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    f64 => CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
}

/// How a tile's 16-byte chunks are exchanged in shared memory, so that a column spans the banks.
///
/// The byte for shared address `a` goes to `a ^ (a / 128 % (span / 16) * 16)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TmaSwizzle {
    /// They are not.
    #[default]
    None,
    /// Within a span of 32 bytes.
    Bytes32,
    /// Within 64.
    Bytes64,
    /// Within 128.
    Bytes128,
}

/// The shape of a tensor of `N` axes, from 1 to 5, and of its tiles. All numbers count elements,
/// and the innermost axis comes first.
///
/// ```no_run
/// # use warplift_runtime::*;
/// # fn f(matrix: &DeviceBuffer<f32>, rows: usize, columns: usize) -> Result<(), DriverError> {
/// let layout = TmaLayout::new([columns, rows], [32, 64]).swizzle(TmaSwizzle::Bytes128);
/// let descriptor = layout.describe(matrix)?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct TmaLayout<const N: usize> {
    sizes: [usize; N],
    tile: [usize; N],
    strides: [usize; N],
    steps: [usize; N],
    offset: usize,
    swizzle: TmaSwizzle,
    fills_with_nan: bool,
}

impl<const N: usize> TmaLayout<N> {
    /// A dense tensor, and tiles of up to 256 along each axis. Outside the tensor a load gives zeros.
    ///
    /// The rows of a tile, and every stride but the first, must come to multiples of 16 bytes.
    pub fn new(sizes: [usize; N], tile: [usize; N]) -> Self {
        const { assert!(N >= 1 && N <= MAX_RANK, "a tensor has from 1 to 5 axes") };
        let dense = |axis| sizes[..axis].iter().copied().fold(1, usize::saturating_mul);
        let strides = std::array::from_fn(dense);
        let swizzle = TmaSwizzle::None;
        Self { sizes, tile, strides, steps: [1; N], offset: 0, swizzle, fills_with_nan: false }
    }

    /// Sets the distance between neighbours along each axis, of which the first must be 1.
    pub fn strides(self, strides: [usize; N]) -> Self {
        Self { strides, ..self }
    }

    /// Starts the tensor this far into its buffer or slice. That address must be a multiple of 16.
    pub fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// Makes a copy take one element in so many of its tile: up to 8, and 1 along the first axis.
    pub fn steps(self, steps: [usize; N]) -> Self {
        Self { steps, ..self }
    }

    /// Swizzles tiles, whose rows must have as many bytes as the swizzle's span.
    pub fn swizzle(self, swizzle: TmaSwizzle) -> Self {
        Self { swizzle, ..self }
    }

    /// Makes a load of floats give NaN outside the tensor.
    pub fn fill_with_nan(self) -> Self {
        Self { fills_with_nan: true, ..self }
    }

    /// The descriptor of such a tensor in `buffer`, which must hold all of it. It needs sm_90.
    pub fn describe<T: TmaElement>(
        &self,
        buffer: &DeviceRange<T>,
    ) -> Result<TmaDescriptor, DriverError> {
        self.describe_at::<T>(buffer.context(), buffer.cu_deviceptr(), buffer.len())
    }

    /// The same, for the `len` elements at an address.
    #[doc(hidden)]
    pub fn describe_at<T: TmaElement>(
        &self,
        context: &CudaContext,
        start: u64,
        len: usize,
    ) -> Result<TmaDescriptor, DriverError> {
        let describe = || {
            self.check::<T>(start, len).map_err(DriverError::invalid)?;
            let session = &context.session;
            if session.properties.capability < (9, 0) {
                return Err(DriverError::unsupported(format_args!(
                    "it needs sm_90, and the device is {}",
                    session.properties.arch
                )));
            }
            let padded = |values: &[usize]| -> [usize; MAX_RANK] {
                std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(0))
            };
            let bytes = |elements: usize| (elements * size_of::<T>()) as u64;
            let map = TensorMap {
                data_type: T::DATA_TYPE,
                address: start + bytes(self.offset),
                rank: N,
                sizes: padded(&self.sizes).map(|size| size as u64),
                strides: padded(&self.strides[1..]).map(bytes),
                tile: padded(&self.tile).map(|size| size as u32),
                steps: padded(&self.steps).map(|step| step as u32),
                interleave: ffi::CUtensorMapInterleave_enum_CU_TENSOR_MAP_INTERLEAVE_NONE,
                swizzle: self.swizzle as u32,
                promotion: ffi::CUtensorMapL2promotion_enum_CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                fill: self.fills_with_nan.into(),
            };
            session.call(|driver| driver.encode_tensor_map(&map))
        };
        let words = describe().map_err(|error| error.during("describing a tensor"))?;
        // SAFETY: a descriptor is those words.
        Ok(unsafe { std::mem::transmute::<[u64; 16], TmaDescriptor>(words) })
    }

    /// The driver has most of these rules too, but does not say which was broken.
    fn check<T: TmaElement>(&self, start: u64, len: usize) -> Result<(), String> {
        let within = |what: &str, axis, value: usize, most: usize| match value {
            1.. if value <= most => Ok(()),
            _ if most == 1 => Err(format!("axis {axis} has a {what} of {value}, and must have 1")),
            _ => Err(format!("axis {axis} has a {what} of {value}, and must have 1 to {most}")),
        };
        let aligned =
            |what: &dyn Display, elements: usize| match elements.wrapping_mul(size_of::<T>()) {
                bytes if bytes % 16 == 0 => Ok(()),
                bytes => Err(format!("{what} is {bytes} bytes, which is no multiple of 16")),
            };
        let mut end = self.offset as u128 + 1;
        for axis in 0..N {
            let (size, stride) = (self.sizes[axis], self.strides[axis]);
            let (most_step, most_stride) =
                if axis == 0 { (1, 1) } else { (8, ((1 << 40) - 1) / size_of::<T>()) };
            within("size", axis, size, 1 << 32)?;
            within("tile", axis, self.tile[axis], 256)?;
            within("step", axis, self.steps[axis], most_step)?;
            within("stride", axis, stride, most_stride)?;
            if axis > 0 {
                aligned(&format_args!("the stride of axis {axis}"), stride)?;
            }
            end += (size as u128 - 1) * stride as u128;
        }
        match start as usize % 16 / size_of::<T>() {
            0 => aligned(&"the offset", self.offset)?,
            lead => aligned(
                &"the slice's misalignment plus the offset",
                self.offset.wrapping_add(lead),
            )?,
        }
        aligned(&"a tile's row", self.tile[0])?;
        let row = self.tile[0] * size_of::<T>();
        let span = 16 << self.swizzle as u32;
        let first_float = ffi::CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
        if self.swizzle != TmaSwizzle::None && row != span {
            Err(format!("a tile's row is {row} bytes, and its swizzle spans {span}"))
        } else if self.fills_with_nan && T::DATA_TYPE < first_float {
            Err("integers can't be filled with NaN".into())
        } else if end > len as u128 {
            Err(format!("it takes {end} elements, and the buffer has {len}"))
        } else {
            Ok(())
        }
    }
}
