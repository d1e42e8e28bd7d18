//! Storage whose initialiser tells the compiler to put its static in shared memory.

use core::cell::UnsafeCell;
use core::mem::ManuallyDrop;

use warplift_abi::descriptor::{Magic, Shared};

/// Room for a `T` at offset 0. The cell keeps a static that holds one from being a constant.
#[repr(C)]
pub(crate) union Storage<T, const ALIGN: usize> {
    marker: &'static Shared,
    _value: ManuallyDrop<UnsafeCell<T>>,
}

impl<T, const ALIGN: usize> Storage<T, ALIGN> {
    /// Only the marker's bytes are initialised, so the compiler can tell that nothing is lost.
    #[allow(clippy::declare_interior_mutable_const)]
    pub const UNINIT: Self = Self {
        marker: &Shared {
            magic: Magic::SHARED,
            size: size_of::<Self>(),
            align: alignment::<Self>(ALIGN),
        },
    };
}

/// The alignment of a `T` for which `asked` was asked, where 0 asks for nothing.
pub(crate) const fn alignment<T>(asked: usize) -> usize {
    assert!(asked == 0 || asked.is_power_of_two(), "`ALIGN` must be 0 or a power of two");
    if asked > align_of::<T>() { asked } else { align_of::<T>() }
}

/// The start of the block's dynamic shared memory, aligned for a `T` and to `ALIGN`.
#[inline(always)]
pub(crate) fn dynamic_start<T, const ALIGN: usize>() -> *mut u8 {
    // SAFETY: this only takes an address.
    unsafe {
        op!("dynamic shared memory", request(OpKind::DynamicShared),
            () [alignment::<T>(ALIGN)] -> *mut u8)
    }
}

/// The address of element `index` of the `len` at `start`.
///
/// # Safety
/// On the device, `start` must have room for `len` elements.
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn element<T>(start: *mut T, len: usize, index: usize) -> *mut T {
    assert!(crate::on_device(), "shared memory exists only in a kernel, and was used on the host");
    // Indexing a slice makes this the bounds check that the compiler knows how to hoist and report.
    // SAFETY: a slice of units covers no memory.
    let () = unsafe { core::slice::from_raw_parts(core::ptr::dangling::<()>(), len) }[index];
    // SAFETY: the index is below `len`.
    unsafe { start.add(index) }
}
