//! The context and the pool of streams that operations use on each device. All threads share them,
//! and each is made when it is first needed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::DeviceError;
use super::scheduling_policies::StreamPoolRoundRobin;
use crate::{CudaContext, lock};

/// How many streams each device's pool has.
pub const DEFAULT_ROUND_ROBIN_STREAM_POOL_SIZE: usize = 4;

type Device = (Arc<CudaContext>, StreamPoolRoundRobin);

static DEFAULT: AtomicUsize = AtomicUsize::new(0);

thread_local!(static OWN_DEFAULT: Cell<Option<usize>> = const { Cell::new(None) });

fn device(id: usize) -> Result<Arc<Device>, DeviceError> {
    static OPEN: Mutex<BTreeMap<usize, Arc<Device>>> = Mutex::new(BTreeMap::new());
    let mut open = lock(&OPEN);
    if let Some(device) = open.get(&id) {
        return Ok(device.clone());
    }
    let context = CudaContext::new(id)?;
    let pool = StreamPoolRoundRobin::with_streams(&context, DEFAULT_ROUND_ROBIN_STREAM_POOL_SIZE)?;
    Ok(open.entry(id).or_insert(Arc::new((context, pool))).clone())
}

/// Opens a device and makes it the default, which is otherwise device 0. The number of devices that
/// will be used is only a hint.
pub fn init_device_contexts(default_device_id: usize, _count: usize) -> Result<(), DeviceError> {
    device(default_device_id).map(|_| DEFAULT.store(default_device_id, Relaxed))
}

/// The device that this thread's operations run on.
pub fn get_default_device() -> usize {
    OWN_DEFAULT.get().unwrap_or_else(|| DEFAULT.load(Relaxed))
}

/// Chooses that device, for this thread alone.
pub fn set_default_device(device_id: usize) {
    OWN_DEFAULT.set(Some(device_id));
}

/// Calls `then` with a device's context, to which the thread is bound.
pub fn with_cuda_context<F, R>(device_id: usize, then: F) -> Result<R, DeviceError>
where
    F: FnOnce(&Arc<CudaContext>) -> R,
{
    let (context, _) = &*device(device_id)?;
    context.bind_to_thread()?;
    Ok(then(context))
}

/// Calls `then` with the default device's pool.
pub fn with_default_device_policy<F, R>(then: F) -> Result<R, DeviceError>
where
    F: FnOnce(&StreamPoolRoundRobin) -> R,
{
    Ok(then(&device(get_default_device())?.1))
}
