//! A kernel's PTX does not change when other kernels come, go or move.

use std::collections::HashMap;

use regex::{Captures, Regex};
use warplift_test_support::Project;

use crate::module::functions;

const HELPERS: &str = r#"
use warplift::prelude::*;
static TILE: SharedCells<u32, 64> = SharedCells::UNINIT;
static mut TOTAL: u32 = 3;
const TABLE: [u32; 5] = [3, 1, 4, 1, 5];
#[inline(never)]
fn helper(values: &[u32], i: usize) -> u32 { values[i] + TABLE[i] }
fn pick(i: u32) -> u32 { match i { 0 => 7, 1 => 9, 2 => 40, 3 => 1, 4 => 8, _ => 100 / i } }
fn main() {}
"#;

const SUBJECT: &str = r#"
#[kernel]
fn subject(input: &[u32], mut out: DisjointSlice<u32>) {
    let i = thread::index_1d().get();
    TILE.set(i, helper(input, 2) + pick(input[i]));
    sync_threads();
    let mut local = [0; 9];
    local[i] = unsafe { TOTAL };
    assert!(input.len() > 3, "only {} in {:?}", input.len(), "subject");
    let twice: fn(u32) -> u32 = std::hint::black_box(|x| 2 * x);
    *out.get_mut(thread::index_1d()).unwrap() = twice(TILE.get(0)) + local[input[0] as usize];
}
"#;

const OTHERS: &str = r#"
#[kernel]
fn another(input: &[u32], mut out: DisjointSlice<u32>) {
    static OWN: SharedCells<u32, 8> = SharedCells::UNINIT;
    let i = thread::index_1d().get();
    OWN.set(i, TILE.get(i) + helper(input, i) + pick(input[1]) + [9, 8, 7][i]);
    unsafe { TOTAL = std::hint::black_box(pick as fn(u32) -> u32)(OWN.get(1)) };
    assert_eq!(input[2], 4, "another");
    *out.get_mut(thread::index_1d()).expect("a place") = TABLE[i];
}
"#;

/// Numbers a function's labels in the order in which they appear.
fn relabel(text: &str) -> String {
    let mut numbers = HashMap::new();
    let number = |label: &Captures<'_>| {
        let next = numbers.len();
        format!("$L{}", numbers.entry(label[0].to_owned()).or_insert(next))
    };
    Regex::new(r"\$L__BB_\d+").unwrap().replace_all(text, number).into_owned()
}

#[test]
fn other_kernels_leave_a_kernel_as_it_was() {
    let project = Project::new("compiler-stability", "");
    for profile in ["dev", "release"] {
        let build = |parts: &[&str]| {
            project.write("src/main.rs", parts.concat()).ptx(&format!("--profile {profile}"))
        };
        let alone = build(&[HELPERS, SUBJECT]);
        let before = build(&[OTHERS, HELPERS, SUBJECT]);
        assert_eq!(before, build(&[SUBJECT, "\n\n", HELPERS, OTHERS]), "in {profile}");
        let among_others = functions(&before);
        assert!(among_others.contains_key("subject") && among_others.contains_key("another"));
        for (name, text) in functions(&alone) {
            assert_eq!(relabel(text), relabel(among_others[name]), "`{name}` in {profile}");
        }
    }
}
