//! Clocks, traps and assertions.

pub use crate::nvidia::{breakpoint, clock, clock64, globaltimer, prof_trigger};

/// Ends the launch with an error that has no message. A panic says more.
#[inline(always)]
pub fn trap() -> ! {
    crate::nvidia::trap();
    // SAFETY: the operation ends a kernel, and panics on the host.
    unsafe { core::hint::unreachable_unchecked() }
}

/// Panics unless a condition holds. A lone message is plain text, even if it has braces.
#[macro_export]
macro_rules! gpu_assert {
    ($condition:expr $(,)?) => { ::core::assert!($condition) };
    ($condition:expr, $message:literal $(,)?) => { ::core::assert!($condition, "{}", $message) };
    ($condition:expr, $($format:tt)+) => { ::core::assert!($condition, $($format)+) };
}
