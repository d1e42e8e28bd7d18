//! In machine code, a kernel that takes a struct of views touches memory as one that takes slices does.

use std::collections::BTreeMap;

use warplift_test_support::{Project, Run, nvidia};

const KERNELS: [&str; 5] = ["indexed", "gathered", "iterated", "searched", "copied"];

/// How often each access to memory comes, other than to parameters.
fn accesses(opcodes: &[String]) -> BTreeMap<&str, usize> {
    let is_access = |opcode: &&String| {
        ["LD", "ST", "ATOM", "RED"].iter().any(|start| opcode.starts_with(start))
            && !opcode.starts_with("LDC")
    };
    let mut counts = BTreeMap::new();
    opcodes.iter().filter(is_access).for_each(|opcode| *counts.entry(&**opcode).or_default() += 1);
    counts
}

#[test]
fn a_struct_of_views_has_the_memory_instructions_of_slices() {
    let project = Project::new("compiler-views", "");
    project.write("src/main.rs", include_str!("programs/views.rs"));
    let mut differences = Vec::new();
    for profile in ["release", "dev"] {
        let ptx = project.warplift(&format!("inspect --profile {profile}")).succeeds().stdout;
        let cubin = nvidia::ptxas(&ptx, "sm_90");
        for kernel in KERNELS {
            let opcodes =
                ["slices", "views"].map(|kind| cubin.opcodes(&format!("{kind}_{kernel}")));
            let [slices, views] = opcodes.each_ref().map(|opcodes| accesses(opcodes));
            let lens = opcodes.each_ref().map(Vec::len);
            println!("{profile} {kernel}: {views:?}, of {lens:?} instructions");
            if views != slices {
                differences.push(format!("{kernel} in {profile}: {views:?}, and not {slices:?}"));
            }
            assert!(views.keys().any(|opcode| opcode.ends_with(".CONSTANT")), "{kernel}");
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}
