//! Tells whether a type parameter is `Copy`, with no bound on it.
//!
//! A view of atomics and a view of plain values need one `Deref`, as `core` may yet make its atomics
//! `Copy`, and stable Rust has no specialisation. But `Iterator::fuse` is documented to do nothing
//! to a `FusedIterator`. Were that to change, every answer would be no, which costs only speed.

use core::iter::FusedIterator;
use core::marker::PhantomData;

/// Gives `None`, and then `Some`.
struct Probe<T>(bool, PhantomData<T>);

impl<T> Iterator for Probe<T> {
    type Item = ();

    #[inline(always)]
    fn next(&mut self) -> Option<()> {
        core::mem::replace(&mut self.0, true).then_some(())
    }
}

impl<T: Copy> FusedIterator for Probe<T> {}

/// It folds to a constant. A `Copy` type has no interior mutability.
#[inline]
pub fn is_copy<T>() -> bool {
    let mut fused = Probe::<T>(false, PhantomData).fuse();
    fused.next();
    fused.next().is_some()
}

#[cfg(test)]
mod tests {
    use core::cell::Cell;
    use core::sync::atomic::AtomicU32;

    use super::is_copy;

    #[test]
    fn only_types_with_no_cells_are() {
        assert!(is_copy::<f32>() && is_copy::<[(u8, Option<u64>); 3]>());
        assert!(!is_copy::<AtomicU32>() && !is_copy::<[(u8, Cell<u8>); 3]>());
    }
}
