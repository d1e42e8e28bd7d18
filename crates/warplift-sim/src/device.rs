//! A simulated GPU as the host sees it: memory, limits and printed output.

use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, PoisonError};

use crate::Properties;
use crate::error::{Result, bail};
use crate::exec::Progress;
use crate::exec::observe::{Journal, Tool};
use crate::memory::{Allocation, JUNK, Memory, Origin};

/// The most stack that a GPU gives a thread, and the simulator's default.
pub(crate) const MAX_STACK: u64 = 512 << 10;
const DEFAULT_HEAP: u64 = 8 << 20;

type Printer = Box<dyn Fn(&[u8]) + Send + Sync>;

/// A simulated GPU. Clones are handles to the same one.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<DeviceState>);

pub(crate) struct DeviceState {
    pub properties: Properties,
    pub memory: Memory,
    pub progress: Progress,
    pub printer: Printer,
    pub launches: AtomicU64,
    pub host_threads: AtomicUsize,
    pub checks_uses: AtomicBool,
    journal: OnceLock<Journal>,
    heap_limit: AtomicU64,
    stack_limit: AtomicU64,
}

impl Default for Device {
    /// An sm_90 device.
    fn default() -> Self {
        Self::new(Properties::default())
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Device(sm_{})", self.properties().architecture)
    }
}

impl Device {
    /// A device whose kernels print to standard output, as a GPU's do.
    pub fn new(properties: Properties) -> Self {
        // A GPU also drops what it can't print.
        Self::with_printer(properties, |text| drop(std::io::stdout().write_all(text)))
    }

