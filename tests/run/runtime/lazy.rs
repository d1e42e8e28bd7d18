//! Lazy operations run only when asked, compose, and wake whoever awaits them.

use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use warplift::asynchronous::*;
use warplift::cuda_launch_async;
use warplift::prelude::*;

use super::memory::{CONFIG, kernels};
use crate::harness::Outcome;

#[cuda_module]
mod contracted {
    use super::*;

    #[kernel]
    #[launch_contract(domain = 2, block = (2, 2, 1), requires = (rows.len() >= 2))]
    pub fn outer_sum(rows: &[u32], mut out: DisjointSlice<u32, Runtime2DIndex>) {
        let (row, column) = (thread::index_2d_row(), thread::index_2d_col());
        if let Some(element) = thread::index_2d_runtime(&out).and_then(|at| out.get_mut(at)) {
            *element = rows[row] + column as u32;
        }
    }
}

/// A minimal executor, which polls only when it is woken.
fn block_on<T>(future: impl IntoFuture<Output = T>) -> T {
    struct Bell(Sender<()>);
    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }
    let (bell, rung) = channel();
    let mut future = pin!(future.into_future());
    let waker = Waker::from(Arc::new(Bell(bell)));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        rung.recv_timeout(Duration::from_secs(60)).expect("nothing woke the future");
    }
}

#[test]
fn chains_own_their_buffers_and_move_between_threads() -> Outcome {
    let module = kernels::load_async(0)?;
    let shared = block_on(upload(vec![1, 2, 3]).arc())?;
    let chains = (0..6).map(|amount| {
        let (module, shared) = (module.clone(), shared.clone());
        let chain = zip!(zeros(3), zeros(3)).and_then(move |(first, second)| {
            let launch =
                module.shift_in_async_owned_checked(CONFIG, shared, amount, first).unwrap();
            launch.and_then(move |(_, first)| {
                module.shift_in_async_owned_checked(CONFIG, first, 0, second).unwrap()
            })
        });
        let (first, second) = unzip!(chain);
        let second = second.into_future();
        std::thread::spawn(move || {
            let second = download(block_on(second)?).sync()?;
            Ok::<_, DeviceError>((block_on(first.and_then(download))?, second))
        })
    });
    for (amount, chain) in (0..).zip(Vec::from_iter(chains)) {
        let first = [1, 2, 3].map(|x| x * 10 + amount);
        assert_eq!(chain.join().unwrap()?, (first.into(), first.map(|x| x * 10).into()));
    }
    Ok(())
}

#[test]
fn every_form_of_launch_waits_to_be_run() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.new_stream()?;
    let module = kernels::load(&ctx)?;
    let mut values = DeviceBuffer::from_host(&stream, &[1_u32, 2])?;
    drop(module.update_async_checked(CONFIG, |_| 0, &mut values)?);
    module.update_async_checked(CONFIG, |x| x * 3, &mut values)?.sync_on(&stream)?;
    // SAFETY: the arguments have the kernel's types.
    let by_path = unsafe {
        cuda_launch_async! {
            kernel: kernels::update::<u32, _>, module: module.as_cuda_module(), config: CONFIG,
            args: [|x: u32| x + 1, slice_mut(values)]
        }
    };
    // Once it is polled, the work goes on without its future.
    let started = by_path.schedule(&stream)?;
    let _ = pin!(started).poll(&mut Context::from_waker(Waker::noop()));

    let sums = contracted::LoadedModule::new(&ctx)?;
    let prepared = sums.prepare_outer_sum(LaunchConfig2D::new((1, 1), (2, 2), 0))?;
    let mut out = RowWidthOwned::new(DeviceBuffer::zeroed(&stream, 4)?, 2);
    assert!(sums.outer_sum_async(&prepared, &values.slice(..1)?, out.rows()).is_err());
    let (_, out) = block_on(sums.outer_sum_async_owned(&prepared, values, out)?)?;
    assert_eq!(out.buffer().to_host_vec(&stream)?, [4, 5, 7, 8]);
    Ok(())
}

#[test]
fn a_panic_wakes_its_future() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.new_stream()?;
    let module = kernels::load(&ctx)?;
    let (short, mut long) = (DeviceBuffer::zeroed(&stream, 1)?, DeviceBuffer::zeroed(&stream, 2)?);
    let launch = module.shift_in_async_checked(CONFIG, &short, 0, &mut long)?;
    let report = block_on(launch.schedule(&stream)?).unwrap_err().to_string();
    assert!(report.contains("shift_in` panicked"), "{report}");
    Ok(())
}
