//! Gives each thread of a one-dimensional launch one element, or runs of adjacent ones.

use super::{InBoundsMut32, LocalIndex32, RuntimeViewMut32, StaticViewMut32, is_extent};
use crate::DisjointSlice;
use crate::thread::{Index1D, ThreadIndex32};

/// The slice is cut into runs of `N` elements, and thread `i` owns run `i`.
pub enum LinearTiles<const N: usize> {}

impl<T> DisjointSlice<'_, T, Index1D> {
    /// This thread's element, or `None` if it is past the end.
    #[inline(always)]
    pub fn element_thread32(&mut self, thread: ThreadIndex32<'_>) -> Option<InBoundsMut32<'_, T>> {
        let index = thread.get() as usize;
        let element = self.span(true, index, index)?;
        // SAFETY: no other thread has this index, and this one's slice stays borrowed.
        Some(InBoundsMut32(unsafe { &mut *element }))
    }
}

impl<'a, T, const N: usize> DisjointSlice<'a, T, LinearTiles<N>> {
    /// This thread's run, if all of it is in the slice.
    #[inline(always)]
    pub fn tile_thread32(
        &mut self,
        thread: ThreadIndex32<'_>,
    ) -> Option<StaticViewMut32<'_, T, N>> {
        if !is_extent(N) {
            return None;
        }
        let first = thread.get() as usize * N;
        let run = self.span(true, first, first + (N - 1))?;
        // SAFETY: the run is in the slice, and is this thread's alone.
        Some(StaticViewMut32(unsafe { &mut *run.cast() }))
    }

    /// As much of this thread's run as is in the slice, or `None` if none is.
    #[inline(always)]
    pub fn thread_run32(&mut self, thread: ThreadIndex32<'_>) -> Option<ThreadRunMut32<'_, T, N>> {
        // SAFETY: the witness owns the run with its number.
        unsafe { self.run(thread.get().into()) }
    }

    /// This thread's runs when the grid steps through a slice that has more runs than it has
    /// threads: its own, then each that lies a whole grid further on.
    #[inline(always)]
    pub fn grid_stride_runs32(
        &mut self,
        thread: ThreadIndex32<'_>,
    ) -> GridStrideRuns32<'_, 'a, T, N> {
        GridStrideRuns32 { slice: self, next: thread.get().into(), period: thread.threads }
    }

    /// # Safety
    /// Run `number` must be this thread's.
    #[inline(always)]
    unsafe fn run(&mut self, number: u64) -> Option<ThreadRunMut32<'_, T, N>> {
        let first = (number as usize).checked_mul(N)?;
        let run = self.span(is_extent(N), first, first)?;
        let left = self.len() - first;
        // SAFETY: no more than the `left` elements that the slice has from `first` are borrowed.
        Some(unsafe {
            if left >= N {
                ThreadRunMut32::Full(StaticViewMut32(&mut *run.cast()))
            } else {
                ThreadRunMut32::Clipped(RuntimeViewMut32(core::slice::from_raw_parts_mut(
                    run, left,
                )))
            }
        })
    }
}

/// A run of [`LinearTiles`].
pub enum ThreadRunMut32<'a, T, const N: usize> {
    /// All `N` elements.
    Full(StaticViewMut32<'a, T, N>),
    /// The fewer than `N` with which the slice ends.
    Clipped(RuntimeViewMut32<'a, T>),
}

impl<T, const N: usize> ThreadRunMut32<'_, T, N> {
    /// How many elements there are.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        match self {
            Self::Full(run) => run.len(),
            Self::Clipped(run) => run.len(),
        }
    }

    /// Whether there are none, which no accessor gives.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the slice ends within the run.
    #[inline(always)]
    pub fn is_clipped(&self) -> bool {
        !matches!(self, Self::Full(_))
    }

    /// The element at `index`, if there is one.
    #[inline(always)]
    pub fn at(&mut self, index: u32) -> Option<InBoundsMut32<'_, T>> {
        match self {
            Self::Full(run) => Some(run.at(LocalIndex32::new(index)?)),
            Self::Clipped(run) => run.at(index),
        }
    }
}

/// One thread's runs. See [`DisjointSlice::grid_stride_runs32`].
pub struct GridStrideRuns32<'slice, 'a, T, const N: usize> {
    slice: &'slice mut DisjointSlice<'a, T, LinearTiles<N>>,
    next: u64,
    period: u64,
}

impl<T, const N: usize> GridStrideRuns32<'_, '_, T, N> {
    /// The next run, or `None` from the end of the slice on.
    #[inline(always)]
    pub fn next_run(&mut self) -> Option<ThreadRunMut32<'_, T, N>> {
        // SAFETY: the number is the thread's index modulo the number of threads.
        let run = unsafe { self.slice.run(self.next) }?;
        self.next = self.next.saturating_add(self.period);
        Some(run)
    }

    /// How many runs lie between one of these and the next: the number of threads.
    #[inline(always)]
    pub const fn period(&self) -> u64 {
        self.period
    }
}
