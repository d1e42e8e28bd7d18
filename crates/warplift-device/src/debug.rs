//! Clocks, traps and assertions.

pub use crate::nvidia::{breakpoint, clock, clock64, globaltimer, prof_trigger};

/// Ends the launch with an error that has no message. A panic says more.
#[inline(always)]
pub fn trap() -> ! {
    crate::portable::trap();
    // SAFETY: the operation ends a kernel, and panics on the host.
    unsafe { core::hint::unreachable_unchecked() }
}

/// Panics unless a condition holds. A lone message is plain text, even if it has braces.
///
/// With a message, the host's error has the code `CUDA_ERROR_ASSERT`, rather than
/// `CUDA_ERROR_LAUNCH_FAILED`. A message with arguments is a format string.
#[macro_export]
macro_rules! gpu_assert {
    ($condition:expr $(,)?) => { ::core::assert!($condition) };
    ($condition:expr, $message:literal $(,)?) => { $crate::gpu_assert!($condition, "{}", $message) };
    ($condition:expr, $($format:tt)+) => {
        match $condition {
            true => {}
            false => $crate::__private::assertion_failed(::core::format_args!($($format)+)),
        }
    };
}
