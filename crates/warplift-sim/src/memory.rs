//! Global memory: the table of allocations, and the map of the generic address space.
//!
//! Device addresses are not host addresses and are never reused, so a stale or host pointer is
//! always caught. Only mapped host memory lies at its own address.

use std::alloc::{self, Layout};
use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use crate::device::DeviceState;
use crate::error::{Result, bail, error};
use crate::mappings::Backing;

/// Every byte of fresh memory. As a float it is huge, and as a pointer it is wild.
pub(crate) const JUNK: u8 = 0xDB;

/// Where shared, local and kernel parameter memory appear among generic addresses.
pub(crate) const SHARED_WINDOW: u64 = 0x1000_0000_0000;
pub(crate) const LOCAL_WINDOW: u64 = SHARED_WINDOW + WINDOW_SIZE;
pub(crate) const PARAM_WINDOW: u64 = LOCAL_WINDOW + WINDOW_SIZE;
pub(crate) const WINDOW_SIZE: u64 = 1 << 32;

/// Addresses that no supported host gives to a process.
const DEVICE_ADDRESSES: std::ops::Range<u64> = 0x2000_0000_0000..0x5000_0000_0000;
/// The least gap between allocations, and the alignment of their addresses.
pub(crate) const GUARD: u64 = 1 << 16;
/// How many freed allocations are remembered, to name them in a report.
const REMEMBERED: usize = 4096;

/// Takes a range of addresses that no device in this process has used.
pub(crate) fn reserve_addresses(size: u64) -> Result<u64> {
    static NEXT: AtomicU64 = AtomicU64::new(DEVICE_ADDRESSES.start);
    let after = |next: u64| {
        let end = next.checked_add(size)?.checked_next_multiple_of(GUARD)?;
        (end < DEVICE_ADDRESSES.end).then(|| end + GUARD)
    };
    NEXT.fetch_update(Relaxed, Relaxed, after)
        .map_err(|_| error!(OutOfMemory, "the device's address space is spent"))
}

/// Who made an allocation, and so who may free it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Buffer,
    Heap,
    Variable(String),
    Constants,
    Host,
    /// Other addresses of physical memory.
    Mapping,
    /// Addresses that stand for physical memory on several devices.
    Multicast,
}

/// What a report says of an allocation.
#[derive(Clone)]
pub(crate) struct Extent {
    pub start: u64,
    pub size: u64,
    pub origin: Origin,
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {}-byte ", self.size)?;
        match &self.origin {
            Origin::Buffer => write!(f, "allocation"),
            Origin::Heap => write!(f, "heap block"),
            Origin::Variable(name) => write!(f, "variable `{name}`"),
            Origin::Constants => write!(f, "constant bank"),
            Origin::Mapping => write!(f, "mapping"),
            Origin::Multicast => write!(f, "multicast mapping, which only `multimem` can use,"),
            Origin::Host => write!(f, "mapping of host memory"),
        }?;
        write!(f, " at {:#x}", self.start)
    }
}

impl Extent {
    pub fn holds(&self, address: u64, size: u64) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset <= self.size && size <= self.size - offset
    }

    fn distance(&self, address: u64) -> u64 {
        self.start.saturating_sub(address).max(address.saturating_sub(self.start + self.size))
    }
}

/// A range of device addresses and the host bytes behind it.
pub(crate) struct Allocation {
    pub extent: Extent,
    pub host: *mut u8,
    /// Under the sanitizer, a shadow copy in which a set bit is undefined. Otherwise it is null.
    pub undefined: *mut u8,
    /// `None` for mapped memory, which the host owns.
    layout: Option<Layout>,
    /// Whether it is pages of the host's that can't be written.
    pub read_only: bool,
    /// The physical memory behind a mapping.
    pub backing: Option<Backing>,
    /// Whether its values may have bytes that mean nothing, such as an enum's unused payload.
    pub has_padding: AtomicBool,
}

// SAFETY: the bytes are reached only through raw pointers, never through references.
unsafe impl Send for Allocation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// Memory that the host or another allocation owns.
    fn borrowed(extent: Extent, host: *mut u8, read_only: bool, backing: Option<Backing>) -> Self {
        let undefined = std::ptr::null_mut();
        Self {
            extent,
            host,
            undefined,
            layout: None,
            read_only,
            backing,
            has_padding: false.into(),
        }
    }

    /// The host's pointer to `address`, which the caller has checked to lie within.
    pub fn pointer(&self, address: u64) -> *mut u8 {
        self.host.wrapping_add((address - self.extent.start) as usize)
    }

    /// Gives `size` bytes at `address` the undefined bits that `source` has, or none.
    ///
    /// # Safety
    /// Each range must lie within its allocation.
    pub unsafe fn define(&self, address: u64, size: u64, source: Option<(&Self, u64)>) {
        let bits = |of: &Self, address: u64| {
            let offset = (address - of.extent.start) as usize;
            (!of.undefined.is_null()).then(|| of.undefined.wrapping_add(offset))
        };
        let Some(to) = bits(self, address) else { return };
        // SAFETY: the caller's promise, and the shadow copy is as large as the first.
        unsafe {
            match source.and_then(|(from, address)| bits(from, address)) {
                Some(from) => to.copy_from(from, size as usize),
                None => to.write_bytes(0, size as usize),
            }
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(layout) = self.layout {
            // SAFETY: `host` came from `alloc` with this layout.
            unsafe { alloc::dealloc(self.host, layout) }
        }
    }
}

