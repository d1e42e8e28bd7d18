//! The driver trait on the simulator.
//!
//! Work runs at once on the calling thread, so streams need no state. A fault is still held back
//! until something waits, as on a GPU.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::slice;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Instant;

use warplift_sim::{Device, Error, ErrorKind, Kernel, Module};

use super::{
    ALIGNMENT, Driver, Handle, Needs, Occupancy, Properties, Resource, Setting, Shape, Transfer,
};
use crate::error::{Result, intern};
use crate::sys::*;
use crate::{DeviceLaunchLimits, DriverError, lock};

/// All contexts share one device, so that they can use each other's buffers.
static DEVICE: LazyLock<Device> =
    LazyLock::new(|| Device::new(super::pose::properties().unwrap_or_default()));

/// The layout of each host allocation, by its address.
static HOST: Mutex<BTreeMap<usize, Layout>> = Mutex::new(BTreeMap::new());

/// A kernel's failure, and its entry.
type Fault = OnceLock<(DriverError, &'static str)>;

#[derive(Default)]
pub(super) struct Simulator {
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

fn into_handle<T>(value: T) -> Handle {
    Box::into_raw(Box::new(value)).expose_provenance()
}

/// # Safety
/// The handle must be a `T`'s, which stays live for `'a`.
unsafe fn borrow<'a, T>(handle: Handle) -> &'a T {
    // SAFETY: the caller's promise.
    unsafe { &*std::ptr::with_exposed_provenance(handle) }
}

/// # Safety
/// The handle must come from [`into_handle`] for a `T`, and must not be used again.
unsafe fn destroy<T>(handle: Handle) -> Result<()> {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::<T>::from_raw(std::ptr::with_exposed_provenance_mut(handle)) });
    Ok(())
}

/// The simulator's words, under the code that a GPU would give.
fn convert(error: Error) -> DriverError {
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

impl Simulator {
    pub fn open(ordinal: usize) -> Result<Self> {
        super::pose::properties()?;
        if ordinal == 0 { Ok(Self::default()) } else { Err(super::no_such_device(ordinal, 1)) }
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
        (0, std::ptr::from_ref(&DEVICE).addr())
    }

    fn properties(&self) -> Result<Properties> {
        let device = DEVICE.properties();
        Ok(Properties {
            name: format!("Warplift simulator (sm_{})", device.architecture),
            capability: (device.architecture / 10, device.architecture % 10),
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
            Setting::StackSize => DEVICE.stack_limit() as usize,
            Setting::HeapSize => DEVICE.heap_limit() as usize,
            Setting::SyncPolicy => self.sync_policy.load(Relaxed),
        })
    }

    fn set(&self, setting: Setting, value: usize) -> Result<()> {
        match setting {
            Setting::StackSize => DEVICE.set_stack_limit(value as u64).map_err(convert)?,
            Setting::HeapSize => DEVICE.set_heap_limit(value as u64).map_err(convert)?,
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

    fn allocate(&self, bytes: usize) -> Result<u64> {
        self.is_running()?;
        DEVICE.allocate(bytes as u64).map_err(convert)
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        DEVICE.free(address).map_err(convert)
    }

    fn allocate_host(&self, bytes: usize) -> Result<(*mut u8, u64)> {
        self.is_running()?;
        let full = DriverError(cudaError_enum_CUDA_ERROR_OUT_OF_MEMORY);
        let layout = Layout::from_size_align(bytes.max(1), ALIGNMENT).map_err(|_| full)?;
        // SAFETY: the layout is not empty, and `free_host` unmaps the memory before freeing it.
        unsafe {
            let pointer = std::ptr::NonNull::new(std::alloc::alloc(layout)).ok_or(full)?.as_ptr();
            let address = DEVICE.map_host(pointer, layout.size()).map_err(|error| {
                std::alloc::dealloc(pointer, layout);
                convert(error)
            })?;
            lock(&HOST).insert(pointer.addr(), layout);
            Ok((pointer, address))
        }
    }

    unsafe fn free_host(&self, pointer: *mut u8) -> Result<()> {
        let layout = lock(&HOST).remove(&pointer.addr());
        let layout = layout.ok_or(DriverError(cudaError_enum_CUDA_ERROR_INVALID_VALUE))?;
        DEVICE.unmap_host(pointer).map_err(convert)?;
        // SAFETY: `allocate_host` made it with this layout.
        unsafe { std::alloc::dealloc(pointer, layout) };
        Ok(())
    }

    fn is_device_memory(&self, _: u64) -> bool {
        // The simulator's addresses are its own, so no page of the host's stands for one.
        false
    }

    unsafe fn transfer(&self, transfer: Transfer, bytes: usize, _: Handle) -> Result<()> {
        if !self.is_running()? {
            return Ok(());
        }
        let outcome = match transfer {
            // SAFETY: the caller promises that the host's side holds that many bytes.
            Transfer::Upload { to, from } => unsafe {
                DEVICE.write(to, slice::from_raw_parts(from, bytes))
            },
            // SAFETY: as above.
            Transfer::Download { to, from } => unsafe {
                DEVICE.read(from, slice::from_raw_parts_mut(to, bytes))
            },
            Transfer::Copy { to, from } => DEVICE.copy(to, from, bytes as u64),
            Transfer::Fill { to, byte } => DEVICE.fill(to, byte, bytes as u64),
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
        let module = Module::load(&DEVICE, &String::from_utf8_lossy(code)).map_err(convert)?;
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
        let most = DEVICE.properties().max_threads_per_block;
        let bound = kernel.required_block().or(kernel.max_block()).unwrap_or([most, 1, 1]);
        let needs = Needs {
            max_threads: bound.into_iter().fold(1, u32::saturating_mul).min(most),
            static_shared: kernel.static_shared_bytes(),
            dynamic_shared: kernel.max_dynamic_shared_bytes(),
            cluster: kernel.required_cluster().map(Into::into),
        };
        let function =
            Arc::new(Function { kernel, entry: intern(&name), fault: loaded.fault.clone() });
        lock(&loaded.functions).push(function.clone());
        Ok((Arc::as_ptr(&function).expose_provenance(), needs))
    }

    unsafe fn resource(&self, _: Handle, _: Resource) -> Result<u32> {
        Ok(0)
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
        let shared = kernel.static_shared_bytes().saturating_add(shape.config.shared_mem_bytes);
        match what {
            Occupancy::BlocksPerMultiprocessor => {
                Ok(DEVICE.properties().resident_blocks(threads, shared))
            }
            Occupancy::LargestCluster => Ok(kernel.max_cluster_size()),
            Occupancy::ActiveClusters => {
                kernel.resident_clusters(&simulated(shape)).map_err(convert)
            }
        }
    }

    unsafe fn launch(
        &self,
        function: Handle,
        shape: &Shape,
        _: Handle,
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
            match kernel.launch_as(&simulated(shape), &arguments).map_err(convert) {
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
