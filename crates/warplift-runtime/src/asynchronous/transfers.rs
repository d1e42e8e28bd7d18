//! Operations that make buffers and read them back.

use warplift_abi::element::{For, Proof, bits_of};

use super::device_operation::step;
use super::{DeviceOperation, KernelSliceArg};
use crate::DeviceBuffer;

/// Copies `data` into a new buffer from the device's pool. It never waits for the stream.
pub fn upload<T: Copy + Send + 'static>(
    data: For<Vec<T>, T, impl Proof<T>>,
) -> impl DeviceOperation<Output = DeviceBuffer<T>> {
    step(|context| Ok(DeviceBuffer::from_vec_async(context.get_cuda_stream(), data)?))
}

/// Makes a buffer of `len` elements whose bytes are all zero.
pub fn zeros<T: Copy + Send + 'static>(
    len: For<usize, T, impl Proof<T>>,
) -> impl DeviceOperation<Output = DeviceBuffer<T>> {
    const { bits_of::<T, _>().require_zero() };
    step(move |context| {
        let stream = context.get_cuda_stream();
        Ok(DeviceBuffer::allocate_in_order(stream, len)?.with_zeros(stream)?)
    })
}

/// Copies a buffer's elements to the host.
///
/// The next step could read them, so this one blocks its thread until the stream has caught up. To
/// keep an executor free during a long kernel, await that kernel first.
pub fn download<T: Copy + Send + 'static>(
    buffer: impl KernelSliceArg<Elem = T>,
) -> impl DeviceOperation<Output = Vec<T>> {
    step(move |context| Ok(buffer.buffer().to_host_vec(context.get_cuda_stream())?))
}
