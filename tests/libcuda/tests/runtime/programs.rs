//! Random programs of launches, copies, slices, views and graphs, over several streams, against a serial run.
//!
//! The test driver runs a stream only when something waits for it, so a missing order gives a wrong
//! value in whichever buffer is read first.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use fastrand::Rng;
use warplift_abi::image::Usage;
use warplift_runtime::__private::{self, Arg};
use warplift_runtime::*;

use crate::Backends;
use crate::fixture::{Gpu, ONE_THREAD, Pair, kernel};

const BUFFERS: usize = 4;
const LEN: usize = 4;
const STREAMS: usize = 4;

type Model = [[u32; LEN]; BUFFERS];

#[derive(Clone, Copy, Debug)]
enum Verb {
    /// `to = from + amount`, element by element.
    Add(u32),
    /// `to[0] += from[0]`, through a slice of atomics.
    Count,
    /// `to = from`, where the kernel has `from` as atomics.
    LoadAtomics,
    /// `to += from`, through a struct of a view and a view of atomics.
    Merge,
    /// `to[0] = from[0]`, where a closure has captured the address from a view of `from`.
    First,
    Copy,
    Zero,
}

/// Work from a range of one buffer to a range of the same length, which it does not overlap.
#[derive(Clone, Debug)]
struct Work {
    verb: Verb,
    /// Whether the compiler followed the kernel's uses of its slices.
    is_analysed: bool,
    from: (usize, Range<usize>),
    to: (usize, Range<usize>),
}

impl Work {
    fn random(random: &mut Rng) -> Self {
        let add = Verb::Add(random.u32(1..1000));
        let (count, merge) = (Verb::Count, Verb::Merge);
        let verbs = [
            add,
            add,
            add,
            count,
            count,
            merge,
            merge,
            Verb::First,
            Verb::First,
            Verb::LoadAtomics,
            Verb::Copy,
            Verb::Zero,
        ];
        let (from, to) = (random.usize(..BUFFERS), random.usize(..BUFFERS));
        let len = random.usize(1..=if from == to { LEN / 2 } else { LEN });
        let starts = match from == to {
            true => [0, LEN - len],
            false => [(); 2].map(|()| random.usize(..=LEN - len)),
        };
        let [from_range, to_range] = starts.map(|start| start..start + len);
        let verb = random.choice(verbs).unwrap();
        let is_analysed = random.bool();
        Self { verb, is_analysed, from: (from, from_range), to: (to, to_range) }
    }

    fn apply(&self, model: &mut Model) {
        let from = model[self.from.0][self.from.1.clone()].to_vec();
        for (index, to) in model[self.to.0][self.to.1.clone()].iter_mut().enumerate() {
            *to = match self.verb {
                Verb::Add(amount) => from[index].wrapping_add(amount),
                Verb::Count if index == 0 => to.wrapping_add(from[0]),
                Verb::First if index == 0 => from[0],
                Verb::Count | Verb::First => *to,
                Verb::Merge => to.wrapping_add(from[index]),
                Verb::LoadAtomics | Verb::Copy => from[index],
                Verb::Zero => 0,
            };
        }
    }

