//! What the attributes generate, launched: parameters, instances, modules, contracts and constants.

mod constants;
mod contracts;
mod generics;
mod modules;
mod parameters;
mod safe;

use std::sync::Arc;

use warplift::prelude::*;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn gpu() -> Result<(Arc<CudaContext>, Arc<CudaStream>), DriverError> {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    Ok((ctx, stream))
}

/// One block of `threads` threads.
fn block(threads: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 }
}

/// Sets this thread's element, if it has one, from its index.
fn fill<T>(mut out: DisjointSlice<T>, value: impl FnOnce(usize) -> T) {
    if let Some((cell, index)) = out.get_mut_indexed() {
        *cell = value(index.get());
    }
}
