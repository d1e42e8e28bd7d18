//! In machine code, shaped kernels do not divide, and a struct of outputs touches memory as slices do.

use warplift_test_support::{Project, Run, nvidia};

/// The machine has no integer division: `ptxas` starts one from a float's reciprocal.
fn divides(opcodes: &[String]) -> bool {
    opcodes.iter().any(|opcode| opcode.starts_with("MUFU.RCP"))
}

/// The accesses to buffers, in order of name. A panic's report has none of these kinds.
fn accesses(opcodes: &[String]) -> Vec<&String> {
    let is_access = |opcode: &&String| {
        ["LDG", "STG"].iter().any(|start| opcode.starts_with(start)) && !opcode.contains("STRONG")
    };
    let mut accesses = Vec::from_iter(opcodes.iter().filter(is_access));
    accesses.sort();
    accesses
}

#[test]
fn shaped_kernels_have_no_division_and_no_stray_access() {
    let project = Project::new("compiler-shapes", "");
    project.write("src/main.rs", include_str!("programs/shapes.rs"));
    let [release, dev] = ["release", "dev"].map(|profile| {
        let ptx = project.warplift(&format!("inspect --profile {profile}")).succeeds().stdout;
        assert!(!ptx.contains(".local"), "an array of axes is on the stack in {profile}");
        nvidia::ptxas(&ptx, "sm_90")
    });
    for cubin in [&release, &dev] {
        for kernel in ["shaped_stencil", "block_tiles", "warp_rows"] {
            assert!(!divides(&cubin.opcodes(kernel)), "{kernel}");
        }
        assert!(divides(&cubin.opcodes("flat_stencil")), "this test can't see a division");
    }
    for twins in [["shaped_stencil", "flat_stencil"], ["struct_step", "slices_step"]] {
        let [ours, flat] = twins.map(|kernel| release.opcodes(kernel));
        assert_eq!(accesses(&ours), accesses(&flat), "{twins:?}");
    }
}
