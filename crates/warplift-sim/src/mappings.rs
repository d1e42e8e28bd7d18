//! Virtual memory: physical memory, addresses, and the mappings between them, made one by one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::Device;
use crate::error::{Result, bail, error};
use crate::memory::{Allocation, reserve_addresses};

/// The virtual memory of a machine, which all its devices share. A handle names physical memory or
/// a multicast object, which stands for physical memory on each of several devices.
#[derive(Default)]
pub struct Mappings {
    objects: BTreeMap<u64, Object>,
    /// Sizes by address.
    reserved: BTreeMap<u64, u64>,
    mapped: BTreeMap<u64, Mapping>,
}

struct Object {
    size: u64,
    backing: Backing,
    kind: Kind,
}

/// The memory of each device that takes part, by the device's number, once it is bound.
type Members = BTreeMap<usize, Option<(Arc<Allocation>, u64)>>;

/// The memory behind a mapping, from an offset on. It follows later binds.
#[derive(Clone, Default)]
pub(crate) struct Backing(Arc<Mutex<Members>>, u64);

impl Backing {
    fn members(&self) -> MutexGuard<'_, Members> {
        crate::lock(&self.0)
    }

    /// Each member's allocation and our start in it, unless some member is not bound.
    pub fn copies(&self) -> Option<Vec<(Arc<Allocation>, u64)>> {
        let bound = |member: &Option<_>| member.clone().map(|(memory, at)| (memory, at + self.1));
        self.members().values().map(bound).collect()
    }
}

enum Kind {
    Physical(Device),
    /// How many members it must have.
    Multicast(usize),
}

struct Mapping {
    size: u64,
    backing: Backing,
    is_multicast: bool,
    users: Vec<Device>,
}

fn check_granularity(size: u64, offsets: &[u64]) -> Result<()> {
    let unit = Mappings::GRANULARITY;
    if size == 0 || !offsets.iter().chain([&size]).all(|bytes| bytes.is_multiple_of(unit)) {
        bail!(InvalidValue, "sizes and offsets are multiples of {unit} bytes, and no size is 0");
    }
    Ok(())
}

impl Object {
    /// Its memory from `offset` on, which must hold `size` bytes.
    fn part(&self, offset: u64, size: u64) -> Result<Backing> {
        if offset.checked_add(size).is_none_or(|end| end > self.size) {
            bail!(InvalidValue, "{size} bytes from {offset} are not within {}", self.size);
        }
        if matches!(self.kind, Kind::Multicast(all) if self.backing.members().len() < all) {
            bail!(InvalidValue, "the multicast object does not have all its devices yet");
        }
        Ok(Backing(self.backing.0.clone(), offset))
    }
}

impl Mappings {
    /// What every size, offset and address is a multiple of.
    pub const GRANULARITY: u64 = 2 << 20;

    fn object(&mut self, handle: u64) -> Result<&mut Object> {
        self.objects.get_mut(&handle).ok_or_else(|| error!(InvalidValue, "no such memory handle"))
    }

    /// Makes physical memory on a device, which has this number, and gives its handle.
    pub fn create(&mut self, device: &Device, number: usize, size: u64) -> Result<u64> {
        check_granularity(size, &[])?;
        let handle = device.allocate(size)?;
        let backing = Backing::default();
        backing
            .members()
            .insert(number, device.0.memory.find(handle, size).map(|found| (found, handle)));
        self.objects.insert(handle, Object { size, backing, kind: Kind::Physical(device.clone()) });
        Ok(handle)
    }

    /// Makes a multicast object for this many devices, and gives its handle.
    pub fn create_multicast(&mut self, devices: usize, size: u64) -> Result<u64> {
        check_granularity(size, &[])?;
        if devices < 2 {
            bail!(InvalidValue, "a multicast object is for two devices or more");
        }
        let (handle, kind) = (reserve_addresses(1)?, Kind::Multicast(devices));
        self.objects.insert(handle, Object { size, backing: Backing::default(), kind });
        Ok(handle)
    }

    /// Gives up a handle. Mappings keep its memory.
    pub fn release(&mut self, handle: u64) -> Result<()> {
        self.object(handle)?;
        match self.objects.remove(&handle) {
            Some(Object { kind: Kind::Physical(device), .. }) => device.free(handle),
            _ => Ok(()),
        }
    }

    /// Adds a device to a multicast object, by its number.
    pub fn add_device(&mut self, multicast: u64, number: usize) -> Result<()> {
        let Object { backing, kind, .. } = self.object(multicast)?;
        let mut members = backing.members();
        let has_room = matches!(*kind, Kind::Multicast(most) if members.len() < most);
        if !has_room || members.contains_key(&number) {
            bail!(InvalidValue, "the multicast object is full, or has device {number} already");
        }
        members.insert(number, None);
        Ok(())
    }

