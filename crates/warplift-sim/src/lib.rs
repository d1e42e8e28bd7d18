//! Runs PTX on the CPU.
//!
//! This crate is internal: programs reach it only through `warplift`.
//!
//! ```
//! use warplift_sim::{Device, Module};
//!
//! let ptx = "
//!     .version 8.0
//!     .target sm_75
//!     .address_size 64
//!     .global .u32 total;
//!     .entry count(.param .u32 step) {
//!         .reg .u32 r;
//!         ld.param.u32 r, [step];
//!         red.global.add.u32 [total], r;
//!     }";
//! let device = Device::default();
//! let module = Module::load(&device, ptx)?;
//! module.kernel("count")?.launch([4, 1, 1], [64, 1, 1], 0, &[&2u32.to_le_bytes()])?;
//!
//! let mut total = [0; 4];
//! device.read(module.global("total")?.0, &mut total)?;
//! assert_eq!(u32::from_le_bytes(total), 512);
//! # Ok::<(), warplift_sim::Error>(())
//! ```
//!
//! Text passes through `syntax` (a tree), `decode` (ops over compact registers, with one file in
//! `isa` for each family of instructions) and `exec` (warps, blocks and host threads).

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("the simulator needs a 64-bit little-endian host");

mod decode;
mod device;
mod error;
mod exec;
mod isa;
mod kernel;
mod mappings;
mod memory;
mod module;
mod properties;
mod registers;
mod shape;
mod softfloat;
mod syntax;
mod tensor_map;
mod vectors;

pub use device::Device;
pub use error::{Error, ErrorKind, Place};
#[doc(hidden)]
pub use exec::observe::Tool;
pub use kernel::{Kernel, Parameter};
pub use mappings::Mappings;
pub use module::Module;
pub use properties::Properties;
pub use shape::Shape;
pub use tensor_map::{TensorAxis, TensorMap};

/// Locks a mutex, even if a thread panicked while it held the lock.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
