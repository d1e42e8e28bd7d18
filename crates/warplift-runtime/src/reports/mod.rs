//! What kernels tell the host: their panics and faults, and what they print.

pub(crate) mod faults;
pub(crate) mod print;
