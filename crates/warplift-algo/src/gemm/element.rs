//! The two types of element, and the instructions of each.

use warplift::{TmaElement, convert, tcgen05, wgmma, wmma};

/// [`f16`](half::f16) or [`bf16`](half::bf16).
pub trait Half: TmaElement + Default + Send + Sync + 'static + Instructions {}

/// Other crates can't name this, and so can't implement [`Half`].
pub trait Instructions {
    /// Its name in `wgmma`.
    type Wgmma: wgmma::Element<Sum = f32>;

    /// Rounds two accumulators and packs them into one word.
    fn pack(low: f32, high: f32) -> u32;

    /// # Safety
    /// The whole warp must call it together.
    unsafe fn mma(c: [f32; 4], a: [u32; 4], b: [u32; 2]) -> [f32; 4];
}

macro_rules! halves {
    ($($ty:ident: $wgmma_type:ident, $pack:path, $mma:ident;)*) => {$(
        impl Half for half::$ty {}

        impl Instructions for half::$ty {
            type Wgmma = wgmma::$wgmma_type;

            #[inline(always)]
            fn pack(low: f32, high: f32) -> u32 {
                $pack(low, high)
            }

            #[inline(always)]
            unsafe fn mma(c: [f32; 4], a: [u32; 4], b: [u32; 2]) -> [f32; 4] {
                // SAFETY: the caller's promise.
                unsafe { wmma::$mma(c, a, b) }
            }
        }
    )*};
}

halves! {
    f16: F16, convert::cvt_f16x2_f32, mma_m16n8k16_f32_f16;
    bf16: Bf16, tcgen05::cvt_f32x2_bf16x2, mma_m16n8k16_f32_bf16;
}
