//! Declares the parts of a driver's C header that we use, in a form that tests can list.

macro_rules! aliases {
    ($($ty:ty: $($name:ident)*;)*) => { $($(pub type $name = $ty;)*)* };
}

macro_rules! constants {
    ($($name:ident = $value:literal;)*) => {
        $(pub const $name: c_uint = $value;)*

        /// Each number, by its name.
        #[cfg(test)]
        #[allow(dead_code)]
        pub const CONSTANTS: &[(&str, c_uint)] = &[$((stringify!($name), $name)),*];
    };
}

macro_rules! calls {
    ($($name:ident($($param:ty),*);)*) => {
        /// The driver's functions.
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($param),*) -> c_uint,)*
        }

        impl Api {
            /// Finds every function, or names one that is missing.
            ///
            /// # Safety
            /// `find` must give the driver's function of each name, if anything.
            pub unsafe fn resolve(
                find: impl Fn(&str) -> Option<unsafe extern "C" fn()>,
            ) -> Result<Self, &'static str> {
                Ok(Self {$(
                    $name: {
                        type Declared = unsafe extern "C" fn($($param),*) -> c_uint;
                        let found = find(stringify!($name)).ok_or(stringify!($name))?;
                        // SAFETY: that function has this type.
                        unsafe { std::mem::transmute::<unsafe extern "C" fn(), Declared>(found) }
                    },
                )*})
            }
        }

        /// Each function's name, and its parameters' types.
        #[cfg(test)]
        #[allow(dead_code)]
        pub const CALLS: &[(&str, &[&str])] = &[$((stringify!($name), &[$(stringify!($param)),*])),*];
    };
}

pub(crate) use {aliases, calls, constants};
