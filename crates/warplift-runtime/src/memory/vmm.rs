//! Virtual memory: physical memory and addresses are made apart, and then mapped.
//!
//! That lets an array grow in place, and gives `multimem` instructions one address for memory on
//! several devices. The memory is used by raw address, so nothing orders its uses. Drop a mapping
//! after its last use, and before its reservation. Sizes and offsets are multiples of a granularity.
//!
//! On the simulator, one copy can't span two mappings, a multicast object is bound whole, and `multimem`
//! takes no 16-bit or 8-bit floats.

use crate::DriverError;
use crate::driver::ffi::{CUdevice, CUdeviceptr};
use crate::driver::host_function;
use crate::driver::virtual_memory::Request::{self, *};

/// Defines types whose fields can be read, and whose drop is one call.
macro_rules! owners {
    ($($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $field:ident: $ty:ty,)* } => $undo:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name { $($field: $ty,)* }

        impl $name {$(
            $(#[$about])*
            pub fn $field(&self) -> $ty {
                self.$field
            }
        )*}

        impl Drop for $name {
            #[allow(unused_variables)]
            fn drop(&mut self) {
                let Self { $($field,)* } = *self;
                let undo = $undo;
                host_function::outside(move || _ = undo.send());
            }
        }
    )*};
}

owners! {
    /// Memory on one device, which has no address yet.
    PhysicalAllocation {
        /// The driver's name for it.
        handle: u64,
        /// Its bytes.
        size: usize,
        /// Where it is.
        device: CUdevice,
    } => Release(handle);
    /// Addresses with no memory yet.
    VirtualReservation {
        /// The first.
        base: CUdeviceptr,
        /// How many.
        size: usize,
    } => Unreserve { start: base, size };
    /// Memory at reserved addresses. A device can use them after [`set_access`].
    Mapping {
        /// The first address.
        va: CUdeviceptr,
        /// Its bytes.
        size: usize,
    } => Unmap { start: va, size };
    /// Stands for memory on each of several devices. Add them all, and then bind each one's memory.
    MulticastObject {
        /// The driver's name for it.
        handle: u64,
        /// The bytes of each copy.
        size: usize,
        /// How many copies there are.
        num_devices: u32,
    } => Release(handle);
    /// One device's part in a multicast object.
    MulticastBinding {
        /// The driver's name for the object.
        multicast: u64,
        /// The device.
        device: CUdevice,
        /// Where it starts in the object.
        offset: usize,
        /// Its bytes.
        size: usize,
    } => Unbind { multicast, at: offset, device, size };
}

impl PhysicalAllocation {
    /// Allocates it.
    pub fn new(device: CUdevice, size: usize) -> Result<Self, DriverError> {
        Create { device, size }.send().map(|handle| Self { handle, size, device })
    }
}

impl VirtualReservation {
    /// Reserves them. An `alignment` of 0 stands for the granularity.
    pub fn new(size: usize, alignment: usize) -> Result<Self, DriverError> {
        Reserve { size, align: alignment }.send().map(|base| Self { base, size })
    }
}

impl Mapping {
    /// Maps the first `size` bytes of physical memory. `offset` must be 0, as the driver requires.
    pub fn new(
        va: CUdeviceptr,
        size: usize,
        of: &PhysicalAllocation,
        offset: usize,
    ) -> Result<Self, DriverError> {
        Self::of_handle(va, size, of.handle, offset)
    }

    /// Maps the first `size` bytes of a multicast object. `offset` must be 0 here too.
    pub fn new_multicast(
        va: CUdeviceptr,
        size: usize,
        of: &MulticastObject,
        offset: usize,
    ) -> Result<Self, DriverError> {
        Self::of_handle(va, size, of.handle, offset)
    }

    fn of_handle(va: u64, size: usize, handle: u64, offset: usize) -> Result<Self, DriverError> {
        if offset != 0 {
            return Err(DriverError::invalid(format_args!(
                "the driver maps memory only from its start, and the offset is {offset}: \
                 make a `PhysicalAllocation` for each part"
            )));
        }
        Map { start: va, size, handle }.send().map(|_| Self { va, size })
    }
}

impl MulticastObject {
    /// One with no devices yet.
    pub fn new(num_devices: u32, size: usize) -> Result<Self, DriverError> {
        CreateMulticast { devices: num_devices, size }.send().map(|handle| Self {
            handle,
            size,
            num_devices,
        })
    }

    /// Adds a device.
    pub fn add_device(&self, device: CUdevice) -> Result<(), DriverError> {
        AddDevice { multicast: self.handle, device }.send().map(drop)
    }

    /// Puts `size` bytes of a device's memory, from `offset`, at `at` in the object. A GPU's driver
    /// waits until every device has been added.
    pub fn bind_mem(
        &self,
        at: usize,
        memory: &PhysicalAllocation,
        offset: usize,
        size: usize,
    ) -> Result<MulticastBinding, DriverError> {
        let (multicast, device) = (self.handle, memory.device);
        Bind { multicast, at, handle: memory.handle, offset, size }.send()?;
        Ok(MulticastBinding { multicast, device, offset: at, size })
    }
}

/// Lets these devices read and write a range of whole mappings.
pub fn set_access(va: CUdeviceptr, size: usize, devices: &[CUdevice]) -> Result<(), DriverError> {
    devices.iter().try_for_each(|&device| Allow { start: va, size, device }.send().map(drop))
}

/// What the sizes of a device's physical memory and mappings are multiples of.
pub fn allocation_granularity(device: CUdevice) -> Result<usize, DriverError> {
    Ok(Granularity(device).send()? as usize)
}

/// `size`, rounded up to a granularity.
///
/// # Panics
/// If the granularity is 0, or the result overflows.
pub fn align_size(size: usize, granularity: usize) -> usize {
    size.checked_next_multiple_of(granularity).expect("the size can be rounded to the granularity")
}

/// Whether a device can be part of a multicast object. That takes an NVLink switch.
pub fn multicast_supported(device: CUdevice) -> Result<bool, DriverError> {
    Ok(HasMulticast(device).send()? != 0)
}

/// Which granularity of a multicast object to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MulticastGranularity {
    /// The least that works.
    Minimum,
    /// The least that is quick.
    Recommended,
}

/// What the size of a multicast object for this many devices is a multiple of.
pub fn multicast_granularity(
    devices: u32,
    size: usize,
    which: MulticastGranularity,
) -> Result<usize, DriverError> {
    let recommended = which == MulticastGranularity::Recommended;
    Ok(Request::MulticastGranularity { devices, size, recommended }.send()? as usize)
}
