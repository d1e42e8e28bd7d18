//! Checks what the device library compiles to on sm_90. With `--nocapture`, it prints the counts.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};
use std::path::Path;
use std::sync::LazyLock;

use warplift_test_support::nvidia::{self, Cubin};
use warplift_test_support::{Project, Run};

/// Its own dependency on `libm` turns on that crate's x86 assembly, as many crates do.
static PROJECT: LazyLock<Project> = LazyLock::new(|| {
    let project =
        Project::new("device-library", "libm = { version = \"0.2\", features = [\"arch\"] }");
    project.write("src/main.rs", include_str!("kernels.rs"));
    project
});

static PTX: LazyLock<String> = LazyLock::new(|| PROJECT.ptx("--arch sm_90"));
static OURS: LazyLock<Cubin> = LazyLock::new(|| nvidia::ptxas(&PTX, "sm_90"));

/// How many instructions lie on the usual path through a kernel, predicated ones included. That is
/// the shortest of the paths with the most multiply-adds, since an early exit skips some.
fn usual_path(cubin: &Cubin, entry: &str) -> usize {
    const INSTRUCTION_BYTES: usize = 16;
    let code = cubin.sass(entry);
    let mut queue = VecDeque::from([(0, 0, 1)]);
    let mut seen = HashSet::new();
    let mut exits = Vec::new();
    while let Some((at, fused, count)) = queue.pop_front() {
        let text = &code[at];
        let fused = fused + usize::from(text.contains("FFMA"));
        assert!(fused <= code.len(), "`{entry}` multiplies in a loop");
        if text.ends_with("EXIT") {
            exits.push((Reverse(fused), count));
        }
        let jump = text.rsplit_once("0x").filter(|_| text.contains("BRA"));
        let jump = jump.map(|(_, to)| usize::from_str_radix(to, 16).unwrap() / INSTRUCTION_BYTES);
        let leaves = ["BRA 0x", "CALL", "EXIT"].iter().any(|start| text.starts_with(start));
        let next = jump.into_iter().chain((!leaves).then_some(at + 1));
        queue.extend(next.filter(|&to| seen.insert((to, fused))).map(|to| (to, fused, count + 1)));
    }
    exits.into_iter().min().expect("the kernel never exits").1
}

fn count(entry: &str, opcode: &str) -> usize {
    OURS.opcodes(entry).iter().filter(|found| found.starts_with(opcode)).count()
}

#[test]
fn tuned_functions_take_at_most_a_quarter_more_instructions_than_nvccs() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compiled/maths.cu");
    let twins = nvidia::ptxas(&nvidia::nvcc_ptx(&source, "sm_90", &[]), "sm_90");
    for name in ["exp", "exp2", "ln", "log2", "sin", "cos", "tanh", "powf"] {
        let ours = usual_path(&OURS, name) - usual_path(&OURS, "copy");
        let theirs = usual_path(&twins, &format!("twin_{name}")) - usual_path(&twins, "twin_copy");
        println!("{name}: {ours} instructions, and nvcc's has {theirs}");
        assert!(4 * ours <= 5 * theirs, "{:#?}", OURS.sass(name));
    }
}

#[test]
fn no_kernel_has_a_stack_frame() {
    let frames: Vec<_> = OURS.log.lines().filter(|line| line.contains("stack frame")).collect();
    assert!(frames.len() > 12, "{}", OURS.log);
    assert!(frames.iter().all(|line| line.trim().starts_with("0 bytes")), "{}", OURS.log);
}

#[test]
fn constant_powers_and_exact_functions_are_single_instructions() {
    assert_eq!((count("squares", "FMUL"), count("squares", "MUFU")), (2, 0));
    assert_eq!(count("exact_from_libm", "FRND.FLOOR"), 1);
    assert!(count("exact_from_libm", "MUFU.RSQ") > 0);
}

#[test]
fn safe_shared_memory_costs_nothing() {
    assert_eq!(OURS.opcodes("safe_shared"), OURS.opcodes("raw_shared"));
    assert_eq!(count("safe_shared", "LDS.128"), 2);
}

#[test]
fn a_contract_removes_the_check_of_unused_axes() {
    let body = PTX.split(".entry ").find(|entry| entry.starts_with("contracted(")).unwrap();
    let body = body.split("\n}").next().unwrap();
    assert!(
        body.contains("%ctaid.x") && !body.contains("%nctaid") && !body.contains("%ntid"),
        "{body}"
    );
}

#[test]
fn the_warp_operations_of_recent_gpus_work() {
    LazyLock::force(&PTX);
    PROJECT.warplift("run --arch sm_90").on_test_driver().succeeds();
}
