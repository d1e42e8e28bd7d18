//! The time for which buffers change hands. It ends with a closure, so no loan can be forgotten.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use cudarc::driver::{self as theirs, CudaSlice, CudaView, CudaViewMut, DevicePtr, DevicePtrMut};
use warplift_runtime::__private::element::{BufferElement, For, Proof};
use warplift_runtime::__private::{Loan, error};
use warplift_runtime::{DeviceBuffer, DeviceRange, DriverError};

use crate::{Bridge, INVALID_CONTEXT, convert};

/// Anything that has only to be dropped.
trait Held {}

impl<T> Held for T {}

/// Lends and borrows buffers until the closure of [`Bridge::scope`] returns.
///
/// Each starts after the work that its owner had queued on it, and its owner's later work waits
/// for what was queued meanwhile, whichever streams they use.
pub struct Scope<'env> {
    bridge: &'env Bridge,
    /// Boxes, which stay put while they are borrowed, and are dropped last first.
    held: RefCell<Vec<NonNull<dyn Held + 'env>>>,
    /// Keeps `'env` from shrinking to a borrow that ends within the closure.
    env: PhantomData<&'env mut &'env ()>,
}

impl Bridge {
    /// Runs `work`, within which each library can use the other's buffers. It does not wait for
    /// the device.
    pub fn scope<'env, R>(&'env self, work: impl FnOnce(&Scope<'env>) -> R) -> R {
        work(&Scope { bridge: self, held: RefCell::default(), env: PhantomData })
    }
}

// Each call gives out a new box.
#[allow(clippy::mut_from_ref)]
impl<'env> Scope<'env> {
    /// A `CudaSlice` or a view of one, for a kernel to read.
    pub fn borrow<T: Copy + 'env>(
        &self,
        slice: For<&'env impl DevicePtr<T>, T, impl Proof<T>>,
    ) -> Result<&DeviceBuffer<T>, DriverError> {
        self.follow(slice.stream())?;
        let (address, recorded_on_drop) = slice.device_ptr(&self.bridge.theirs);
        self.hold(recorded_on_drop);
        // SAFETY: the slice is borrowed, the stream follows its writes, and we only read.
        Ok(unsafe { self.buffer(address, slice.len()) }?)
    }

    /// A `CudaSlice` or a mutable view of one, for a kernel to write.
    pub fn borrow_mut<T: Copy + 'env>(
        &self,
        slice: For<&'env mut impl DevicePtrMut<T>, T, impl Proof<T>>,
    ) -> Result<&mut DeviceRange<T>, DriverError> {
        self.follow(slice.stream())?;
        let len = slice.len();
        let (address, recorded_on_drop) = slice.device_ptr_mut(&self.bridge.theirs);
        self.hold(recorded_on_drop);
        // SAFETY: the slice is borrowed exclusively, and the stream follows all its uses.
        Ok(unsafe { self.buffer(address, len) }?)
    }

    /// A buffer or a slice of one, for cudarc to read.
    pub fn lend<T: Copy + 'env>(
        &self,
        buffer: &'env DeviceRange<T>,
    ) -> Result<CudaView<'_, T>, DriverError> {
        Ok(self.slice(buffer, false)?.as_view())
    }

    /// A buffer or a mutable slice of one, for cudarc to write.
    pub fn lend_mut<T: Copy + 'env>(
        &self,
        buffer: &'env mut DeviceRange<T>,
    ) -> Result<CudaViewMut<'_, T>, DriverError> {
        Ok(self.slice(buffer, true)?.as_view_mut())
    }

    fn hold<H: 'env>(&self, value: H) -> &mut H {
        let mut kept = NonNull::from(Box::leak(Box::new(value)));
        self.held.borrow_mut().push(kept);
        // SAFETY: nothing else touches the box until `self` is dropped.
        unsafe { kept.as_mut() }
    }

    /// Refuses a slice of another context, and orders its stream with ours if cudarc would not.
    fn follow(&self, home: &Arc<theirs::CudaStream>) -> Result<(), DriverError> {
        let stream = &self.bridge.theirs;
        let contexts = [home.context(), stream.context()];
        if contexts[0] != contexts[1] {
            let [slice, bridge] = contexts.map(|context| context.ordinal());
            let why = match slice == bridge {
                true => "the slice is not of its device's primary context".to_owned(),
                false => {
                    format!("the slice is on device {slice}, and the stream is on device {bridge}")
                }
            };
            return Err(error(INVALID_CONTEXT, &why));
        }
        // Each of cudarc's handles on a context counts only the streams that were made through it.
        let counted = contexts.iter().all(|context| context.is_managing_stream_synchronization());
        if home != stream && !counted && contexts[0].is_event_tracking() {
            stream.join(home).map_err(convert)?;
            self.hold(Rejoin { home: home.clone(), stream });
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Loan::borrow`], until the scope ends.
    unsafe fn buffer<T: BufferElement<How> + 'env, How>(
        &self,
        address: u64,
        len: usize,
    ) -> Result<&mut DeviceBuffer<T>, DriverError> {
        // cudarc keeps the error of a wait that failed.
        self.bridge.theirs.context().check_err().map_err(convert)?;
        // SAFETY: the caller's promise.
        let (buffer, loan) = unsafe { Loan::borrow(address, len, &self.bridge.ours) }?;
        Ok(&mut self.hold((loan, buffer)).1)
    }

    fn slice<T: 'env>(
        &self,
        buffer: &DeviceRange<T>,
        write: bool,
    ) -> Result<&mut CudaSlice<T>, DriverError> {
        let Bridge { ours, theirs } = self.bridge;
        self.hold(Loan::lend(buffer, ours, write)?);
        // cudarc would panic below if a kernel has faulted.
        ours.record_event(None)?;
        // SAFETY: the loan keeps the memory, and `Unowned` never frees it.
        let slice = unsafe { theirs.upgrade_device_ptr(buffer.cu_deviceptr(), buffer.len()) };
        let slice = self.hold(Unowned(None)).0.insert(slice);
        // As if cudarc had written it on this stream, so that its other streams wait.
        drop(slice.device_ptr_mut(theirs));
        theirs.context().check_err().map_err(convert)?;
        Ok(slice)
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        while let Some(held) = self.held.get_mut().pop() {
            // SAFETY: `hold` leaked this box, and the borrows of `self` have ended.
            drop(unsafe { Box::from_raw(held.as_ptr()) });
        }
    }
}

/// Makes a slice's own stream wait for the bridge's, when dropped.
struct Rejoin<'a> {
    home: Arc<theirs::CudaStream>,
    stream: &'a theirs::CudaStream,
}

impl Drop for Rejoin<'_> {
    fn drop(&mut self) {
        self.home.context().record_err(self.home.join(self.stream));
    }
}

/// Our memory as cudarc's slice.
struct Unowned<T>(Option<CudaSlice<T>>);

impl<T> Drop for Unowned<T> {
    fn drop(&mut self) {
        // This also makes the bridge's stream wait for cudarc's other streams that used it.
        self.0.take().map(CudaSlice::leak);
    }
}
