//! What the primitives work on, and how a value of any size is cut into 32-bit words.

use bytemuck::Pod;
use warplift::DeviceCopy;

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
#[inline(always)]
pub(crate) fn to_words<T: Element>(value: T) -> [u32; MOST_WORDS] {
    let mut words = [0; MOST_WORDS];
    bytemuck::bytes_of_mut(&mut words)[..size_of::<T>()]
        .copy_from_slice(bytemuck::bytes_of(&value));
    words
}

/// The value whose words `word` gives, from their positions.
#[warplift::device]
pub(crate) fn from_words<T: Element>(mut word: impl FnMut(usize) -> u32) -> T {
    let mut words = [0; MOST_WORDS];
    #[unroll]
    for at in 0..const { words_in::<T>() } {
        words[at] = word(at);
    }
    bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&words)[..size_of::<T>()])
}
