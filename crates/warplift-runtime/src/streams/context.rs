//! A handle on one device, from which streams, events and modules come.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use warplift_abi::image::Module;

use super::queue::Queue;
use super::session::Session;
use crate::driver::DeviceLaunchLimits;
use crate::driver::{self, Setting, ffi, host_function};
use crate::driver::{Backend, SyncPolicy};
use crate::reports::faults::HideErrors;
use crate::reports::print;
use crate::{CudaStream, DriverError, lock};

/// Loaded device code, as contexts and graphs see it. Holding it keeps its kernels loaded.
pub(crate) trait LoadedCode: Any + Send + Sync {
    fn session(&self) -> &Arc<Session>;
    /// Whether it has a print buffer.
    fn prints(&self) -> bool;
    /// What the compiler said of it, unless it is foreign.
    fn listing(&self) -> Option<&'static Module>;
}

/// A device's primary context. Those of one device are equal, and can use each other's buffers.
pub struct CudaContext {
    pub(crate) session: Arc<Session>,
    default_queue: Arc<Queue>,
    default_stream: Mutex<Weak<CudaStream>>,
    /// The program's own kernels and those that crates ship, by the address of their image. Each is
    /// loaded at most once, so that its statics persist.
    pub(crate) loaded: Mutex<BTreeMap<usize, Arc<dyn LoadedCode>>>,
    recorded: Mutex<Option<DriverError>>,
    print_buffer_size: AtomicUsize,
}

impl CudaContext {
    /// Opens a device by its number, from 0: a GPU if there is one, and otherwise the simulator.
    pub fn new(ordinal: usize) -> Result<Arc<Self>, DriverError> {
        Self::of(Session::open(ordinal)?)
    }

    pub(crate) fn of(session: Arc<Session>) -> Result<Arc<Self>, DriverError> {
        let context = Arc::new(Self {
            default_queue: Queue::new(&session, 0),
            default_stream: Mutex::default(),
            session,
            loaded: Mutex::default(),
            recorded: Mutex::default(),
            print_buffer_size: print::DEFAULT_BYTES.into(),
        });
        context.bind_to_thread()?;
        Ok(context)
    }

    /// How many devices there are.
    pub fn device_count() -> Result<usize, DriverError> {
        (driver::provider()?.device_count)()
    }

    /// The bytes of the device's memory that are free, and all of them.
    pub fn memory_info(&self) -> Result<(usize, usize), DriverError> {
        self.session.call(|driver| driver.memory_info())
    }

    /// What runs this context's kernels.
    pub fn backend(&self) -> Backend {
        self.session.provider.backend
    }

    /// The device's number.
    pub fn ordinal(&self) -> usize {
        self.session.ordinal
    }

    /// The driver's name for the device.
    pub fn cu_device(&self) -> ffi::CUdevice {
        self.session.properties.device
    }

    /// The driver's name for the context.
    pub fn cu_ctx(&self) -> ffi::CUcontext {
        self.session.properties.context as ffi::CUcontext
    }

    /// Makes this the context of the functions that take raw handles, on the calling thread.
    /// Every method that reaches the device does so too.
    pub fn bind_to_thread(&self) -> Result<(), DriverError> {
        self.session.call(|_| Ok(()))
    }

    /// Waits for all streams.
    pub fn synchronize(&self) -> Result<(), DriverError> {
        self.session.synchronize()
    }

    /// The stream that every context has.
    pub fn default_stream(self: &Arc<Self>) -> Arc<CudaStream> {
        let mut known = lock(&self.default_stream);
        let stream =
            known.upgrade().unwrap_or_else(|| CudaStream::new(self, self.default_queue.clone()));
        *known = Arc::downgrade(&stream);
        stream
    }

    /// A stream that runs independently of all others, the default one included.
    pub fn new_stream(self: &Arc<Self>) -> Result<Arc<CudaStream>, DriverError> {
        let handle = self.session.call(|driver| driver.create_stream())?;
        Ok(CudaStream::new(self, Queue::new(&self.session, handle)))
    }

