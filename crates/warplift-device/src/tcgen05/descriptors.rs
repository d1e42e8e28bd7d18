//! The bit fields that describe a multiply, and a matrix in shared memory.

/// The type of `a` or `b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Tcgen05ElementType {
    /// Half precision.
    F16 = 0,
    /// The upper half of an `f32`.
    BF16 = 1,
    /// An `f32` of which 19 bits count.
    TF32 = 2,
}

/// The type of the accumulators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Tcgen05AccumulatorType {
    /// Half precision.
    F16 = 0,
    /// Single precision.
    F32 = 1,
}

/// How the rows of a matrix in shared memory are shuffled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Default)]
#[repr(u8)]
pub enum Tcgen05SwizzleMode {
    /// They are not.
    #[default]
    None = 0,
    /// Within 128 bytes, in pieces of 32.
    Swizzle128B32BAtom = 1,
    /// Within 128 bytes, in pieces of 16.
    Swizzle128B = 2,
    /// Within 64 bytes.
    Swizzle64B = 4,
    /// Within 32 bytes.
    Swizzle32B = 6,
}

/// The size of a multiply's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tcgen05MmaShape {
    /// Its rows.
    pub m: u32,
    /// Its columns.
    pub n: u32,
}

macro_rules! shapes {
    ($($m:literal: $($name:ident $n:literal),*;)*) => {
        impl Tcgen05MmaShape {$($(
            #[doc = concat!($m, " by ", $n, ".")]
            pub const $name: Self = Self { m: $m, n: $n };
        )*)*}
    };
}

shapes! {
    32: M32_N64 64, M32_N128 128, M32_N256 256;
    64: M64_N64 64, M64_N128 128, M64_N256 256;
    128: M128_N64 64, M128_N128 128, M128_N256 256;
    256: M256_N64 64, M256_N128 128, M256_N256 256;
}

/// Declares a descriptor and its builder. A field has its bits, and a unit as a shift.
macro_rules! descriptor {
    (
        $doc:literal $name:ident($word:ty), $builder:ident = $default:expr;
        $($field_doc:literal $field:ident: $ty:ty [$low:literal..$end:literal] $(>> $unit:literal)?;)*
    ) => {
        #[doc = $doc]
        #[derive(Clone, Copy, Debug)]
        #[repr(transparent)]
        pub struct $name($word);

        #[doc = concat!("Sets the fields of a [`", stringify!($name), "`].")]
        #[derive(Clone, Copy, Debug)]
        pub struct $builder($word);

        impl $name {
            /// A builder with the defaults.
            #[inline(always)]
            pub const fn builder() -> $builder {
                $builder::new()
            }

            /// The descriptor with these bits.
            #[inline(always)]
            pub const fn from_raw(raw: $word) -> Self {
                Self(raw)
            }

            /// Its bits, which instructions take.
            #[inline(always)]
            pub const fn raw(self) -> $word {
                self.0
            }
        }

        impl $builder {
            /// The defaults.
            #[inline(always)]
            pub const fn new() -> Self {
                $default
            }

            $(
                #[doc = $field_doc]
                #[inline(always)]
                pub const fn $field(self, value: $ty) -> Self {
                    let mask: $word = ((1 << ($end - $low)) - 1) << $low;
                    Self(self.0 & !mask | (value as $word $(>> $unit)?) << $low & mask)
                }
            )*

            /// The descriptor.
            #[inline(always)]
            pub const fn build(self) -> $name {
                $name(self.0)
            }
        }

        impl Default for $builder {
            #[inline(always)]
            fn default() -> Self {
                Self::new()
            }
        }
    };
}

descriptor! {
    "The shape and types of a multiply. By default it is 128 by 256, from `f16` to `f32`."
    Tcgen05InstructionDescriptor(u32), Tcgen05InstructionDescriptorBuilder
        = Self(0).shape(Tcgen05MmaShape::M128_N256).accumulator_type(Tcgen05AccumulatorType::F32);
    "Whether `a` is sparse." sparse: bool [2..3];
    "The type of the accumulators." accumulator_type: Tcgen05AccumulatorType [4..6];
    "The type of `a`." a_type: Tcgen05ElementType [7..10];
    "The type of `b`." b_type: Tcgen05ElementType [10..13];
    "Whether to negate `a`." negate_a: bool [13..14];
    "Whether to negate `b`." negate_b: bool [14..15];
    "Whether the columns of `a` are contiguous." transpose_a: bool [15..16];
    "Whether the rows of `b` are contiguous." transpose_b: bool [16..17];
    "The result's columns, a multiple of 8." n: u32 [17..23] >> 3;
    "The result's rows, a multiple of 16." m: u32 [24..29] >> 4;
    "How far a kept `b` may shift: 0 to 3 stand for 0, 8, 16 and 32." b_reuse_shift: u8 [30..32];
}

