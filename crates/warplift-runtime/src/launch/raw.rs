//! Launches whose arguments are a list of pointers, which nothing checks or orders.

use std::ffi::c_void;

use super::{LaunchConfig, variants};
use crate::driver::replay::Node;
use crate::driver::{Handle, Resource, Shape};
use crate::error::Result;
use crate::modules::instance::Function;
use crate::streams::capture::Capture;
use crate::streams::queue::Queue;
use crate::streams::session::Session;
use crate::streams::trial;
use crate::{CudaFunction, CudaModule, CudaStream, DriverError, sys};

/// Hands a launch to the driver, and remembers it in case it panics.
///
/// # Safety
/// `params` must suit the kernel, which must be sound with them and `shape`.
pub(super) unsafe fn enqueue(
    module: &CudaModule,
    function: &Function,
    shape: &Shape,
    queue: &Queue,
    params: &mut [*mut c_void],
) -> Result<()> {
    // The driver promises a cooperative grid all its multiprocessors, and says nothing of an early one.
    let waits = function.listed.is_some_and(|listed| listed.dependent_launch);
    let shape = &Shape { dependent: waits && !shape.cooperative, ..*shape };
    module.instance.allow_dynamic_shared(function, shape.config.shared_mem_bytes)?;
    let shape = &function.with_tiles(*shape);
    // SAFETY: both ends of each copy live as long as the module.
    let transfer = |transfer, bytes| unsafe { queue.transfer(transfer, bytes) };
    module.instance.session.mirrors.refresh(function.handle, transfer)?;
    if let Some(capture) = &queue.capture {
        // SAFETY: the caller's promise.
        if unsafe { note(&mut crate::lock(capture), module, function, shape, params) } {
            return Ok(());
        }
        queue.open_driver_capture();
    } else if queue.is_in_raw_capture()? {
        queue.session.faults.add_untracked(function.entry);
    } else {
        queue.session.settle_stack()?;
    }
    // So that a long run of launches with no wait does not fill the print buffer.
    queue.session.printer.collect();
    let launched = queue.session.call(|driver| {
        // SAFETY: the caller's promise; the handles are borrowed.
        queue.launches.note([function.entry], || unsafe {
            driver.launch(function.handle, shape, queue.handle, params)
        })
    });
    queue.adopt_fault(&module.instance.session);
    launched.map_err(|error| {
        let LaunchConfig { grid_dim, block_dim, .. } = shape.config;
        let entry = function.entry;
        name_registers(error, function, shape, queue)
            .during(format_args!("launching `{entry}` as {grid_dim:?} blocks of {block_dim:?}"))
    })
}

/// Adds a launch to a capture, and says if that is all. The driver must be given one whose
/// parameters' sizes are not known.
///
/// # Safety
/// As for [`enqueue`].
unsafe fn note(
    capture: &mut Capture,
    module: &CudaModule,
    function: &Function,
    shape: &Shape,
    params: &[*mut c_void],
) -> bool {
    capture.note_kernel(&module.instance, function.entry);
    let Some(listed) = function.listed else { return false };
    capture.note_work(function.entry, || {
        let sizes = listed.params.iter().map(|param| param.size as usize);
        let sizes = sizes.chain(std::iter::repeat_n(size_of::<u64>(), function.reciprocals));
        let copies = params.iter().zip(sizes).map(|(&bytes, size)| {
            // SAFETY: the caller promises that each points to its parameter's bytes.
            unsafe { std::slice::from_raw_parts(bytes.cast(), size) }.to_vec()
        });
        Node::Launch(function.handle, *shape, copies.collect())
    })
}

/// A driver says only that a launch needs too many resources.
#[cold]
fn name_registers(
    error: DriverError,
    function: &Function,
    shape: &Shape,
    queue: &Queue,
) -> DriverError {
    if error.0 != sys::cudaError_enum_CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES {
        return error;
    }
    // SAFETY: the function is borrowed.
    let ask = |what| queue.session.call(|driver| unsafe { driver.resource(function.handle, what) });
    let threads = shape.config.threads();
    match (ask(Resource::Registers), ask(Resource::MaxThreads)) {
        (Ok(registers), Ok(most)) if threads > most.into() => DriverError::detailed(
            error.0,
            format_args!(
                "each thread has {registers} registers, so a block has at most {most} threads: \
                 use a smaller block, or `#[launch_bounds({threads})]`, which makes the registers fit"
            ),
        ),
        _ => error,
    }
}

