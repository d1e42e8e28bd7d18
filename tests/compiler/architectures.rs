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
    let (stream, kernels) = (ctx.default_stream(), kernels::load(&ctx).unwrap());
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
