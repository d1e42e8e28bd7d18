//! Borrowed ranges of a buffer, which launches and copies take as they take the buffer.

use std::marker::PhantomData;
use std::ops::{Bound, Deref, DerefMut, RangeBounds};

use crate::error::Result;
use crate::{DeviceBuffer, DeviceCopy, DeviceRange, DriverError};

/// A range of a buffer. Pass `&view` wherever a `&DeviceBuffer<T>` goes.
#[derive(Debug)]
pub struct DeviceSlice<'a, T>(DeviceBuffer<T>, PhantomData<&'a ()>);

/// A range of a buffer. Pass `&mut view` wherever a `&mut DeviceRange<T>` goes.
#[derive(Debug)]
pub struct DeviceSliceMut<'a, T>(DeviceBuffer<T>, PhantomData<&'a mut ()>);

impl<T> DeviceRange<T> {
    /// Borrows a range of the elements. One that is not in the buffer is an error.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<DeviceSlice<'_, T>, DriverError> {
        Ok(DeviceSlice(self.part(range)?, PhantomData))
    }

    /// Borrows a range of the elements to write to. One that is not in the buffer is an error.
    pub fn slice_mut(
        &mut self,
        range: impl RangeBounds<usize>,
    ) -> Result<DeviceSliceMut<'_, T>, DriverError>
    where
        T: DeviceCopy,
    {
        Ok(DeviceSliceMut(self.part(range)?, PhantomData))
    }

    /// Borrows the elements before `mid`, and the rest, so that one launch can take both.
    pub fn split_at_mut(
        &mut self,
        mid: usize,
    ) -> Result<(DeviceSliceMut<'_, T>, DeviceSliceMut<'_, T>), DriverError>
    where
        T: DeviceCopy,
    {
        let (front, back) = (self.part(..mid)?, self.part(mid..)?);
        Ok((DeviceSliceMut(front, PhantomData), DeviceSliceMut(back, PhantomData)))
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Result<DeviceBuffer<T>> {
        // Wide, since a bound may be one past `usize::MAX`.
        let len = self.len() as u128;
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&before) => before as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => len,
        };
        if start > end || end > len {
            return Err(DriverError::invalid(format_args!(
                "the range {start}..{end} is not in a buffer of {len} elements"
            )));
        }
        Ok(DeviceBuffer::typed(self.raw.part(start as usize..end as usize, size_of::<T>())))
    }
}

impl<T> Deref for DeviceSlice<'_, T> {
    type Target = DeviceBuffer<T>;

    fn deref(&self) -> &DeviceBuffer<T> {
        &self.0
    }
}

impl<T> Deref for DeviceSliceMut<'_, T> {
    type Target = DeviceRange<T>;

    fn deref(&self) -> &DeviceRange<T> {
        &self.0
    }
}

impl<T> DerefMut for DeviceSliceMut<'_, T> {
    fn deref_mut(&mut self) -> &mut DeviceRange<T> {
        &mut self.0
    }
}
