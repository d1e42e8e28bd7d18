//! Fences that order one thread's memory accesses, without waiting for other threads.

pub use crate::portable::{threadfence, threadfence_block, threadfence_system};
