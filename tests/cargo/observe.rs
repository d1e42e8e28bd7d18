//! `sanitize` and `profile`, mostly on the one program in `tests/planted`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::Value;
use warplift_test_support::{Project, Run, nvidia, path_with, root, warplift};

use crate::{answering, assert_has, package, script};

/// `cargo warplift OPTIONS` on that program, which is given `mode`.
fn on_planted(options: &str, mode: &str) -> Command {
    let mut command = warplift();
    command.args(options.split(' ')).args(["-p", "warplift-planted", "--arch", "sm_90a", "--"]);
    command.args(mode.split(' ')).env("CARGO_TERM_COLOR", "never").env_remove("WARPLIFT_SIM_ARCH");
    command
}

fn report(options: &str, mode: &str, code: i32) -> Value {
    let ran = on_planted(&format!("{options} --json"), mode).ran();
    assert_eq!(ran.status.code(), Some(code), "{}\n{}", ran.stdout, ran.stderr);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(report["version"], 1);
    report
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().unwrap().iter()
}

/// A kind of finding, and its lines.
type Finding = (String, BTreeSet<String>);

fn findings(report: &Value) -> BTreeSet<Finding> {
    let line = |site: &Value| {
        let place = &site["trace"][0];
        format!("{}:{}", place["file"].as_str().unwrap(), place["line"])
    };
    let finding = |finding: &Value| {
        (finding["kind"].as_str().unwrap().into(), items(&finding["sites"]).map(line).collect())
    };
    items(&report["findings"]).map(finding).collect()
}

/// What the comments in the cases say must be found.
fn planted() -> BTreeSet<Finding> {
    let mut cases = Vec::<Finding>::new();
    for name in ["memory", "races", "waits"] {
        let path = format!("tests/planted/src/{name}.rs");
        for (number, line) in (1..).zip(fs::read_to_string(root().join(&path)).unwrap().lines()) {
            cases.extend(line.contains("cases.run").then(Finding::default));
            let kind = line.split_once("//~ ").map(|(_, kind)| kind);
            if kind.is_some() || line.ends_with("//^") {
                let case = cases.last_mut().unwrap();
                case.0 += kind.unwrap_or_default();
                case.1.insert(format!("{path}:{number}"));
            }
        }
    }
    cases.into_iter().filter(|case| !case.0.is_empty()).collect()
}

#[test]
fn each_planted_bug_is_found_at_its_lines_and_nothing_else_is() {
    let report = report("sanitize", "bugs", 86);
    let expected = planted();
    let found = findings(&report);
    let [missed, extra] = [&expected - &found, &found - &expected];
    assert!(missed.is_empty() && extra.is_empty(), "missed {missed:#?}\nand found {extra:#?}");
    assert!(expected.len() >= 60, "only {} cases", expected.len());
    let names: BTreeSet<_> = items(&report["findings"])
        .filter_map(|finding| finding["memory"]["name"].as_str())
        .collect();
    assert_eq!(names, ["CELLS", "NEXT", "TABLE", "TILE", "data", "gone"].into());
}

#[test]
fn the_mended_twins_are_clean_in_every_schedule() {
    let report = report("sanitize --seeds 4", "mended", 0);
    assert_eq!(findings(&report), BTreeSet::new());
    assert!(report["launches"].as_u64().unwrap() >= 4 * planted().len() as u64);
}

#[test]
fn seeds_find_a_race_that_needs_another_order_and_replay_it() {
    on_planted("sanitize", "scheduled").succeeds();
    let explored = &report("sanitize --seeds 4", "scheduled", 86)["findings"][0];
    let seed = &explored["seed"];
    let replayed = report(&format!("sanitize --seed {seed} --tool racecheck"), "scheduled", 86);
    assert_eq!(replayed["findings"][0]["sites"], explored["sites"]);
    let shown = on_planted(&format!("sanitize --seed {seed}"), "scheduled").fails().stderr;
    for part in [
        "error[race]: data race between blocks",
        "*cx.data = 1;",
        "earlier write: block (",
        "`data`",
    ] {
        assert!(shown.contains(part), "no {part:?} in {shown}");
    }
    on_planted(&format!("sanitize --seed {seed} --tool memcheck,initcheck"), "scheduled")
        .succeeds();
}

