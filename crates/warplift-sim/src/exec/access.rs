//! From an address in a state space to checked host memory.
//!
//! Every access that a kernel makes passes through [`Cx::resolve`], [`Cx::locate`] or
//! [`Cx::locate_span`], so those are where to observe them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::observe::{Profiler, Sanitizer};
use super::stack::LOCAL_START;
use super::{Class, Cx, Event, Lanes, Reg, lanes};
use crate::Error;
use crate::error::{Result, error};
use crate::memory::{
    Allocation, LOCAL_WINDOW, Memory, Origin, PARAM_WINDOW, SHARED_WINDOW, WINDOW_SIZE,
};
use crate::syntax::Space;
use crate::vectors::vectorised;

/// The lowest shared address. Newer GPUs reserve as much, and it makes a null one fault.
pub(crate) const SHARED_START: u64 = 1024;
/// A block sees its own shared memory at 0, and that of rank `r` at `(r + 1)` times this.
pub(crate) const RANK_STRIDE: u64 = 1 << 24;
const CACHED_ALLOCATIONS: usize = 16;
/// The sign bit, which is set if an offset is before a window's start or past its end.
const OUTSIDE: u64 = 1 << 63;

/// What an instruction does at each lane's address.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub space: Space,
    /// Added to the address register.
    pub offset: u64,
    /// A power of two, to which the address must be aligned.
    pub size: u64,
    pub writes: bool,
    pub is_atomic: bool,
}

impl Access {
    pub fn read(space: Space, size: u64) -> Self {
        Self { space, offset: 0, size, writes: false, is_atomic: false }
    }

    /// How many bytes of a region of `size` it may touch. An atomic on a byte updates the whole
    /// word around it, which may overhang the end.
    #[inline(always)]
    pub fn limit(&self, size: u64) -> u64 {
        if self.is_atomic { size.next_multiple_of(4) } else { size }
    }

    /// The start of a message, which a number of bytes follows.
    pub fn verb(&self) -> &'static str {
        match self {
            Self { is_atomic: true, .. } => "atomic operation on",
            Self { writes: true, .. } => "write of",
            _ => "read of",
        }
    }
}

/// For each active lane, a host pointer that is valid for one access until the op ends. They are
/// stored as integers, so that computing them vectorises.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Pointers(Lanes<u64>);

impl Pointers {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.0[lane] as usize)
    }
}

/// What one host thread keeps for a launch.
#[derive(Default)]
pub(super) struct Cache {
    /// The allocations that it has used lately. Holding them keeps a racing free harmless.
    allocations: Vec<Arc<Allocation>>,
    frees: u64,
    /// On an observed device, what the running op has done, and one of the observers.
    pub events: Option<Vec<Event>>,
    pub sanitizer: Option<Box<Sanitizer>>,
    pub profiler: Option<Box<Profiler>>,
}

impl Cache {
    /// Forgets everything if anything has been freed.
    pub fn refresh(&mut self, memory: &Memory) {
        let frees = memory.frees.load(Relaxed);
        if std::mem::replace(&mut self.frees, frees) != frees {
            self.allocations.clear();
        }
    }
}

/// Addresses that can be accessed, and where they lie on the host.
#[derive(Clone, Copy)]
struct Window {
    start: u64,
    size: u64,
    host: *mut u8,
    /// How far each lane's copy lies from the last, in local memory.
    stride: usize,
    is_global: bool,
}

/// The space that a generic address lies in, and the generic address of that space's start.
pub(super) fn classify(space: Space, address: u64) -> (Space, u64) {
    match (space, address & !(WINDOW_SIZE - 1)) {
        (Space::Generic, SHARED_WINDOW) => (Space::Shared, SHARED_WINDOW),
        (Space::Generic, LOCAL_WINDOW) => (Space::Local, LOCAL_WINDOW),
        (Space::Generic, PARAM_WINDOW) => (Space::Param, PARAM_WINDOW),
        (Space::Generic, _) => (Space::Global, 0),
        (Space::Cluster, _) => (Space::Shared, 0),
        _ => (space, 0),
    }
}

vectorised! {
    /// Sets each lane's pointer to `host + offset`, where `offset = address + bias`. Returns the OR
    /// of the offsets in `mask`, to check alignment, with the top bit set if any exceeds `last`.
    fn translate_64(addresses: &Lanes<u64>, bias: u64, last: u64, host: u64, mask: u32, out: &mut Lanes<u64>) -> u64 {
        let mut bits = 0;
        for (lane, (out, address)) in out.iter_mut().zip(addresses).enumerate() {
            let offset = address.wrapping_add(bias);
            *out = host.wrapping_add(offset);
            let keep = u64::from(u64::from(mask) & 1 << lane != 0).wrapping_neg();
            bits |= (offset | last.wrapping_sub(offset) & OUTSIDE) & keep;
        }
        bits
    }
}

