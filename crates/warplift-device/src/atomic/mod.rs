//! Atomics that hold among the threads of a block, of a device or of the whole system.
//!
//! A narrower scope is faster. The atomics of `core` work in kernels too, with the system's scope.
//!
//! Every block can reach a static or a buffer, so a block's atomics can be in neither: they are not
//! `Sync`, and `unsafe` code makes them with `from_ptr`.
//!
//! ```
//! use warplift_device::atomic::{AtomicOrdering, DeviceAtomicF32};
//!
//! /// The host passes `buffer.as_atomic()` for `total`.
//! fn add(value: f32, total: &[DeviceAtomicF32]) {
//!     total[0].fetch_add(value, AtomicOrdering::Relaxed);
//! }
//! ```
//!
//! These and `core`'s atomics work in global memory, in shared memory, on the stack and on the host. In
//! global memory, NVIDIA's `f32` addition treats subnormal numbers as zero. There is no atomic of one `f16`,
//! but [`atom_add_f16x2`] adds a pair.

pub(crate) mod word;

use core::cell::UnsafeCell;

use warplift_abi::atomic::{Access, MemoryScope};
use warplift_abi::element::{AtomicElement, BufferElement};

/// How an access is ordered with this thread's others, as `core`'s `Ordering` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum AtomicOrdering {
    /// Not at all.
    Relaxed,
    /// Later accesses stay later. Not for a store.
    Acquire,
    /// Earlier accesses stay earlier. Not for a load.
    Release,
    /// Both. Not for a load or a store.
    AcqRel,
    /// Both, and all threads in the scope agree on the order of such accesses.
    SeqCst,
}

impl AtomicOrdering {
    /// The weakest ordering that is as strong as both.
    #[inline(always)]
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Acquire, Self::Release) | (Self::Release, Self::Acquire) => Self::AcqRel,
            _ if self as u8 > other as u8 => self,
            _ => other,
        }
    }
}

/// Declares methods that change the value and give the old one.
macro_rules! updates {
    ($ty:ty { $($name:ident = $access:ident($change:path) $doc:literal)* }) => {$(
        #[doc = concat!($doc, ", and gives the old value.")]
        #[inline(always)]
        pub fn $name(&self, val: $ty, order: AtomicOrdering) -> $ty {
            self.access::<{ Access::$access as u32 }>([$change(val); 2], order)
        }
    )*};
}

macro_rules! atomic {
    ($name:ident, $scope:ident, $threads:literal, $ty:ident in $word:ty, $($kind:tt)*) => {
        #[doc = concat!("A `", stringify!($ty), "` that the threads of ", $threads, " can share.")]
        #[derive(Debug, Default)]
        #[repr(transparent)]
        pub struct $name(UnsafeCell<$ty>);

        impl $name {
            /// An atomic that holds `val`.
            pub const fn new(val: $ty) -> Self {
                Self(UnsafeCell::new(val))
            }

            /// Treats the value at `ptr` as an atomic.
            ///
            /// # Safety
            /// `ptr` must be aligned and valid for `'a`, and all accesses that overlap in time must
            /// be atomic, and come from threads within its scope.
            #[inline(always)]
            pub const unsafe fn from_ptr<'a>(ptr: *mut $ty) -> &'a Self {
                // SAFETY: the layout is the same, and the rest is the caller's promise.
                unsafe { &*ptr.cast() }
            }

            #[inline(always)]
            #[track_caller]
            fn access<const ACCESS: u32>(&self, [a, b]: [$ty; 2], order: AtomicOrdering) -> $ty {
                let bits = [<$word>::from_ne_bytes(a.to_ne_bytes()), <$word>::from_ne_bytes(b.to_ne_bytes())];
                let at = self.0.get().cast();
                // SAFETY: the pointer comes from a reference to a value of the word's layout.
                let old = unsafe { word::access::<_, ACCESS, { MemoryScope::$scope as u32 }>(at, bits, order) };
                <$ty>::from_ne_bytes(old.to_ne_bytes())
            }

            /// The value. Panics if `order` is `Release` or `AcqRel`.
            #[inline(always)]
            #[track_caller]
            pub fn load(&self, order: AtomicOrdering) -> $ty {
                self.access::<{ Access::Load as u32 }>([0 as $ty; 2], order)
            }

            /// Sets the value. Panics if `order` is `Acquire` or `AcqRel`.
            #[inline(always)]
            #[track_caller]
            pub fn store(&self, val: $ty, order: AtomicOrdering) {
                self.access::<{ Access::Store as u32 }>([val; 2], order);
            }

            updates!($ty { swap = Exchange(core::convert::identity) "Stores `val`" });
            atomic!(@methods $ty, $($kind)*);
        }
    };
    (@methods $ty:ident, float) => {
        updates!($ty {
            fetch_add = FloatAdd(core::convert::identity) "Adds `val`"
            fetch_sub = FloatAdd(core::ops::Neg::neg) "Subtracts `val`"
        });
    };
    (@methods $ty:ident, $min:ident $max:ident) => {
        updates!($ty {
            fetch_add = Add(core::convert::identity) "Adds `val`, wrapping"
            fetch_sub = Add($ty::wrapping_neg) "Subtracts `val`, wrapping"
            fetch_and = And(core::convert::identity) "Clears the bits that `val` lacks"
            fetch_or = Or(core::convert::identity) "Sets the bits of `val`"
            fetch_xor = Xor(core::convert::identity) "Flips the bits of `val`"
            fetch_min = $min(core::convert::identity) "Stores `val` if it is less"
            fetch_max = $max(core::convert::identity) "Stores `val` if it is greater"
        });

        /// Stores `new` if the value is `current`. Gives the old value, as `Ok` if it was.
        ///
        /// The GPU has one ordering for both outcomes, which is as strong as both of these.
        #[inline(always)]
        pub fn compare_exchange(
            &self,
            current: $ty,
            new: $ty,
            success: AtomicOrdering,
            failure: AtomicOrdering,
        ) -> Result<$ty, $ty> {
            match self.access::<{ Access::CompareAndSwap as u32 }>([current, new], success.and(failure)) {
                old if old == current => Ok(old),
                old => Err(old),
            }
        }
    };
}