    /// The device's architecture, as in `(9, 0)` for sm_90. Other vendors' devices give `(0, 0)`,
    /// so that a test for one of NVIDIA's features fails there. [`arch`](Self::arch) names any device.
    pub fn compute_capability(&self) -> Result<(i32, i32), DriverError> {
        let (major, minor) = self.session.properties.capability;
        Ok((major as i32, minor as i32))
    }

    /// The device's architecture as `--arch` names it, such as `sm_90`, `gfx942` or `spirv`.
    pub fn arch(&self) -> &str {
        &self.session.properties.arch
    }

    /// What `subgroup::size()` gives in this device's kernels.
    pub fn subgroup_size(&self) -> u32 {
        self.session.properties.subgroup_size
    }

    /// The size of each device thread's stack, in bytes.
    pub fn stack_size(&self) -> Result<usize, DriverError> {
        self.session.call(|driver| driver.setting(Setting::StackSize))
    }

    /// Sets the size of each device thread's stack, which deep recursion needs.
    ///
    /// A GPU reserves this much for every thread that it could run at once, so on an H100, 8 KiB comes to
    /// 2 GiB. The most is 512 KiB, which is what the simulator has unless you choose less.
    ///
    /// Until this is called, the runtime enlarges the stack when a kernel that needs it is first used. The
    /// driver would give only 1 KiB to a kernel that seems to recurse.
    ///
    /// | A kernel that | Gets |
    /// | --- | --- |
    /// | Recurses, or formats a derived `Debug` | Its functions' locals, 16 more of its largest recursive frames, and 8 KiB, up to 64 KiB |
    /// | Formats anything else on the device | The locals of its deepest chain of calls, 256 bytes for each call, and 1 KiB |
    pub fn set_stack_size(&self, bytes: usize) -> Result<(), DriverError> {
        self.session.choose_stack(bytes)
    }

    /// The size of the heap that kernels allocate from, in bytes. It starts at 8 MiB.
    pub fn heap_size(&self) -> Result<usize, DriverError> {
        self.session.call(|driver| driver.setting(Setting::HeapSize))
    }

    /// Sets the size of the device's heap. A GPU refuses once it has run a kernel that allocates.
    ///
    /// Running out is a panic, which gives the size that was asked for. `try_reserve` gives an error instead.
    ///
    /// - Growing a block always copies it, so both the old and the new must fit.
    /// - A block that is aligned to more than 16 bytes takes its alignment in extra bytes.
    /// - The optimiser removes a block that it can see through, such as a `Box` that is made, read and dropped
    ///   in one function.
    /// - The simulator counts each block's size, rounded up to 16, and runs few threads at once. A GPU has
    ///   overheads of its own and runs far more, so it can run out where the simulator does not.
    pub fn set_heap_size(&self, bytes: usize) -> Result<(), DriverError> {
        self.session.set_limit(Setting::HeapSize, bytes).map_err(|error| {
            error.during(format_args!(
                "making the heap {bytes} bytes, which must fit on the device and come before any \
                 launch of a kernel that allocates"
            ))
        })
    }

    /// How many bytes of printed text a module holds for the host. It starts at 16 MiB.
    pub fn print_buffer_size(&self) -> usize {
        self.print_buffer_size.load(Relaxed)
    }

