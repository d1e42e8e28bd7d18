//! What the primitives work on, and how a value of any size is cut into 32-bit words.

use bytemuck::{Pod, bytes_of, bytes_of_mut};
use warplift::device;

/// A value that the primitives can move between threads: any `bytemuck::Pod` type, such as a
/// number, an array of them, `glam::Vec3` or a struct that derives it.
///
/// It may take at most 64 bytes and be aligned to at most 16, or using it does not compile.
pub trait Element: Pod + Send + Sync {}

impl<T: Pod + Send + Sync> Element for T {}

/// The words in the largest element.
pub(crate) const MAX_WORDS: usize = 16;

/// How many words a `T` fills. A zero-sized one takes a word too, so that its tile has a slot.
pub(crate) const fn words_in<T>() -> usize {
    assert!(size_of::<T>() <= 4 * MAX_WORDS, "an element may take at most 64 bytes");
    assert!(align_of::<T>() <= 16, "an element may be aligned to at most 16 bytes");
    if size_of::<T>() == 0 { 1 } else { size_of::<T>().div_ceil(4) }
}

/// Views an element as words. Only for sizes that are a multiple of 4: LLVM would put any other in
/// local memory, so those are converted byte by byte.
#[repr(C)]
union Overlay<T: Copy> {
    value: T,
    words: [u32; MAX_WORDS],
}

/// The words of `value`, and then zeros, which the optimiser drops.
#[device]
pub(crate) fn to_words<T: Element>(value: T) -> [u32; MAX_WORDS] {
    let mut both = Overlay { words: [0; MAX_WORDS] };
    if const { size_of::<T>().is_multiple_of(4) } {
        both.value = value;
    }
    // SAFETY: the words were written, and an element has no padding.
    let mut words = unsafe { both.words };
    if const { !size_of::<T>().is_multiple_of(4) } {
        #[unroll]
        for at in 0..size_of::<T>() {
            words[at / 4] |= u32::from(bytes_of(&value)[at]) << (at % 4 * 8);
        }
    }
    words
}

/// The value whose words `word` gives, from their positions.
#[device]
pub(crate) fn from_words<T: Element>(mut word: impl FnMut(usize) -> u32) -> T {
    let mut words = [0; MAX_WORDS];
    #[unroll]
    for at in 0..const { words_in::<T>() } {
        words[at] = word(at);
    }
    if const { size_of::<T>().is_multiple_of(4) } {
        // SAFETY: the words cover an element, and any bytes are one.
        return unsafe { Overlay { words }.value };
    }
    let mut value = T::zeroed();
    #[unroll]
    for at in 0..size_of::<T>() {
        bytes_of_mut(&mut value)[at] = (words[at / 4] >> (at % 4 * 8)) as u8;
    }
    value
}

/// An array of zeros, which LLVM keeps in registers more surely than one that a loop fills.
#[inline(always)]
pub(crate) fn zeros<T: Element, const COLUMNS: usize, const ROWS: usize>() -> [[T; COLUMNS]; ROWS] {
    // SAFETY: any bytes are an element.
    unsafe { std::mem::zeroed() }
}
