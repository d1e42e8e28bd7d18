//! The functions at upstream's root that take raw addresses and devices. Unlike those of
//! [`memory`], they take a stream in place of its handle, and copies count elements.

use crate::sys::{self, CUdevice, CUdevice_attribute, CUdeviceptr};
use crate::{DriverError, IntoResult, Stream, memory};

macro_rules! on_streams {
    ($($name:ident$(<$t:ident>)?($($arg:ident: $ty:ty),*) -> $out:ty = |$handle:ident| $passed:tt;)*) => {$(
        #[doc = concat!("As [`memory::", stringify!($name), "`], in the stream's context.")]
        ///
        /// # Safety
        /// As there.
        pub unsafe fn $name$(<$t>)?($($arg: $ty,)* stream: &Stream) -> Result<$out, DriverError> {
            stream.context().bind_to_thread()?;
            let $handle = stream.cu_stream();
            // SAFETY: the caller's promise.
            unsafe { memory::$name $passed }
        }
    )*};
}

on_streams! {
    malloc_async(bytes: usize) -> CUdeviceptr = |on| (on, bytes);
    free_async(address: CUdeviceptr) -> () = |on| (address, on);
    memset_d8_async(to: CUdeviceptr, value: u8, bytes: usize) -> () = |on| (to, value, bytes, on);
    memcpy_htod_async<T>(to: CUdeviceptr, from: *const T, len: usize) -> () =
        |on| (to, from, len * size_of::<T>(), on);
    memcpy_dtoh_async<T>(to: *mut T, from: CUdeviceptr, len: usize) -> () =
        |on| (to, from, len * size_of::<T>(), on);
    memcpy_dtod_async<T>(to: CUdeviceptr, from: CUdeviceptr, len: usize) -> () =
        |on| (to, from, len * size_of::<T>(), on);
}

fn attribute(device: CUdevice, which: CUdevice_attribute) -> Result<i32, DriverError> {
    let mut value = 0;
    // SAFETY: it writes to a local.
    unsafe { sys::cuDeviceGetAttribute(&raw mut value, which, device) }.result()?;
    Ok(value)
}

/// A device's clock rate, in kHz.
///
/// # Safety
/// It has no conditions, and is `unsafe` as cuda-oxide's is.
pub unsafe fn get_device_clock_rate(device: CUdevice) -> Result<i32, DriverError> {
    attribute(device, sys::CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_CLOCK_RATE)
}

/// A device's architecture, such as `sm_90`.
///
/// # Safety
/// It has no conditions, and is `unsafe` as cuda-oxide's is.
pub unsafe fn get_device_sm_name(device: CUdevice) -> Result<String, DriverError> {
    let major = sys::CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
    let minor = sys::CUdevice_attribute_enum_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
    Ok(format!("sm_{}{}", attribute(device, major)?, attribute(device, minor)?))
}