#[derive(Default)]
struct Table {
    live: BTreeMap<u64, Arc<Allocation>>,
    freed: VecDeque<Extent>,
    used: u64,
    heap_used: u64,
}

impl Table {
    /// The budget that an allocation draws on, and how much of it.
    fn charge(&mut self, origin: &Origin, size: u64) -> (&mut u64, u64) {
        match origin {
            Origin::Heap => (&mut self.heap_used, size.max(1).div_ceil(16).saturating_mul(16)),
            Origin::Host | Origin::Mapping | Origin::Multicast => (&mut self.used, 0),
            _ => (&mut self.used, size),
        }
    }
}

/// One device's global memory.
#[derive(Default)]
pub(crate) struct Memory {
    table: RwLock<Table>,
    /// Counts frees, so that workers know when to drop the allocations that they have cached.
    pub frees: AtomicU64,
    /// The other devices whose memory kernels can use.
    pub peers: RwLock<Vec<Weak<DeviceState>>>,
    /// Whether kernels can use all of the host's memory.
    pub sees_host: AtomicBool,
    /// Whether allocations keep their undefined bits.
    pub is_sanitized: AtomicBool,
}

impl Memory {
    fn table(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn table_mut(&self) -> RwLockWriteGuard<'_, Table> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn used(&self) -> u64 {
        self.table().used
    }

    /// Allocates `size` bytes of `fill`, keeping all allocations of its budget within `limit`.
    pub fn allocate(&self, size: u64, origin: Origin, limit: u64, fill: u8) -> Result<u64> {
        let mut table = self.table_mut();
        let (used, charge) = table.charge(&origin, size);
        let left = limit.saturating_sub(*used);
        if charge > left {
            bail!(OutOfMemory, "can't allocate {size} bytes: {left} of {limit} are free");
        }
        let refused = || error!(OutOfMemory, "the host can't allocate {size} bytes");
        // An atomic on the last byte updates the whole word around it.
        let bytes = usize::try_from(size.next_multiple_of(4)).map_err(|_| refused())?;
        let second = self.is_sanitized.load(Relaxed).then(|| bytes.next_multiple_of(64));
        let layout = Layout::from_size_align((second.unwrap_or(0) + bytes).max(1), 64)
            .map_err(|_| refused())?;
        let start = reserve_addresses(size)?;
        // SAFETY: the layout's size is not zero.
        let host = unsafe { alloc::alloc(layout) };
        if host.is_null() {
            return Err(refused());
        }
        *used += charge;
        drop(table);
        // SAFETY: `host` points to at least `bytes` bytes that nothing else knows of yet.
        unsafe { host.write_bytes(fill, bytes) };
        let undefined = second.map_or(std::ptr::null_mut(), |offset| {
            let bits = host.wrapping_add(offset);
            // SAFETY: the layout has as many bytes again there.
            unsafe { bits.write_bytes(if fill == JUNK { !0 } else { 0 }, bytes) };
            bits
        });
        let extent = Extent { start, size, origin };
        let layout = Some(layout);
        let allocation = Allocation {
            extent,
            host,
            undefined,
            layout,
            read_only: false,
            backing: None,
            has_padding: false.into(),
        };
        self.table_mut().live.insert(start, Arc::new(allocation));
        Ok(start)
    }

    pub fn map(&self, host: *mut u8, size: u64) -> Result<u64> {
        let start = host.expose_provenance() as u64;
        let end = start.saturating_add(size);
        if host.is_null() || size == 0 || (start < DEVICE_ADDRESSES.end && end > SHARED_WINDOW) {
            bail!(InvalidValue, "can't map {size} bytes of host memory at {start:#x}");
        }
        let mut table = self.table_mut();
        if let Some((_, other)) = table.live.range(..end).next_back()
            && other.extent.start + other.extent.size > start
        {
            bail!(InvalidValue, "{size} bytes at {start:#x} overlap {}", other.extent);
        }
        let extent = Extent { start, size, origin: Origin::Host };
        table.live.insert(start, Arc::new(Allocation::borrowed(extent, host, false, None)));
        Ok(start)
    }