    fn queue(
        &self,
        modules: &[Arc<CudaModule>; 2],
        buffers: &mut [DeviceBuffer<u32>],
        stream: &CudaStream,
    ) -> Result<(), LaunchContractError> {
        let (mut from, mut to) = match buffers.get_disjoint_mut([self.from.0, self.to.0]) {
            Ok([from, to]) => (from.slice_mut(..)?, to.slice_mut(self.to.1.clone())?),
            Err(_) => buffers[self.to.0].split_at_mut(self.to.1.start)?,
        };
        let mut from = from.slice_mut(self.from.1.clone())?;
        let add = |input: Arg<'_>, output: Arg<'_>, amount: u32, is_analysed: bool| {
            let (module, config) =
                (&modules[usize::from(is_analysed)], LaunchConfig::for_num_elems(1));
            let config = LaunchConfig { block_dim: (LEN as u32, 1, 1), ..config };
            let args = [input, output, Arg::value(&amount)];
            // SAFETY: the arguments have the kernel's types.
            unsafe { __private::launch_checked(module, kernel("add"), stream, config, args) }
        };
        match self.verb {
            Verb::Add(amount) => {
                add(Arg::shared(&from), Arg::exclusive(&mut to), amount, self.is_analysed)
            }
            // The compiler follows no slice of atomics.
            Verb::LoadAtomics => {
                add(Arg::shared(from.as_atomic::<AtomicU32>()), Arg::exclusive(&mut to), 0, false)
            }
            Verb::Count => {
                let args = [Arg::shared(&from), Arg::shared(to.as_atomic::<AtomicU32>())];
                // SAFETY: as above.
                unsafe {
                    __private::launch_checked(&modules[0], kernel("bump"), stream, ONE_THREAD, args)
                }
            }
            Verb::Merge => {
                let config = LaunchConfig { block_dim: (to.len() as u32, 1, 1), ..ONE_THREAD };
                let views = Pair(from.view(), to.as_atomic::<AtomicU32>().view());
                let args = [Arg::value(&views)];
                // SAFETY: as above.
                unsafe {
                    __private::launch_checked(&modules[1], kernel("merge"), stream, config, args)
                }
            }
            Verb::First => {
                let held = Pair(0_u64, from.view().as_ptr());
                let closure = move || std::convert::identity(held);
                let args = [Arg::value(&closure), Arg::exclusive(&mut to)];
                // SAFETY: as above.
                unsafe {
                    __private::launch_checked(
                        &modules[1],
                        kernel("follow"),
                        stream,
                        ONE_THREAD,
                        args,
                    )
                }
            }
            Verb::Copy => Ok(to.copy_from_device_async(&from, stream)?),
            Verb::Zero => Ok(to.zero_async(stream)?),
        }
    }
}

fn run(seed: u64, context: &Arc<CudaContext>, modules: &[Arc<CudaModule>; 2]) {
    let random = &mut Rng::with_seed(seed);
    let mut streams = [(); STREAMS].map(|()| context.new_stream().unwrap());
    streams[0] = context.default_stream();
    let mut model: Model = [[0; LEN]; BUFFERS].map(|values| values.map(|_| random.u32(..)));
    let mut buffers = model.map(|values| DeviceBuffer::from_host(&streams[0], &values).unwrap());
    let mut graphs: Vec<(CudaGraph, Vec<Work>)> = Vec::new();
    for step in 0..40 {
        let stream = streams[random.usize(..STREAMS)].clone();
        let buffer = random.usize(..BUFFERS);
        match random.u8(..20) {
            0 => {
                let all = Vec::from_iter((0..random.usize(1..4)).map(|_| Work::random(random)));
                let record = |stream: &CudaStream| {
                    all.iter().try_for_each(|work| work.queue(modules, &mut buffers, stream))
                };
                graphs.push((context.capture(record).unwrap(), all));
            }
            1..=3 if !graphs.is_empty() => {
                let (graph, all) = &graphs[random.usize(..graphs.len())];
                graph.launch(&stream).unwrap();
                all.iter().for_each(|work| work.apply(&mut model));
            }
            4 => {
                let got = buffers[buffer].to_host_vec(&stream).unwrap();
                assert_eq!(got, model[buffer], "seed {seed}, step {step}");
            }
            5 => {
                model[buffer] = model[buffer].map(|_| random.u32(..));
                buffers[buffer].copy_from_host(&stream, &model[buffer]).unwrap();
            }
            6 => streams[random.usize(1..STREAMS)] = context.new_stream().unwrap(),
            7 if graphs.is_empty() => {
                let new = DeviceBuffer::zeroed_async(&stream, LEN).unwrap();
                // SAFETY: nothing uses it by its address.
                unsafe { std::mem::replace(&mut buffers[buffer], new).drop_async(&stream) }
                    .unwrap();
                model[buffer] = [0; LEN];
            }
            _ => {
                let work = Work::random(random);
                work.queue(modules, &mut buffers, &stream).unwrap();
                work.apply(&mut model);
            }
        }
    }
    for (buffer, values) in buffers.iter().zip(model) {
        let got = buffer.to_host_vec(&streams[random.usize(..STREAMS)]).unwrap();
        assert_eq!(got, values, "seed {seed}, at the end");
    }
}

tests! {
    #[on(cuda)]
    fn any_program_gives_the_answer_of_a_serial_run() {
        let unanalysed = Gpu::listed_as(|module| {
            let params = module.kernels.iter_mut().flat_map(|kernel| &mut kernel.params);
            params.for_each(|param| param.usage = Usage::Plain);
        });
        let modules = [unanalysed.module, Gpu::new().module];
        (0..500).for_each(|seed| run(seed, &unanalysed.context, &modules));
    }
}
