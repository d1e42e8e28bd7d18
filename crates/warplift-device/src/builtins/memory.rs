//! The C library's memory functions, and copies in words as wide as an alignment allows.
//!
//! Each has the contract of the C function of its name. The loops use no slice methods, which
//! would call these very functions.

use core::mem::MaybeUninit;

/// Copies from the start, in words of `T` and then in bytes.
///
/// # Safety
/// As for `memmove`, but both must be aligned for `T`, and `to` must not lie within the source.
#[inline(always)]
unsafe fn forwards<T>(to: *mut u8, from: *const u8, len: usize) {
    let whole = len & !(size_of::<T>() - 1);
    // SAFETY: the caller's promise.
    unsafe {
        ascend::<T>(0, whole, |at| copy_one::<T>(to, from, at));
        ascend::<u8>(whole, len, |at| copy_one::<u8>(to, from, at));
    }
}

/// # Safety
/// As for `memmove`, but both must be aligned for `T`.
#[inline(always)]
unsafe fn either_way<T>(to: *mut u8, from: *const u8, len: usize) {
    let whole = len & !(size_of::<T>() - 1);
    // SAFETY: the caller's promise; each word is read before anything is written over it.
    unsafe {
        if to.cast_const() <= from {
            return forwards::<T>(to, from, len);
        }
        descend::<u8>(whole, len, |at| copy_one::<u8>(to, from, at));
        descend::<T>(0, whole, |at| copy_one::<T>(to, from, at));
    }
}

/// # Safety
/// As for `memset`, but `to` must be aligned for `T`.
#[inline(always)]
unsafe fn fill<T: bytemuck::Pod>(to: *mut u8, byte: u8, len: usize) {
    let whole = len & !(size_of::<T>() - 1);
    let pattern = u128::from_ne_bytes([byte; 16]);
    // SAFETY: the caller's promise; `T` is plain data, and no larger than the pattern.
    unsafe {
        let word = (&raw const pattern).cast::<T>().read();
        ascend::<T>(0, whole, |at| *to.add(at).cast() = word);
        ascend::<u8>(whole, len, |at| *to.add(at) = byte);
    }
}

/// # Safety
/// Both must have an aligned `T` at that offset.
#[inline(always)]
unsafe fn copy_one<T>(to: *mut u8, from: *const u8, at: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        to.add(at).cast::<MaybeUninit<T>>().write(from.add(at).cast::<MaybeUninit<T>>().read())
    }
}

#[inline(always)]
fn ascend<T>(mut at: usize, end: usize, visit: impl Fn(usize)) {
    while at != end {
        visit(at);
        at = at.wrapping_add(size_of::<T>());
    }
}

#[inline(always)]
fn descend<T>(start: usize, mut at: usize, visit: impl Fn(usize)) {
    while at != start {
        at = at.wrapping_sub(size_of::<T>());
        visit(at);
    }
}

macro_rules! widths {
    ($($bytes:literal $word:ty),*) => {
        substitute! {$(
            concat!("lowered memcpy ", $bytes) => forwards::<$word>;
            concat!("lowered memmove ", $bytes) => either_way::<$word>;
            concat!("lowered memset ", $bytes) => fill::<$word>;
        )*}
    };
}

widths!(1 u8, 2 u16, 4 u32, 8 u64, 16 u128);

/// Each body may do whatever the contract of the C function of its name allows.
macro_rules! c_functions {
    ($(fn $name:ident($($arg:ident: $ty:ty),*) -> $out:ty $body:block)*) => {$(
        #[inline]
        unsafe fn $name($($arg: $ty),*) -> $out {
            // SAFETY: the caller keeps that contract.
            unsafe { $body }
        }
        substitute! { stringify!($name) => $name; }
    )*};
}

c_functions! {
    fn memcpy(to: *mut u8, from: *const u8, len: usize) -> *mut u8 {
        to.copy_from_nonoverlapping(from, len);
        to
    }
    fn memmove(to: *mut u8, from: *const u8, len: usize) -> *mut u8 {
        to.copy_from(from, len);
        to
    }
    fn memset(to: *mut u8, byte: i32, len: usize) -> *mut u8 {
        to.write_bytes(byte as u8, len);
        to
    }
    fn memcmp(a: *const u8, b: *const u8, len: usize) -> i32 {
        let differs = (0..len).find(|&at| a.add(at).read() != b.add(at).read());
        differs.map_or(0, |at| i32::from(a.add(at).read()).wrapping_sub(b.add(at).read().into()))
    }
    fn bcmp(a: *const u8, b: *const u8, len: usize) -> i32 {
        memcmp(a, b, len)
    }
    fn memchr(start: *const u8, byte: i32, len: usize) -> *const u8 {
        (0..len).map(|at| start.add(at)).find(|place| place.read() == byte as u8).unwrap_or_default()
    }
    fn memrchr(start: *const u8, byte: i32, len: usize) -> *const u8 {
        (0..len).map(|at| start.add(at)).rfind(|place| place.read() == byte as u8).unwrap_or_default()
    }
    fn strlen(start: *const u8) -> usize {
        (0..usize::MAX).find(|&at| start.add(at).read() == 0).unwrap_or(usize::MAX)
    }
}