    /// A device that hands the text of each `printf` to `printer`, from any thread.
    pub fn with_printer(
        properties: Properties,
        printer: impl Fn(&[u8]) + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(DeviceState {
            properties,
            memory: Memory::default(),
            progress: Progress::default(),
            printer: Box::new(printer),
            launches: AtomicU64::new(0),
            host_threads: AtomicUsize::new(usize::MAX),
            checks_uses: AtomicBool::new(false),
            journal: OnceLock::new(),
            heap_limit: AtomicU64::new(DEFAULT_HEAP),
            stack_limit: AtomicU64::new(MAX_STACK),
        }))
    }

    /// A device whose launches `tool` observes, writing its reports under `folder`. It is for
    /// `cargo warplift`, and may change in any release.
    #[doc(hidden)]
    pub fn observed(properties: Properties, tool: Tool, folder: &std::path::Path) -> Result<Self> {
        let (device, journal) = (Self::new(properties), Journal::open(tool, folder)?);
        device.0.journal.get_or_init(|| journal);
        device.0.memory.is_sanitized.store(matches!(tool, Tool::Sanitize { .. }), Relaxed);
        Ok(device)
    }

    pub(crate) fn journal(&self) -> Option<&Journal> {
        self.0.journal.get()
    }

    /// The architecture and limits that the device emulates.
    pub fn properties(&self) -> &Properties {
        &self.0.properties
    }

    /// Bytes of global memory that are not allocated.
    pub fn free_memory(&self) -> u64 {
        self.properties().total_memory.saturating_sub(self.0.memory.used())
    }

    /// Allocates `size` bytes of junk, aligned to at least 256, and gives their address.
    pub fn allocate(&self, size: u64) -> Result<u64> {
        self.0.memory.allocate(size, Origin::Buffer, self.properties().total_memory, JUNK)
    }

    /// Frees what [`allocate`](Self::allocate) gave.
    pub fn free(&self, address: u64) -> Result<()> {
        self.0.memory.free(address, |origin| *origin == Origin::Buffer)
    }

    /// Tells the sanitizer that the allocation at `address` holds enums or values with padding, so
    /// that a kernel may store undefined bytes there.
    pub fn allow_padding(&self, address: u64) {
        if let Some(found) = self.0.memory.find(address, 0) {
            found.has_padding.store(true, Relaxed);
        }
    }

    /// Whether `address` lies in live device memory. Mapped host memory does not count.
    pub fn owns(&self, address: u64) -> bool {
        self.0.memory.find(address, 0).is_some_and(|found| found.extent.origin != Origin::Host)
    }

    /// Lets kernels reach `size` bytes of host memory at their own address, which is returned.
    ///
    /// # Safety
    /// The bytes must stay valid for reads and writes until they are unmapped and every launch that
    /// began before then has returned. During a launch the host may touch them only atomically.
    pub unsafe fn map_host(&self, pointer: *mut u8, size: usize) -> Result<u64> {
        self.0.memory.map(pointer, size as u64)
    }

    /// Undoes [`map_host`](Self::map_host).
    pub fn unmap_host(&self, pointer: *mut u8) -> Result<()> {
        self.0.memory.free(pointer.addr() as u64, |origin| *origin == Origin::Host)
    }

    /// Lets kernels use any memory of this process, as on a system with heterogeneous memory
    /// management. It needs Linux's `/proc`.
    ///
    /// # Safety
    /// A kernel's stray access is then the host's own, so each must be sound as host code is.
    pub unsafe fn share_host_memory(&self) {
        self.0.memory.sees_host.store(true, Relaxed);
    }

    /// Lets later launches use the memory of `peer`, or stops them. Says whether that is a change.
    pub fn set_peer_access(&self, peer: &Self, allowed: bool) -> bool {
        let mut peers = self.0.memory.peers.write().unwrap_or_else(PoisonError::into_inner);
        let before = peers.len();
        peers.retain(|other| other.as_ptr() != Arc::as_ptr(&peer.0));
        peers.extend(allowed.then(|| Arc::downgrade(&peer.0)));
        self.0.memory.frees.fetch_add(1, Relaxed);
        peers.len() != before
    }

    /// Copies device memory at `address` into `bytes`.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let Some(from) = self.range(address, bytes.len() as u64)? else { return Ok(()) };
        // SAFETY: `range` checked the source, and holds it alive.
        unsafe { from.pointer(address).copy_to(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    /// Copies `bytes` to device memory at `address`.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let Some(to) = self.range(address, bytes.len() as u64)? else { return Ok(()) };
        // SAFETY: `range` checked the destination, and holds it alive.
        unsafe {
            to.pointer(address).copy_from(bytes.as_ptr(), bytes.len());
            to.define(address, bytes.len() as u64, None);
        }
        self.0.progress.advance();
        Ok(())
    }

    /// Copies `size` bytes within the device. The ranges may overlap.
    pub fn copy(&self, destination: u64, source: u64, size: u64) -> Result<()> {
        self.copy_from(destination, self, source, size)
    }

    /// Copies `size` bytes to this device from `other`, which need not be a peer.
    pub fn copy_from(&self, destination: u64, other: &Self, source: u64, size: u64) -> Result<()> {
        if let (Some(to), Some(from)) = (self.range(destination, size)?, other.range(source, size)?)
        {
            // SAFETY: `range` checked both, and holds them alive.
            unsafe {
                to.pointer(destination).copy_from(from.pointer(source), size as usize);
                to.define(destination, size, Some((&from, source)));
            }
            self.0.progress.advance();
        }
        Ok(())
    }

    /// Sets `size` bytes at `address` to `byte`.
    pub fn fill(&self, address: u64, byte: u8, size: u64) -> Result<()> {
        let Some(to) = self.range(address, size)? else { return Ok(()) };
        // SAFETY: `range` checked the destination, and holds it alive.
        unsafe {
            to.pointer(address).write_bytes(byte, size as usize);
            to.define(address, size, None);
        }
        self.0.progress.advance();
        Ok(())
    }

    /// The allocation that holds a range, or `None` for an empty range, which may lie anywhere.
    fn range(&self, address: u64, size: u64) -> Result<Option<Arc<Allocation>>> {
        if size == 0 {
            return Ok(None);
        }
        match self.0.memory.find(address, size) {
            Some(found) if found.extent.origin != Origin::Multicast => Ok(Some(found)),
            _ => {
                let place = self.0.memory.describe(address);
                bail!(InvalidValue, "can't reach {size} bytes at {address:#x}: it is {place}")
            }
        }
    }

    /// Bytes that kernels can hold from `malloc` at once. The default is 8 MiB.
    pub fn heap_limit(&self) -> u64 {
        self.0.heap_limit.load(Relaxed)
    }

    /// Sets [`heap_limit`](Self::heap_limit).
    pub fn set_heap_limit(&self, bytes: u64) -> Result<()> {
        if bytes > self.properties().total_memory {
            bail!(OutOfMemory, "a heap of {bytes} bytes is larger than the device's memory");
        }
        self.0.heap_limit.store(bytes, Relaxed);
        Ok(())
    }

    /// Bytes of stack that a thread has beyond its kernel's own frame. The default is the most
    /// that a GPU allows, 512 KiB.
    pub fn stack_limit(&self) -> u64 {
        self.0.stack_limit.load(Relaxed)
    }

    /// Sets [`stack_limit`](Self::stack_limit) for later launches.
    pub fn set_stack_limit(&self, bytes: u64) -> Result<()> {
        if bytes > MAX_STACK {
            bail!(InvalidValue, "a stack of {bytes} bytes is past the limit of {MAX_STACK}");
        }
        self.0.stack_limit.store(bytes, Relaxed);
        Ok(())
    }

    /// Makes it an error for later launches to use shared memory that no thread has written, or a
    /// value that was shuffled from an inactive lane.
    pub fn check_undefined_values(&self) {
        self.0.checks_uses.store(true, Relaxed);
    }

    /// Caps the host threads that run one launch. The default is one for each core.
    pub fn set_host_threads(&self, threads: usize) {
        self.0.host_threads.store(threads.max(1), Relaxed);
    }
}
