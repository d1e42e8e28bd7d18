//! The driver trait on an OpenCL device.
//!
//! An address on the device is one in shared virtual memory, so that any value can hold one. A kernel
//! can't trap: it sets its context's [`Flag`], which every wait reads. So a fault ends only the context
//! that it happened in, as on the simulator.

mod device;
mod module;
mod objects;

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use warplift_abi::bundle::STACK_BYTES;

use self::device::Device;
pub(super) use self::device::has_gpu;
use self::module::{Flag, Function, Module};
use self::objects::{Event, Queue};
use super::handle::{borrow, destroy, into_handle};
use super::*;
use crate::lock;

pub(super) const OPENCL: Provider = Provider {
    backend: Backend::OpenCl,
    device_count: device::count,
    open,
    capabilities: Capabilities {
        traps: true,
        stops_at_fault: false,
        has_primary_context: false,
        keeps_running_graphs: true,
        keeps_time: true,
        has_blocking_streams: false,
        has_cuda_api: false,
        virtual_memory: None,
    },
};

struct OpenCl {
    device: &'static Device,
    /// The default stream's is first. Another's handle is its address.
    queues: Mutex<Vec<Arc<Queue>>>,
    flag: Arc<Flag>,
    /// Whether a wait has reported a fault, after which every call that starts work does.
    reported: AtomicBool,
    sync_policy: AtomicUsize,
}

/// One of the runtime's events, which can be recorded again and again.
struct Recording {
    timed: bool,
    latest: Mutex<Option<Arc<Event>>>,
}

/// # Safety
/// The handle must be a live event's.
unsafe fn latest(event: Handle) -> Option<Arc<Event>> {
    // SAFETY: the caller's promise.
    lock(&unsafe { borrow::<Recording>(event) }.latest).clone()
}

fn unsupported(what: &str) -> DriverError {
    DriverError::unsupported(format_args!("OpenCL devices have no {what}"))
}

fn open(ordinal: usize) -> Result<Opened> {
    let device = Device::open(ordinal)?;
    let queues = Mutex::new(vec![Queue::new(device)?.into()]);
    let flag = Flag::new(device)?.into();
    let driver = OpenCl { device, queues, flag, reported: false.into(), sync_policy: 0.into() };
    Ok((Box::new(driver), device.properties.clone()))
}

impl OpenCl {
    /// # Safety
    /// The stream must be live. It may be another context's.
    unsafe fn queue(&self, stream: Handle) -> &Queue {
        let first = || Arc::as_ptr(&lock(&self.queues)[0]).expose_provenance();
        // SAFETY: the caller's promise, and the default stream lives as long as `self`.
        unsafe { borrow(if stream == 0 { first() } else { stream }) }
    }

    /// OpenCL has no policy of its own for a wait, so the thread polls if it is to spin or yield.
    fn wait_for(&self, event: &Event) -> Result<()> {
        let pause = match self.sync_policy.load(Relaxed) {
            policy if policy == SyncPolicy::Spin as usize => std::hint::spin_loop,
            policy if policy == SyncPolicy::Yield as usize => std::thread::yield_now,
            _ => return event.wait(),
        };
        while !event.is_complete()? {
            pause();
        }
        event.wait()
    }

    fn finish(&self, queue: &Queue) -> Result<()> {
        self.wait_for(&queue.mark()?)
    }

    fn finish_all(&self) -> Result<()> {
        let queues = lock(&self.queues).clone();
        queues.iter().try_for_each(|queue| self.finish(queue))
    }

    /// Ends a wait. After a fault it waits for everything, so that a panic's report is whole.
    fn conclude(&self, waited: Result<()>) -> Result<()> {
        if self.flag.fault().is_none() {
            return waited;
        }
        self.finish_all()?;
        self.reported.store(true, Relaxed);
        self.is_running()
    }

    fn is_running(&self) -> Result<()> {
        self.flag.fault().filter(|_| self.reported.load(Relaxed)).map_or(Ok(()), Err)
    }
}

impl Driver for OpenCl {
    fn setting(&self, setting: Setting) -> Result<usize> {
        match setting {
            Setting::StackSize => Ok(STACK_BYTES as usize),
            Setting::HeapSize => Err(unsupported("heap")),
            Setting::SyncPolicy => Ok(self.sync_policy.load(Relaxed)),
        }
    }

    fn set(&self, setting: Setting, value: usize) -> Result<()> {
        match setting {
            Setting::StackSize if value as u64 <= STACK_BYTES => {}
            Setting::StackSize => {
                return Err(unsupported(&format!("stack of over {STACK_BYTES} bytes")));
            }
            Setting::HeapSize => return Err(unsupported("heap")),
            Setting::SyncPolicy => self.sync_policy.store(value, Relaxed),
        }
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        self.conclude(self.finish_all())
    }

