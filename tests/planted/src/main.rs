//! Kernels with planted bugs and known counts, for `tests/cargo/observe.rs`.
//!
//! `bugs` runs every case with its bug, and `mended` without. A line that must be reported ends with
//! `//~ KIND`; a finding's second line, where it is another, ends with `//^` within the same case.

// The cases are unsound on purpose, and only ever run on the simulator.
#![allow(clippy::undocumented_unsafe_blocks)]

mod counted;
mod memory;
mod races;
mod waits;

use std::thread::Scope;

use warplift::prelude::*;

/// Words in each buffer.
const WORDS: usize = 256;

/// What a thread of a case is given.
#[derive(Clone, Copy)]
struct It {
    bug: bool,
    /// 1 with the bug and 0 without, where the optimiser can't see.
    off: usize,
    thread: usize,
    block: usize,
    /// Its place in the grid.
    index: usize,
    /// Zeros, to work on and for results.
    data: *mut u32,
    out: *mut u32,
    /// Never written.
    fresh: *mut u32,
    /// A buffer that, with the bug, has been freed.
    gone: *mut u32,
}

impl It {
    /// Makes `value` this thread's result.
    #[inline(always)]
    fn give(self, value: u32) {
        unsafe { *self.out.add(self.index) = value }
    }

    /// The barrier that the bug leaves out.
    #[inline(always)]
    fn sync_if_mended(self) {
        if !self.bug {
            sync_threads();
        }
    }
}

#[cuda_module]
mod kernels {
    use super::*;

    #[inline(always)]
    fn it(off: usize, [data, out, fresh, gone]: [*mut u32; 4]) -> It {
        let (thread, block) = (thread::threadIdx_x() as usize, thread::blockIdx_x() as usize);
        let index = block * thread::blockDim_x() as usize + thread;
        It { bug: off != 0, off, thread, block, index, data, out, fresh, gone }
    }

    #[kernel]
    pub unsafe fn plain<F: Fn(It) + Copy>(
        case: F,
        off: usize,
        data: *mut u32,
        out: *mut u32,
        fresh: *mut u32,
        gone: *mut u32,
    ) {
        case(it(off, [data, out, fresh, gone]));
    }

    #[kernel]
    #[cluster_launch(2)]
    pub unsafe fn paired<F: Fn(It) + Copy>(
        case: F,
        off: usize,
        data: *mut u32,
        out: *mut u32,
        fresh: *mut u32,
        gone: *mut u32,
    ) {
        case(it(off, [data, out, fresh, gone]));
    }
}

/// Runs each case on a thread and a context of its own, since a fault ends a context.
struct Cases<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    bug: bool,
}

type Launch<'a> = dyn Fn(&kernels::LoadedModule, &CudaStream, [*mut u32; 4]) -> Result<(), DriverError>
    + Send
    + 'a;

fn config(blocks: u32, threads: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 256 }
}

impl Cases<'_, '_> {
    fn run(&self, blocks: u32, threads: u32, case: impl Fn(It) + Copy + Send + 'static) {
        let (config, off) = (config(blocks, threads), self.bug.into());
        self.start(Box::new(move |module, stream, [a, b, c, d]| unsafe {
            module.plain(stream, config, case, off, a, b, c, d)
        }));
    }

    /// Runs a cluster of two warps, each a block.
    fn run_paired(&self, case: impl Fn(It) + Copy + Send + 'static) {
        let off = self.bug.into();
        self.start(Box::new(move |module, stream, [a, b, c, d]| unsafe {
            module.paired(stream, config(2, 32), case, off, a, b, c, d)
        }));
    }

    fn start(&self, launch: Box<Launch<'static>>) {
        let bug = self.bug;
        self.scope.spawn(move || {
            let context = CudaContext::new(0).unwrap();
            assert_eq!(context.backend(), warplift::Backend::Simulator);
            let (stream, module) = (context.default_stream(), kernels::load(&context).unwrap());
            let zeroed = || DeviceBuffer::<u32>::zeroed(&stream, WORDS).unwrap();
            let fresh = unsafe { DeviceBuffer::uninitialized_async(&stream, WORDS) }.unwrap();
            let mut buffers = vec![zeroed(), zeroed(), fresh, zeroed()];
            let addresses = [0, 1, 2, 3].map(|index| buffers[index].cu_deviceptr() as *mut u32);
            buffers.truncate(4 - usize::from(bug));
            launch(&module, &stream, addresses).unwrap();
            let outcome = stream.synchronize();
            assert!(bug || outcome.is_ok(), "{outcome:?}");
        });
    }
}

fn main() {
    let mut args = std::env::args().skip(1);
    match args.next().as_deref() {
        Some(mode @ ("bugs" | "mended")) => std::thread::scope(|scope| {
            let cases = Cases { scope, bug: mode == "bugs" };
            [
                memory::bounds,
                memory::undefined,
                races::plain,
                races::ordered,
                races::copies,
                waits::all,
            ]
            .iter()
            .for_each(|group| group(&cases));
        }),
        Some("scheduled") => {
            std::thread::scope(|scope| races::scheduled(&Cases { scope, bug: true }))
        }
        Some("counted") => counted::run(args.next().map_or(128, |size| size.parse().unwrap())),
        _ => panic!("say `bugs`, `mended`, `scheduled` or `counted [SIZE]`"),
    }
}
