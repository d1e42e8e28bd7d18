//! Views, managed and pooled buffers, host functions, launches by path and a second device.

use std::sync::mpsc::channel;

use warplift::prelude::*;
use warplift::{cuda_launch, peer};

use crate::harness::{Outcome, fill};

pub const CONFIG: LaunchConfig = LaunchConfig::for_num_elems(100);

#[cuda_module]
pub mod kernels {
    use super::*;

    /// Each output is its input times ten, plus `amount`.
    #[kernel]
    pub fn shift_in(input: &[u32], amount: u32, output: DisjointSlice<u32>) {
        fill(output, |i| input[i] * 10 + amount);
    }

    #[kernel]
    pub fn fill_with<F: Fn() -> u32 + Copy>(f: F, all: DisjointSlice<u32>) {
        fill(all, |_| f());
    }

    #[kernel]
    pub fn update<T: Copy, F: Fn(T) -> T + Copy>(f: F, mut all: DisjointSlice<T>) {
        if let Some((element, _)) = all.get_mut_indexed() {
            *element = f(*element);
        }
    }
}

#[test]
fn views_launch_and_copy_only_their_range() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    let side = ctx.new_stream()?;
    let module = kernels::load(&ctx)?;
    let mut all = DeviceBuffer::from_host(&stream, &[1, 2, 3, 4, 5, 6, 7, 8])?;
    let (front, mut back) = all.split_at_mut(3)?;
    module.shift_in_checked(&side, CONFIG, &front.slice(1..)?, 9, &mut back.slice_mut(..=1)?)?;
    back.slice_mut(3..)?.copy_from_device_async(&*front.slice(..2)?, &stream)?;
    all.slice_mut(..1)?.zero_async(&side)?;
    assert_eq!(all.to_host_vec(&stream)?, [0, 2, 3, 29, 39, 6, 1, 2]);
    assert_eq!(all.slice(4..6)?.to_host_vec(&stream)?, [39, 6]);
    assert!(all.slice(8..)?.to_host_vec(&stream)?.is_empty());
    let error = all.slice(2..=usize::MAX).unwrap_err().to_string();
    assert!(error.contains("2..18446744073709551616 is not in a buffer of 8"), "{error}");
    Ok(())
}

#[test]
fn the_host_and_kernels_take_turns_with_managed_memory() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.new_stream()?;
    let module = kernels::load(&ctx)?;
    let mut input = DeviceBuffer::managed(&stream, 3)?;
    let mut output = DeviceBuffer::managed(&stream, 3)?;
    input.with_host(|values| values[1..].copy_from_slice(&[4, 5]))?;
    module.shift_in_checked(&stream, CONFIG, &input, 1, &mut output)?;
    assert_eq!(output.with_host(|values| values.to_vec())?, [1, 41, 51]);

    // The host's borrow would end before the kernel has run.
    let refused = input.with_host(|values| {
        let first = &values[0];
        module.update_checked(&stream, CONFIG, move |x| x + first, &mut output)
    })?;
    assert!(matches!(refused, Err(LaunchContractError::HostAddress { .. })));
    let error = DeviceBuffer::<u8>::zeroed(&stream, 1)?.with_host(|_| ()).unwrap_err();
    assert!(error.to_string().contains("DeviceBuffer::managed"), "{error}");
    Ok(())
}

#[test]
fn pooled_buffers_and_host_functions_keep_the_streams_order() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.new_stream()?;
    let side = ctx.new_stream()?;
    let module = kernels::load(&ctx)?;
    let scratch = DeviceBuffer::zeroed_async(&stream, 2)?;
    let mut output = DeviceBuffer::zeroed_async(&stream, 2)?;
    module.shift_in_checked(&side, CONFIG, &scratch, 7, &mut output)?;
    // SAFETY: nothing uses it by its address.
    unsafe { scratch.drop_async(&stream) }?;
    let (send, order) = channel();
    for number in 0..3 {
        let send = send.clone();
        stream.launch_host_function(move || send.send(number).unwrap())?;
    }
    stream.synchronize()?;
    assert_eq!(Vec::from_iter(order.try_iter()), [0, 1, 2]);
    assert_eq!(output.to_host_vec(&side)?, [7, 7]);
    let (free, total) = ctx.memory_info()?;
    assert!(0 < free && free < total);
    Ok(())
}

