//! Loaded device code, and the host's access to its statics.

use std::fmt;
use std::mem::MaybeUninit;
use std::sync::Arc;

use warplift_abi::element::{For, Proof, bits_of};

pub use super::function::CudaFunction;
use super::instance::Instance;
use super::selection;
use crate::driver::{Transfer, code, embedded, ffi};
use crate::error::Result;
use crate::{CudaContext, DriverError};

/// Device code that is loaded in a context.
///
#[doc = include_str!("../../doc/module.md")]
pub struct CudaModule {
    pub(crate) instance: Arc<Instance>,
    pub(crate) context: Arc<CudaContext>,
    /// Whether its kernels go by their paths, as they come from another build.
    pub(crate) is_shipped: bool,
}

impl CudaContext {
    /// Loads PTX, with statics of its own. If it is the text of this program's own kernels, it
    /// works as they do; in any other PTX, kernels are found by name and safe launches are refused.
    pub fn load_module_from_ptx_src(
        self: &Arc<Self>,
        ptx_src: &str,
    ) -> Result<Arc<CudaModule>, DriverError> {
        self.load_module_from_image(ptx_src.as_bytes())
    }

    /// Loads PTX as [`load_module_from_ptx_src`](Self::load_module_from_ptx_src) does, or, on a
    /// GPU, a cubin or fatbin.
    pub fn load_module_from_image(
        self: &Arc<Self>,
        image: &[u8],
    ) -> Result<Arc<CudaModule>, DriverError> {
        // A binary loses nothing, since the driver puts one NUL back.
        let code = image.strip_prefix("\u{feff}".as_bytes()).unwrap_or(image);
        let code = code.strip_suffix(&[0]).unwrap_or(code);
        let modules = embedded::modules().unwrap_or_default();
        let instance = match selection::matching(modules, code) {
            // A file holds one architecture's code, which need not be the one for this device.
            Some(_) => Instance::compiled(self, modules),
            None => Instance::foreign(self, code),
        };
        Ok(CudaModule::new(self, instance?))
    }

    /// Loads a file as [`load_module_from_image`](Self::load_module_from_image) does.
    pub fn load_module_from_file(
        self: &Arc<Self>,
        filename: &str,
    ) -> Result<Arc<CudaModule>, DriverError> {
        let code = std::fs::read(filename)
            .map_err(|error| DriverError::detailed(code::FILE_NOT_FOUND, error));
        code.and_then(|code| self.load_module_from_image(&code))
            .map_err(|error| error.during(format_args!("loading `{filename}`")))
    }
}

impl CudaModule {
    pub(crate) fn new(context: &Arc<CudaContext>, instance: Arc<Instance>) -> Arc<Self> {
        Arc::new(Self { instance, context: context.clone(), is_shipped: false })
    }

