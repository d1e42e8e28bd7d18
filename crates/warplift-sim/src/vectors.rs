//! Choosing the host's vector instructions at run time.

/// Whether code under [`vector_code`] can run on this CPU.
#[inline(always)]
pub(crate) fn has_vectors() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// Compiles a function for the vector units that [`has_vectors`] looks for.
macro_rules! vector_code {
    ($function:item) => {
        #[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma"))]
        $function
    };
}

/// Compiles a function both with those units and without, and calls the one that the CPU can run.
macro_rules! vectorised {
    ($(#[$doc:meta])* fn $name:ident $(<$T:ident: $bound:ident>)? ($($arg:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $body:block) => {
        $(#[$doc])*
        #[inline(always)]
        fn $name $(<$T: $bound>)? ($($arg: $ty),*) $(-> $result)? {
            $crate::vectors::vector_code! {
                unsafe fn with $(<$T: $bound>)? ($($arg: $ty),*) $(-> $result)? $body
            }
            #[inline(never)]
            fn without $(<$T: $bound>)? ($($arg: $ty),*) $(-> $result)? $body
            match $crate::vectors::has_vectors() {
                // SAFETY: the CPU has the units.
                true => unsafe { with($($arg),*) },
                false => without($($arg),*),
            }
        }
    };
}

pub(crate) use {vector_code, vectorised};
