//! A buffer without its element type: a range of device memory, and a reference count on that memory.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::exposed::{self, Exposure};
use crate::driver::Source;
use crate::driver::ffi::CUdeviceptr;
use crate::error::Result;
use crate::reports::faults::HideErrors;
use crate::streams::ordering::{Access, Tracked, Users, in_order};
use crate::streams::queue::Queue;
use crate::{CudaContext, CudaStream, lock};

/// A range of elements. A clone is the same range.
#[derive(Clone)]
pub(crate) struct Allocation {
    /// Aligned and non-null even if there are no bytes, as a slice's pointer must be.
    pub address: CUdeviceptr,
    pub len: usize,
    pub bytes: usize,
    /// Whether its elements have had a type that a kernel may write through a `&[T]`, as it may an
    /// atomic. No launch can tell from the type itself.
    pub has_cells: bool,
    memory: Arc<Memory>,
}

/// What a buffer shares with its slices, graphs and lazy launches. It is freed with the last of them.
pub(crate) struct Memory {
    pub(super) start: CUdeviceptr,
    pub(super) bytes: usize,
    pub(super) exposure: Exposure,
    source: Source,
    owned: AtomicBool,
    context: Arc<CudaContext>,
    users: Mutex<Users>,
    home: Home,
}

/// Where work on a buffer goes if it names no stream.
#[derive(Default)]
pub(crate) struct Home {
    made_on: Weak<CudaStream>,
    /// Held so that its scratch memory lasts between calls. Scratch memory itself has none.
    _default: Option<Arc<CudaStream>>,
}

impl Home {
    pub fn on(stream: &CudaStream) -> Self {
        Self { made_on: stream.home.clone(), _default: Some(stream.context().default_stream()) }
    }
}

impl Allocation {
    /// Takes over the memory at `address`, unless there are no bytes.
    pub fn new(
        address: CUdeviceptr,
        len: usize,
        bytes: usize,
        source: Source,
        context: Arc<CudaContext>,
        home: Home,
    ) -> Self {
        let owned = (bytes != 0).into();
        let (exposure, users) = Default::default();
        let memory =
            Memory { start: address, bytes, exposure, source, owned, context, users, home };
        Self { address, len, bytes, has_cells: false, memory: Arc::new(memory) }
    }

    /// The `len` elements of `size` bytes at an address in some memory.
    #[cfg(feature = "ndarray")]
    pub fn within(memory: Arc<Memory>, address: CUdeviceptr, len: usize, size: usize) -> Self {
        Self { address, len, bytes: len * size, has_cells: false, memory }
    }

    /// Lets launches find the memory by any address in it.
    #[inline]
    pub fn expose(&self, is_writable: bool) {
        if self.bytes != 0 {
            exposed::add(&self.memory, is_writable);
        }
    }

    /// Undoes [`expose`](Self::expose), if this range is all the memory. No view of the range may be live.
    pub fn hide(&self) {
        if self.bytes == self.memory.bytes {
            exposed::remove(&self.memory);
        }
    }

    #[inline]
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.memory.context
    }

    pub fn stream(&self) -> Arc<CudaStream> {
        self.memory.stream()
    }

    /// Whether the host can use its addresses too.
    pub fn is_managed(&self) -> bool {
        matches!(self.memory.source, Source::Managed)
    }

    /// Some of the elements, which have `size` bytes each.
    pub fn part(&self, range: Range<usize>, size: usize) -> Self {
        Self {
            address: self.address + (range.start * size) as u64,
            len: range.len(),
            bytes: range.len() * size,
            ..self.clone()
        }
    }

    /// Notes that a kernel may keep this range after its launch, as it may a `&'static [T]`.
    pub fn note_kept(&self, is_exclusive: bool) {
        let range = (self.address, self.bytes);
        lock(self.users()).kept.add(range, is_exclusive, self.has_cells);
    }

    /// Waits for the work that uses the memory, and leaves freeing it to the caller.
    pub fn disown(&self) {
        let _hidden = HideErrors::begin();
        self.memory.owned.store(false, Relaxed);
        exposed::remove(&self.memory);
        let finished = lock(self.users()).finish();
        self.context().record_err(finished);
    }

    /// Drops it after the work on `queue`, without waiting if the driver can free it there.
    pub fn release_on(self, queue: &Arc<Queue>) -> Result<()> {
        let session = &queue.session;
        session.require_device_of(&self.context().session, "the buffer")?;
        queue.require_usable()?;
        // A capture takes a reference here, so its graph frees the memory.
        in_order(queue, [Some((&self, Access::Write))], || Ok(()))?;
        let Some(mut memory) = Arc::into_inner(self.memory) else { return Ok(()) };
        if memory.source != Source::Managed && std::mem::take(memory.owned.get_mut()) {
            *lock(&memory.users) = Users::default();
            // SAFETY: we own the allocation, and the stream now waits for all its other users.
            return unsafe { session.free(memory.start, Source::Pool(queue.handle)) };
        }
        Ok(())
    }
}

impl Tracked for Allocation {
    #[inline]
    fn users(&self) -> &Mutex<Users> {
        &self.memory.users
    }

    fn extent(&self) -> Option<(u64, usize)> {
        Some((self.address, self.bytes))
    }

    fn keep(&self) -> Box<dyn Tracked> {
        Box::new(self.clone())
    }
}

/// What a launch asks of memory that it has found by the address in a view.
impl Memory {
    pub fn device(&self) -> usize {
        self.context.ordinal()
    }

    /// The stream that it was made on while that lives, and then the default one.
    pub fn stream(&self) -> Arc<CudaStream> {
        self.home.made_on.upgrade().unwrap_or_else(|| self.context.default_stream())
    }

    /// Fails while `with_host` has some of it.
    pub fn require_not_on_host(&self) -> Result<()> {
        if self.source == Source::Managed { lock(&self.users).require_available() } else { Ok(()) }
    }

    /// Notes that a kernel may keep the view that starts at an address.
    pub fn note_kept_view(&self, address: CUdeviceptr, writes: bool) {
        lock(&self.users).kept.add((address, 0), false, writes);
    }
}

impl Tracked for Arc<Memory> {
    #[inline]
    fn users(&self) -> &Mutex<Users> {
        &self.users
    }

    fn extent(&self) -> Option<(u64, usize)> {
        Some((self.start, self.bytes))
    }

    fn keep(&self) -> Box<dyn Tracked> {
        Box::new(self.clone())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        exposed::remove(self);
        let mut users = std::mem::take(&mut *lock(&self.users));
        let is_owned = *self.owned.get_mut();
        let start = self.start;
        let source = if self.source == Source::Managed { self.source } else { Source::Device };
        self.context.clean_up(move |session| match users.finish() {
            // Work that could not be waited for may still use the memory, so that leaks.
            finished if !is_owned || users.is_in_use() => finished,
            // SAFETY: we own the allocation, and its streams are idle or dead.
            finished => finished.and(unsafe { session.free(start, source) }),
        });
    }
}
