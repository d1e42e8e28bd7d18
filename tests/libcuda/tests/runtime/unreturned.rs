//! A fault that no call has returned is printed, and fails the test or the process.

use std::pin::pin;
use std::sync::mpsc::channel;
use std::task::{Context, Waker};

use warplift_runtime::asynchronous::{DeviceOperation, value};
use warplift_runtime::*;
use warplift_test_support::{Ran, Run};

use crate::Backends;
use crate::fixture::{Gpu, SHARED_SITE};
use crate::panics::{launch, report};

const PANIC: &str = "kernel `app::first` panicked at src/café.rs:20:9";

/// A context with a kernel queued that panics, and that kernel's buffer.
fn with_fault() -> (Gpu, DeviceBuffer<u64>) {
    let gpu = Gpu::new().other_stream();
    let words = report(&gpu, SHARED_SITE, 9);
    launch(&gpu, "first", &words);
    (gpu, words)
}

/// Runs each way to end in a child, on each backend, and checks how the child ended.
fn each(ways: &[fn()], check: impl Fn(&Ran) -> bool) {
    if crate::is_child() {
        return ways[std::env::var("WAY").unwrap().parse::<usize>().unwrap()]();
    }
    for way in 0..ways.len() {
        for backend in [Backends::sim, Backends::cuda] {
            let ran = backend(crate::child().env("WAY", way.to_string())).ran();
            assert!(check(&ran), "way {way}: {ran:#?}");
        }
    }
}

#[test]
fn the_test_fails_when_the_context_ends() {
    let ways: [fn(); _] = [
        || drop(with_fault()),
        || {
            let (gpu, words) = with_fault();
            let event = gpu.stream.record_event(None);
            let pinned = PinnedHostBuffer::<u8>::zeroed(&gpu.context, 1);
            let graph = gpu.context.capture(|_| Ok::<_, DriverError>(()));
            drop((words, event, pinned, graph, gpu));
        },
        || _ = with_fault().1.into_raw_parts(),
        || {
            let (_owner, other) = (Gpu::new(), Gpu::new());
            let words = report(&other, SHARED_SITE, 9);
            launch(&Gpu { module: _owner.module.clone(), ..other }, "first", &words);
        },
    ];
    each(&ways, |ran| ran.stdout.contains("1 failed") && ran.stderr.matches(PANIC).count() == 1);
}

#[test]
fn the_process_fails_however_it_ends() {
    let ways: [fn(); _] = [
        || std::mem::forget(with_fault()),
        || {
            let (_alive, _locked) = (with_fault(), std::io::stdout().lock());
            std::process::exit(0)
        },
        || _ = std::panic::catch_unwind(|| drop(with_fault())),
        || _ = std::thread::spawn(|| drop(with_fault())).join(),
        || {
            let _ = std::panic::catch_unwind(|| {
                let _dropped_while_unwinding = with_fault();
                std::panic::resume_unwind(Box::new(()))
            });
        },
        || {
            // A future that is dropped gets no outcome. Its output is dropped once there is one.
            let (held, (output, finished)) = (Box::leak(Box::new(with_fault())), channel::<()>());
            let future = value(output).schedule(&held.0.stream).unwrap();
            let was_ready = pin!(future).poll(&mut Context::from_waker(Waker::noop())).is_ready();
            finished.recv().unwrap_err();
            // On the simulator the first poll has the outcome, and so returns the fault.
            if was_ready {
                drop(with_fault());
            }
        },
    ];
    each(&ways, |ran| ran.status.code() == Some(101) && ran.stderr.contains(PANIC));
}

#[test]
fn a_process_that_fails_anyway_keeps_its_code() {
    let exit = || {
        let _alive = with_fault();
        std::process::exit(3)
    };
    each(&[exit], |ran| ran.status.code() == Some(3) && ran.stderr.contains(PANIC));
}

#[test]
fn nothing_is_said_of_a_fault_that_was_returned() {
    let ways: [fn(); _] = [
        || assert!(with_fault().0.stream.synchronize().is_err()),
        || {
            let (gpu, words) = with_fault();
            drop(words);
            assert!(gpu.context.check_err().is_err());
        },
        || {
            let (bystander, leaked) = (Gpu::on(1), Box::leak(Box::new(with_fault())));
            assert!(leaked.0.context.synchronize().is_err());
            drop(bystander);
        },
        || {
            let (gpu, _words) = with_fault();
            let mut future = pin!(value(()).schedule(&gpu.stream).unwrap());
            while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
                std::thread::yield_now();
            }
        },
        || Box::leak(Box::new(Gpu::new())).tick(),
    ];
    each(&ways, |ran| {
        ran.status.success() && ran.stdout.contains("1 passed") && ran.stderr.is_empty()
    });
}
