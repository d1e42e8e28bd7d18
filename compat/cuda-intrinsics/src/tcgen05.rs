//! Blackwell's tensor cores, with arrays for registers, and arguments for the constant parameters.

use core::mem::transmute;

use warplift_device::__private::raw::Transfer;
pub use warplift_device::tcgen05::*;

macro_rules! transfers {
    ($($lanes:literal x $bits:literal $offset:tt {
        $($count:tt: $load:ident $pack:ident $store:ident $unpack:ident,)*
    })*) => {$($(
        transfers!(@load $load $offset, $lanes $bits false $count, transfers!(@type $count));
        transfers!(@load $pack $offset, $lanes $bits true $count, transfers!(@type $count));
        transfers!(@store $store $offset, $lanes $bits false $count);
        transfers!(@store $unpack $offset, $lanes $bits true $count);
    )*)*};
    (@load $name:ident [$($offset:ident)?], $lanes:tt $bits:tt $packs:tt $count:tt, $out:ty) => {
        /// As in `cuda_device::tcgen05`. Any offset must be a constant.
        #[inline(always)]
        #[allow(non_snake_case, clippy::useless_transmute)]
        pub unsafe fn $name(address: u32 $(, $offset: i64)?) -> $out {
            // SAFETY: the caller's promise; and both types are that many plain words.
            unsafe {
                let words = Transfer::<$lanes, $bits, $packs, $count>::load(address, 0 $(| $offset)?);
                transmute::<[u32; $count], $out>(words)
            }
        }
    };
    (@store $name:ident [$($offset:ident)?], $lanes:tt $bits:tt $packs:tt $count:tt) => {
        /// As in `cuda_device::tcgen05`. Any offset must be a constant.
        #[inline(always)]
        #[allow(non_snake_case, clippy::useless_transmute)]
        pub unsafe fn $name(address: u32, $($offset: i64,)? data: transfers!(@type $count)) {
            // SAFETY: as for a load.
            unsafe {
                let words = transmute::<transfers!(@type $count), [u32; $count]>(data);
                Transfer::<$lanes, $bits, $packs, $count>::store(address, 0 $(| $offset)?, words);
            }
        }
    };
    (@type 1) => { u32 };
    (@type $count:tt) => { [u32; $count] };
}

warplift_device::__tensor_memory_shapes!(transfers);
transfers!(@load tcgen05_ld_16x256b_pure [], 16 256 false 4, [f32; 4]);
transfers!(@load tcgen05_ld_16x256b_x8_pure [], 16 256 false 32, [f32; 32]);

/// Turns a value into the constant `$name`, by a `match` that folds away.
macro_rules! constant {
    ($name:ident = $value:ident in [$($number:literal)*] $then:expr) => {
        match $value {
            $($number => {
                const $name: u32 = $number;
                $then
            })*
            _ => panic!(concat!("`", stringify!($value), "` is out of range")),
        }
    };
}

macro_rules! multiplies {
    ($(
        $name:ident $middle:ident ($a:ident: $a_ty:ty) ($($arg:ident: $ty:ty),*)
        $start:tt $end:tt $operands:tt;
    )*) => {$(
        /// As in `cuda_device::tcgen05`, whose constants are the last three arguments.
        #[inline(always)]
        pub unsafe fn $name(
            d_tmem: u32, $a: $a_ty, b_desc: u64, idesc: u32, enable_d: bool, $($arg: $ty,)*
            kind: u32, middle: u32, usage: u32,
        ) {
            let multiply: unsafe fn(u32, $a_ty, u64, u32, bool $(, $ty)*) =
                constant!(KIND = kind in [0 1 2 3] multiplies!(@choose $middle $end middle usage
                    warplift_device::tcgen05::$name::<KIND, MIDDLE, USAGE>));
            // SAFETY: the caller's promise.
            unsafe { multiply(d_tmem, $a, b_desc, idesc, enable_d $(, $arg)*) }
        }
    )*};
    (@choose B_BUFFER "" $middle:ident $usage:ident $then:expr) => {
        constant!(MIDDLE = $middle in [0 1 2 3] constant!(USAGE = $usage in [0 1 2 3] $then))
    };
    (@choose CTA_GROUP "" $middle:ident $usage:ident $then:expr) => {
        constant!(MIDDLE = $middle in [1 2] constant!(USAGE = $usage in [0 1 2 3] $then))
    };
    (@choose CTA_GROUP ".ashift" $middle:ident $usage:ident $then:expr) => {
        constant!(MIDDLE = $middle in [1 2] constant!(USAGE = $usage in [0 1] $then))
    };
}

warplift_device::__tensor_multiplies!(multiplies);
