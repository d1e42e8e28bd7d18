//! The error of every call that reaches a device.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fmt;
use std::sync::Mutex;

use super::ffi::{self, CUresult, code};
use crate::lock;

// A glob import yields to the function below, which takes the tuple constructor's name.
pub use shape::*;

mod shape {
    /// A driver's error code, in `.0`, and what else is known of the failure.
    ///
    /// `Display` and `Debug` both show the details, such as a kernel's panic. They travel inside
    /// the value, so they stay right on any thread and after the context is gone. Two errors are
    /// equal if their codes are. `DriverError(code)` builds one, and the pattern
    /// `DriverError { 0: code, .. }` takes one apart.
    #[derive(Clone)]
    #[cfg_attr(feature = "compat", derive(Copy))]
    pub struct DriverError(pub crate::driver::ffi::CUresult, pub(super) Option<super::Details>);
}

#[cfg(not(feature = "compat"))]
type Details = std::sync::Arc<str>;
#[cfg(not(feature = "compat"))]
fn keep(details: &str) -> Details {
    details.into()
}

// cuda-oxide's error is `Copy`, so its programs pay with one copy of each message until they end.
#[cfg(feature = "compat")]
type Details = &'static str;
#[cfg(feature = "compat")]
use intern as keep;

pub(crate) type Result<T, E = DriverError> = std::result::Result<T, E>;

/// An error with this code and no details.
#[allow(non_snake_case)]
pub const fn DriverError(code: CUresult) -> DriverError {
    shape::DriverError(code, None)
}

/// Keeps one copy of a text for the life of the process, so that `Copy` values can refer to it.
pub(crate) fn intern(text: &str) -> &'static str {
    static TEXTS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut texts = lock(&TEXTS);
    texts.get(text).copied().unwrap_or_else(|| {
        let text: &str = String::from(text).leak();
        texts.insert(text);
        text
    })
}

impl DriverError {
    #[cold]
    pub(crate) fn detailed(code: CUresult, details: impl fmt::Display) -> Self {
        shape::DriverError(code, Some(keep(&details.to_string())))
    }

    pub(crate) fn invalid(details: impl fmt::Display) -> Self {
        Self::detailed(code::INVALID_VALUE, details)
    }

    pub(crate) fn illegal(details: impl fmt::Display) -> Self {
        Self::detailed(code::ILLEGAL_STATE, details)
    }

    pub(crate) fn not_found(details: impl fmt::Display) -> Self {
        Self::detailed(code::NOT_FOUND, details)
    }

    pub(crate) fn unsupported(details: impl fmt::Display) -> Self {
        Self::detailed(code::NOT_SUPPORTED, details)
    }

    /// For a driver or a device that is missing, as opposed to broken.
    pub(crate) fn no_device(details: impl fmt::Display) -> Self {
        Self::detailed(code::NO_DEVICE, details)
    }

    /// For a call that can't be made while a graph is being captured.
    pub(crate) fn capture_conflict(details: impl fmt::Display) -> Self {
        Self::detailed(code::STREAM_CAPTURE_UNSUPPORTED, details)
    }

    pub(crate) fn is_capture_conflict(&self) -> bool {
        self.0 == code::STREAM_CAPTURE_UNSUPPORTED
    }

    /// The details, or else what the code means.
    pub(crate) fn text(&self) -> &str {
        let meaning = || ffi::describe(self.0)?.1.to_str().ok();
        self.1.as_ref().map(AsRef::as_ref).or_else(meaning).unwrap_or("an unknown error")
    }

    /// Says what was being done when this happened.
    pub(crate) fn during(self, action: impl fmt::Display) -> Self {
        if self.is_fault() {
            return self;
        }
        Self::detailed(self.0, format_args!("{action}: {}", self.text()))
    }

    /// Whether a running kernel caused it, after which the context can do nothing more.
    pub(crate) fn is_fault(&self) -> bool {
        matches!(
            self.0,
            code::ILLEGAL_ADDRESS | code::LAUNCH_TIMEOUT | code::ASSERT | code::HARDWARE_STACK_ERROR
                ..=code::LAUNCH_FAILED
        )
    }

    /// Whether the driver is too old for the PTX that it was given.
    pub fn is_unsupported_ptx_version(&self) -> bool {
        self.0 == code::UNSUPPORTED_PTX_VERSION
    }

    /// The code's name, such as `CUDA_ERROR_LAUNCH_FAILED`, if [`sys`](crate::sys) lists it.
    pub fn error_name(&self) -> Result<&CStr, DriverError> {
        self.described().map(|(name, _)| name)
    }

    /// What the code means, if [`sys`](crate::sys) lists it.
    pub fn error_string(&self) -> Result<&CStr, DriverError> {
        self.described().map(|(_, meaning)| meaning)
    }

    fn described(&self) -> Result<(&'static CStr, &'static CStr)> {
        ffi::describe(self.0).ok_or(DriverError(code::INVALID_VALUE))
    }
}

impl PartialEq for DriverError {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for DriverError {}

impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.error_name() {
            // A panic reads as a panic. Its code's name would only say that a launch failed.
            _ if self.0 == code::LAUNCH_FAILED => f.write_str(self.text()),
            Ok(name) => write!(f, "{}: {}", name.to_string_lossy(), self.text()),
            Err(_) => write!(f, "CUDA error {}: {}", self.0, self.text()),
        }
    }
}

// Unescaped, because `unwrap` and a failing `main` show this, and a report has several lines.
impl fmt::Debug for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DriverError({}, {self})", self.0)
    }
}

impl std::error::Error for DriverError {}

/// Turns a driver call's outcome into a `Result`.
pub trait IntoResult<T> {
    /// `Ok` if the code is zero.
    fn result(self) -> Result<T, DriverError>
    where
        Self: Sized;
}

impl IntoResult<()> for CUresult {
    #[inline]
    fn result(self) -> Result<(), DriverError> {
        if self == ffi::cudaError_enum_CUDA_SUCCESS { Ok(()) } else { Err(DriverError(self)) }
    }
}

impl<T> IntoResult<T> for (CUresult, T) {
    fn result(self) -> Result<T, DriverError> {
        self.0.result().map(|()| self.1)
    }
}

/// Why a program's own kernels did not load.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EmbeddedModuleError {
    /// The program holds no kernels that suit the device, or the driver refused them.
    #[error(transparent)]
    Driver(#[from] DriverError),
}

impl From<EmbeddedModuleError> for DriverError {
    fn from(EmbeddedModuleError::Driver(error): EmbeddedModuleError) -> Self {
        error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn details_belong_to_one_value() {
        let [first, second] = ["first", "second"].map(|text| DriverError::detailed(719, text));
        let sent = first.clone();
        let shown = std::thread::spawn(move || format!("{sent} {sent:?}")).join().unwrap();
        assert_eq!(shown, "first DriverError(719, first)");
        assert_eq!(second.to_string(), "second");
        assert_eq!(DriverError(719).to_string(), "a kernel failed");
        assert_eq!(DriverError::invalid("no").to_string(), "CUDA_ERROR_INVALID_VALUE: no");
        assert_eq!(first, DriverError(719));
        assert!(matches!(second, DriverError { 0: 719, .. }));
    }

    #[test]
    fn an_unknown_code_still_shows() {
        assert_eq!(DriverError(12345).to_string(), "CUDA error 12345: an unknown error");
        assert!(DriverError(12345).error_name().is_err());
    }
}
