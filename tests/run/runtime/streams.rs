//! Safe launches on several streams give the answer of running in program order.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use warplift::prelude::*;
use warplift::sys::CUevent_flags_enum_CU_EVENT_DEFAULT;

use crate::harness::{Outcome, fill, stream};

const LEN: usize = 1000;
const CONFIG: LaunchConfig = LaunchConfig::for_num_elems(LEN as u32);

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn double_and_add(input: &[u32], amount: u32, output: DisjointSlice<u32>) {
        fill(output, |i| input[i] * 2 + amount);
    }

    #[kernel]
    pub fn count_threads(total: &[AtomicU32]) {
        total[0].fetch_add(1, Relaxed);
    }

    /// Its `T` might have interior mutability, so `input` is not read through the read-only cache.
    #[kernel]
    pub fn clone_all<T: Clone + Send + Sync>(input: &[T], output: DisjointSlice<T>) {
        fill(output, |i| input[i].clone());
    }
}

#[test]
fn a_chain_across_streams_keeps_its_order() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let module = kernels::load(&ctx)?;
    let streams = [ctx.default_stream(), ctx.new_stream()?, ctx.new_stream()?];
    let mut expected: Vec<u32> = (0..LEN as u32).collect();
    let mut from = DeviceBuffer::from_host(&streams[0], &expected)?;
    let mut to = DeviceBuffer::zeroed(&streams[1], LEN)?;
    for (step, stream) in (0..10).zip(streams.iter().cycle()) {
        module.double_and_add_checked(stream, CONFIG, &from, step, &mut to)?;
        expected.iter_mut().for_each(|element| *element = *element * 2 + step);
        std::mem::swap(&mut from, &mut to);
    }
    assert_eq!(from.to_host_vec(&streams[2])?, expected);
    Ok(())
}

#[test]
fn an_input_can_be_overwritten_or_dropped_at_once() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let module = kernels::load(&ctx)?;
    let (main, side) = (ctx.default_stream(), ctx.new_stream()?);
    let mut input = DeviceBuffer::from_host(&main, &[1; LEN])?;
    let mut first = DeviceBuffer::zeroed(&main, LEN)?;
    let mut second = DeviceBuffer::zeroed(&main, LEN)?;
    module.double_and_add_checked(&side, CONFIG, &input, 0, &mut first)?;
    input.copy_from_host(&main, &[5; LEN])?;
    module.double_and_add_checked(&side, CONFIG, &input, 0, &mut second)?;
    drop((input, side));
    assert_eq!([first.to_host_vec(&main)?, second.to_host_vec(&main)?], [[2; LEN], [10; LEN]]);
    Ok(())
}

#[test]
fn an_uncached_reader_waits_for_atomics() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let module = kernels::load(&ctx)?;
    let (writer, reader) = (ctx.new_stream()?, ctx.new_stream()?);
    let mut total = DeviceBuffer::<u32>::zeroed(&writer, 1)?;
    let mut copy = DeviceBuffer::zeroed(&reader, 1)?;
    for launches in 1..=3 {
        module.count_threads_checked(&writer, CONFIG, total.as_atomic())?;
        module.clone_all_checked(&reader, CONFIG, &total, &mut copy)?;
        assert_eq!(copy.to_host_vec(&reader)?, [launches * 1024]);
    }
    Ok(())
}

#[test]
fn host_threads_share_an_input() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    let module = kernels::load(&ctx)?;
    let mut input = DeviceBuffer::zeroed(&stream, LEN)?;
    module.double_and_add_checked(
        &stream,
        CONFIG,
        &DeviceBuffer::zeroed(&stream, LEN)?,
        3,
        &mut input,
    )?;
    std::thread::scope(|scope| {
        for amount in 0..4 {
            let (ctx, module, input) = (&ctx, &module, &input);
            scope.spawn(move || {
                let own = ctx.new_stream().unwrap();
                let mut output = DeviceBuffer::zeroed(&own, LEN).unwrap();
                module.double_and_add_checked(&own, CONFIG, input, amount, &mut output).unwrap();
                assert_eq!(output.to_host_vec(&own).unwrap(), [6 + amount; LEN]);
            });
        }
    });
    Ok(())
}

#[test]
fn events_time_a_forked_launch() -> Outcome {
    let stream = stream();
    let module = kernels::load(stream.context())?;
    let input = DeviceBuffer::zeroed(&stream, LEN)?;
    let mut output = DeviceBuffer::zeroed(&stream, LEN)?;
    let start = stream.record_event(Some(CUevent_flags_enum_CU_EVENT_DEFAULT))?;
    let forked = stream.fork()?;
    module.double_and_add_checked(&forked, CONFIG, &input, 7, &mut output)?;
    stream.join(&forked)?;
    let end = stream.record_event(Some(CUevent_flags_enum_CU_EVENT_DEFAULT))?;
    assert!(start.elapsed_ms(&end)? > 0.0 && end.query()?);
    assert_eq!(output.to_host_vec(&stream)?, [7; LEN]);
    Ok(())
}