    /// Gives physical memory another range of addresses, which must be reserved and unused.
    pub fn alias(&self, start: u64, size: u64, backing: Backing, is_multicast: bool) {
        let origin = if is_multicast { Origin::Multicast } else { Origin::Mapping };
        // No ordinary access reaches a multicast mapping.
        let own = backing.copies().filter(|_| !is_multicast);
        let host = own.map_or(std::ptr::null_mut(), |own| own[0].0.pointer(own[0].1));
        let extent = Extent { start, size, origin };
        let allocation = Allocation::borrowed(extent, host, false, Some(backing));
        self.table_mut().live.insert(start, Arc::new(allocation));
    }

    /// Frees the allocation that starts at `address`, if its origin is `allowed`.
    pub fn free(&self, address: u64, allowed: fn(&Origin) -> bool) -> Result<()> {
        let mut table = self.table_mut();
        let found = table.live.get(&address).filter(|found| allowed(&found.extent.origin));
        let Some(extent) = found.map(|found| found.extent.clone()) else {
            drop(table);
            bail!(InvalidValue, "can't free {address:#x}: it is {}", self.describe(address));
        };
        table.live.remove(&address);
        let (used, charge) = table.charge(&extent.origin, extent.size);
        *used -= charge;
        if table.freed.len() == REMEMBERED {
            table.freed.pop_front();
        }
        table.freed.push_back(extent);
        self.frees.fetch_add(1, Relaxed);
        Ok(())
    }

    /// The allocation that holds all `size` bytes at `address`.
    pub fn find(&self, address: u64, size: u64) -> Option<Arc<Allocation>> {
        let table = self.table();
        let (_, found) = table.live.range(..=address).next_back()?;
        found.extent.holds(address, size).then(|| found.clone())
    }

    /// The memory that a kernel finds at `address`: this device's, a peer's or the host's.
    pub fn find_visible(&self, address: u64) -> Option<Arc<Allocation>> {
        self.find(address, 1).or_else(|| {
            if DEVICE_ADDRESSES.contains(&address) {
                let peers = self.peers.read().unwrap_or_else(PoisonError::into_inner);
                return peers.iter().find_map(|peer| peer.upgrade()?.memory.find(address, 1));
            }
            self.sees_host.load(Relaxed).then(|| host_pages(address))?.map(Arc::new)
        })
    }

    /// The allocation that `address` was likely meant for, which may have been freed.
    pub fn nearest(&self, address: u64) -> Option<Extent> {
        let table = self.table();
        let freed = table.freed.iter().filter(|extent| extent.holds(address, 1));
        let all = table.live.values().map(|live| &live.extent).chain(freed);
        all.min_by_key(|near| near.distance(address))
            .filter(|near| near.distance(address) < GUARD)
            .cloned()
    }

    /// Says where `address` lies, as the end of a sentence that begins "it is".
    pub fn describe(&self, address: u64) -> String {
        let table = self.table();
        let below = table.live.range(..=address).next_back();
        let neighbours = below.into_iter().chain(table.live.range(address..).next());
        let nearest = neighbours.map(|(_, near)| &near.extent).min_by_key(|e| e.distance(address));
        let freed = table.freed.iter().rev().find(|extent| extent.holds(address, 1));
        match (nearest, freed) {
            (Some(near), _) if near.holds(address, 1) => {
                format!("at offset {} of {near}", address - near.start)
            }
            (_, Some(freed)) => format!("in {freed}, which has been freed"),
            _ if address < GUARD => "null, or near it".to_owned(),
            (Some(near), _) if near.distance(address) < WINDOW_SIZE => {
                let side = if address < near.start { "before the start" } else { "past the end" };
                format!("{} bytes {side} of {near}", near.distance(address))
            }
            _ if DEVICE_ADDRESSES.contains(&address) => {
                "in no live allocation of this device".to_owned()
            }
            _ => "not a device address (a host pointer, or uninitialised?)".to_owned(),
        }
    }
}

/// The run of this process's readable pages that holds `address`, as Linux lists them.
fn host_pages(address: u64) -> Option<Allocation> {
    let listing = std::fs::read("/proc/self/maps").ok()?;
    String::from_utf8_lossy(&listing).lines().find_map(|line| {
        let (range, rights) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        let (start, end) =
            (u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?);
        let extent = Extent { start, size: end.checked_sub(start)?, origin: Origin::Host };
        let host = std::ptr::with_exposed_provenance_mut(start as usize);
        ((start..end).contains(&address) && rights.starts_with('r'))
            .then(|| Allocation::borrowed(extent, host, !rights.starts_with("rw"), None))
    })
}
