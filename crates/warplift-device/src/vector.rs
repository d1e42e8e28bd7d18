//! Arrays aligned to their whole size, which one instruction loads or stores.

use core::slice;

use bytemuck::{Pod, Zeroable};

/// An array of elements with a greater alignment.
///
/// # Safety
/// It must have the size of `[Elem; LANES]`, and be valid for exactly the same bits.
pub unsafe trait Vector: Copy {
    /// The type of an element.
    type Elem: Copy;
    /// How many there are.
    const LANES: usize;
}

macro_rules! vectors {
    ($($name:ident = [$ty:ty; $count:literal] align $bytes:literal),*) => {$(
        #[doc = concat!($count, " of `", stringify!($ty), "`, aligned to ", $bytes, " bytes.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align($bytes))]
        pub struct $name(pub [$ty; $count]);

        // SAFETY: the array is the only field, and as large as the alignment.
        unsafe impl Vector for $name {
            type Elem = $ty;
            const LANES: usize = $count;
        }

        // SAFETY: any bits are numbers, and there is no padding.
        unsafe impl Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl Pod for $name {}

        impl $name {
            /// Wraps an array.
            pub const fn new(lanes: [$ty; $count]) -> Self { Self(lanes) }
            /// Repeats a value.
            pub const fn splat(value: $ty) -> Self { Self([value; $count]) }
            /// The elements.
            pub const fn to_array(self) -> [$ty; $count] { self.0 }
            /// Borrows the elements.
            pub const fn as_slice(&self) -> &[$ty] { &self.0 }
            /// Borrows the elements, to change them.
            pub const fn as_mut_slice(&mut self) -> &mut [$ty] { &mut self.0 }
        }
    )*};
}

vectors! {
    F32x2 = [f32; 2] align 8, F32x4 = [f32; 4] align 16, F64x2 = [f64; 2] align 16,
    U32x2 = [u32; 2] align 8, U32x4 = [u32; 4] align 16,
    U16x4 = [u16; 4] align 8, U16x8 = [u16; 8] align 16
}

/// Whether `slice` is empty, or is a whole number of `V`s and aligned for them.
#[inline(always)]
pub fn is_viewable<V: Vector>(slice: &[V::Elem]) -> bool {
    const { assert!(size_of::<V>() == size_of::<V::Elem>() * V::LANES && size_of::<V>() > 0) };
    slice.is_empty()
        || slice.len().is_multiple_of(V::LANES) && slice.as_ptr().cast::<V>().is_aligned()
}

/// The same memory as vectors, if it [is viewable](is_viewable).
#[inline(always)]
pub fn as_vectors<V: Vector>(slice: &[V::Elem]) -> Option<&[V]> {
    is_viewable::<V>(slice).then(|| match slice {
        [] => &[][..],
        // SAFETY: it is aligned, and `Vector` promises the layout.
        _ => unsafe { slice::from_raw_parts(slice.as_ptr().cast(), slice.len() / V::LANES) },
    })
}

/// As [`as_vectors`], to change them.
#[inline(always)]
pub fn as_vectors_mut<V: Vector>(slice: &mut [V::Elem]) -> Option<&mut [V]> {
    is_viewable::<V>(slice).then(|| match slice.len() / V::LANES {
        0 => &mut [][..],
        // SAFETY: as above, and the borrow is exclusive.
        count => unsafe { slice::from_raw_parts_mut(slice.as_mut_ptr().cast(), count) },
    })
}
