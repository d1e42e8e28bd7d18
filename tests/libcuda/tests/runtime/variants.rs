//! Every way to launch a kernel runs the first of its variants whose predicate holds.

use warplift_abi::image::{self, Module, Param, Stack, Usage, Variant};
use warplift_abi::predicate::Term::{self, Apply, Number};
use warplift_abi::predicate::{Operator::*, Predicate, Size};
use warplift_runtime::__private::{self, Arg, Later};
use warplift_runtime::asynchronous::{AsyncKernelLaunch, DeviceOperation};
use warplift_runtime::*;

use crate::contracts::Marker;
use crate::cost::ALLOCATIONS;
use crate::fixture::{Gpu, ONE_THREAD, SHARED_SITE, kernel};
use crate::{Backends, assert_says, panics};

const ADDRESS: Term = Term::Param { index: 0, size: 8 };
const LEN: Term = Term::Param { index: 1, size: 8 };
const SCALAR: Term = Term::Param { index: 2, size: 2 };

/// More than a kernel may have until its limit is raised.
const SHARED_BYTES: u32 = 60 << 10;
const STACK_BYTES: usize = 9 << 10;

/// Adds the kernel `mark`, which writes the number of its variant, or 0.
fn add_mark(module: &mut Module) {
    let predicates = [
        vec![ADDRESS, Number(8), Apply(Rem), Number(4), Apply(Equal)],
        vec![LEN, Number(2), Apply(Sub), SCALAR, Apply(Less)],
        vec![Term::Size(Size::BlockX), Number(32), Apply(AtLeast)],
    ];
    let entries = ["mark", "mark_v1", "mark_v2", "mark_v3"];
    for (number, (entry, most_threads)) in entries.iter().zip([64, 64, 64, 32]).enumerate() {
        let code = format!(
            ".visible .entry {entry}(.param .u64 out, .param .u64 len, .param .u16 scalar)
             .maxntid {most_threads}, 1, 1
             {{ .reg .b64 %to; ld.param.u64 %to, [out]; st.u32 [%to], {number}; ret; }}\n"
        );
        module.code.extend(code.bytes());
    }
    let param = |size| Param { name: "any".into(), size, align: size, usage: Usage::Plain };
    let variant = |(&entry, terms): (&&str, _)| Variant {
        entry: entry.into(),
        predicate: Predicate(terms),
        divisors: Vec::new(),
    };
    module.kernels.push(image::Kernel {
        key: kernel("mark").key,
        entry: "mark".into(),
        path: "app::mark".into(),
        caller: None,
        params: [8, 8, 2].map(param).into(),
        variants: entries[1..].iter().zip(predicates).map(variant).collect(),
        dependent_launch: false,
        tile_bytes: 0,
    });
    module.stacks.push(Stack { entry: "mark_v3".into(), bytes: STACK_BYTES as u64 });
}

#[derive(Clone, Copy, Debug)]
enum Way {
    Safe,
    Unsafe,
    Prepared,
    Lazy,
    Captured,
    ByName,
}