macro_rules! atomics {
    ($($block:ident $device:ident $system:ident: [$($row:tt)*];)*) => {$(
        atomic!($block, Block, "one block", $($row)*);
        atomic!($device, Device, "one device", $($row)*);
        atomic!($system, System, "the host and every device", $($row)*);
        atomics!(@between_blocks $device, $($row)*);
        atomics!(@between_blocks $system, $($row)*);
    )*};
    (@between_blocks $name:ident, $ty:ident $($rest:tt)*) => {
        // SAFETY: every access is atomic for all the threads that safe code can share it among.
        unsafe impl Sync for $name {}

        // SAFETY: as above, and it has a number's bits.
        #[diagnostic::do_not_recommend]
        unsafe impl BufferElement for $name {}

        // SAFETY: it is a transparent wrapper of the number.
        unsafe impl AtomicElement for $name {
            type Value = $ty;
        }
    };
}

atomics! {
    BlockAtomicU32 DeviceAtomicU32 SystemAtomicU32: [u32 in u32, UnsignedMin UnsignedMax];
    BlockAtomicI32 DeviceAtomicI32 SystemAtomicI32: [i32 in u32, Min Max];
    BlockAtomicU64 DeviceAtomicU64 SystemAtomicU64: [u64 in u64, UnsignedMin UnsignedMax];
    BlockAtomicI64 DeviceAtomicI64 SystemAtomicI64: [i64 in u64, Min Max];
    BlockAtomicF32 DeviceAtomicF32 SystemAtomicF32: [f32 in u32, float];
    BlockAtomicF64 DeviceAtomicF64 SystemAtomicF64: [f64 in u64, float];
}

ops! {
    /// Adds two packed `f16`s to those at `addr`, and gives the old pair. Each half is a relaxed
    /// atomic of the device.
    ///
    /// # Safety
    /// `addr` must be aligned, and valid in global or shared memory.
    pub unsafe fn atom_add_f16x2(addr: *mut u32, val: u32) -> u32
        = ptx(Memory, "atom.add.noftz.f16x2 $0, [$1], $2;");
    /// As [`atom_add_f16x2`], for `bf16`s. Needs sm_90.
    ///
    /// # Safety
    /// The same.
    pub unsafe fn atom_add_bf16x2(addr: *mut u32, val: u32) -> u32
        = ptx(Memory, "atom.add.noftz.bf16x2 $0, [$1], $2;").needs(Sm90);
}