#[test]
fn both_watch_a_packages_tests() {
    let project = Project::new("watched", "[features]\nsim = [\"warplift/sim\"]");
    let unwritten =
        "{ static CELL: SharedCells<u32, 1> = SharedCells::UNINIT; CELL.get(0) ^ x[0] }";
    project.write("src/lib.rs", answering(unwritten) + "#[test] fn launches() { answer(); }");
    let unasked = project.simulated("test --lib -F sim").fails();
    assert_has(&unasked.stdout, "that no thread has written decides an output");
    assert_has(
        unasked.stdout.split_once("read at ").expect("the read has a line").1,
        "src/lib.rs:10:",
    );
    let ran = project.simulated("sanitize test --lib -F sim").ran();
    assert_eq!(ran.status.code(), Some(86), "{}", ran.stderr);
    assert_has(&ran.stdout, "1 passed");
    assert_has(&ran.stderr, "uninitialised memory decides an output\n  --> src/lib.rs:10:");
    let profiled = project.simulated("profile --lib -F sim").succeeds();
    assert_has(&profiled.stderr, "watched::kernels::compute");
    let idle = project.simulated("sanitize --lib -F sim -- --list").fails();
    assert_has(&idle.stderr, "no kernel ran");
}

#[test]
fn on_a_gpu_the_program_runs_under_nvidias_sanitizer() {
    let project = package("on-gpu", "x[0]");
    let body = "echo \"$1 $2 $3 $4 $6\"; shift 4; \"$@\"; exit 86";
    let stand_in = script(&project, "bin/compute-sanitizer", body);
    let path = path_with(stand_in.parent().unwrap());
    let mut sanitize = project.warplift("sanitize --gpu --tool racecheck --profile dev -- word");
    let ran = sanitize.env("PATH", path).on_test_driver().env_remove("WARPLIFT_DEVICE").ran();
    assert_eq!(ran.stdout, "--tool racecheck --error-exitcode 86 word\n7", "{}", ran.stderr);
    assert_eq!(ran.status.code(), Some(86));
}

#[test]
fn names_a_bad_option() {
    for (options, complaint) in [
        ("sanitize --tool leakcheck", "invalid value 'leakcheck' for '--tool"),
        ("sanitize --seeds 0", "invalid value '0' for '--seeds"),
        ("sanitize --gpu --json", "'--gpu' cannot be used with '--json'"),
        ("sanitize --gpu --tool memcheck,racecheck", "one tool at a time"),
        ("profile --sample half", "invalid value 'half' for '--sample"),
    ] {
        assert!(on_planted(options, "bugs").fails().stderr.contains(complaint), "{options}");
    }
}

#[test]
fn transposes_have_the_counts_that_paper_gives() {
    // A matrix of 128 by 128 is 512 warps, each of whose rows of 32 floats is 4 sectors.
    const WARPS: u64 = 512;
    for options in ["profile", "profile --sample 4"] {
        let report = report(options, "counted 128", 0);
        let counts = |kernel: &str, names: [&str; 3]| {
            let is_named = |row: &&Value| row["kernel"].as_str().unwrap().contains(kernel);
            let counts = &items(&report["kernels"]).find(is_named).unwrap()["counts"];
            names.map(|name| counts[name].as_u64().unwrap())
        };
        let memory = ["sectors", "needed_sectors", "bank_conflicts"];
        assert_eq!(counts("naive", memory), [(32 + 4) * WARPS, 8 * WARPS, 0]);
        assert_eq!(counts("<32>", memory), [8 * WARPS, 8 * WARPS, 31 * WARPS]);
        assert_eq!(counts("<33>", memory), [8 * WARPS, 8 * WARPS, 0]);
        // The host has made the one check.
        assert_eq!(counts("<33>", ["shared_accesses", "checks", "atomics"]), [2 * WARPS, 0, 0]);
        // Eight lanes of each warp store 16 bytes and load 4, and make one multiply-add.
        let lanes = 8 * WARPS;
        assert_eq!(
            counts("assorted", ["local_bytes", "atomics", "flops"]),
            [20 * lanes, lanes, 2 * lanes]
        );
        let kinds: Vec<_> =
            items(&report["findings"]).map(|finding| finding["kind"].as_str().unwrap()).collect();
        assert_eq!((kinds.len(), &kinds[..2]), (3, &["bank-conflicts", "uncoalesced"][..]));
    }
}

