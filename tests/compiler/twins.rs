//! In sm_90 machine code, the classic kernels touch memory as their CUDA C++ twins do.

use std::collections::BTreeSet;

use warplift_test_support::{nvidia, root};

use crate::module::{RELEASE, functions};

/// Each twin's name, and how ours begins.
const PAIRS: [(&str, &str); 6] = [
    ("vector_add", "basic_add"),
    ("map", "basic_map_TID_"),
    ("scale4", "basic_scale4"),
    ("block_reduce", "basic_reduce"),
    ("histogram", "basic_histogram"),
    ("tiled_matmul", "basic_matmul"),
];

/// The kinds of access and of arithmetic in a kernel's own code, without the panic report's.
fn kinds(opcodes: &[String]) -> BTreeSet<String> {
    // Functions follow the entry, whose last instruction before them branches to itself or exits.
    let end = opcodes.iter().position(|opcode| opcode.starts_with("RET")).unwrap_or(opcodes.len());
    let end = opcodes[..end].iter().rposition(|opcode| opcode == "EXIT").expect("an entry exits");
    let kind = |opcode: &String| {
        let mut parts = opcode.split('.');
        let name = parts.next()?;
        let telling = |part: &&str| ["CONSTANT", "U8", "U16", "64", "128"].contains(part);
        let accesses = [
            "LDG", "STG", "LDS", "STS", "LDL", "STL", "LD", "ST", "ATOMS", "ATOMG", "ATOM", "REDG",
            "FFMA",
        ];
        accesses
            .contains(&name)
            .then(|| [name].into_iter().chain(parts.filter(telling)).collect::<Vec<_>>().join("."))
    };
    // A path to a panic may begin by reading the link to the report.
    let is_link = |opcode: &&String| opcode.starts_with("LDG") && opcode.ends_with(".STRONG.SYS");
    opcodes[..end].iter().filter(|opcode| !is_link(opcode)).filter_map(kind).collect()
}

#[test]
fn same_kinds_of_access_and_no_local_memory() {
    let all = functions(&RELEASE);
    let ours = PAIRS.map(|(_, start)| *all.keys().find(|name| name.starts_with(start)).unwrap());
    let cubin = nvidia::ptxas_entries(&RELEASE, "sm_90", &ours);
    let frames: Vec<_> = cubin.log.lines().filter(|line| line.contains("stack frame")).collect();
    assert!(
        !frames.is_empty() && frames.iter().all(|frame| frame.trim().starts_with("0 bytes")),
        "{}",
        cubin.log
    );
    for ((twin, _), ours) in PAIRS.into_iter().zip(ours) {
        let ptx =
            nvidia::nvcc_ptx(&root().join(format!("tests/twins/{twin}.cu")), "sm_90", &["-O3"]);
        let theirs = kinds(&nvidia::ptxas(&ptx, "sm_90").opcodes(twin));
        assert_eq!(kinds(&cubin.opcodes(ours)), theirs, "{twin}");
    }
}
