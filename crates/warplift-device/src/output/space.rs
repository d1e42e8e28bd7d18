//! The trait by which an index space says which elements of an output are whose.

use warplift_abi::descriptor::Partition;

use super::Owners;
use crate::{DisjointSlice, Shape, on_device};

/// An index space: a way of dividing an output's elements among the threads of a launch.
///
/// In this one, thread `i` owns the `i`-th element from each end:
///
/// ```
/// use warplift_device::{DisjointSlice, Owner, Owners, PerThread, SpaceLayout};
///
/// enum Mirrored {}
///
/// // SAFETY: only one thread has position `i`, and `i < len / 2` keeps the two halves apart.
/// unsafe impl SpaceLayout for Mirrored {
///     type Data = ();
///     const EMPTY: () = ();
///     type Index = usize;
///     type Part<'s, T: 's> = [&'s mut T; 2];
///
///     fn owners(len: usize, (): ()) -> Result<Owners, &'static str> {
///         Ok(Owners::new::<PerThread>(&[len / 2]))
///     }
///
///     unsafe fn part<'s, T>(
///         output: &'s mut DisjointSlice<'_, T, Self>,
///         (): (),
///     ) -> Option<(usize, [&'s mut T; 2])> {
///         let (start, len) = (output.as_mut_ptr(), output.len());
///         let [i, ..] = PerThread::position(1).filter(|&[i, ..]| i < len / 2)?;
///         // SAFETY: both are in the slice, and are this thread's.
///         Some((i, unsafe { [&mut *start.add(i), &mut *start.add(len - 1 - i)] }))
///     }
/// }
///
/// fn reverse(mut data: DisjointSlice<f32, Mirrored>) {
///     if let Some((_, [front, back])) = data.mine() {
///         core::mem::swap(front, back);
///     }
/// }
/// ```
///
/// # Safety
/// In a launch of any shape, and for any length and any `Data`:
///
/// - a part must reach only elements that are below the slice's length;
/// - no element may be reachable from the parts of two threads, or twice from one part.
///
/// Every thread has the same length and `Data`. Soundness must not rest on
/// [`owners`](Self::owners), which an `unsafe` launch ignores.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index space",
    note = "for one element in each warp or block, write `Elements<1, PerWarp>` or `Elements<1, PerBlock>`"
)]
pub unsafe trait SpaceLayout: Sized + 'static {
    /// What the slice holds beside its pointer and length. That decides what a launch takes for it:
    ///
    /// | `Data` | The host passes |
    /// | --- | --- |
    /// | `()` | `&mut buffer` |
    /// | `u32` | `RowWidth::new(&mut buffer, width)` |
    /// | [`Shape<D>`](crate::Shape) | `buffer.output().shaped(extents)?` |
    /// | A tuple of one to three values | [`buffer.output().with_space(data)`](DisjointSlice::with_space) |
    type Data: SpaceData;
    /// The `Data` of [`DisjointSlice::empty`].
    const EMPTY: Self::Data;
    /// The coordinates of a part.
    type Index;
    /// The elements of one thread.
    type Part<'s, T: 's>;
    /// The rules of a space whose launches are also checked by the kernel itself, when it is exported.
    #[doc(hidden)]
    const PARTITION: Partition = Partition::NONE;

    /// The threads, warps or blocks that an output of `len` elements needs, or why no launch suits it.
    /// It runs on the host, for a safe launch.
    fn owners(len: usize, data: Self::Data) -> Result<Owners, &'static str>;

    /// The calling thread's part, if it has one. Call it through [`DisjointSlice::mine`].
    ///
    /// # Safety
    /// `data` must be the output's own, and this must run in a kernel.
    unsafe fn part<'s, T>(
        output: &'s mut DisjointSlice<'_, T, Self>,
        data: Self::Data,
    ) -> Option<(Self::Index, Self::Part<'s, T>)>;
}

impl<T, Space: SpaceLayout> DisjointSlice<'_, T, Space> {
    /// The coordinates of this thread's part of the output, and that part, or `None` if it has none.
    ///
    /// Where a warp or a block owns a part, all its threads get the same coordinates, or all get
    /// `None`. [`WarpIndex`](crate::WarpIndex) alone answers only its first lane.
    ///
    /// # Panics
    /// On the host, unless the output is empty.
    #[inline(always)]
    #[track_caller]
    pub fn mine(&mut self) -> Option<(Space::Index, Space::Part<'_, T>)> {
        if self.is_empty_on_host() || size_of::<T>() == 0 {
            return None;
        }
        assert!(
            on_device(),
            "an output's elements are in device memory, and were used on the host: pass it to a \
             kernel, and then copy the buffer with `to_host_vec`"
        );
        let data = self.data();
        // SAFETY: the data is ours, and this is a kernel.
        unsafe { Space::part(self, data) }
    }
}

/// What a slice can hold for its space.
#[diagnostic::on_unimplemented(
    message = "an index space's `Data` can't be `{Self}`",
    note = "it is `()`, a `u32`, a `Shape`, or a tuple of one to three `Copy + Send` values"
)]
pub trait SpaceData: Copy + Send {
    /// Whether the slice is one parameter of a launch, and not a pointer, a length and any row width.
    const IS_ONE_PARAMETER: bool = true;

    /// The row width, if that is what it is.
    fn width(self) -> Option<u32> {
        None
    }
}

impl SpaceData for () {
    const IS_ONE_PARAMETER: bool = false;
}

impl SpaceData for u32 {
    const IS_ONE_PARAMETER: bool = false;

    fn width(self) -> Option<u32> {
        Some(self)
    }
}

macro_rules! data {
    ($([$($generics:tt)*] $data:ty;)*) => {$(
        impl<$($generics)*> SpaceData for $data {}
    )*};
}

data! {
    [const D: usize] Shape<D>;
    [] super::chunks::Boundaries;
    [A: Copy + Send] (A,);
    [A: Copy + Send, B: Copy + Send] (A, B);
    [A: Copy + Send, B: Copy + Send, C: Copy + Send] (A, B, C);
}
