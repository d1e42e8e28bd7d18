//! The features in which a target's processors differ. Each processor has a set of them, and each
//! operation needs one.

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident = $found_in:literal,)*) => {
        /// Something that some GPUs have and others lack.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Feature { $($(#[$doc])* $name,)* }

        impl Feature {
            /// Every feature. Among one target's, the more particular come later.
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The architecture to name in "it needs ..".
            #[doc(hidden)]
            pub const fn found_in(self) -> &'static str {
                match self { $(Self::$name => $found_in,)* }
            }
        }
    };
}

features! {
    /// NVIDIA's sm_80 or later: `cp.async`, `mbarrier`, `redux`, and multiplies of `bf16` and `tf32`.
    Sm80 = "sm_80",
    /// NVIDIA's sm_86 or later.
    Sm86 = "sm_86",
    /// NVIDIA's sm_89 or later: 8-bit floats.
    Sm89 = "sm_89",
    /// NVIDIA's sm_90 or later: clusters and the tensor memory accelerator.
    Sm90 = "sm_90",
    /// `setmaxnreg`, on sm_90a and every later `a` architecture.
    SetMaxNReg = "sm_90a",
    /// `wgmma`, on sm_90a alone.
    Wgmma = "sm_90a",
    /// NVIDIA's sm_100 or later: cluster launch control.
    Sm100 = "sm_100",
    /// What sm_100a and every later `a` architecture share, such as `ldmatrix` of 8-bit elements.
    Blackwell = "sm_100a",
    /// `tcgen05`, on sm_100a, sm_103a and sm_110a.
    Tcgen05 = "sm_100a",
    /// `mma.sync` of 4-bit and 6-bit floats, on sm_120a and sm_121a.
    Fp4Mma = "sm_120a",
    /// AMD's waves of 32 lanes, from gfx1030 on.
    Wave32 = "waves of 32 lanes (gfx1030 or later)",
    /// AMD's waves of 64 lanes, on gfx90a, gfx942 and gfx950.
    Wave64 = "waves of 64 lanes (gfx90a, gfx942 or gfx950)",
    /// AMD's `v_mfma` multiplies, on gfx90a, gfx942 and gfx950.
    Mfma = "MFMA (gfx90a, gfx942 or gfx950)",
    /// The `v_wmma` multiplies of AMD's gfx11. Those of gfx12 lay their operands out another way.
    Wmma = "WMMA (gfx1100 to gfx1153)",
}

/// A set of [`Feature`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Features(pub u64);

impl Features {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// These and one more.
    pub const fn with(self, feature: Feature) -> Self {
        Self(self.0 | 1 << feature as u32)
    }

    /// Whether it has that one.
    pub const fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 == 1
    }

    /// Its features, in the order of [`Feature::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        features.into_iter().fold(Self::NONE, Self::with)
    }
}

/// What an operation asks of a processor and of its driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub struct Needs {
    /// The processor must have them all.
    pub features: Features,
    /// The version of the instruction set that brought it, as in 85 for PTX 8.5, or else 0 if the
    /// processor always had it.
    pub version: u32,
}
