//! What we use of `cuda.h` and `hip_runtime_api.h`, under their names. `tests/libcuda` and
//! `tests/libhip` compare these files with those.
//!
//! cudarc has the same declarations, but only once a feature has chosen a CUDA version and a way to
//! link, and a program's own choice would clash with ours. Handles and enums are plain numbers here,
//! as a newer driver may give a value that we don't know.

#![allow(dead_code, non_camel_case_types, non_snake_case, non_upper_case_globals)]

macro_rules! aliases {
    ($($ty:ty: $($name:ident)*;)*) => { $($(pub type $name = $ty;)*)* };
}

macro_rules! constants {
    ($($name:ident $(| $in_hip:ident)? = $value:literal;)*) => {
        $(pub const $name: c_uint = $value;)*

        /// Each number, by its names.
        pub const CONSTANTS: &[(&[&str], c_uint)] =
            &[$((&[stringify!($name) $(, stringify!($in_hip))?], $name)),*];
    };
}

macro_rules! calls {
    ($($name:ident $(| $in_hip:ident)? ($($param:ty),*);)*) => {
        /// The driver's functions.
        pub struct Calls {
            $(pub $name: unsafe extern "C" fn($($param),*) -> c_uint,)*
        }

        impl Calls {
            /// # Safety
            /// Given a function's names, `find` must give that function or fail.
            pub unsafe fn resolve<E>(find: impl Fn(&[&str]) -> Result<*const (), E>) -> Result<Self, E> {
                Ok(Self {$(
                    $name: {
                        type Declared = unsafe extern "C" fn($($param),*) -> c_uint;
                        let found = find(&[stringify!($name) $(, stringify!($in_hip))?])?;
                        // SAFETY: that function has this type.
                        unsafe { std::mem::transmute::<*const (), Declared>(found) }
                    },
                )*})
            }
        }

        /// Each function's names, and its parameters' types.
        pub const CALLS: &[(&[&str], &[&str])] =
            &[$((&[stringify!($name) $(, stringify!($in_hip))?], &[$(stringify!($param)),*])),*];
    };
}

pub mod cuda;
pub mod hip;
pub mod shared;
