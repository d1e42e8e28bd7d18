//! Warplift beside cudarc. The test driver's lazy streams turn any missing wait into a wrong answer.

#[path = "../../examples/cublas.rs"]
mod cublas;
mod ordering;
mod ranks;
mod refusals;

use std::sync::Arc;

use cudarc::driver::{self as theirs, CudaSlice, DevicePtr};
use warplift::Backend;
use warplift::prelude::*;
use warplift_cudarc::Bridge;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn add(input: &[u32], amount: u32, mut out: DisjointSlice<u32>) {
        if let Some((element, index)) = out.get_mut_indexed() {
            *element = input[index.get()] + amount;
        }
    }

    #[kernel]
    pub fn toggle(mut out: DisjointSlice<Option<u32>>) {
        if let Some((element, _)) = out.get_mut_indexed() {
            *element = Some(element.expect("stopped midway") ^ 1);
        }
    }

    /// Its use of the buffer counts as shared, which is another kind than a plain read.
    #[kernel]
    pub fn poll(input: &[u32]) {
        // SAFETY: the pointer is a reference's.
        unsafe { std::ptr::read_volatile(&raw const input[0]) };
    }
}

/// Says why the test can't run here, unless `has`.
fn needs(what: &str, has: bool) -> Option<()> {
    if !has {
        println!("skipped: this needs {what}");
    }
    has.then_some(())
}

fn has_cuda() -> Option<()> {
    needs("the CUDA driver", CudaContext::new(0).unwrap().backend() == Backend::Cuda)
}

/// A bridge over a new stream of cudarc's, and the kernels.
struct Rig {
    bridge: Bridge,
    kernels: kernels::LoadedModule,
}

impl Rig {
    fn new() -> Option<Self> {
        has_cuda()?;
        let stream = theirs::CudaContext::new(0).unwrap().new_stream().unwrap();
        Some(Self::over(Bridge::from_cudarc(&stream).unwrap()))
    }

    fn over(bridge: Bridge) -> Self {
        Self { kernels: kernels::LoadedModule::new(bridge.warplift().context()).unwrap(), bridge }
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.bridge.warplift()
    }

    fn new_stream(&self) -> Arc<CudaStream> {
        self.stream().context().new_stream().unwrap()
    }

    fn their_new_stream(&self) -> Arc<theirs::CudaStream> {
        self.bridge.cudarc().context().new_stream().unwrap()
    }

    fn upload(&self, data: &[u32]) -> DeviceBuffer<u32> {
        DeviceBuffer::from_host(self.stream(), data).unwrap()
    }

    fn add(
        &self,
        stream: &CudaStream,
        input: &DeviceRange<u32>,
        amount: u32,
        out: &mut DeviceRange<u32>,
    ) -> Result<(), DriverError> {
        let config = LaunchConfig::for_num_elems(out.len() as u32);
        // SAFETY: the kernel is sound in any one-dimensional launch.
        unsafe { self.kernels.add(stream, config, input, amount, out) }
    }
}

/// Queues an upload with cudarc. The test driver reads the data only when the copy runs.
fn their_upload(stream: &Arc<theirs::CudaStream>, data: &'static [u32]) -> CudaSlice<u32> {
    stream.clone_htod(data).unwrap()
}

fn their_download(stream: &Arc<theirs::CudaStream>, slice: &impl DevicePtr<u32>) -> Vec<u32> {
    let mut data = vec![0; slice.len()];
    stream.memcpy_dtoh(slice, &mut data).unwrap();
    stream.synchronize().unwrap();
    data
}

#[test]
fn cublas_between_two_kernels() {
    // SAFETY: a library of that name is trusted to be cuBLAS.
    let has_cublas = || needs("cuBLAS", unsafe { cudarc::cublas::sys::is_culib_present() });
    let Some(()) = has_cuda().and_then(|()| has_cublas()) else { return };
    cublas::main().unwrap();
}