#[test]
fn a_launch_by_path_infers_its_instance_and_checks_sizes() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    let module = kernels::load(&ctx)?.as_cuda_module().clone();
    let input = DeviceBuffer::from_host(&stream, &[1_u32, 2])?;
    let mut output = DeviceBuffer::<u32>::zeroed(&stream, 2)?;
    let step = 100;
    // SAFETY: the arguments have the kernels' types, or are refused.
    let refused = unsafe {
        cuda_launch! {
            kernel: kernels::shift_in, stream: stream, module: module, config: CONFIG,
            args: [input.cu_deviceptr(), input.len(), 3_u32, slice_mut(output)]
        }?;
        cuda_launch! {
            kernel: kernels::update::<_, _>, stream: &stream, module: &module, config: CONFIG,
            args: [move |x: u32| x + step, slice_mut(output.slice_mut(1..)?)],
        }?;
        cuda_launch! {
            kernel: kernels::shift_in, stream: stream, module: module, config: CONFIG,
            args: [slice(input), 3_u64, slice_mut(output)]
        }
    };
    assert!(refused.unwrap_err().to_string().contains("was given [8, 8, 8, 8, 8]"));
    assert_eq!(output.to_host_vec(&stream)?, [13, 123]);

    // SAFETY: the arguments have the kernel's types.
    unsafe {
        cuda_launch! {
            kernel: kernels::fill_with::<_>, stream: stream, module: module, config: CONFIG,
            args: [move || step, slice_mut(output)]
        }
    }?;
    assert_eq!(output.to_host_vec(&stream)?, [100, 100]);

    let function = module.load_function("shift_in")?;
    let (threads, blocks) = function.max_potential_block_size(0)?;
    let full = ctx.max_threads_per_multiprocessor()? * ctx.multiprocessor_count()?;
    assert_eq!(threads * blocks, full);
    Ok(())
}

#[test]
fn a_second_device_is_reached_by_copies_and_by_its_peers() -> Outcome {
    if CudaContext::device_count()? < 2 {
        eprintln!("skipped: this needs two GPUs");
        return Ok(());
    }
    let (near, far) = (CudaContext::new(0)?, CudaContext::new(1)?);
    let (here, there) = (near.new_stream()?, far.new_stream()?);
    let mut theirs = DeviceBuffer::from_host(&there, &[1_u32, 2])?;
    let mut ours = DeviceBuffer::zeroed(&here, 2)?;
    let module = kernels::load(&near)?;
    kernels::load(&far)?.update_checked(&there, CONFIG, |x| x + 4, &mut theirs)?;
    ours.copy_from_device_async(&theirs, &here)?;
    theirs.slice_mut(..1)?.zero_async(&there)?;
    assert_eq!((theirs.to_host_vec(&there)?, ours.to_host_vec(&here)?), (vec![0, 6], vec![5, 6]));

    assert!(!peer::can_access_peer(&near, &near)?);
    if !peer::can_access_peer(&near, &far)? {
        eprintln!("skipped: this needs peer access");
        return Ok(());
    }
    [(); 2].iter().try_for_each(|()| peer::enable_peer_access(&near, &far))?;
    let last = (theirs.cu_deviceptr() + 4) as *const u32;
    // SAFETY: the other device's buffer is idle, and outlives the wait.
    unsafe { module.update(&here, CONFIG, move |x: u32| x * *last, &mut ours) }?;
    assert_eq!(ours.to_host_vec(&here)?, [30, 36]);
    Ok([(); 2].iter().try_for_each(|()| peer::disable_peer_access(&near, &far))?)
}
