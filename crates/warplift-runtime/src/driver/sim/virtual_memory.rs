//! Virtual memory management on the simulator.

use std::sync::{LazyLock, Mutex};

use warplift_sim::Mappings;

use crate::driver::require_device;
use crate::driver::virtual_memory::Request::{self, *};
use crate::error::Result;

pub(super) fn send(request: Request) -> Result<u64> {
    static MAPPINGS: LazyLock<Mutex<Mappings>> = LazyLock::new(Mutex::default);
    let all = super::machine::devices()?;
    let mut map = crate::lock(&MAPPINGS);
    let find = |number| require_device(number as usize, all.len()).map(|()| &all[number as usize]);
    let done = |outcome: Result<(), _>| outcome.map(|()| 0);
    match request {
        Granularity(device) => return find(device).map(|_| Mappings::GRANULARITY),
        MulticastGranularity { .. } => Ok(Mappings::GRANULARITY),
        HasMulticast(device) => {
            Ok((find(device)?.properties().has_clusters() && all.len() > 1).into())
        }
        Create { device, size } => map.create(find(device)?, device as usize, size as u64),
        CreateMulticast { devices, size } => map.create_multicast(devices as usize, size as u64),
        Release(handle) => done(map.release(handle)),
        Reserve { size, align } => map.reserve(size as u64, align as u64),
        Unreserve { start, size } => done(map.unreserve(start, size as u64)),
        Map { start, size, handle } => done(map.map(start, size as u64, handle)),
        Unmap { start, size } => done(map.unmap(start, size as u64)),
        Allow { start, size, device } => done(map.allow(start, size as u64, find(device)?)),
        AddDevice { multicast, device } => {
            done(find(device).map(|_| map.add_device(multicast, device as usize))?)
        }
        Bind { multicast, at, handle, offset, size } => {
            done(map.bind(multicast, at as u64, handle, offset as u64, size as u64))
        }
        Unbind { multicast, device, .. } => done(map.unbind(multicast, device as usize)),
    }
    .map_err(super::errors::convert)
}