    fn allocate(&self, bytes: usize, source: Source) -> Result<u64> {
        self.is_running()?;
        replay::refuse_pool(source)?;
        self.device.allocate(bytes, 1, matches!(source, Source::Managed | Source::Pinned))
    }

    unsafe fn free(&self, address: u64, source: Source) -> Result<()> {
        // SAFETY: the trait's contract, and what was queued has run, as it has for CUDA's own call.
        unsafe {
            match source {
                Source::Pool(stream) => self.finish(self.queue(stream))?,
                _ => self.finish_all()?,
            }
            self.device.free(address)
        }
    }

    fn memory_info(&self) -> Result<(usize, usize)> {
        self.device.memory_info()
    }

    fn can_access_peer(&self, _: i32) -> Result<bool> {
        Ok(false)
    }

    unsafe fn set_peer_access(&self, _: Handle, _: bool) -> Result<()> {
        Err(unsupported("access to one another's memory"))
    }

    fn is_device_memory(&self, address: u64) -> bool {
        self.device.owns(address)
    }

    unsafe fn transfer(&self, transfer: Transfer, bytes: usize, stream: Handle) -> Result<()> {
        self.is_running()?;
        if bytes == 0 || replay::captures(stream, || Node::Transfer(transfer, bytes)) {
            return Ok(());
        }
        // SAFETY: the trait's contract.
        unsafe {
            let queue = self.queue(stream);
            match transfer {
                Transfer::Upload { to, from } => queue.copy(to, from as u64, bytes),
                Transfer::Download { to, from } => queue.copy(to as u64, from, bytes),
                Transfer::PeerCopy { context, .. } if context != self.device.properties.context => {
                    Err(unsupported("copies from one another's memory"))
                }
                Transfer::Copy { to, from } | Transfer::PeerCopy { to, from, .. } => {
                    queue.copy(to, from, bytes)
                }
                Transfer::Fill { to, byte } => queue.fill(to, byte, bytes),
            }
        }
        .map(drop)
    }

    fn create_stream(&self) -> Result<Handle> {
        self.is_running()?;
        let queue = Arc::new(Queue::new(self.device)?);
        lock(&self.queues).push(queue.clone());
        Ok(Arc::as_ptr(&queue).expose_provenance())
    }

    unsafe fn destroy_stream(&self, stream: Handle) -> Result<()> {
        // SAFETY: the trait's contract. A wait for the whole device must still cover the stream's work.
        let finished = self.finish(unsafe { self.queue(stream) });
        lock(&self.queues).retain(|queue| Arc::as_ptr(queue).addr() != stream);
        finished
    }

    unsafe fn is_idle(&self, stream: Handle) -> Result<bool> {
        // A new marker is seldom complete at once, so a program that polls would never see an idle queue.
        // SAFETY: the trait's contract.
        unsafe { self.synchronize_stream(stream) }.map(|()| true)
    }

    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()> {
        replay::refuse_wait(stream)?;
        // SAFETY: the trait's contract.
        self.conclude(self.finish(unsafe { self.queue(stream) }))
    }

    unsafe fn wait(&self, stream: Handle, event: Handle) -> Result<()> {
        self.is_running()?;
        if replay::captures_wait(stream, event)? {
            return Ok(());
        }
        // SAFETY: the trait's contract.
        unsafe { latest(event).map_or(Ok(()), |event| self.queue(stream).wait_for(&event)) }
    }

    unsafe fn call_host(&self, stream: Handle, function: Box<dyn FnOnce() + Send>) -> Result<()> {
        self.is_running()?;
        // SAFETY: the trait's contract.
        let queue = unsafe { self.queue(stream) };
        let ready = queue.mark()?;
        let done = Event::gate(self.device)?;
        let flag = self.flag.clone();
        queue.wait_for(&done)?;
        // OpenCL's own callbacks may not take long, and hold no queue back.
        std::thread::spawn(move || {
            if ready.wait().is_ok() && flag.fault().is_none() {
                function();
            }
            done.open()
        });
        Ok(())
    }

    fn create_event(&self, flags: u32) -> Result<Handle> {
        let timed = flags & ffi::CUevent_flags_enum_CU_EVENT_DISABLE_TIMING == 0;
        self.is_running().map(|()| into_handle(Recording { timed, latest: Mutex::default() }))
    }

    unsafe fn destroy_event(&self, event: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { destroy::<Recording>(event) }
    }