    /// Puts `size` bytes of physical memory, from `offset`, behind a multicast object at `at`.
    pub fn bind(
        &mut self,
        multicast: u64,
        at: u64,
        handle: u64,
        offset: u64,
        size: u64,
    ) -> Result<()> {
        check_granularity(size, &[at, offset])?;
        let physical = self.object(handle)?.part(offset, size)?;
        let number = physical.members().keys().next().copied();
        let memory = physical.copies().and_then(|mut all| all.pop());
        let object = self.object(multicast)?;
        if (at, size) != (0, object.size) {
            bail!(Unsupported, "the simulator binds only the whole of a multicast object");
        }
        let mut members = object.backing.members();
        match number.and_then(|number| members.get_mut(&number)) {
            Some(member @ None) => *member = memory,
            _ => bail!(InvalidValue, "the memory's device was not added, or is bound already"),
        }
        Ok(())
    }

    /// Undoes [`bind`](Self::bind) for a device.
    pub fn unbind(&mut self, multicast: u64, number: usize) -> Result<()> {
        let bound =
            self.object(multicast)?.backing.members().get_mut(&number).and_then(Option::take);
        bound.map(drop).ok_or_else(|| error!(InvalidValue, "device {number} is not bound"))
    }

    /// Sets addresses aside. `align` is a power of two, or 0.
    pub fn reserve(&mut self, size: u64, align: u64) -> Result<u64> {
        check_granularity(size, &[])?;
        if align.count_ones() > 1 {
            bail!(InvalidValue, "an alignment of {align} is no power of two");
        }
        let align = align.max(Self::GRANULARITY);
        let start = reserve_addresses(size.saturating_add(align))?.next_multiple_of(align);
        self.reserved.insert(start, size);
        Ok(start)
    }

    /// Undoes [`reserve`](Self::reserve).
    pub fn unreserve(&mut self, start: u64, size: u64) -> Result<()> {
        if self.reserved.get(&start) != Some(&size)
            || self.mapped.range(start..start + size).count() > 0
        {
            bail!(
                InvalidValue,
                "{size} bytes at {start:#x} are no reservation, or are still mapped"
            );
        }
        self.reserved.remove(&start);
        Ok(())
    }

    /// Puts the start of a handle's memory at reserved addresses. No device can use them yet.
    pub fn map(&mut self, start: u64, size: u64, handle: u64) -> Result<()> {
        check_granularity(size, &[start])?;
        let end = start.saturating_add(size);
        let is_reserved = self.reserved.range(..=start).any(|(at, size)| at + size >= end);
        if !is_reserved || self.mapped.range(..end).any(|(at, other)| at + other.size > start) {
            bail!(
                InvalidValue,
                "{size} bytes at {start:#x} are not reserved, or are mapped already"
            );
        }
        let object = self.object(handle)?;
        let backing = object.part(0, size)?;
        let is_multicast = matches!(object.kind, Kind::Multicast(_));
        self.mapped.insert(start, Mapping { size, backing, is_multicast, users: Vec::new() });
        Ok(())
    }

    /// Lets a device use a range of whole mappings.
    pub fn allow(&mut self, start: u64, size: u64, device: &Device) -> Result<()> {
        for at in self.starts(start, size)? {
            let mapping = self.mapped.get_mut(&at).expect("it was just listed");
            if !mapping.users.iter().any(|user| Arc::ptr_eq(&user.0, &device.0)) {
                let Mapping { size, ref backing, is_multicast, .. } = *mapping;
                device.0.memory.alias(at, size, backing.clone(), is_multicast);
                mapping.users.push(device.clone());
            }
        }
        Ok(())
    }

    /// Undoes [`map`](Self::map) for a range of whole mappings.
    pub fn unmap(&mut self, start: u64, size: u64) -> Result<()> {
        for at in self.starts(start, size)? {
            let mut users = self.mapped.remove(&at).into_iter().flat_map(|mapping| mapping.users);
            users.try_for_each(|user| user.0.memory.free(at, |_| true))?;
        }
        Ok(())
    }

    /// The starts of the mappings that make up a range exactly.
    fn starts(&self, start: u64, size: u64) -> Result<Vec<u64>> {
        let end = start.saturating_add(size);
        let within = || self.mapped.range(start..end);
        if within()
            .try_fold(start, |next, (&at, mapping)| (at == next).then_some(at + mapping.size))
            != Some(end)
        {
            bail!(InvalidValue, "{size} bytes at {start:#x} are not whole mappings");
        }
        Ok(within().map(|(&at, _)| at).collect())
    }
}
