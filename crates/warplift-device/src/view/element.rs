//! Indices that are known to be in range, and views of one element or of adjacent ones.

use super::is_extent;

/// An index below `N`.
#[derive(Clone, Copy, Debug)]
pub struct LocalIndex32<const N: usize>(u32);

impl<const N: usize> LocalIndex32<N> {
    /// The index `raw`, if it is below `N` and `N` fits in 32 bits.
    #[inline(always)]
    pub const fn new(raw: u32) -> Option<Self> {
        if is_extent(N) && (raw as usize) < N { Some(Self(raw)) } else { None }
    }

    /// The index `I`, which is checked when compiling.
    #[inline(always)]
    pub const fn constant<const I: u32>() -> Self {
        const { Self::new(I).expect("the index must be below the view's length, a `u32`") }
    }

    /// The index.
    #[inline(always)]
    pub const fn get(&self) -> u32 {
        self.0
    }
}

/// One element, to read.
pub struct InBounds32<'a, T>(&'a T);

/// One element, to read or write.
pub struct InBoundsMut32<'a, T>(pub(super) &'a mut T);

macro_rules! readable {
    ($($element:ident)*) => {$(
        impl<T> $element<'_, T> {
            /// Borrows the element.
            #[inline(always)]
            pub fn get(&self) -> &T {
                self.0
            }

            /// Copies the element.
            #[inline(always)]
            pub fn read(&self) -> T
            where
                T: Copy,
            {
                *self.0
            }
        }
    )*};
}

readable!(InBounds32 InBoundsMut32);

impl<T> InBoundsMut32<'_, T> {
    /// Borrows the element to change it.
    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut T {
        self.0
    }

    /// Replaces the element.
    #[inline(always)]
    pub fn write(&mut self, value: T) {
        *self.0 = value;
    }
}

/// `N` adjacent elements, to read.
pub struct StaticView32<'a, T, const N: usize>(&'a [T; N]);

/// `N` adjacent elements, to read or write.
pub struct StaticViewMut32<'a, T, const N: usize>(pub(super) &'a mut [T; N]);

macro_rules! fixed {
    ($($view:ident: $element:ident, $index:ident, $allows_zero_size:literal $(, $mut:tt)?;)*) => {$(
        impl<'a, T, const N: usize> $view<'a, T, N> {
            /// Views `slice`, if it has exactly `N` elements and `N` is a `u32` above 0.
            #[inline(always)]
            pub fn from_slice(slice: &'a $($mut)? [T]) -> Option<Self> {
                let allowed = is_extent(N) && ($allows_zero_size || size_of::<T>() != 0);
                slice.try_into().ok().filter(|_| allowed).map(Self)
            }

            /// The element at `index`.
            #[inline(always)]
            pub fn at(&$($mut)? self, index: LocalIndex32<N>) -> $element<'_, T> {
                // SAFETY: a `LocalIndex32<N>` is below `N`.
                $element(unsafe { self.0.$index(index.get() as usize) })
            }

            /// The element at `I`, which is checked when compiling.
            #[inline(always)]
            pub fn at_const<const I: u32>(&$($mut)? self) -> $element<'_, T> {
                self.at(LocalIndex32::constant::<I>())
            }

            /// `N`.
            #[inline(always)]
            pub const fn len(&self) -> u32 {
                N as u32
            }

            /// Always false.
            #[inline(always)]
            pub const fn is_empty(&self) -> bool {
                N == 0
            }
        }
    )*};
}

fixed! {
    StaticView32: InBounds32, get_unchecked, true;
    StaticViewMut32: InBoundsMut32, get_unchecked_mut, false, mut;
}

/// Adjacent elements whose number is known only when running, to read or write.
pub struct RuntimeViewMut32<'a, T>(pub(super) &'a mut [T]);

impl<T> RuntimeViewMut32<'_, T> {
    /// The element at `index`, if there is one.
    #[inline(always)]
    pub fn at(&mut self, index: u32) -> Option<InBoundsMut32<'_, T>> {
        self.0.get_mut(index as usize).map(InBoundsMut32)
    }

    /// How many elements there are.
    #[inline(always)]
    pub const fn len(&self) -> u32 {
        self.0.len() as u32
    }

    /// Whether there are none.
    #[inline(always)]
    pub const fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
