//! Tensor maps: the driver's checks on one, and the 128 bytes in which a kernel gets it.
//!
//! The bytes are opaque to programs, so their layout is the simulator's own.

use crate::error::{Result, bail};
use crate::syntax::Ty::{self, *};

/// Marks the second word of an encoded map, so that other bytes are not taken for one.
const SIGNATURE: u64 = 0x544d_4150 << 32;
const MAX_RANK: usize = 5;

/// The elements of each `CUtensorMapDataType` that Hopper has.
const ELEMENTS: [Ty; 13] = [U8, U16, U32, S32, U64, S64, F16, F32, F64, Bf16, F32, F32, F32];
const FIRST_FLOAT: u32 = 6;
const FIRST_TF32: u32 = 11;

/// One dimension of a [`TensorMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorAxis {
    /// The tensor's size, in elements.
    pub size: u64,
    /// Bytes from one element to the next. The first axis is dense, and this is ignored there.
    pub stride: u64,
    /// How many elements a copy passes over.
    pub tile: u32,
    /// A copy takes one element in this many. It is ignored on the first axis.
    pub step: u32,
}

/// The arguments of `cuTensorMapEncodeTiled`. Enums have the numbers of `cuda.h`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorMap {
    /// A `CUtensorMapDataType`.
    pub data_type: u32,
    /// Where the tensor starts.
    pub address: u64,
    /// From the innermost.
    pub axes: Vec<TensorAxis>,
    /// A `CUtensorMapInterleave`.
    pub interleave: u32,
    /// A `CUtensorMapSwizzle`.
    pub swizzle: u32,
    /// A `CUtensorMapL2promotion`, which changes no value.
    pub promotion: u32,
    /// A `CUtensorMapFloatOOBfill`.
    pub fill: u32,
}

impl TensorMap {
    /// Makes the checks that the driver makes, and gives the words that a kernel is to be passed.
    pub fn encode(&self) -> Result<[u64; 16]> {
        self.check()?;
        let small = [self.data_type, self.axes.len() as u32, self.swizzle, self.fill];
        let mut words = [0; 16];
        words[0] = self.address;
        words[1] = SIGNATURE | u64::from(u32::from_le_bytes(small.map(|field| field as u8)));
        for (index, axis) in self.axes.iter().enumerate() {
            let tile = u64::from(axis.tile) << 40 | u64::from(axis.step) << 56;
            (words[2 + 2 * index], words[3 + 2 * index]) = (axis.size | tile, axis.stride);
        }
        Ok(words)
    }

    pub(crate) fn decode(words: [u64; 16]) -> Option<Self> {
        let [data_type, rank, swizzle, fill] = (words[1] as u32).to_le_bytes().map(u32::from);
        let axes = words[2..].chunks(2).take(rank as usize).map(|pair| TensorAxis {
            size: pair[0] & ((1 << 40) - 1),
            stride: pair[1],
            tile: (pair[0] >> 40) as u16 as u32,
            step: (pair[0] >> 56) as u32,
        });
        let (address, axes) = (words[0], axes.collect());
        let map = Self { data_type, address, axes, interleave: 0, swizzle, promotion: 0, fill };
        (map.encode() == Ok(words)).then_some(map)
    }

    fn check(&self) -> Result<()> {
        let &Self { data_type, address, interleave, swizzle, promotion, fill, .. } = self;
        for (what, value, hopper, known) in [
            ("data type", data_type, ELEMENTS.len() as u32, 16),
            ("interleave", interleave, 1, 3),
            ("swizzle", swizzle, 4, 7),
            ("L2 promotion", promotion, 4, 4),
            ("fill", fill, 2, 2),
        ] {
            if value >= known {
                bail!(InvalidValue, "a tensor map has no {what} {value}");
            } else if value >= hopper {
                bail!(Unsupported, "the simulator does not support a tensor map's {what} {value}");
            }
        }
        if !(1..=MAX_RANK).contains(&self.axes.len()) {
            bail!(InvalidValue, "a tensor has 1 to {MAX_RANK} axes, not {}", self.axes.len());
        }
        if address == 0 || !address.is_multiple_of(16) {
            bail!(InvalidValue, "a tensor can't start at {address:#x}: it is aligned to 16 bytes");
        }
        for (index, &TensorAxis { size, stride, tile, step }) in self.axes.iter().enumerate() {
            for (what, value, most) in
                [("size", size, 1 << 32), ("tile", tile.into(), 256), ("step", step.into(), 8)]
            {
                if !(1..=most).contains(&value) {
                    bail!(InvalidValue, "axis {index} has a {what} of {value}, not of 1 to {most}");
                }
            }
            if index > 0 && (!stride.is_multiple_of(16) || stride >= 1 << 40) {
                bail!(
                    InvalidValue,
                    "axis {index} has a stride of {stride} bytes, not a multiple of 16 below 2^40"
                );
            }
        }
        let row = self.row_bytes();
        if !row.is_multiple_of(16) {
            bail!(InvalidValue, "a tile's rows have {row} bytes, which is no multiple of 16");
        }
        if let Some(span) = self.swizzle_span().filter(|&span| row > span) {
            bail!(InvalidValue, "a tile's rows have {row} bytes, and its swizzle spans {span}");
        }
        if fill != 0 && data_type < FIRST_FLOAT {
            bail!(InvalidValue, "a tensor of integers can't be filled with NaN");
        }
        Ok(())
    }

    pub(crate) fn element(&self) -> Ty {
        ELEMENTS[self.data_type as usize]
    }

    pub(crate) fn element_bytes(&self) -> u64 {
        self.element().bytes().into()
    }

    /// The bytes of a tile along its first axis.
    pub(crate) fn row_bytes(&self) -> u64 {
        u64::from(self.axes[0].tile) * self.element_bytes()
    }

    pub(crate) fn swizzle_span(&self) -> Option<u64> {
        (self.swizzle != 0).then(|| 16 << self.swizzle)
    }

    pub(crate) fn is_tf32(&self) -> bool {
        self.data_type >= FIRST_TF32
    }
}
