//! PTX's types and state spaces.

macro_rules! types {
    ($($variant:ident $name:literal $bits:literal,)*) => {
        /// A fundamental or packed type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Ty { $($variant),* }

        impl Ty {
            pub fn parse(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits),* }
            }
        }
    };
}

types! {
    Pred "pred" 1,
    B8 "b8" 8, B16 "b16" 16, B32 "b32" 32, B64 "b64" 64, B128 "b128" 128,
    U8 "u8" 8, U16 "u16" 16, U32 "u32" 32, U64 "u64" 64,
    S8 "s8" 8, S16 "s16" 16, S32 "s32" 32, S64 "s64" 64,
    U16x2 "u16x2" 32, S16x2 "s16x2" 32,
    F16 "f16" 16, Bf16 "bf16" 16, F32 "f32" 32, F64 "f64" 64, Tf32 "tf32" 32,
    F16x2 "f16x2" 32, Bf16x2 "bf16x2" 32, E4m3x2 "e4m3x2" 16, E5m2x2 "e5m2x2" 16,
    F32x2 "f32x2" 64,
}

impl Ty {
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32 | Self::S64)
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    pub fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    pub fn is_bits(self) -> bool {
        matches!(self, Self::B8 | Self::B16 | Self::B32 | Self::B64 | Self::B128)
    }

    /// The low bits of `value` that this type holds, extended to 64 by its sign or by zeros.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        let unused = 64 - self.bits().min(64);
        match self.is_signed() {
            true => ((value << unused) as i64 >> unused) as u64,
            false => value << unused >> unused,
        }
    }

    /// The number that the low bits of `value` stand for in this integer type.
    pub fn number(self, value: u64) -> i128 {
        let value = self.extend(value);
        if self.is_signed() { (value as i64).into() } else { value.into() }
    }

    /// The least and greatest number of this integer type.
    pub fn range(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }
}

/// A state space, or the generic address space that spans them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Reg,
    Global,
    Const,
    Shared,
    /// The shared memory of every block of the cluster.
    Cluster,
    Local,
    Param,
}

impl Space {
    pub fn parse(name: &str) -> Option<Self> {
        use Space::*;
        [Reg, Global, Const, Shared, Local, Param].into_iter().find(|space| space.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Generic => "generic",
            Self::Reg => "reg",
            Self::Global => "global",
            Self::Const => "const",
            Self::Shared => "shared",
            Self::Cluster => "shared::cluster",
            Self::Local => "local",
            Self::Param => "param",
        }
    }
}
