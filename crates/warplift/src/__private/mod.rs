//! What the macros' output calls. None of it is stable.
//!
//! Code that needs both the device library and the runtime lives here, so that neither of them
//! has to know the other.

mod contract;
mod params;

pub use warplift_device::__private::{
    Factor, Kernel, descriptor, key, no_contraction, registration, unroll, unroll_by,
};
pub use warplift_device::thread::__internal::{
    Domain1, Domain2, Domain3, NativeCoordinates, U32Coordinates, UnknownDomain, make_kernel_scope,
};
pub use warplift_device::{__describe as describe, LaunchContextRef, SpaceLayout};
pub use warplift_macros::{launch_bounds, launch_contract};

pub use self::contract::*;
pub use self::params::*;

/// The name in PTX of the instance `K`.
pub fn ptx_name<K: Kernel>() -> &'static str {
    key::<K>();
    K::DESCRIPTOR.name.get()
}