/// Launches `mark` on a range of a new buffer, and says which variant ran.
fn run(gpu: &Gpu, way: Way, range: std::ops::Range<usize>, scalar: u16, threads: u32) -> u32 {
    let config = LaunchConfig1D::new(1, threads, SHARED_BYTES).into();
    let mut buffer = gpu.upload(&[9_u32; 8]);
    let mut out = buffer.slice_mut(range.clone()).unwrap();
    let by_name = (out.cu_deviceptr(), out.len(), scalar);
    // The value of size zero is not passed, so it must not move the scalar.
    let args = [Arg::exclusive(&mut out), Arg::value(&()), Arg::value(&scalar)];
    let Gpu { context, stream, module } = gpu;
    let mark = kernel("mark");
    // SAFETY: the arguments have the kernel's types, and the output is not empty.
    unsafe {
        match way {
            Way::Safe => gpu.checked("mark", config, args).unwrap(),
            Way::Unsafe => gpu.raw("mark", config, args).unwrap(),
            Way::Prepared => {
                let prepared = __private::prepare::<Marker>(module, mark, config).unwrap();
                __private::launch_prepared(&prepared, &**stream, true, args).unwrap();
            }
            Way::Lazy => {
                let later = __private::launch_checked(module, mark, Later, config, args);
                AsyncKernelLaunch::__new(later, ()).sync_on(stream).unwrap();
            }
            Way::Captured => {
                let record = |to: &CudaStream| __private::launch(module, mark, to, config, args);
                context.capture(record).unwrap().launch(stream).unwrap();
            }
            Way::ByName => {
                let function = module.load_function("mark").unwrap();
                let params: [*const (); 3] = [
                    (&raw const by_name.0).cast(),
                    (&raw const by_name.1).cast(),
                    (&raw const by_name.2).cast(),
                ];
                let params = &mut params.map(|param| param.cast_mut().cast());
                let LaunchConfig { grid_dim, block_dim, .. } = config;
                launch_kernel_on_stream(
                    &function,
                    grid_dim,
                    block_dim,
                    SHARED_BYTES,
                    stream,
                    params,
                )
                .unwrap();
            }
        }
    }
    gpu.download(&buffer)[range.start]
}

tests! {
    #[on(sim, cuda)]
    fn the_first_variant_that_holds_runs() {
        for way in [Way::Safe, Way::Unsafe, Way::Prepared, Way::Lazy, Way::Captured, Way::ByName] {
            // Each way is the first to load the variants, and to raise their limits.
            let gpu = Gpu::listed_as(add_mark);
            for (range, scalar, threads, variant) in [
                (0..4, 2, 31, 0),
                (1..5, 2, 31, 1),
                (0..4, 3, 31, 2),
                (0..4, 1 << 8, 31, 2),
                (0..4, 2, 32, 3),
                (1..5, 3, 32, 1),
                (2..6, 3, 32, 2),
                // The subtraction goes below zero.
                (0..1, u16::MAX, 31, 0),
                // The predicate holds, but the block is too large for that variant.
                (0..4, 2, 64, 0),
            ] {
                let ran = run(&gpu, way, range.clone(), scalar, threads);
                assert_eq!(ran, variant, "{way:?}: {range:?}, {scalar}, {threads}");
            }
        }
    }

    #[on(cuda)]
    fn a_variant_gets_its_stack_when_it_is_first_chosen() {
        let gpu = Gpu::listed_as(add_mark);
        for (threads, has_stack) in [(1, false), (32, true)] {
            run(&gpu, Way::Safe, 0..4, 0, threads);
            assert_eq!(gpu.context.stack_size().unwrap() == STACK_BYTES, has_stack);
        }
    }

    #[on(cuda)]
    fn choosing_allocates_nothing_and_ends_once_the_handle_is_given_out() {
        let gpu = Gpu::listed_as(add_mark);
        let mut out = gpu.upload(&[9_u32; 2]);
        let mut allocations = || {
            let before = ALLOCATIONS.get();
            gpu.checked("mark", ONE_THREAD, [Arg::exclusive(&mut out), Arg::value(&1_u16)]).unwrap();
            ALLOCATIONS.get() - before
        };
        assert!(allocations() > 0 && allocations() == 0);
        assert_eq!(gpu.download(&out)[0], 2);
        // SAFETY: the handle is not used.
        unsafe { gpu.module.load_function("mark").unwrap().cu_function() };
        assert_eq!(run(&gpu, Way::Safe, 0..2, 1, 1), 0);
    }

    #[on(sim, cuda)]
    fn a_variants_panic_is_its_kernels() {
        let gpu = Gpu::listed_as(|module| {
            let entry = module.kernels.remove(1).entry;
            module.kernels[0].variants.push(Variant { entry, predicate: Predicate(vec![LEN]), divisors: Vec::new() });
        });
        let words = panics::report(&gpu, SHARED_SITE, 9);
        panics::launch(&gpu, "first", &words);
        assert_says(gpu.stream.synchronize(), &["kernel `app::first` panicked at src/café.rs:20:9"]);
    }
}