    unsafe fn record(&self, event: Handle, stream: Handle) -> Result<()> {
        self.is_running()?;
        if replay::captures_record(event, stream) {
            return Ok(());
        }
        // SAFETY: the trait's contract.
        unsafe {
            *lock(&borrow::<Recording>(event).latest) = Some(self.queue(stream).mark()?.into())
        };
        Ok(())
    }

    unsafe fn synchronize_event(&self, event: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        self.conclude(unsafe { latest(event) }.map_or(Ok(()), |event| self.wait_for(&event)))
    }

    unsafe fn is_complete(&self, event: Handle) -> Result<bool> {
        // SAFETY: the trait's contract.
        let is_complete = unsafe { latest(event) }.map_or(Ok(true), |event| event.is_complete())?;
        self.conclude(Ok(())).map(|()| is_complete)
    }

    unsafe fn elapsed_ms(&self, start: Handle, end: Handle) -> Result<f32> {
        let time = |event| {
            // SAFETY: the trait's contract.
            let event = unsafe { latest(event).filter(|_| borrow::<Recording>(event).timed) };
            event.ok_or(DriverError(code::INVALID_HANDLE))?.nanoseconds()
        };
        Ok(time(end)?.wrapping_sub(time(start)?) as i64 as f32 / 1e6)
    }

    fn encode_tensor_map(&self, _: &TensorMap) -> Result<[u64; 16]> {
        Err(unsupported("tensor maps"))
    }

    fn load_module(&self, code: &[u8]) -> Result<Handle> {
        self.is_running()?;
        Module::load(code, &self.flag).map(into_handle)
    }

    unsafe fn unload_module(&self, module: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { destroy::<Module>(module) }
    }

    unsafe fn global(&self, module: Handle, name: &CStr) -> Result<(u64, usize)> {
        // SAFETY: the trait's contract.
        unsafe { borrow::<Module>(module) }.global(&name.to_string_lossy())
    }

    unsafe fn function(&self, module: Handle, name: &CStr) -> Result<(Handle, Needs)> {
        // SAFETY: the trait's contract.
        let function = unsafe { borrow::<Module>(module) }.function(&name.to_string_lossy())?;
        Ok((Arc::as_ptr(&function).expose_provenance(), function.needs))
    }

    unsafe fn resource(&self, function: Handle, resource: Resource) -> Result<u32> {
        match resource {
            // SAFETY: the trait's contract.
            Resource::MaxThreads => Ok(unsafe { borrow::<Function>(function) }.needs.max_threads),
            _ => Err(unsupported("count of a kernel's registers or memory")),
        }
    }

    unsafe fn allow_dynamic_shared(&self, function: Handle, bytes: u32) -> Result<()> {
        // SAFETY: the trait's contract.
        let most = unsafe { borrow::<Function>(function) }.needs.dynamic_shared;
        if bytes > most {
            return Err(DriverError::invalid(format_args!("the device has room for {most}")));
        }
        Ok(())
    }

    unsafe fn occupancy(&self, function: Handle, what: Occupancy, shape: &Shape) -> Result<u32> {
        match what {
            // OpenCL promises no more than that a block which fits will run.
            Occupancy::BlocksPerMultiprocessor => {
                // SAFETY: the trait's contract.
                let needs = unsafe { borrow::<Function>(function) }.needs;
                let fits = shape.config.threads() <= needs.max_threads.into();
                Ok((fits && shape.config.shared_mem_bytes <= needs.dynamic_shared).into())
            }
            Occupancy::LargestCluster | Occupancy::ActiveClusters => Err(unsupported("clusters")),
        }
    }

    unsafe fn launch(
        &self,
        handle: Handle,
        shape: &Shape,
        stream: Handle,
        params: &mut [*mut c_void],
    ) -> Result<()> {
        self.is_running()?;
        // SAFETY: the trait's contract.
        let (function, queue) = unsafe { (borrow::<Function>(handle), self.queue(stream)) };
        function.check(shape, &self.device.properties.limits)?;
        let sizes = function.entry.params.iter().map(|&(_, size)| size as usize);
        // SAFETY: the trait's contract.
        let arguments = unsafe { replay::arguments(params, sizes) }?;
        if replay::captures(stream, || Node::launch(handle, shape, &arguments)) {
            return Ok(());
        }
        // Work after a fault would run on what the fault left unfinished.
        if self.flag.fault().or(function.flag.fault()).is_none() {
            // SAFETY: the trait's contract.
            unsafe { function.launch(shape.config, &arguments, queue) }?;
        }
        // A fault belongs to the module's context, and to the stream's if that is another.
        if !Arc::ptr_eq(&function.flag, &self.flag) {
            self.finish(queue)?;
            self.flag.word().fetch_max(function.flag.word().load(Relaxed), Relaxed);
        }
        Ok(())
    }
}
