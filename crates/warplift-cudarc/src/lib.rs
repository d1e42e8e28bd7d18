//! Shares buffers and streams between Warplift and [`cudarc`], with no copy and no wait.
//!
//! A [`Bridge`] is one stream as both libraries know it. Within its [`scope`](Bridge::scope),
//! kernels take cudarc's slices, and cudarc's calls take Warplift's buffers:
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
//! let bridge = warplift_cudarc::Bridge::from_cudarc(&stream)?;
//! let theirs = stream.clone_htod(&[1.0_f32, 2.0])?;
//! let mut ours = warplift::DeviceBuffer::<f32>::zeroed(bridge.warplift(), 2)?;
//! bridge.scope(|scope| ours.copy_from_device_async(scope.borrow(&theirs)?, bridge.warplift()))?;
//! # Ok(()) }
//! ```
//!
#![doc = include_str!("../doc/bridge.md")]

mod scope;

use std::sync::{Arc, Mutex, PoisonError, Weak};

use cudarc::driver as theirs;
use warplift_runtime::__private::{error, foreign_stream};
use warplift_runtime::sys::cudaError_enum_CUDA_ERROR_INVALID_CONTEXT as INVALID_CONTEXT;
use warplift_runtime::sys::cudaError_enum_CUDA_ERROR_NOT_SUPPORTED as NOT_SUPPORTED;
use warplift_runtime::{Backend, CudaContext, CudaStream, DriverError};

pub use scope::Scope;

/// The handle that stands for a different stream on each thread.
const PER_THREAD: usize = 2;

/// One stream, as both libraries know it.
#[derive(Clone, Debug)]
pub struct Bridge {
    ours: Arc<CudaStream>,
    theirs: Arc<theirs::CudaStream>,
}

/// A stream of ours that cudarc has a handle on, which can't own anything.
struct LentStream {
    handle: Weak<theirs::CudaStream>,
    _stream: Arc<CudaStream>,
    /// cudarc orders a context's streams only while it has one that it made itself.
    _counted: Arc<theirs::CudaStream>,
}

static LENT_STREAMS: Mutex<Vec<LentStream>> = Mutex::new(Vec::new());

impl Bridge {
    /// Shares a stream of cudarc's, which must be of a device's primary context, as those from
    /// `cudarc::driver::CudaContext::new` are. It fails unless kernels run through the CUDA driver.
    pub fn from_cudarc(stream: &Arc<theirs::CudaStream>) -> Result<Self, DriverError> {
        let context = CudaContext::new(stream.context().ordinal())?;
        require_cuda(&context)?;
        if context.cu_ctx().addr() != stream.context().cu_ctx().addr() {
            let why = "the cudarc stream is not of its device's primary context, as kernels are";
            return Err(error(INVALID_CONTEXT, why));
        }
        if stream.cu_stream().addr() == PER_THREAD {
            let why = "the per-thread stream can't be shared, as each thread has another";
            return Err(error(NOT_SUPPORTED, why));
        }
        // SAFETY: it is one stream of this context, which lives while cudarc's handle does.
        let ours = unsafe { foreign_stream(&context, stream.cu_stream().cast(), stream.clone()) };
        Ok(Self { ours, theirs: stream.clone() })
    }

    /// Shares a stream of Warplift's. It fails unless kernels run through the CUDA driver.
    ///
    /// It waits for the device once. The stream then lives until cudarc has let go of it, and this
    /// function is called again.
    pub fn from_warplift(stream: &Arc<CudaStream>) -> Result<Self, DriverError> {
        require_cuda(stream.context())?;
        let context = theirs::CudaContext::new(stream.context().ordinal()).map_err(convert)?;
        let _counted = context.new_stream().map_err(convert)?;
        // SAFETY: both have the device's primary context, and the list keeps the stream alive.
        let theirs = unsafe { context.wrap_borrowed_stream(stream.cu_stream().cast()) };
        let mut lent = LENT_STREAMS.lock().unwrap_or_else(PoisonError::into_inner);
        lent.retain(|stream| stream.handle.strong_count() > 0);
        let handle = Arc::downgrade(&theirs);
        lent.push(LentStream { handle, _stream: stream.clone(), _counted });
        // Dropping another device's stream made its context current, and NCCL would take that one.
        context.bind_to_thread().map_err(convert)?;
        Ok(Self { ours: stream.clone(), theirs })
    }

    /// The stream, for Warplift's launches and copies.
    pub fn warplift(&self) -> &Arc<CudaStream> {
        &self.ours
    }

    /// The stream, for cudarc and its libraries.
    pub fn cudarc(&self) -> &Arc<theirs::CudaStream> {
        &self.theirs
    }
}

fn require_cuda(context: &CudaContext) -> Result<(), DriverError> {
    match context.backend() {
        Backend::Cuda => Ok(()),
        other => Err(error(
            NOT_SUPPORTED,
            &format!("cudarc needs the CUDA driver, and this context's backend is `{other:?}`"),
        )),
    }
}

fn convert(error: theirs::DriverError) -> DriverError {
    DriverError(error.0 as u32)
}
