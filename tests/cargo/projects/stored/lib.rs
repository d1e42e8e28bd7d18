//! The source of `stored.kernels`, which holds this file's hash. Neither may change.
//!
//! Its kernels use each thing that compiled code and the runtime agree on.

use std::error::Error;
use std::sync::atomic::{AtomicU32, Ordering};

use warplift::prelude::*;

pub struct Node(u32, Option<&'static Node>);

static ONE: Node = Node(1, Some(&TEN));
static TEN: Node = Node(10, Some(&ONE));
static CALLS: AtomicU32 = AtomicU32::new(5);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Step {
    pub by: u8,
    pub from: u64,
}

#[cuda_module]
pub mod kernels {
    use super::*;

    #[constant]
    static BIAS: ConstantMemory<u32> = ConstantMemory::UNINIT;

    #[inline(never)]
    fn total(node: Option<&Node>, steps: u32) -> u32 {
        match node {
            Some(node) if steps > 0 => std::hint::black_box(total(node.1, steps - 1)) + node.0,
            _ => 0,
        }
    }

    #[kernel]
    pub fn walk(steps: &[u32], mut out: DisjointSlice<u32>) {
        if let Some((cell, index)) = out.get_mut_indexed() {
            *cell = total(Some(&ONE), steps[index.get()]) + BIAS.get();
            CALLS.fetch_add(1, Ordering::Relaxed);
        }
    }

    #[kernel(u64)]
    pub fn count<T: From<u64> + Copy>(step: Step, mut out: DisjointSlice<T>) {
        if let Some((cell, index)) = out.get_mut_indexed() {
            *cell = T::from(step.from + u64::from(step.by) * index.get() as u64);
        }
    }

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1), requires = (x.len() >= 2))]
    pub fn speak(x: &[u32]) {
        gpu_printf!("{} calls, {:5.2f}, {:s}\n", CALLS.load(Ordering::Relaxed), 0.5, "é");
        assert!(x[1] == 0, "{:#x} is not {} but {:.1}", x[1], '0', x[1] as f32);
    }

    #[kernel]
    #[cluster_launch(2)]
    pub fn clustered() {}
}

pub fn demonstrate() -> Result<(), Box<dyn Error>> {
    let ctx = CudaContext::new(0)?;
    // SAFETY: only primitives and `Step`, which is `repr(C)`, cross to these kernels.
    let kernels =
        unsafe { kernels::from_module(warplift::load_exported!(&ctx, "stored.kernels")?) }?;
    let (stream, config) = (ctx.default_stream(), LaunchConfig::for_num_elems(3));
    let steps = DeviceBuffer::from_host(&stream, &[1, 26, 3])?;
    let (mut narrow, mut wide) =
        (DeviceBuffer::zeroed(&stream, 3)?, DeviceBuffer::zeroed(&stream, 3)?);
    kernels.set_bias_blocking(&100)?;
    kernels.walk_checked(&stream, config, &steps, &mut narrow)?;
    kernels.count_checked::<u64>(&stream, config, Step { by: 2, from: 1 << 40 }, &mut wide)?;
    println!("{:?} {:?}", narrow.to_host_vec(&stream)?, wide.to_host_vec(&stream)?);
    let one = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
    kernels.speak_checked(&stream, one, &steps)?;
    println!("{}", stream.synchronize().expect_err("it panics"));
    Ok(())
}