#[test]
fn a_small_grid_of_products_is_compared_with_the_peak_and_its_one_store_does_not_diverge() {
    let report = report("profile --sample 2", "products", 0);
    let kernel = &report["kernels"][0];
    assert_eq!(kernel["tensor"]["operations"]["bf16"], 14 * 4 * 100 * (2 * 16 * 8 * 16));
    let peak = &kernel["tensor"]["peak"];
    assert_eq!(peak["card"], "H100 SXM");
    assert!((peak["grid_allows"].as_f64().unwrap() - 14.0 / 132.0).abs() < 1e-9, "{peak}");
    let messages = Vec::from_iter(items(&report["findings"]).map(|finding| &finding["message"]));
    assert_eq!(messages, ["a grid of 14 blocks on 132 multiprocessors leaves 89% of the GPU idle"]);
}

#[test]
fn the_page_keeps_source_as_text_and_has_registers_from_ptxas() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("café.html");
    let mut command = on_planted(&format!("profile --html {}", page.display()), "counted 64");
    let shown = command.env("PATH", path_with(&nvidia::toolkit().join("bin"))).succeeds().stderr;
    for part in ["registers, 100% occupancy", "warning[uncoalesced]", "not times on a GPU"] {
        assert!(shown.contains(part), "no {part:?} in {shown}");
    }
    let page = fs::read_to_string(page).unwrap();
    assert!(
        page.contains("&#60;script&#62;") && !page.contains("<script") && page.contains("<circle")
    );
}

const LOOK_UP: &str = r#"use warplift::prelude::*;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn look_up(bytes: &[u8], table: &[u32], mut out: DisjointSlice<u32>) {
        if let Some((i, out)) = out.mine() {
            *out = table[usize::from(bytes[i])];
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let stream = CudaContext::new(0)?.default_stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let bytes = DeviceBuffer::<u8>::zeroed(&stream, 32)?;
    let mut out = DeviceBuffer::<u32>::zeroed(&stream, 32)?;
    for len in [256, 256, 255] {
        let table = DeviceBuffer::<u32>::zeroed(&stream, len)?;
        module.look_up_checked(&stream, LaunchConfig::for_num_elems(32), &bytes, &table, &mut out)?;
    }
    Ok(stream.synchronize()?)
}
"#;

#[test]
fn inspect_prints_each_variant_and_profile_says_which_ran_and_why() {
    let project = Project::new("variants", "[features]\nsim = [\"warplift/sim\"]");
    project.write("src/main.rs", LOOK_UP);
    for args in ["inspect -F sim", "inspect -F sim --kernel look_up"] {
        let ptx = project.simulated(args).succeeds().stdout;
        for entry in ["look_up", "look_up_v1", "look_up_v2"] {
            assert_has(&ptx, &format!(".entry {entry}("));
        }
        assert_has(&ptx, "// look_up_v2 runs in place of look_up if:\n");
        assert_has(&ptx, "//     out.len() <= bytes.len()\n");
    }
    let table = project.simulated("profile -F sim").succeeds().stderr;
    assert_has(&table, ", as `look_up_v1`");
    let why =
        "In 1 launch, `look_up_v2` ran in place of `look_up_v1`, which needs `256 <= table.len()`.";
    assert_has(&table, why);
    let report = project.simulated("profile --json -F sim").succeeds().stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    let ran = |entry: &str| items(&report["kernels"]).find(|own| own["entry"] == entry).unwrap();
    assert_eq!(ran("look_up_v1")["launches"], 2);
    assert_eq!(["look_up_v1", "look_up_v2"].map(|entry| &ran(entry)["counts"]["checks"]), [0, 1]);
    assert_has(ran("look_up_v1")["condition"].as_str().unwrap(), "256 <= table.len()");
    assert_eq!(ran("look_up_v2")["passed_over"][0]["needs"], "256 <= table.len()");
}
