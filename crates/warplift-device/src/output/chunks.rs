//! Cuts an output at offsets that are known never to fall.

use core::marker::PhantomData;
use core::ops::Range;

use super::{Owner, Owners, PerThread, SpaceLayout, TileMut, WHOLE};
use crate::disjoint::not_null;
use crate::{DisjointSlice, View};

/// Owner `i` has the elements from `offsets[i]` up to `offsets[i + 1]`, as in a sparse matrix's rows.
///
/// The host passes `offsets.cut(buffer.output())`, with an `Offsets`. The coordinates are `i` and that
/// range. A thread's part is a `&mut [T]`, and that of a warp or a block is a [`TileMut`].
///
/// ```
/// use warplift_device::{Chunks, DisjointSlice};
///
/// fn sort_rows(mut columns: DisjointSlice<u32, Chunks>) {
///     if let Some(((_row, _range), chunk)) = columns.mine() {
///         chunk.sort_unstable();
///     }
/// }
/// ```
pub struct Chunks<By = PerThread>(PhantomData<By>);

/// Offsets that never fall. Their lifetime is really that of the output that holds them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Boundaries {
    offsets: View<'static, usize>,
    /// The last offset, for the host.
    end: usize,
}

impl Boundaries {
    /// # Safety
    /// The offsets must never fall, and must stay as they are while an output holds this.
    pub unsafe fn new(offsets: View<'_, usize>, end: usize) -> Self {
        // SAFETY: the caller answers for the lifetime.
        Self { offsets: unsafe { View::from_raw_parts(offsets.as_ptr(), offsets.len()) }, end }
    }
}

// SAFETY: the offsets never fall, so no two chunks overlap. Each is checked against the length.
unsafe impl<By: Owner> SpaceLayout for Chunks<By> {
    type Data = Boundaries;
    const EMPTY: Boundaries = Boundaries { offsets: View::EMPTY, end: 0 };
    type Index = (usize, Range<usize>);
    type Part<'s, T: 's> = By::Choose<&'s mut [T], TileMut<'s, T, 1, 1, WHOLE, By>>;

    fn owners(len: usize, Boundaries { offsets, end }: Boundaries) -> Result<Owners, &'static str> {
        if end > len {
            return Err("its last offset is past the end of its buffer");
        }
        Ok(Owners::new::<By>(&[offsets.len().saturating_sub(1)]))
    }

    #[inline(always)]
    unsafe fn part<'s, T>(
        output: &'s mut DisjointSlice<'_, T, Self>,
        Boundaries { offsets, .. }: Boundaries,
    ) -> Option<(Self::Index, Self::Part<'s, T>)> {
        let [chunk, ..] = By::position(1)?;
        let &[start, end] = offsets.as_slice().get(chunk..)?.first_chunk()?;
        if end > output.len() {
            return None;
        }
        // SAFETY: `start <= end <= len`, and only this owner has the chunk.
        let tile = unsafe {
            let first = not_null(output.as_mut_ptr().add(start));
            TileMut::new(first, [start], [end.wrapping_sub(start)], [1])
        };
        let elements = tile.first_row();
        // SAFETY: a thread's chunk is its own.
        Some(((chunk, start..end), By::choose(|| unsafe { &mut *elements }, || tile)))
    }
}
