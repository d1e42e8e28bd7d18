//! Instructions that only one family of GPUs has, those of `cuda-intrinsics`, and the `half` crate's.

use warplift_test_support::{Project, Run, nvidia, root};

const PROGRAM: &str = r#"
use cuda_intrinsics::{debug, tcgen05, warp, wgmma};
use half::f16;
use warplift::prelude::*;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub unsafe fn hopper() {
        static mut LARGE: SharedArray<u8, 200_000> = SharedArray::UNINIT;
        unsafe {
            (&raw mut LARGE).cast::<u8>().add(199_000 + thread::threadIdx_x() as usize).write_volatile(1);
            wgmma::wgmma_wait_group(2);
        }
    }

    #[kernel]
    pub unsafe fn blackwell(a: u32, b: u64) {
        unsafe {
            let words = tcgen05::tcgen05_ld_16x32bx2_x2_pack16(a, 48);
            tcgen05::tcgen05_mma_ws_sp_tensor(words[0], words[1], b, a, warp::uni_sync(a, b > 1), a, 1, 3, 2);
        }
        debug::pmevent(7);
    }

    #[kernel]
    pub unsafe fn both() {
        unsafe { (wgmma::wgmma_fence(), tcgen05::tcgen05_load_wait()) };
    }

    #[kernel]
    pub unsafe fn halves(at: *mut f16, scale: f32) {
        unsafe { *at = *at * f16::from_f32(scale * (*at.add(1)).to_f32()) - *at.add(2) };
    }
}

fn main() {
    let ctx = CudaContext::new(0).unwrap();
    let stream = ctx.default_stream();
    let kernels = kernels::load(&ctx).unwrap();
    let group = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (128, 1, 1), shared_mem_bytes: 0 };
    unsafe { kernels.hopper(&stream, group) }.unwrap();
    println!("{}", unsafe { kernels.blackwell(&stream, group, 0, 0) }.unwrap_err());
    stream.synchronize().unwrap();
}
"#;

#[test]
fn each_family_gets_its_own_kernels() {
    let intrinsics = root().join("compat/cuda-intrinsics");
    let manifest = format!(
        "cuda-intrinsics = {{ path = {intrinsics:?} }}\nhalf = {{ version = \"2\", default-features = false }}"
    );
    let project = Project::new("compiler-families", &manifest);
    let ran = project.write("src/main.rs", PROGRAM).warplift("run").on_test_driver().succeeds();
    assert!(ran.stdout.contains("which needs sm_100a"), "{}", ran.stdout);
    assert!(
        ran.stderr.contains("`both` is left out, as it can't run on any one"),
        "{}",
        ran.stderr
    );
    let ptx = project.ptx("");
    assert_eq!(nvidia::target_of(&ptx), "sm_100a");
    for text in [
        "tcgen05.ld.sync.aligned.16x32bx2.x2.pack::16b.b32",
        "], 48;",
        "tcgen05.mma.ws.sp.cta_group::1.kind::tf32.collector::b3::fill",
        "pmevent 7;",
        "cvt.f32.f16",
        "cvt.rn.f16.f32",
        "mul.rn.f16",
        "sub.rn.f16",
    ] {
        assert_eq!(ptx.matches(text).count(), 1, "{text} in:\n{ptx}");
    }
    assert!(!ptx.contains("wgmma"));
}
