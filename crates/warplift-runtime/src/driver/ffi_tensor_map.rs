//! The types and flags of tensor maps, spelt as bindgen spells them.

#![allow(non_camel_case_types, non_upper_case_globals)]

use std::ffi::c_uint;

/// A tensor map, with the size and alignment of the `TmaDescriptor` that a kernel takes.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct CUtensorMap {
    /// Bytes that only the device understands.
    pub opaque: [u64; 16],
}

// SAFETY: it is plain integers, with no padding.
unsafe impl bytemuck::Zeroable for CUtensorMap {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for CUtensorMap {}

macro_rules! enums {
    ($($(#[$doc:meta])* $ty:ident { $($name:ident = $value:literal,)* })*) => {$(
        $(#[$doc])*
        pub type $ty = c_uint;
        $(#[doc = concat!("A [`", stringify!($ty), "`].")] pub const $name: $ty = $value;)*
    )*};
}

enums! {
    /// The type of a tensor's elements.
    CUtensorMapDataType {
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_UINT8 = 0,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_UINT16 = 1,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_UINT32 = 2,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_INT32 = 3,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_UINT64 = 4,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_INT64 = 5,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_FLOAT16 = 6,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_FLOAT32 = 7,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_FLOAT64 = 8,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 = 9,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ = 10,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 = 11,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ = 12,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B = 13,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B = 14,
        CUtensorMapDataType_enum_CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B = 15,
    }
    /// How a tensor's channels are interleaved.
    CUtensorMapInterleave {
        CUtensorMapInterleave_enum_CU_TENSOR_MAP_INTERLEAVE_NONE = 0,
        CUtensorMapInterleave_enum_CU_TENSOR_MAP_INTERLEAVE_16B = 1,
        CUtensorMapInterleave_enum_CU_TENSOR_MAP_INTERLEAVE_32B = 2,
    }
    /// How a tile's bytes are exchanged in shared memory.
    CUtensorMapSwizzle {
        CUtensorMapSwizzle_enum_CU_TENSOR_MAP_SWIZZLE_NONE = 0,
        CUtensorMapSwizzle_enum_CU_TENSOR_MAP_SWIZZLE_32B = 1,
        CUtensorMapSwizzle_enum_CU_TENSOR_MAP_SWIZZLE_64B = 2,
        CUtensorMapSwizzle_enum_CU_TENSOR_MAP_SWIZZLE_128B = 3,
        CUtensorMapSwizzle_enum_CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B = 4,
        CUtensorMapSwizzle_enum_CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B = 5,
        CUtensorMapSwizzle_enum_CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B = 6,
    }
    /// The size in which the L2 cache fetches a tensor.
    CUtensorMapL2promotion {
        CUtensorMapL2promotion_enum_CU_TENSOR_MAP_L2_PROMOTION_NONE = 0,
        CUtensorMapL2promotion_enum_CU_TENSOR_MAP_L2_PROMOTION_L2_64B = 1,
        CUtensorMapL2promotion_enum_CU_TENSOR_MAP_L2_PROMOTION_L2_128B = 2,
        CUtensorMapL2promotion_enum_CU_TENSOR_MAP_L2_PROMOTION_L2_256B = 3,
    }
    /// What a load gives outside its tensor.
    CUtensorMapFloatOOBfill {
        CUtensorMapFloatOOBfill_enum_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE = 0,
        CUtensorMapFloatOOBfill_enum_CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA = 1,
    }
}
