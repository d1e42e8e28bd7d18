//! The driver trait on the simulator.
//!
//! Work runs at once on the calling thread, so streams need no state. A fault is still held back
//! until something waits, as on a GPU.

use std::ffi::{CStr, c_void};
use std::slice;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use warplift_sim::{Device, Error, ErrorKind, Kernel, Module};

use super::ffi::*;
use super::handle::{borrow, destroy, into_handle};
use super::replay::{self, Node};
use super::{
    Driver, Handle, Needs, Occupancy, Properties, Resource, Setting, Shape, Source, Transfer,
    sim_fault, sim_machine,
};
use crate::error::{Result, intern};
use crate::{DeviceLaunchLimits, DriverError, lock};

/// A kernel's failure, and its entry.
type Fault = OnceLock<(DriverError, &'static str)>;

pub(super) struct Simulator {
    ordinal: usize,
    device: &'static Device,
    fault: Arc<Fault>,
    /// Whether a wait has reported the fault, after which every call does.
    reported: AtomicBool,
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

/// The simulator's words, under the code that a GPU would give.
pub(super) fn convert(error: Error) -> DriverError {
    let code = match error.kind() {
        ErrorKind::Unsupported if error.place().is_none() => {
            cudaError_enum_CUDA_ERROR_NOT_SUPPORTED
        }
        ErrorKind::OutOfMemory if error.place().is_none() => {
            cudaError_enum_CUDA_ERROR_OUT_OF_MEMORY
        }
        ErrorKind::InvalidPtx if error.place().is_none() => cudaError_enum_CUDA_ERROR_INVALID_PTX,
        ErrorKind::NotFound => cudaError_enum_CUDA_ERROR_NOT_FOUND,
        ErrorKind::InvalidValue | ErrorKind::InvalidLaunch => {
            cudaError_enum_CUDA_ERROR_INVALID_VALUE
        }
        ErrorKind::OutOfResources => cudaError_enum_CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
        ErrorKind::InvalidCluster => cudaError_enum_CUDA_ERROR_INVALID_CLUSTER_SIZE,
        ErrorKind::GridTooLarge => cudaError_enum_CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
        ErrorKind::Trap => cudaError_enum_CUDA_ERROR_LAUNCH_FAILED,
        ErrorKind::AssertionFailed => cudaError_enum_CUDA_ERROR_ASSERT,
        ErrorKind::IllegalAddress => cudaError_enum_CUDA_ERROR_ILLEGAL_ADDRESS,
        ErrorKind::MisalignedAddress => cudaError_enum_CUDA_ERROR_MISALIGNED_ADDRESS,
        ErrorKind::InvalidCall => cudaError_enum_CUDA_ERROR_INVALID_PC,
        ErrorKind::StackOverflow => cudaError_enum_CUDA_ERROR_HARDWARE_STACK_ERROR,
        ErrorKind::Deadlock => cudaError_enum_CUDA_ERROR_LAUNCH_TIMEOUT,
        _ => cudaError_enum_CUDA_ERROR_ILLEGAL_INSTRUCTION,
    };
    DriverError::detailed(code, error)
}

fn unsupported(what: &str) -> DriverError {
    let details = format_args!("the simulator does not support {what}");
    DriverError::detailed(cudaError_enum_CUDA_ERROR_NOT_SUPPORTED, details)
}

fn simulated(shape: &Shape) -> warplift_sim::Shape {
    let crate::LaunchConfig { grid_dim, block_dim, shared_mem_bytes } = shape.config;
    let mut out = warplift_sim::Shape::new(grid_dim.into(), block_dim.into(), shared_mem_bytes);
    (out.cluster, out.cooperative) = (shape.cluster.map(Into::into), shape.cooperative);
    out
}

/// A GPU would make an allocation in a capture part of the graph.
fn checked(source: Source) -> Result<Source> {
    match source {
        Source::Pool(stream) if replay::is_capturing(stream) => {
            Err(unsupported("allocating or freeing within a graph"))
        }
        _ => Ok(source),
    }
}

impl Simulator {
    pub fn open(ordinal: usize) -> Result<Self> {
        let devices = sim_machine::devices()?;
        let device =
            devices.get(ordinal).ok_or_else(|| super::no_such_device(ordinal, devices.len()))?;
        let (fault, reported, sync_policy) = Default::default();
        Ok(Self { ordinal, device, fault, reported, sync_policy })
    }

    /// Whether new work still runs. After a fault it is dropped, silently until a wait reports it.
    fn is_running(&self) -> Result<bool> {
        match self.fault.get() {
            Some(&(fault, _)) if self.reported.load(Relaxed) => Err(fault),
            fault => Ok(fault.is_none()),
        }
    }
}

impl Driver for Simulator {
    fn bind(&self) -> Result<()> {
        Ok(())
    }

    fn handles(&self) -> (i32, Handle) {
        (self.ordinal as i32, std::ptr::from_ref(self.device).expose_provenance())
    }

    fn properties(&self) -> Result<Properties> {
        let device = self.device.properties();
        Ok(Properties {
            name: format!("Warplift simulator (sm_{})", device.architecture),
            arch: format!("sm_{}", device.architecture),
            capability: (device.architecture / 10, device.architecture % 10),
            subgroup_size: 32,
            limits: DeviceLaunchLimits {
                threads: device.max_threads_per_block,
                block: device.max_block.into(),
                grid: device.max_grid.into(),
                shared_memory: device.shared_per_block,
            },
            opt_in_shared_memory: device.shared_per_block_opt_in,
            multiprocessors: device.multiprocessors,
            threads_per_multiprocessor: device.max_threads_per_multiprocessor,
            cooperative: true,
            clusters: device.has_clusters(),
        })
    }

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
        let Some(&(fault, _)) = self.fault.get() else { return Ok(()) };
        self.reported.store(true, Relaxed);
        Err(fault)
    }

    fn faulted_kernel(&self) -> Option<&str> {
        self.fault.get().map(|&(_, entry)| entry)
    }

    fn allocate(&self, bytes: usize, source: Source) -> Result<u64> {
        self.is_running()?;
        match checked(source)? {
            Source::Managed => Ok(self.allocate_host(bytes)?.1),
            _ => self.device.allocate(bytes as u64).map_err(convert),
        }
    }

    unsafe fn free(&self, address: u64, source: Source) -> Result<()> {
        match checked(source)? {
            // SAFETY: the trait's contract.
            Source::Managed => unsafe { self.free_host(address as *mut u8) },
            _ => self.device.free(address).map_err(convert),
        }
    }

    fn memory_info(&self) -> Result<(usize, usize)> {
        Ok((self.device.free_memory() as usize, self.device.properties().total_memory as usize))
    }

    fn can_reach(&self, _: i32) -> Result<bool> {
        Ok(true)
    }

    unsafe fn reach(&self, context: Handle, allowed: bool) -> Result<()> {
        // SAFETY: the trait's contract.
        self.device.set_peer_access(unsafe { borrow(context) }, allowed);
        Ok(())
    }

    fn allocate_host(&self, bytes: usize) -> Result<(*mut u8, u64)> {
        self.is_running()?;
        sim_machine::allocate_host(bytes).map(|start| (start, start.expose_provenance() as u64))
    }

    unsafe fn free_host(&self, pointer: *mut u8) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { sim_machine::free_host(pointer) }
    }

    fn is_device_memory(&self, _: u64) -> bool {
        // The simulator's addresses are its own, so no page of the host's stands for one.
        false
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
            Transfer::Fetch { to, from, context } => unsafe {
                self.device.copy_from(to, borrow(context), from, bytes as u64)
            },
            Transfer::Fill { to, byte } => self.device.fill(to, byte, bytes as u64),
        };
        outcome.map_err(convert)
    }

    fn create_stream(&self) -> Result<Handle> {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        self.is_running().map(|_| NEXT.fetch_add(1, Relaxed))
    }

    unsafe fn destroy_stream(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    unsafe fn synchronize_stream(&self, _: Handle) -> Result<()> {
        self.synchronize()
    }

    unsafe fn wait(&self, _: Handle, _: Handle) -> Result<()> {
        self.is_running().map(drop)
    }

    unsafe fn call_host(&self, _: Handle, function: Box<dyn FnOnce() + Send>) -> Result<()> {
        self.is_running()?.then(function);
        Ok(())
    }

    unsafe fn begin_capture(&self, stream: Handle) -> Result<()> {
        self.is_running().map(|_| replay::begin(stream))
    }

    unsafe fn end_capture(&self, stream: Handle) -> Result<Handle> {
        let nodes = replay::end(stream);
        self.is_running().map(|_| into_handle(nodes))
    }

    unsafe fn launch_graph(&self, graph: Handle, stream: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { replay::replay(borrow::<Vec<Node>>(graph), self, stream) }
    }

    unsafe fn destroy_graph(&self, graph: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { destroy::<Vec<Node>>(graph) }
    }

    fn create_event(&self, flags: u32) -> Result<Handle> {
        self.is_running()?;
        let timed = flags & CUevent_flags_enum_CU_EVENT_DISABLE_TIMING == 0;
        Ok(into_handle(Event { timed, time: Mutex::default() }))
    }

    unsafe fn destroy_event(&self, event: Handle) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { destroy::<Event>(event) }
    }

    unsafe fn record(&self, event: Handle, _: Handle) -> Result<()> {
        self.is_running()?;
        // SAFETY: the trait's contract.
        let event = unsafe { borrow::<Event>(event) };
        *lock(&event.time) = event.timed.then(Instant::now);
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
            return Err(DriverError(cudaError_enum_CUDA_ERROR_INVALID_HANDLE));
        };
        // Each difference saturates at zero, so this is negative if `end` came first.
        Ok(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    }

    fn encode_tensor_map(&self, map: &super::TensorMap) -> Result<[u64; 16]> {
        if !self.properties()?.clusters {
            return Err(unsupported("tensor maps while it poses as a GPU before sm_90"));
        }
        let &super::TensorMap { data_type, address, interleave, swizzle, promotion, fill, .. } =
            map;
        let axes = (0..map.rank).map(|axis| warplift_sim::TensorAxis {
            size: map.sizes[axis],
            stride: axis.checked_sub(1).map_or(0, |outer| map.strides[outer]),
            tile: map.tile[axis],
            step: map.steps[axis],
        });
        let axes = axes.collect();
        warplift_sim::TensorMap { data_type, address, axes, interleave, swizzle, promotion, fill }
            .encode()
            .map_err(convert)
    }

    fn load_module(&self, code: &[u8]) -> Result<Handle> {
        self.is_running()?;
        if code.contains(&0) {
            return Err(unsupported("machine code: load PTX instead"));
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
        // SAFETY: the trait's contract.
        let kernel = &unsafe { borrow::<Function>(function) }.kernel;
        Ok(match resource {
            Resource::Registers => kernel.registers().unwrap_or(0),
            Resource::MaxThreads => kernel.max_threads(),
            Resource::LocalBytes | Resource::ConstantBytes => 0,
        })
    }

    unsafe fn allow_dynamic_shared(&self, function: Handle, bytes: u32) -> Result<()> {
        // SAFETY: the trait's contract.
        unsafe { borrow::<Function>(function) }
            .kernel
            .set_max_dynamic_shared_bytes(bytes)
            .map_err(convert)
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
        let (wanted, given) = (kernel.parameters().len(), params.len());
        if given < wanted {
            let details = format_args!("it takes {wanted} parameters, and was given {given}");
            return Err(DriverError::invalid(details));
        }
        if self.is_running()? && fault.get().is_none() {
            let arguments: Vec<&[u8]> = (params.iter().zip(kernel.parameters()))
                // SAFETY: the caller promises that each points to its parameter's bytes.
                .map(|(&bytes, param)| unsafe { slice::from_raw_parts(bytes.cast(), param.size) })
                .collect();
            let copies = || arguments.iter().map(|bytes| bytes.to_vec()).collect();
            if replay::captures(stream, || Node::Launch(function, *shape, copies())) {
                return Ok(());
            }
            match kernel
                .launch_as(&simulated(shape), &arguments)
                .map_err(|error| sim_fault::explain(error, kernel))
            {
                Err(error) if error.is_fault() => _ = fault.set((error, entry)),
                outcome => outcome?,
            }
        }
        // The fault belongs to the module's context, and to the stream's if that is another.
        if let Some(&fault) = fault.get() {
            let _ = self.fault.set(fault);
        }
        Ok(())
    }
}
