//! The CUDA driver's calls that Warplift makes, over the simulator, so that tests reach the runtime's
//! GPU path with no GPU.
//!
//! It takes every liberty that `cuda.h` allows. Queued work runs only when something waits for it,
//! copies read and write the host's memory only then, and freeing waits for nothing, so a missing
//! wait gives a wrong answer. A kernel's fault poisons the process. A call that no program can
//! excuse, such as one on a dead handle or with no context, aborts, since destructors drop errors.
//!
//! `WARPLIFT_TEST_DRIVER` makes it emulate something else:
//!
//! | Value | It emulates |
//! | --- | --- |
//! | none | a CUDA 12.0 driver with two sm_90 devices |
//! | `trace` | the same, and names each call on stderr, why it may block, and how much it compiles |
//! | `sm_61`, `sm_75`, ... | the same, with devices of that architecture. From sm_100 it is a CUDA 13.0 driver |
//! | `four` | the same, with four devices |
//! | `small` | the same, with 64 MiB of memory |
//! | `wsl` | the same, with no pool, and no managed memory that the host can use during a launch |
//! | `no-device` | a driver with no GPU |
//! | `stub` | the toolkit's stub library |
//! | `broken` | a driver that fails to start, with a code that `cuda.h` lacks |
//! | `new` | a CUDA 13.0 driver, which reads PTX past version 8.0 |
//! | `old` | a CUDA 11.8 driver |

#![allow(non_snake_case)]

/// Defines exported calls, whose bodies see the driver's state, and lists them in `CALLS`.
macro_rules! calls {
    ($state:ident; $(fn $name:ident($($arg:ident: $ty:ty),*) $body:block)*) => {
        $(
            #[unsafe(no_mangle)]
            #[allow(unused_unsafe, unused_variables)]
            unsafe extern "C" fn $name($($arg: $ty),*) -> u32 {
                // SAFETY: the caller passes pointers as `cuda.h` requires.
                crate::state::enter(stringify!($name), |$state| unsafe { $body })
            }
        )*

        pub const CALLS: &[crate::Call] = &[$((stringify!($name), &[$(size_of::<$ty>()),*])),*];
    };
}

mod cublas;
mod device;
mod extended;
mod graph;
pub mod header;
mod mapping;
mod memory;
mod module;
mod nccl;
mod pool;
mod state;
mod stream;
#[path = "../../../crates/warplift-runtime/src/driver/toolkit.rs"]
mod toolkit;

/// A call's name, and the size of each of its parameters.
pub type Call = (&'static str, &'static [usize]);

/// Every exported call.
pub fn calls() -> Vec<Call> {
    [
        device::CALLS,
        extended::CALLS,
        graph::CALLS,
        mapping::CALLS,
        memory::CALLS,
        module::CALLS,
        pool::CALLS,
        stream::CALLS,
    ]
    .concat()
}
