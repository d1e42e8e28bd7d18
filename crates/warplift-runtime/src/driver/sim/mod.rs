//! The driver trait on the simulator.
//!
//! Work runs at once on the calling thread, so streams need no state. A fault is still held back
//! until something waits, as on a GPU.

mod errors;
mod machine;
mod virtual_memory;

use std::ffi::{CStr, c_void};
use std::slice;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, OnceLock};
use std::time::Instant;

use warplift_sim::{Device, Kernel, Module};

use self::errors::convert;
use super::error::intern;
use super::handle::{borrow, destroy, into_handle};
use super::*;
use crate::{lock, warn};

pub(super) const SIMULATOR: Provider = Provider {
    backend: Backend::Simulator,
    device_count: || machine::devices().map(<[_]>::len),
    open,
    capabilities: Capabilities {
        traps: true,
        stops_at_fault: true,
        has_primary_context: false,
        keeps_running_graphs: true,
        keeps_time: false,
        has_blocking_streams: true,
        has_cuda_api: false,
        virtual_memory: Some(virtual_memory::send),
    },
};

/// How many priorities a stream can have, as on recent GPUs. None changes the order of any work.
const PRIORITIES: usize = 6;

/// A kernel's failure, and its entry.
type Fault = OnceLock<(DriverError, &'static str)>;

struct Simulator {
    device: &'static Device,
    fault: Arc<Fault>,
    /// Whether a wait has reported the fault, after which every call does.
    reported: AtomicBool,
    /// Any policy holds, since no thread ever has to wait.
    sync_policy: AtomicUsize,
}

struct Loaded {
    module: Module,
    /// That of the context which loaded it.
    fault: Arc<Fault>,
    functions: Mutex<Vec<Arc<Function>>>,
}

struct Function {
    kernel: Kernel,
    entry: &'static str,
    fault: Arc<Fault>,
}

struct Event {
    timed: bool,
    time: Mutex<Option<Instant>>,
}

fn simulated(shape: &Shape) -> warplift_sim::Shape {
    let LaunchConfig { grid_dim, block_dim, shared_mem_bytes } = shape.config;
    let mut out = warplift_sim::Shape::new(grid_dim.into(), block_dim.into(), shared_mem_bytes);
    out.cluster = shape.cluster.map(Into::into);
    out.cooperative = shape.cooperative;
    out.dependent = shape.dependent;
    out
}

fn open(ordinal: usize) -> Result<Opened> {
    let device = &machine::devices()?[ordinal];
    let (fault, reported, sync_policy) = Default::default();
    let simulator = Simulator { device, fault, reported, sync_policy };
    Ok((Box::new(simulator), machine::properties(ordinal, device)))
}

impl Simulator {
    /// Whether new work still runs. After a fault it is dropped, silently until a wait reports it.
    fn is_running(&self) -> Result<bool> {
        match self.fault.get() {
            Some((fault, _)) if self.reported.load(Relaxed) => Err(fault.clone()),
            fault => Ok(fault.is_none()),
        }
    }
}

impl Driver for Simulator {
    fn setting(&self, setting: Setting) -> Result<usize> {
        Ok(match setting {
            Setting::StackSize => self.device.stack_limit() as usize,
            Setting::HeapSize => self.device.heap_limit() as usize,
            Setting::SyncPolicy => self.sync_policy.load(Relaxed),
        })
    }

    fn set(&self, setting: Setting, value: usize) -> Result<()> {
        match setting {
            Setting::StackSize => self.device.set_stack_limit(value as u64).map_err(convert)?,
            Setting::HeapSize => self.device.set_heap_limit(value as u64).map_err(convert)?,
            Setting::SyncPolicy => self.sync_policy.store(value, Relaxed),
        }
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        let Some((fault, _)) = self.fault.get().cloned() else { return Ok(()) };
        self.reported.store(true, Relaxed);
        Err(fault)
    }

    fn faulted_kernel(&self) -> Option<&str> {
        self.fault.get().map(|&(_, entry)| entry)
    }

    fn allocate(&self, bytes: usize, source: Source) -> Result<u64> {
        self.is_running()?;
        replay::refuse_pool(source)?;
        match source {
            Source::Managed | Source::Pinned => machine::allocate_host(bytes),
            _ => self.device.allocate(bytes as u64).map_err(convert),
        }
    }

    unsafe fn free(&self, address: u64, source: Source) -> Result<()> {
        replay::refuse_pool(source)?;
        match source {
            // SAFETY: the trait's contract.
            Source::Managed | Source::Pinned => unsafe { machine::free_host(address as *mut u8) },
            _ => self.device.free(address).map_err(convert),
        }
    }

    fn memory_info(&self) -> Result<(usize, usize)> {
        Ok((self.device.free_memory() as usize, self.device.properties().total_memory as usize))
    }

    fn can_access_peer(&self, _: i32) -> Result<bool> {
        Ok(true)
    }

    unsafe fn set_peer_access(&self, context: Handle, allowed: bool) -> Result<()> {
        // SAFETY: the trait's contract.
        self.device.set_peer_access(unsafe { borrow(context) }, allowed);
        Ok(())
    }

    fn is_device_memory(&self, _: u64) -> bool {
        // The simulator's addresses are its own, so no page of the host's stands for one.
        false
    }

    #[cfg(feature = "compat")]
    fn can_copy_at(&self, address: u64) -> bool {
        self.device.read(address, &mut [0]).is_ok()
    }

    fn allow_padding(&self, address: u64) {
        self.device.allow_padding(address);
    }

    unsafe fn transfer(&self, transfer: Transfer, bytes: usize, stream: Handle) -> Result<()> {
        if !self.is_running()? || replay::captures(stream, || Node::Transfer(transfer, bytes)) {
            return Ok(());
        }
        let outcome = match transfer {
            // SAFETY: the caller promises that the host's side holds that many bytes.
            Transfer::Upload { to, from } => unsafe {
                self.device.write(to, slice::from_raw_parts(from, bytes))
            },
            // SAFETY: as above.
            Transfer::Download { to, from } => unsafe {
                self.device.read(from, slice::from_raw_parts_mut(to, bytes))
            },
            Transfer::Copy { to, from } => self.device.copy(to, from, bytes as u64),
            // SAFETY: the trait's contract.
            Transfer::PeerCopy { to, from, context } => unsafe {
                self.device.copy_from(to, borrow(context), from, bytes as u64)
            },
            Transfer::Fill { to, byte } => self.device.fill(to, byte, bytes as u64),
        };
        outcome.map_err(convert)
    }

    fn create_stream(&self) -> Result<Handle> {
        self.create_stream_with(0, 0)
    }

    /// A stream is only a number, whose remainder keeps its priority.
    fn create_stream_with(&self, _: u32, priority: i32) -> Result<Handle> {
        static NEXT: AtomicUsize = AtomicUsize::new(PRIORITIES);
        let (least, greatest) = self.priority_range()?;
        let level = priority.clamp(greatest, least).unsigned_abs() as usize;
        self.is_running().map(|_| NEXT.fetch_add(PRIORITIES, Relaxed) + level)
    }

    fn priority_range(&self) -> Result<(i32, i32)> {
        Ok((0, 1 - PRIORITIES as i32))
    }

    unsafe fn priority(&self, stream: Handle) -> Result<i32> {
        Ok(-((stream % PRIORITIES) as i32))
    }

    unsafe fn is_idle(&self, stream: Handle) -> Result<bool> {
        replay::refuse_wait(stream).and_then(|()| self.synchronize()).map(|()| true)
    }

    unsafe fn destroy_stream(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn synchronize_stream(&self, stream: Handle) -> Result<()> {
        replay::refuse_wait(stream).and_then(|()| self.synchronize())
    }

    unsafe fn wait(&self, stream: Handle, event: Handle) -> Result<()> {
        self.is_running().and_then(|_| replay::captures_wait(stream, event)).map(drop)
    }

    unsafe fn call_host(&self, _: Handle, function: Box<dyn FnOnce() + Send>) -> Result<()> {
        self.is_running()?.then(function);
        Ok(())
    }

    fn create_event(&self, flags: u32) -> Result<Handle> {
        self.is_running()?;
        let timed = flags & ffi::CUevent_flags_enum_CU_EVENT_DISABLE_TIMING == 0;
        Ok(into_handle(Event { timed, time: Mutex::default() }))
    }

    unsafe fn destroy_event(&self, event: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { destroy::<Event>(event) }
    }

    unsafe fn record(&self, event: Handle, stream: Handle) -> Result<()> {
        self.is_running()?;
        let is_captured = replay::captures_record(event, stream);
        // SAFETY: the trait's contract.
        let event = unsafe { borrow::<Event>(event) };
        *lock(&event.time) = (event.timed && !is_captured).then(Instant::now);
        Ok(())
    }

    unsafe fn synchronize_event(&self, _: Handle) -> Result<()> {
        self.synchronize()
    }

    unsafe fn is_complete(&self, _: Handle) -> Result<bool> {
        self.synchronize().map(|()| true)
    }

    unsafe fn elapsed_ms(&self, start: Handle, end: Handle) -> Result<f32> {
        // SAFETY: the trait's contract.
        let times = [start, end].map(|event| *lock(&unsafe { borrow::<Event>(event) }.time));
        let [Some(start), Some(end)] = times else {
            return Err(DriverError(code::INVALID_HANDLE));
        };
        // Each difference saturates at zero, so this is negative if `end` came first.
        Ok(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    }

    fn encode_tensor_map(&self, map: &TensorMap) -> Result<[u64; 16]> {
        machine::encode_tensor_map(self.device, map)
    }

    fn load_module(&self, code: &[u8]) -> Result<Handle> {
        self.is_running()?;
        if code.contains(&0) {
            return Err(DriverError::unsupported(
                "the simulator does not support machine code: load PTX instead",
            ));
        }
        let module = Module::load(self.device, &String::from_utf8_lossy(code)).map_err(convert)?;
        Ok(into_handle(Loaded { module, fault: self.fault.clone(), functions: Mutex::default() }))
    }

    unsafe fn unload_module(&self, module: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { destroy::<Loaded>(module) }
    }

    unsafe fn global(&self, module: Handle, name: &CStr) -> Result<(u64, usize)> {
        // SAFETY: the trait's contract.
        let loaded = unsafe { borrow::<Loaded>(module) };
        let (address, size) = loaded.module.global(&name.to_string_lossy()).map_err(convert)?;
        Ok((address, size as usize))
    }

    unsafe fn function(&self, module: Handle, name: &CStr) -> Result<(Handle, Needs)> {
        // SAFETY: the trait's contract.
        let loaded = unsafe { borrow::<Loaded>(module) };
        let name = name.to_string_lossy();
        let kernel = loaded.module.kernel(&name).map_err(convert)?;
        let most = self.device.properties().max_threads_per_block;
        let needs = Needs {
            max_threads: kernel.launch_bound().unwrap_or(most),
            static_shared: kernel.static_shared_bytes(),
            dynamic_shared: kernel.max_dynamic_shared_bytes(),
            cluster: kernel.required_cluster().map(Into::into),
        };
        let function =
            Arc::new(Function { kernel, entry: intern(&name), fault: loaded.fault.clone() });
        lock(&loaded.functions).push(function.clone());
        Ok((Arc::as_ptr(&function).expose_provenance(), needs))
    }

    unsafe fn resource(&self, function: Handle, resource: Resource) -> Result<u32> {
        static WARNED: Once = Once::new();
        // SAFETY: the trait's contract.
        let kernel = &unsafe { borrow::<Function>(function) }.kernel;
        Ok(match resource {
            Resource::Registers => kernel.registers().unwrap_or_else(|| {
                WARNED.call_once(|| warn("`num_registers` is 0: no `ptxas` accepts the kernel"));
                0
            }),
            Resource::MaxThreads => kernel.max_threads(),
            Resource::LocalBytes => kernel.local_bytes(),
            Resource::ConstantBytes => kernel.constant_bytes(),
            #[cfg(feature = "compat")]
            Resource::StaticShared => kernel.static_shared_bytes(),
            #[cfg(feature = "compat")]
            Resource::DynamicShared => kernel.max_dynamic_shared_bytes(),
            #[cfg(feature = "compat")]
            Resource::Parameters => kernel.parameters().len() as u32,
        })
    }

    unsafe fn allow_dynamic_shared(&self, function: Handle, bytes: u32) -> Result<()> {
        // SAFETY: the trait's contract.
        let kernel = &unsafe { borrow::<Function>(function) }.kernel;
        kernel.set_max_dynamic_shared_bytes(bytes).map_err(convert)
    }

    unsafe fn occupancy(&self, function: Handle, what: Occupancy, shape: &Shape) -> Result<u32> {
        // SAFETY: the trait's contract.
        let kernel = &unsafe { borrow::<Function>(function) }.kernel;
        let threads = u32::try_from(shape.config.threads()).unwrap_or(u32::MAX);
        match what {
            Occupancy::BlocksPerMultiprocessor => {
                Ok(kernel.resident_blocks(threads, shape.config.shared_mem_bytes))
            }
            Occupancy::LargestCluster => Ok(kernel.potential_cluster_size()),
            Occupancy::ActiveClusters => {
                kernel.resident_clusters(&simulated(shape)).map_err(convert)
            }
        }
    }

    unsafe fn launch(
        &self,
        function: Handle,
        shape: &Shape,
        stream: Handle,
        params: &mut [*mut c_void],
    ) -> Result<()> {
        // SAFETY: the trait's contract.
        let Function { kernel, entry, fault } = unsafe { borrow::<Function>(function) };
        let sizes = kernel.parameters().iter().map(|param| param.size);
        // SAFETY: the trait's contract.
        let arguments = unsafe { replay::arguments(params, sizes) }?;
        if self.is_running()? && fault.get().is_none() {
            if replay::captures(stream, || Node::launch(function, shape, &arguments)) {
                return Ok(());
            }
            let launched = kernel.launch_as(&simulated(shape), &arguments);
            match launched.map_err(|error| errors::explain(error, kernel)) {
                Err(error) if error.is_fault() => _ = fault.set((error, entry)),
                outcome => outcome?,
            }
        }
        // The fault belongs to the module's context, and to the stream's if that is another.
        if let Some(fault) = fault.get() {
            let _ = self.fault.set(fault.clone());
        }
        Ok(())
    }
}
