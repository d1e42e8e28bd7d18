//! Code that is for one target only.

use warplift::*;

use crate::harness::{check_threads, fill, line, stream};

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel(target = "nvptx")]
    pub fn only_nvidia(out: DisjointSlice<u32>) {
        fill(out, |_| 1 + u32::from(thread::smid() < thread::nsmid()));
    }

    #[kernel(target = ["amdgpu", "spirv"])]
    pub fn not_nvidia(out: DisjointSlice<u32>) {
        fill(out, |_| 2);
    }
}

fn expected(context: &GpuContext) -> Target {
    match context.arch() {
        "spirv" => Target::Spirv,
        arch if arch.starts_with("gfx") => Target::Amdgpu,
        _ => Target::Nvptx,
    }
}

#[test]
fn the_other_targets_branch_is_dropped() {
    assert_eq!(target(), Target::Host);
    let expected = expected(stream().context());
    let device = |_| match target() {
        // Only NVIDIA has this.
        Target::Nvptx if thread::smid() >= thread::nsmid() => u32::MAX,
        Target::Host => std::process::id(),
        other => other as u32,
    };
    check_threads(line(1, 4, 0), device, |_| expected as u32);
}

#[test]
fn a_marked_kernel_runs_only_where_it_says() {
    let stream: std::sync::Arc<GpuStream> = stream();
    let module = kernels::load(stream.context()).unwrap();
    let mut out = DeviceBuffer::zeroed(&stream, 4).unwrap();
    let nvidia = module.only_nvidia_checked(&stream, line(1, 4, 0), &mut out);
    let others = module.not_nvidia_checked(&stream, line(1, 4, 0), &mut out);
    let (ran, refused, why) = match expected(stream.context()) {
        Target::Nvptx => (nvidia, others, "`not_nvidia` is marked for amdgpu and spirv"),
        _ => (others, nvidia, "`only_nvidia` is marked for nvptx"),
    };
    ran.unwrap();
    let refusal = refused.unwrap_err().to_string();
    assert!(refusal.contains(why) && refusal.contains(stream.context().arch()), "{refusal}");
    assert_eq!(out.to_host_vec(&stream).unwrap(), [2; 4]);
}