impl Tcgen05InstructionDescriptorBuilder {
    /// The result's rows and columns.
    #[inline(always)]
    pub const fn shape(self, shape: Tcgen05MmaShape) -> Self {
        self.m(shape.m).n(shape.n)
    }

    /// The type of both `a` and `b`.
    #[inline(always)]
    pub const fn element_type(self, ty: Tcgen05ElementType) -> Self {
        self.a_type(ty).b_type(ty)
    }
}

macro_rules! presets {
    ($($name:ident $ty:ident),*) => {
        impl Tcgen05InstructionDescriptor {$(
            #[doc = concat!("The default, for [`Tcgen05ElementType::", stringify!($ty), "`].")]
            #[inline(always)]
            pub const fn $name() -> Self {
                Self::builder().element_type(Tcgen05ElementType::$ty).build()
            }
        )*}
    };
}

presets!(new_f16 F16, new_bf16 BF16, new_tf32 TF32);

descriptor! {
    "Where a matrix lies in shared memory. Addresses and offsets are multiples of 16."
    Tcgen05SmemDescriptor(u64), Tcgen05SmemDescriptorBuilder = Self(1 << 46);
    "Its offset in shared memory." address: u64 [0..14] >> 4;
    "The leading dimension's offset." leading_dim_bytes: u32 [16..30] >> 4;
    "The stride dimension's offset." stride_bytes: u32 [32..46] >> 4;
    "The 128-byte line, of 8, at which the swizzle starts." base_offset: u8 [49..52];
    "Whether the leading dimension's offset is an address." leading_dim_absolute: bool [52..53];
    "How its rows are shuffled." swizzle: Tcgen05SwizzleMode [61..64];
}

impl Tcgen05SmemDescriptor {
    /// A matrix with these offsets.
    #[inline(always)]
    pub const fn from_bytes(
        smem_addr: u64,
        leading_dim_bytes: u32,
        stride_bytes: u32,
        swizzle: Tcgen05SwizzleMode,
    ) -> Self {
        let placed = Self::builder().address(smem_addr).swizzle(swizzle);
        placed.leading_dim_bytes(leading_dim_bytes).stride_bytes(stride_bytes).build()
    }

    /// A matrix of `m` rows in tiles of 8 by 8 elements, which follow each other down the rows.
    #[inline(always)]
    pub const fn for_k_major(
        smem_addr: u64,
        m: usize,
        _k: usize,
        elem_bytes: usize,
        swizzle: Tcgen05SwizzleMode,
    ) -> Self {
        let tile = 64 * elem_bytes as u32;
        Self::from_bytes(smem_addr, m as u32 / 8 * tile, tile, swizzle)
    }

    /// The same for a matrix of `n` columns whose tiles are transposed.
    #[inline(always)]
    pub const fn for_mn_major(
        smem_addr: u64,
        n: usize,
        k: usize,
        elem_bytes: usize,
        swizzle: Tcgen05SwizzleMode,
    ) -> Self {
        Self::for_k_major(smem_addr, n, k, elem_bytes, swizzle)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_lie_where_ptx_says() {
        assert_eq!(Tcgen05InstructionDescriptor::new_bf16().raw(), 0x0840_0490);
        let changed = Tcgen05InstructionDescriptor::builder().m(64).n(8).transpose_b(true);
        assert_eq!(changed.b_reuse_shift(2).build().raw(), 0x8403_0010);
        let swizzle = Tcgen05SwizzleMode::Swizzle128B;
        let matrix = Tcgen05SmemDescriptor::for_k_major(0x4_0400, 128, 16, 2, swizzle);
        assert_eq!(matrix.raw(), 0x4000_4008_0080_0040);
    }
}
