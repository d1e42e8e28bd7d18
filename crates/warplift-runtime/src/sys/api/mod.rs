//! The driver's functions that ported programs call, each with its emulation.

#![allow(non_camel_case_types, non_upper_case_globals)]

use std::sync::{Mutex, OnceLock};

use crate::driver::ffi::CUresult;
use crate::driver::{self, Driver, Handle, code};
use crate::error::{IntoResult, Result};
use crate::streams::session::Session;
use crate::{DriverError, lock};

/// Declares functions of `cuda.h`. In each body, `$cuda` is the same call of NVIDIA's driver.
macro_rules! calls {
    ($cuda:ident; $($(#[$doc:meta])* fn $name:ident($($arg:ident: $ty:ty),*) $body:block)*) => {
        $(
            $(#[$doc])*
            ///
            /// # Safety
            /// Handles must be live, and memory valid, as `cuda.h` requires of this call.
            #[allow(unused_unsafe, unused_variables, clippy::too_many_arguments)]
            pub unsafe extern "C" fn $name($($arg: $ty),*) -> CUresult {
                static ADDRESS: super::Address = super::Address::new();
                type Declared = unsafe extern "C" fn($($ty),*) -> CUresult;
                let $cuda = super::Native {
                    name: stringify!($name),
                    address: &ADDRESS,
                    // SAFETY: the driver's function has this type, and the rest is the caller's promise.
                    call: &|at| unsafe { std::mem::transmute::<*const (), Declared>(at)($($arg),*) },
                };
                // SAFETY: the caller's promise.
                super::status(&|| unsafe { $body })
            }
        )*

        pub(super) const CALLS: &[super::Call] = &[$((stringify!($name), &[$(stringify!($ty)),*])),*];
    };
}

mod attributes;
mod constants;
mod contexts;
mod copies;
mod devices;
mod graphs;
mod kernels;
mod memory;
mod streams;

pub(super) mod exports {
    pub use super::constants::*;
    pub use super::contexts::*;
    pub use super::copies::*;
    pub use super::devices::*;
    pub use super::graphs::*;
    pub use super::kernels::*;
    pub use super::memory::*;
    pub use super::streams::*;

    /// Every function, for the test that compares them with `cuda.h`.
    #[doc(hidden)]
    pub fn __calls() -> Vec<super::Call> {
        use super::*;
        [
            contexts::CALLS,
            copies::CALLS,
            devices::CALLS,
            graphs::CALLS,
            kernels::CALLS,
            memory::CALLS,
            streams::CALLS,
        ]
        .concat()
    }
}

/// A function's name, and its parameters' types.
type Call = (&'static str, &'static [&'static str]);

/// Where the driver has a function, once that has been asked.
type Address = OnceLock<Option<usize>>;

/// A call of NVIDIA's driver, with its arguments. It can't be made on another backend, or of a
/// driver that is older than the function.
struct Native<'a> {
    name: &'static str,
    address: &'static Address,
    call: &'a dyn Fn(*const ()) -> CUresult,
}

impl Native<'_> {
    /// Makes the call, or else runs `emulate`. Neither needs a context.
    fn unbound_or(&self, emulate: &dyn Fn() -> Result<()>) -> Result<()> {
        let is_cuda = driver::provider()?.capabilities.has_cuda_api;
        let find = || driver::cuda_symbol(self.name).map(|function| function.expose_provenance());
        match is_cuda.then(|| *self.address.get_or_init(find)).flatten() {
            Some(address) => (self.call)(std::ptr::with_exposed_provenance(address)).result(),
            None => emulate(),
        }
    }

    /// The same in the thread's context. If we have bound none, NVIDIA's driver may still know one,
    /// from a handle or from another library.
    fn or(&self, emulate: &dyn Fn(&dyn Driver) -> Result<()>) -> Result<()> {
        match Session::current() {
            Ok(session) => session.call(|driver| self.unbound_or(&|| emulate(driver))),
            Err(unbound) => self.unbound_or(&|| Err(unbound)),
        }
    }

    /// The same for a call that waits for kernels, whose output is then printed.
    fn wait_or(&self, emulate: &dyn Fn(&dyn Driver) -> Result<()>) -> Result<()> {
        match Session::current() {
            Ok(session) => session.wait(|driver| self.unbound_or(&|| emulate(driver))),
            Err(unbound) => self.unbound_or(&|| Err(unbound)),
        }
    }
}

/// Runs a function's body, and shows a reason that the code alone would hide.
fn status(body: &dyn Fn() -> Result<()>) -> CUresult {
    // Every call after a fault fails with it.
    static SHOWN: Mutex<String> = Mutex::new(String::new());
    let Err(error) = body() else { return 0 };
    let mut shown = lock(&SHOWN);
    if (error.is_fault() || error.0 == code::NOT_SUPPORTED) && *shown != error.text() {
        *shown = error.text().into();
        crate::warn(error);
    }
    error.0
}

/// Fails with `CUDA_ERROR_INVALID_VALUE` unless the condition holds.
fn valid(holds: bool) -> Result<()> {
    if holds { Ok(()) } else { Err(DriverError(code::INVALID_VALUE)) }
}

/// A handle of a kind that is never null.
fn handle<T>(raw: *mut T) -> Result<Handle> {
    if raw.is_null() { Err(DriverError(code::INVALID_HANDLE)) } else { Ok(raw as Handle) }
}

/// Stores a call's result.
///
/// # Safety
/// `out` must be null or writable.
unsafe fn put<T>(out: *mut T, value: T) -> Result<()> {
    // SAFETY: the caller's promise.
    valid(!out.is_null()).map(|()| unsafe { out.write(value) })
}