    /// Sets the size of the print buffer, which is rounded up to a power of two. A module's buffer
    /// is made when it is loaded, so this fails once the program's own kernels have theirs.
    ///
    /// The buffer is pinned host memory, and only modules that print have one. A call takes 64 bytes for each
    /// 56 bytes of text or part of that, so 16 MiB holds 262,144 short lines. Every wait and every launch
    /// empties it of finished calls. A call that does not fit is left out whole, and the next wait says so on
    /// standard error. PTX that anything but Warplift's runtime loads has no buffer, and prints nothing.
    ///
    /// The host prints the text in `synchronize`, in a blocking copy, or in the call that reports a panic.
    ///
    /// - A wait prints all that is ready in its context, from any stream. On a GPU that covers every context
    ///   of the device, so tests that run at once can capture each other's text.
    /// - If a `Display` implementation prints, its text comes before that of the call that it is part of.
    /// - If a kernel panics, every call that had returned is printed, but not one that was under way.
    pub fn set_print_buffer_size(&self, bytes: usize) -> Result<(), DriverError> {
        host_function::refuse()?;
        let loaded = lock(&self.loaded);
        let most = print::MAX_BYTES;
        if bytes > most {
            return Err(DriverError::invalid(format_args!(
                "a print buffer of {bytes} bytes is past the limit of {most}"
            )));
        }
        if loaded.values().any(|code| code.prints()) {
            return Err(DriverError::invalid(
                "the print buffer's size must be set before the kernels are loaded",
            ));
        }
        self.print_buffer_size.store(bytes, Relaxed);
        Ok(())
    }

    /// How host threads wait for the device, unless it is in a way that [`SyncPolicy`] lacks.
    pub fn sync_policy(&self) -> Result<Option<SyncPolicy>, DriverError> {
        use SyncPolicy::*;
        let value = self.session.call(|driver| driver.setting(Setting::SyncPolicy))?;
        Ok([Auto, Spin, Yield, BlockingSync].into_iter().find(|&policy| policy as usize == value))
    }

    /// Sets how host threads wait for the device. On the simulator they never have to.
    pub fn set_sync_policy(&self, policy: SyncPolicy) -> Result<(), DriverError> {
        self.session.call(|driver| driver.set(Setting::SyncPolicy, policy as usize))
    }

    /// Takes the error that [`record_err`](Self::record_err) kept, if any.
    pub fn check_err(&self) -> Result<(), DriverError> {
        lock(&self.recorded)
            .take()
            .map_or(Ok(()), |error| Err(self.session.faults.mark_returned(error)))
    }

    /// Keeps the error of a call that can't return it, such as one in a destructor.
    pub fn record_err<T>(&self, result: Result<T, DriverError>) {
        if let Err(error) = result {
            *lock(&self.recorded) = Some(error);
        }
    }

    /// Does a destructor's work, whose error is left for [`check_err`](Self::check_err).
    pub(crate) fn clean_up(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Session>) -> Result<(), DriverError> + Send + 'static,
    ) {
        let context = self.clone();
        host_function::outside(move || {
            let _hidden = HideErrors::begin();
            context.record_err(work(&context.session));
        });
    }
}

/// Each row is a method that gives one of the device's properties.
macro_rules! properties {
    ($($(#[$doc:meta])* $name:ident: $ty:ty = $field:ident;)*) => {
        impl CudaContext {$(
            $(#[$doc])*
            pub fn $name(&self) -> Result<$ty, DriverError> {
                Ok(Clone::clone(&self.session.properties.$field))
            }
        )*}
    };
}

properties! {
    /// The device's name.
    device_name: String = name;
    /// The largest launch that the device takes.
    launch_limits: DeviceLaunchLimits = limits;
    /// The most shared memory that a block can have once its kernel's limit is raised.
    max_opt_in_shared_memory_per_block: u32 = opt_in_shared_memory;
    /// Whether a grid's blocks can wait for each other.
    supports_cooperative_launch: bool = cooperative;
    /// Whether blocks can form clusters.
    supports_cluster_launch: bool = clusters;
    /// How many multiprocessors the device has.
    multiprocessor_count: u32 = multiprocessors;
    /// How many threads one multiprocessor holds at once.
    max_threads_per_multiprocessor: u32 = threads_per_multiprocessor;
}

impl PartialEq for CudaContext {
    fn eq(&self, other: &Self) -> bool {
        self.ordinal() == other.ordinal()
    }
}

impl Eq for CudaContext {}

impl fmt::Debug for CudaContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CudaContext")
            .field("backend", &self.backend())
            .field("ordinal", &self.ordinal())
            .field("name", &self.session.properties.name)
            .finish()
    }
}
