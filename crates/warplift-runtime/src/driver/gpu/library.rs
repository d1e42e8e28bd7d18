//! Loads a driver's library at run time, and calls it, without ever panicking.

use std::ffi::c_uint;

use super::headers::shared;
use crate::driver::code;
use crate::error::{DriverError, Result};

/// Calls a function of a [`Table`]. With `=>`, the first argument is where it writes its result.
macro_rules! call {
    ($table:expr, $name:ident($($arg:expr),*)) => {
        // SAFETY: `Driver` requires handles and memory to be live; other pointers are to locals.
        $table.check(unsafe { ($table.calls.$name)($($arg),*) })
    };
    ($table:expr => $name:ident($($arg:expr),*)) => {
        // SAFETY: as above.
        $table.get(|out| unsafe { ($table.calls.$name)(out, $($arg),*) })
    };
}
pub(super) use call;

/// A driver's library. It is never unloaded, as it starts threads.
#[derive(Clone, Copy)]
pub(super) struct Library(&'static libloading::Library);

impl Library {
    /// Opens the first of these files that exists. With none, the error's code is `NO_DEVICE`.
    pub fn open(title: &str, names: &[&str]) -> Result<Self> {
        for name in names {
            // SAFETY: a library of the driver's name is trusted to be the driver.
            let error = match unsafe { libloading::Library::new(*name) } {
                Ok(library) => return Ok(Self(Box::leak(Box::new(library)))),
                Err(error) => error,
            };
            // `dlopen` gives no code, and `errno` is the same for a missing file and a missing dependency.
            // But its message starts with the file at fault, which is a bare name only if none was found.
            let reason = std::error::Error::source(&error).map(ToString::to_string);
            if let Some(reason) = reason.filter(|reason| !reason.starts_with(name)) {
                let details = format_args!("the {title} did not load: {reason}");
                return Err(DriverError::detailed(code::SHARED_OBJECT_INIT_FAILED, details));
            }
        }
        Err(DriverError::no_device(format_args!("no {title} was found")))
    }

    /// # Safety
    /// `F` must be the function's type.
    pub unsafe fn get<F: Copy>(self, name: &str) -> Option<F> {
        // SAFETY: the caller's promise.
        unsafe { self.0.get(name) }.ok().map(|function| *function)
    }
}

/// A started driver, which has at least one device.
pub(super) struct Api<Own> {
    pub own: Table<Own>,
    pub shared: Table<shared::Calls>,
    pub devices: usize,
}

/// Some of a library's functions.
pub(super) struct Table<Calls> {
    pub calls: Calls,
    pub library: Library,
    /// Puts an error code into words. HIP numbers its errors as CUDA does.
    pub explain: fn(Library, c_uint) -> DriverError,
}

impl<Calls> Table<Calls> {
    #[inline]
    pub fn check(&self, status: c_uint) -> Result<()> {
        if status == 0 { Ok(()) } else { Err((self.explain)(self.library, status)) }
    }

    /// The result of a call that writes one.
    pub fn get<T: Default>(&self, call: impl FnOnce(*mut T) -> c_uint) -> Result<T> {
        let mut value = T::default();
        self.check(call(&raw mut value)).map(|()| value)
    }
}