/// # Safety
/// As for [`enqueue`], but the number of parameters is checked where the image gives it.
unsafe fn on_stream(
    function: &CudaFunction,
    shape: &Shape,
    stream: &CudaStream,
    params: &mut [*mut c_void],
) -> Result<()> {
    let CudaFunction { function, module } = function;
    stream.queue.session.require_device_of(&module.instance.session, "the kernel")?;
    trial::admit(&stream.queue)?;
    let wanted = function.listed.map_or(0, |listed| listed.params.len() + function.reciprocals);
    if wanted > params.len() {
        return Err(DriverError::invalid(format_args!(
            "`{}` takes {wanted} parameters, and was given {}",
            function.entry,
            params.len()
        )));
    }
    let mut room = variants::Room::new();
    // SAFETY: the caller's promise.
    unsafe {
        let (function, params) = variants::choose(module, function, shape, params, &mut room)?;
        enqueue(module, function, shape, &stream.queue, params)
    }
}

macro_rules! launches {
    ($($(#[$doc:meta])* $raw:ident, $on_stream:ident, $cooperative:literal $(, $cluster:ident)?;)*) => {$(
        $(#[$doc])*
        /// It takes raw handles, of the context that the thread is bound to.
        ///
        /// # Safety
        /// The handles must be live. `kernel_params` must point to each PTX parameter's bytes, and
        /// the kernel must be sound with them and these sizes, until it has finished.
        pub unsafe fn $raw(
            func: sys::CUfunction,
            grid_dim: (u32, u32, u32),
            block_dim: (u32, u32, u32),
            shared_mem_bytes: u32,
            $($cluster: (u32, u32, u32),)?
            stream: sys::CUstream,
            kernel_params: &mut [*mut c_void],
        ) -> Result<(), DriverError> {
            let config = LaunchConfig { grid_dim, block_dim, shared_mem_bytes };
            let shape = Shape::new(config, None$(.or(Some($cluster)))?, $cooperative);
            let session = Session::current()?;
            // SAFETY: the caller's promise.
            unsafe {
                session.prepare_raw_launch(func as Handle, stream as Handle)?;
                session.call(|driver| driver.launch(func as Handle, &shape, stream as Handle, kernel_params))
            }
        }

        $(#[$doc])*
        ///
        /// # Safety
        /// `kernel_params` must point to each PTX parameter's bytes, and the kernel must be sound
        /// with them and these sizes, until it has finished.
        pub unsafe fn $on_stream(
            func: &CudaFunction,
            grid_dim: (u32, u32, u32),
            block_dim: (u32, u32, u32),
            shared_mem_bytes: u32,
            $($cluster: (u32, u32, u32),)?
            stream: &CudaStream,
            kernel_params: &mut [*mut c_void],
        ) -> Result<(), DriverError> {
            let config = LaunchConfig { grid_dim, block_dim, shared_mem_bytes };
            let shape = Shape::new(config, None$(.or(Some($cluster)))?, $cooperative);
            // SAFETY: the caller's promise.
            unsafe { on_stream(func, &shape, stream, kernel_params) }
        }
    )*};
}

launches! {
    /// Queues a kernel.
    launch_kernel, launch_kernel_on_stream, false;
    /// Queues a kernel whose blocks form clusters.
    launch_kernel_ex, launch_kernel_ex_on_stream, false, cluster_dim;
    /// Queues a kernel whose blocks are all resident at once.
    launch_kernel_cooperative, launch_kernel_cooperative_on_stream, true;
    /// Queues a kernel whose blocks form clusters and are all resident at once.
    launch_kernel_ex_cooperative, launch_kernel_ex_cooperative_on_stream, true, cluster_dim;
}
