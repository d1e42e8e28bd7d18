//! Runs PTX on the CPU.

#![allow(dead_code)]

mod device;
mod error;
mod memory;
mod properties;
mod exec {
    #[derive(Default)]
    pub struct Progress;
    impl Progress {
        pub fn advance(&self) {}
    }
}

pub use device::Device;
pub use error::{Error, ErrorKind, Place};
pub use properties::Properties;

/// A loaded PTX module. Clones share it; its variables are freed with its last handle or kernel.
#[derive(Clone, Debug)]
pub struct Module;

impl Module {
    /// Parses `ptx` and allocates its variables on `device`.
    pub fn load(_device: &Device, _ptx: &str) -> Result<Self, Error> {
        error::bail!(Unsupported, "the simulator can't load modules yet")
    }
    /// The address and size of a `.global` or `.const` variable.
    pub fn global(&self, name: &str) -> Result<(u64, u64), Error> {
        error::bail!(NotFound, "{name}")
    }
    /// The kernel called `name`.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        error::bail!(NotFound, "{name}")
    }
}

/// Where a kernel parameter lies in the bytes that a launch takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Bytes from the start.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment.
    pub align: usize,
}

/// A kernel, ready to launch. Clones share it.
#[derive(Clone, Debug)]
pub struct Kernel;

impl Kernel {
    /// The parameters, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &[]
    }
    /// Bytes of statically sized shared memory.
    pub fn static_shared_bytes(&self) -> u32 {
        0
    }
    /// The `.maxntid` directive.
    pub fn max_block(&self) -> Option<[u32; 3]> {
        None
    }
    /// The `.reqntid` directive.
    pub fn required_block(&self) -> Option<[u32; 3]> {
        None
    }
    /// The most dynamic shared memory that a launch may ask for.
    pub fn max_dynamic_shared_bytes(&self) -> u32 {
        0
    }
    /// Opts in to more dynamic shared memory than 48 KiB less the static.
    pub fn set_max_dynamic_shared_bytes(&self, _bytes: u32) -> Result<(), Error> {
        Ok(())
    }
    /// Runs the kernel to its end. `arguments` holds the bytes of each parameter, in order.
    pub fn launch(
        &self,
        _grid: [u32; 3],
        _block: [u32; 3],
        _dynamic_shared_bytes: u32,
        _arguments: &[&[u8]],
    ) -> Result<(), Error> {
        error::bail!(Unsupported, "the simulator can't launch yet")
    }
}
