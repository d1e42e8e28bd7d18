//! What the primitives work on, and how a value of any size is cut into 32-bit words.

use bytemuck::{Pod, bytes_of, bytes_of_mut};
use warplift::{DeviceCopy, device};

/// A value that the primitives can move between threads: a number, an array of them, or a struct
/// that derives `DeviceCopy` and `bytemuck::Pod`.
///
/// It may take at most 64 bytes and be aligned to at most 16, or using it does not compile.
pub trait Element: DeviceCopy + Pod + Send + Sync {}

impl<T: DeviceCopy + Pod + Send + Sync> Element for T {}

/// The words in the largest element.
pub(crate) const MOST_WORDS: usize = 16;

/// How many words a `T` fills. Even an empty one takes a word, which on the board has its tag.
pub(crate) const fn words_in<T>() -> usize {
    assert!(size_of::<T>() <= 4 * MOST_WORDS, "an element may take at most 64 bytes");
    assert!(align_of::<T>() <= 16, "an element may be aligned to at most 16 bytes");
    if size_of::<T>() == 0 { 1 } else { size_of::<T>().div_ceil(4) }
}

/// The words of `value`, and then zeros, which the optimiser drops.
#[device]
pub(crate) fn to_words<T: Element>(value: T) -> [u32; MOST_WORDS] {
    let mut words = [0; MOST_WORDS];
    copy(bytes_of(&value), bytes_of_mut(&mut words), size_of::<T>());
    words
}

/// The value whose words `word` gives, from their positions.
#[device]
pub(crate) fn from_words<T: Element>(mut word: impl FnMut(usize) -> u32) -> T {
    let (mut words, mut value) = ([0; MOST_WORDS], T::zeroed());
    #[unroll]
    for at in 0..const { words_in::<T>() } {
        words[at] = word(at);
    }
    copy(bytes_of(&words), bytes_of_mut(&mut value), size_of::<T>());
    value
}

/// Copies whole words, and then bytes. One copy that ended within a word would keep both sides in
/// local memory.
#[inline(always)]
fn copy(from: &[u8], to: &mut [u8], size: usize) {
    let whole = size / 4 * 4;
    to[..whole].copy_from_slice(&from[..whole]);
    for at in [whole, whole + 1, whole + 2] {
        if at < size {
            to[at] = from[at];
        }
    }
}

/// An array of zeros, which LLVM keeps in registers more surely than one that a loop fills.
#[inline(always)]
pub(crate) fn zeros<T: Element, const COLUMNS: usize, const ROWS: usize>() -> [[T; COLUMNS]; ROWS] {
    // SAFETY: any bytes are an element.
    unsafe { std::mem::zeroed() }
}
