//! A kernel that needs a newer GPU keeps no other from running on an older one.

use warplift_test_support::{Project, Run, nvidia};

const PROGRAM: &str = r#"
use warplift::prelude::*;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn older() {}

    #[kernel]
    pub fn newer() {
        assert_eq!(warp::redux_sync_add(u32::MAX, 1), 32);
    }
}

fn main() {
    let ctx = CudaContext::new(0).unwrap();
    let stream = ctx.default_stream();
    let kernels = kernels::load(&ctx).unwrap();
    let warp = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (32, 1, 1), shared_mem_bytes: 0 };
    kernels.older_checked(&stream, warp).unwrap();
    if let Err(error) = kernels.newer_checked(&stream, warp) {
        println!("{error}");
    }
    stream.synchronize().unwrap();
}
"#;

#[test]
fn only_the_kernel_that_needs_more_is_left_out() {
    let project = Project::new("compiler-architectures", "");
    project.write("src/main.rs", PROGRAM);
    assert_eq!(nvidia::target_of(&project.ptx("")), "sm_80");
    assert_eq!(project.warplift("run").on_test_driver().succeeds().stdout, "");
    let refusal = project.warplift("run --arch sm_75").on_test_driver().succeeds().stdout;
    assert!(refusal.contains("redux_sync_add") && refusal.contains("sm_80"), "{refusal}");
}

const NARROW_FLOATS: &str = r#"
use warplift::prelude::*;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn plain(mut out: DisjointSlice<u32>) {
        *out.get_mut(thread::index_1d()).unwrap() = 7;
    }

    #[kernel]
    pub fn converts(x: f32, mut out: DisjointSlice<u32>) {
        *out.get_mut(thread::index_1d()).unwrap() = warplift::convert::cvt_rn_satfinite_e4m3x2_f32(x, x).into();
    }

    #[kernel]
    pub unsafe fn multiplies(at: *mut [f32; 4]) {
        unsafe { *at = warplift::wmma::mma_m16n8k32_fp8_f32_e4m3_e5m2(*at, [1; 4], [2; 2]) };
    }
}

fn main() {
    let ctx = CudaContext::new(0).unwrap();
    let stream = ctx.default_stream();
    let kernels = kernels::load(&ctx).unwrap();
    let warp = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (32, 1, 1), shared_mem_bytes: 0 };
    let mut out = DeviceBuffer::zeroed(&stream, 32).unwrap();
    kernels.plain_checked(&stream, warp, &mut out).unwrap();
    assert_eq!(out.to_host_vec(&stream).unwrap(), [7; 32]);
    let at = out.cu_deviceptr() as *mut [f32; 4];
    println!("{:?}", kernels.converts_checked(&stream, warp, 1.0, &mut out).map_err(|error| error.to_string()));
    println!("{:?}", unsafe { kernels.multiplies(&stream, warp, at) });
    stream.synchronize().unwrap();
}
"#;

#[test]
fn only_the_kernel_that_needs_a_newer_driver_is_refused() {
    let project = Project::new("compiler-versions", "");
    project.write("src/main.rs", NARROW_FLOATS);
    let run = |driver: &str| {
        let mut run = project.warplift("run --arch sm_89 --arch sm_90");
        let ran = run.on_test_driver().env("WARPLIFT_TEST_DRIVER", driver).succeeds();
        Vec::from_iter(ran.stdout.lines().map(str::to_owned))
    };
    assert_eq!(run("new"), ["Ok(())"; 2]);
    let [ada, hopper] = ["sm_89", "sm_90"].map(run);
    assert!(ada[0].contains("`converts`") && ada[0].contains("CUDA 12.1 or later"), "{ada:?}");
    assert_eq!(hopper[0], "Ok(())");
    assert!(hopper[1].contains("`multiplies`") && hopper[1].contains("CUDA 12.4"), "{hopper:?}");

    let part = |kernel: &str| project.ptx(&format!("--arch sm_89 --kernel {kernel}"));
    nvidia::check_for_oldest_driver(&part("plain")).unwrap();
    assert!(part("converts").starts_with(".version 8.1\n"));
}

const ASKING: &str = r#"
use warplift::prelude::*;
use warplift::{Feature, cluster, has_feature, subgroup, tcgen05, wgmma};

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel(dependent_launch)]
    pub fn adapts(mut out: DisjointSlice<[u32; 2]>) {
        let lane = warp::lane_id();
        let (mut tier, sum) = match has_feature(Feature::Sm80) {
            true => (80, warp::redux_sync_add(u32::MAX, lane)),
            false => (75, subgroup::reduce(lane, u32::wrapping_add)),
        };
        if has_feature(Feature::Wgmma) {
            // This is more than any other architecture but an `a` one allows.
            static LARGE: SharedCells<u32, 50_000> = SharedCells::UNINIT;
            LARGE.set(49_000 + lane as usize, 90);
            wgmma::wgmma_fence();
            tier = LARGE.get(49_000 + lane as usize);
        }
        *out.get_mut(thread::index_1d()).unwrap() = [tier, sum];
    }

    #[kernel]
    pub fn server_blackwell(mut out: DisjointSlice<[u32; 2]>, fences: bool) {
        if has_feature(Feature::Tcgen05) && fences {
            tcgen05::tcgen05_fence_before_thread_sync();
        }
        out.get_mut(thread::index_1d()).unwrap()[0] = has_feature(Feature::Tcgen05).into();
    }

    #[kernel]
    pub fn never_asks() {
        assert_eq!(cluster::cluster_size(), 1);
    }
}

fn main() {
    assert!(!has_feature(Feature::Sm80));
    let ctx = CudaContext::new(0).unwrap();
    let stream = ctx.default_stream();
    let kernels = kernels::load(&ctx).unwrap();
    let warp = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (32, 1, 1), shared_mem_bytes: 0 };
    let mut out = DeviceBuffer::zeroed(&stream, 32).unwrap();
    kernels.adapts_checked(&stream, warp, &mut out).unwrap();
    let adapted = out.to_host_vec(&stream).unwrap()[31];
    let runs = kernels.never_asks_checked(&stream, warp).is_ok();
    print!("{adapted:?} {runs}");
    if kernels.server_blackwell_checked(&stream, warp, &mut out, false).is_ok() {
        print!(" {}", out.to_host_vec(&stream).unwrap()[0][0]);
    }
}
"#;

#[test]
fn a_kernel_takes_the_branch_for_its_gpu() {
    let project = Project::new("compiler-features", "");
    project.write("src/main.rs", ASKING);
    let run = |args: &str, gpu: &str| {
        let ran =
            project.warplift(args).on_test_driver().env("WARPLIFT_TEST_DRIVER", gpu).succeeds();
        (ran.stdout, ran.stderr.contains("is left out"))
    };
    for (gpu, answers) in [
        ("sm_75", "[75, 496] false 0"),
        ("sm_86", "[80, 496] false 0"),
        ("sm_90", "[90, 496] true 0"),
        ("sm_103", "[80, 496] true 1"),
        ("sm_120", "[80, 496] true 0"),
    ] {
        assert_eq!(run("run", gpu), (answers.into(), false), "{gpu}");
    }
    // Only code for sm_90 or later waits for the kernel before it.
    let waits = |arch| project.ptx(&format!("--arch {arch}")).contains("griddepcontrol.wait");
    assert!(waits("sm_90") && !waits("sm_75"));
    // The answers are those of the code, and not of the GPU that runs it.
    assert_eq!(run("run --arch sm_75", "sm_90"), ("[75, 496] false 0".into(), true));
}
