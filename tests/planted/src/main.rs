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
use warplift::{TmaLayout, tma::TmaDescriptor};

/// Words in each buffer.
const WORDS: usize = 256;

/// What each thread of a case knows.
#[derive(Clone, Copy)]
struct Cx {
    bug: bool,
    /// 1 with the bug and 0 without, where the optimiser can't see.
    off: usize,
    thread: usize,
    block: usize,
    /// Its index in the grid.
    index: usize,
    /// Zeros, to work on and for results.
    data: *mut u32,
    out: *mut u32,
    /// Never written.
    fresh: *mut u32,
    /// A buffer that, with the bug, has been freed.
    gone: *mut u32,
    /// Describes `data`, in tiles of 32 words.
    map: *const TmaDescriptor,
}

impl Cx {
    /// Stores this thread's result.
    #[inline(always)]
    fn output(self, value: u32) {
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
    fn context(off: usize, [data, out, fresh, gone, map]: [*mut u32; 5]) -> Cx {
        let (thread, block) = (thread::threadIdx_x() as usize, thread::blockIdx_x() as usize);
        let index = block * thread::blockDim_x() as usize + thread;
        Cx { bug: off != 0, off, thread, block, index, data, out, fresh, gone, map: map.cast() }
    }

    #[kernel]
    pub unsafe fn plain<F: Fn(Cx) + Copy>(
        case: F,
        off: usize,
        data: *mut u32,
        out: *mut u32,
        fresh: *mut u32,
        gone: *mut u32,
        map: *mut u32,
    ) {
        case(context(off, [data, out, fresh, gone, map]));
    }

    #[kernel]
    #[cluster_launch(2)]
    pub unsafe fn paired<F: Fn(Cx) + Copy>(
        case: F,
        off: usize,
        data: *mut u32,
        out: *mut u32,
        fresh: *mut u32,
        gone: *mut u32,
        map: *mut u32,
    ) {
        case(context(off, [data, out, fresh, gone, map]));
    }

    #[kernel]
    #[cooperative_launch]
    pub unsafe fn cooperative<F: Fn(Cx) + Copy>(
        case: F,
        off: usize,
        data: *mut u32,
        out: *mut u32,
        fresh: *mut u32,
        gone: *mut u32,
        map: *mut u32,
    ) {
        case(context(off, [data, out, fresh, gone, map]));
    }
}

/// Runs each case on a thread and a context of its own, since a fault ends a context.
struct Cases<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    bug: bool,
}

type Launch<'a> = dyn Fn(&kernels::LoadedModule, &CudaStream, [*mut u32; 5]) -> Result<(), DriverError>
    + Send
    + 'a;

fn config(blocks: u32, threads: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 256 }
}

impl Cases<'_, '_> {
    fn run(&self, blocks: u32, threads: u32, case: impl Fn(Cx) + Copy + Send + 'static) {
        let config = config(blocks, threads);
        let off = self.bug.into();
        self.start(Box::new(move |module, stream, [a, b, c, d, e]| unsafe {
            module.plain(stream, config, case, off, a, b, c, d, e)
        }));
    }

    /// Runs a cluster of two warps, each a block.
    fn run_paired(&self, case: impl Fn(Cx) + Copy + Send + 'static) {
        let off = self.bug.into();
        self.start(Box::new(move |module, stream, [a, b, c, d, e]| unsafe {
            module.paired(stream, config(2, 32), case, off, a, b, c, d, e)
        }));
    }

    /// Runs three blocks of a warp each, in a cooperative launch.
    fn run_cooperative(&self, case: impl Fn(Cx) + Copy + Send + 'static) {
        let off = self.bug.into();
        self.start(Box::new(move |module, stream, [a, b, c, d, e]| unsafe {
            module.cooperative(stream, config(3, 32), case, off, a, b, c, d, e)
        }));
    }

    fn start(&self, launch: Box<Launch<'static>>) {
        let bug = self.bug;
        self.scope.spawn(move || {
            let context = CudaContext::new(0).unwrap();
            assert_eq!(context.backend(), warplift::Backend::Simulator);
            let stream = context.default_stream();
            let module = kernels::load(&context).unwrap();
            let zeroed = || DeviceBuffer::<u32>::zeroed(&stream, WORDS).unwrap();
            let fresh = unsafe { DeviceBuffer::uninitialized_async(&stream, WORDS) }.unwrap();
            let mut buffers = vec![zeroed(), zeroed(), fresh, zeroed()];
            let map = TmaLayout::new([WORDS], [32]).describe(&buffers[0]).unwrap();
            let map = DeviceBuffer::from_host(&stream, &[map]).unwrap();
            let [a, b, c, d] = [0, 1, 2, 3].map(|index| buffers[index].cu_deviceptr());
            let addresses = [a, b, c, d, map.cu_deviceptr()].map(|at| at as *mut u32);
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
                races::many_readers,
                waits::all,
            ]
            .iter()
            .for_each(|group| group(&cases));
        }),
        Some("scheduled") => {
            std::thread::scope(|scope| races::scheduled(&Cases { scope, bug: true }))
        }
        Some("counted") => counted::run(args.next().map_or(128, |size| size.parse().unwrap())),
        Some("products") => counted::multiply(),
        _ => panic!("say `bugs`, `mended`, `scheduled`, `products` or `counted [SIZE]`"),
    }
}