vectorised! {
    /// Like [`translate_64`], for addresses that wrap at 32 bits.
    fn translate_32(addresses: &Lanes<u32>, bias: u64, last: u64, host: u64, mask: u32, out: &mut Lanes<u64>) -> u64 {
        let (mut greatest, mut bits) = (0, 0);
        for (lane, (out, address)) in out.iter_mut().zip(addresses).enumerate() {
            let offset = address.wrapping_add(bias as u32);
            *out = host.wrapping_add(offset.into());
            let kept = offset & u32::from(mask & 1 << lane != 0).wrapping_neg();
            (greatest, bits) = (kept.max(greatest), bits | kept);
        }
        u64::from(bits) | last.wrapping_sub(greatest.into()) & OUTSIDE
    }
}

impl Cx<'_> {
    pub fn memory(&self) -> &Memory {
        &self.launch.kernel.program.device.0.memory
    }

    /// Tells an observer, if there is one.
    #[inline]
    pub fn log(&mut self, event: Event) {
        if let Some(events) = &mut self.cache.events {
            events.push(event);
        }
    }

    /// Makes a free by this thread take effect at once.
    pub fn forget_freed(&mut self) {
        self.cache.refresh(&self.launch.kernel.program.device.0.memory);
    }

    #[inline]
    pub(super) fn allocation(&mut self, address: u64) -> Option<&Allocation> {
        match self.cache.allocations.iter().rposition(|cached| cached.extent.holds(address, 1)) {
            Some(index) => Some(&self.cache.allocations[index]),
            None => {
                let found = self.memory().find_visible(address)?;
                self.cache.allocations.push(found);
                self.cache.allocations.last().map(|found| &**found)
            }
        }
    }

    /// The window that `address` would lie in, if `access` is allowed there.
    #[inline(always)]
    fn window(&mut self, access: &Access, address: u64, local_end: u64) -> Option<Window> {
        let (space, base) = classify(access.space, address);
        let window = |start, size, host| Window { start, size, host, stride: 0, is_global: false };
        match space {
            Space::Shared => {
                let (start, host) = match (address - base) / RANK_STRIDE {
                    0 => (base, self.block.shared.as_mut_ptr().cast()),
                    nth => (base + nth * RANK_STRIDE, self.cluster_memory(access.space, nth - 1)?),
                };
                let size = access.limit(self.launch.shared_bytes.into());
                Some(window(start + SHARED_START, size, host))
            }
            Space::Local if !access.is_atomic => {
                let host = self.warp.stack.pointer().wrapping_add(LOCAL_START as usize);
                let window = window(base + LOCAL_START, local_end - LOCAL_START, host);
                Some(Window { stride: self.warp.stack.stride, ..window })
            }
            Space::Param if !access.writes => {
                let host = self.launch.parameters.as_ptr().cast_mut().cast();
                Some(window(base, self.launch.parameter_bytes, host))
            }
            Space::Const if !access.writes => {
                let bank = self.allocation(self.launch.kernel.program.constants)?;
                Some(window(0, bank.extent.size, bank.host))
            }
            Space::Global if self.warp.is_early && self.is_racing(access, address) => None,
            Space::Global => {
                let Allocation { extent, host, read_only, .. } = self.allocation(address)?;
                let is_ours = !matches!(extent.origin, Origin::Host);
                let size = if is_ours { access.limit(extent.size) } else { extent.size };
                let window = Window { is_global: true, ..window(extent.start, size, *host) };
                match extent.origin {
                    Origin::Constants if access.writes => return None,
                    Origin::Multicast => return None,
                    Origin::Host if access.writes && *read_only => return None,
                    Origin::Host => self.block.activity.read_external = true,
                    _ => {}
                }
                Some(window)
            }
            _ => None,
        }
    }

    /// The shared memory of block `rank` of the cluster, if `space` reaches it.
    #[inline(never)]
    fn cluster_memory(&self, space: Space, rank: u64) -> Option<*mut u8> {
        let reaches = space != Space::Shared || rank == u64::from(self.block.rank);
        self.cluster.memories.get(rank as usize).copied().filter(|_| reaches)
    }

    /// The space and address of one lane's access by an instruction that works only on shared
    /// memory: that of its own block, unless it `may_be_remote`.
    pub fn shared_address(
        &self,
        access: &Access,
        reg: Reg,
        lane: usize,
        may_be_remote: bool,
    ) -> Result<(Space, u64)> {
        let address = self.address(access, reg, lane);
        let (Space::Shared, base) = classify(access.space, address) else {
            let error =
                error!(IllegalAddress, "{address:#x} is not in shared memory, as it must be");
            return Err(error.in_lane(lane));
        };
        let is_wide = may_be_remote && access.space != Space::Shared;
        Ok((if is_wide { Space::Cluster } else { Space::Shared }, address - base))
    }

    /// The rank of the block that a shared address lies in.
    pub fn owner(&self, address: u64) -> u64 {
        (address / RANK_STRIDE).checked_sub(1).unwrap_or(self.block.rank.into())
    }

    /// Checks an access at its [`shared_address`](Self::shared_address). The pointer is good for as
    /// long as that block runs.
    pub fn locate_shared(
        &mut self,
        access: &Access,
        reg: Reg,
        lane: usize,
        may_be_remote: bool,
    ) -> Result<*mut u8> {
        let (space, address) = self.shared_address(access, reg, lane, may_be_remote)?;
        self.locate(&Access { space, ..*access }, address, lane)
    }

    /// Checks an access to `size` bytes of any alignment, outside local memory. The pointer is good
    /// until the next check, or in shared memory for as long as the cluster runs.
    pub fn locate_span(
        &mut self,
        space: Space,
        address: u64,
        size: u64,
        writes: bool,
    ) -> Result<*mut u8> {
        self.trim_cache();
        let access = Access { writes, ..Access::read(space, size) };
        if let Some(window) = self.window(&access, address, LOCAL_START)
            && let offset = address.wrapping_sub(window.start)
            && window.size.checked_sub(size).is_some_and(|last| offset <= last)
        {
            self.log(Event::Touched { access, address, lane: None });
            let pointer = window.host.wrapping_add(offset as usize);
            self.track_access(&access, address, pointer);
            return Ok(pointer);
        }
        let (what, place) = self.describe(&access, address, 0);
        Err(error!(IllegalAddress, "illegal {what}: it is {place}"))
    }

    /// Drops old allocations from the cache. Pointers that were made earlier may then dangle.
    #[inline]
    fn trim_cache(&mut self) {
        if self.cache.allocations.len() > 2 * CACHED_ALLOCATIONS {
            self.cache.allocations.drain(..self.cache.allocations.len() - CACHED_ALLOCATIONS);
        }
    }

    /// Checks one lane's access, and gives a pointer that is good until the next check.
    pub fn locate(&mut self, access: &Access, address: u64, lane: usize) -> Result<*mut u8> {
        self.trim_cache();
        self.log(Event::Touched { access: *access, address, lane: Some(lane) });
        let (pointer, _) = self.locate_lane(access, address, lane)?;
        self.track_access(access, address, pointer);
        Ok(pointer)
    }

    fn locate_lane(
        &mut self,
        access: &Access,
        address: u64,
        lane: usize,
    ) -> Result<(*mut u8, bool)> {
        if let Some(window) = self.window(access, address, self.warp.stack.top[lane].into())
            && let offset = address.wrapping_sub(window.start)
            && window.size.checked_sub(access.size).is_some_and(|last| offset <= last)
            && address & (access.size - 1) == 0
        {
            let pointer = window.host.wrapping_add(offset as usize + lane * window.stride);
            return Ok((pointer, window.is_global));
        }
        Err(self.fault(access, address, lane).in_lane(lane))
    }

    /// Checks the accesses of `mask` at the addresses in `reg`, and says whether any is global.
    #[inline(always)]
    pub fn resolve(
        &mut self,
        access: &Access,
        reg: Reg,
        mask: u32,
        out: &mut Pointers,
    ) -> Result<bool> {
        let is_global = self.resolve_warp(access, reg, mask, out)?;
        if self.block.has_unwritten
            && matches!(access.space, Space::Shared | Space::Cluster | Space::Generic)
        {
            self.track_accesses(access, reg, mask, out)?;
        }
        Ok(is_global)
    }

    #[inline(always)]
    fn resolve_warp(
        &mut self,
        access: &Access,
        reg: Reg,
        mask: u32,
        out: &mut Pointers,
    ) -> Result<bool> {
        self.trim_cache();
        let first = self.address(access, reg, mask.trailing_zeros() as usize);
        // Lanes nearly always use one window, so one vectorised check covers all 32.
        if let Some(window) = self.window(access, first, self.frame().end)
            && let Some(last) = window.size.checked_sub(access.size)
        {
            let (bias, slot) = (access.offset.wrapping_sub(window.start), self.slot(reg));
            let host = window.host.expose_provenance() as u64;
            // SAFETY: the register holds 32 lanes of its class.
            let bits = unsafe {
                match reg.class() {
                    Class::Long => translate_64(&*slot.cast(), bias, last, host, mask, &mut out.0),
                    _ => translate_32(&(*slot).0, bias, last, host, mask, &mut out.0),
                }
            };
            if (bits | window.start) & (OUTSIDE | (access.size - 1)) == 0 {
                if window.stride != 0 {
                    for (lane, out) in out.0.iter_mut().enumerate() {
                        *out = out.wrapping_add((lane * window.stride) as u64);
                    }
                }
                return Ok(window.is_global);
            }
        }
        self.resolve_each(access, reg, mask, out)
    }

    #[inline(never)]
    fn resolve_each(
        &mut self,
        access: &Access,
        reg: Reg,
        mask: u32,
        out: &mut Pointers,
    ) -> Result<bool> {
        let mut any_global = false;
        for lane in lanes(mask) {
            let (pointer, is_global) =
                self.locate_lane(access, self.address(access, reg, lane), lane)?;
            out.0[lane] = pointer.expose_provenance() as u64;
            any_global |= is_global;
        }
        Ok(any_global)
    }

    /// A lane's address, which wraps at the width of its register.
    #[inline]
    pub fn address(&self, access: &Access, reg: Reg, lane: usize) -> u64 {
        let address = self.get(reg, lane).wrapping_add(access.offset);
        if reg.class() == Class::Long { address } else { address & u64::from(u32::MAX) }
    }

    #[cold]
    fn fault(&self, access: &Access, address: u64, lane: usize) -> Error {
        let (what, place) = self.describe(access, address, lane);
        if address & (access.size - 1) != 0 && address >> 48 == 0 {
            error!(MisalignedAddress, "misaligned {what}: it is {place}")
        } else {
            error!(IllegalAddress, "illegal {what}: it is {place}")
        }
    }

    /// What an access is, and where its address lies.
    fn describe(&self, access: &Access, address: u64, lane: usize) -> (String, String) {
        let verb = access.verb();
        let Access { space, size, .. } = *access;
        let what = format!("{verb} {size} bytes at {} address {address:#x}", space.name());
        let (space, base) = classify(space, address);
        let within = |name, start: u64, size: u64| {
            let offset = address.wrapping_sub(base + start) as i64;
            format!("at offset {offset} of the {size} bytes of {name}")
        };
        let place = match (space, classify(Space::Generic, address).0) {
            (Space::Shared, _) => {
                let (nth, size) = ((address - base) / RANK_STRIDE, self.launch.shared_bytes.into());
                match nth.checked_sub(1).filter(|_| self.launch.has_clusters) {
                    Some(rank) if self.cluster_memory(access.space, rank).is_some() => {
                        within("a block's shared memory", nth * RANK_STRIDE + SHARED_START, size)
                    }
                    Some(rank) if rank < self.launch.cluster_size().into() => {
                        format!(
                            "in block {rank} of the cluster, which this instruction can't reach"
                        )
                    }
                    Some(rank) => format!("in block {rank}, which the cluster does not have"),
                    _ => within("the block's shared memory", SHARED_START, size),
                }
            }
            (Space::Local, _) if access.is_atomic => "in local memory, which has no atomics".into(),
            (Space::Local, _) => {
                let size = u64::from(self.warp.stack.top[lane]) - LOCAL_START;
                within("the thread's stack", LOCAL_START, size)
            }
            (Space::Param, _) => within("read-only parameters", 0, self.launch.parameter_bytes),
            (Space::Const, _) => {
                self.memory().describe(address.wrapping_add(self.launch.kernel.program.constants))
            }
            (_, Space::Global) if self.warp.is_early => format!(
                "{}, which the kernel before this dependent launch may use until `griddepcontrol.wait`",
                self.memory().describe(address)
            ),
            (_, Space::Global) => self.memory().describe(address),
            (_, other) => format!("a generic address of {} memory", other.name()),
        };
        (what, place)
    }
}