    /// The context that it is loaded in.
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.context
    }

    /// The driver's name for a module that has all the kernels, or null if it can't be loaded.
    ///
    /// The driver then compiles them all. They share their statics with those that Warplift launches,
    /// so find a static with [`get_global`](Self::get_global), and not through this handle.
    ///
    /// # Safety
    /// The handle must not be unloaded, or used after the module is dropped.
    pub unsafe fn cu_module(&self) -> ffi::CUmodule {
        self.instance.parts.handle().unwrap_or(0) as ffi::CUmodule
    }

    /// A kernel, by its name in the PTX.
    pub fn load_function(self: &Arc<Self>, fn_name: &str) -> Result<CudaFunction, DriverError> {
        Ok(CudaFunction { function: self.instance.function(fn_name)?, module: self.clone() })
    }

    /// The address and size of a device static. `name` is its name in the PTX, its Rust path, or
    /// the last segments of that path if no other static's ends in them.
    pub fn get_global(
        self: &Arc<Self>,
        name: &str,
    ) -> Result<(ffi::CUdeviceptr, usize), DriverError> {
        self.instance.parts.expose(self.symbol(name)?)
    }

    /// Waits for all streams, and reads a device static, which must have the size of a `T`. Any bytes
    /// must be a valid `T`. `name` is as for [`get_global`](Self::get_global).
    pub fn read_global<T: Copy>(
        self: &Arc<Self>,
        name: For<&str, T, impl Proof<T>>,
    ) -> Result<T, DriverError> {
        const { bits_of::<T, _>().require_any_bytes() };
        let mut value = MaybeUninit::<T>::uninit();
        let (to, from) = (value.as_mut_ptr().cast(), self.sized_global::<T>(name)?);
        // SAFETY: both sides have the size of a `T`, for which any bytes are valid.
        unsafe {
            self.transfer_alone(Transfer::Download { to, from }, size_of::<T>())?;
            Ok(value.assume_init())
        }
    }

    /// Waits for all streams, and overwrites a device static, which must have the size of a `T`.
    /// A static that is neither `mut`, interiorly mutable nor `#[constant]` is refused, since
    /// kernels may have its first value built in.
    ///
    /// # Safety
    /// The bytes must be a valid value of the static's own type, which is not known here, and no
    /// other thread may launch a kernel that uses the static meanwhile.
    pub unsafe fn write_global<T: Copy>(
        self: &Arc<Self>,
        name: &str,
        value: &T,
    ) -> Result<(), DriverError> {
        if let Some(listed) = self.instance.find_static(name)?.filter(|listed| !listed.writable) {
            return Err(DriverError::detailed(
                code::NOT_PERMITTED,
                format_args!(
                    "`{}` is immutable: to write to it, make it a `static mut`, an atomic or a \
                     `#[constant]`",
                    listed.path
                ),
            ));
        }
        self.sized_global::<T>(name)?;
        let from = std::ptr::from_ref(value).cast();
        // SAFETY: both sides have the size of a `T`, and the rest is the caller's promise.
        let upload = |&to: &u64| unsafe {
            self.transfer_alone(Transfer::Upload { to, from }, size_of::<T>())
        };
        self.instance.parts.write(self.symbol(name)?, |copies| copies.iter().try_for_each(upload))
    }

    /// Waits for all streams, and overwrites bytes of a device static.
    ///
    /// # Safety
    /// Both sides must hold `num_bytes`, and the rest is as for [`write_global`](Self::write_global).
    pub unsafe fn copy_bytes_to_device_global_sync(
        self: &Arc<Self>,
        dptr: ffi::CUdeviceptr,
        src: *const u8,
        num_bytes: usize,
    ) -> Result<(), DriverError> {
        // SAFETY: the caller's promise.
        unsafe { self.transfer_alone(Transfer::Upload { to: dptr, from: src }, num_bytes) }
    }

    /// A static's name in the code.
    fn symbol<'a>(&self, name: &'a str) -> Result<&'a str> {
        Ok(self.instance.find_static(name)?.map_or(name, |listed| &listed.symbol))
    }

    fn sized_global<T>(self: &Arc<Self>, name: &str) -> Result<u64> {
        let (address, size) = self.instance.parts.global(self.symbol(name)?)?;
        // The code may pad a static, or give an empty one a byte.
        let size = self.instance.find_static(name)?.map_or(size, |listed| listed.size as usize);
        if size != size_of::<T>() {
            return Err(DriverError::invalid(format_args!(
                "`{name}` has {size} bytes, and `{}` has {}",
                std::any::type_name::<T>(),
                size_of::<T>()
            )));
        }
        Ok(address)
    }

    /// Makes a transfer after all queued work, and waits for it.
    ///
    /// # Safety
    /// Both sides must hold that many bytes.
    unsafe fn transfer_alone(&self, transfer: Transfer, bytes: usize) -> Result<()> {
        self.context.synchronize()?;
        let stream = self.context.default_stream();
        // SAFETY: the caller's promise, which holds until we have waited.
        unsafe { stream.queue.transfer(transfer, bytes) }?;
        stream.synchronize()
    }
}

impl fmt::Debug for CudaModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CudaModule")
            .field("arch", &self.instance.listing.map(|listing| &listing.arch))
            .field("context", &self.context)
            .finish()
    }
}
