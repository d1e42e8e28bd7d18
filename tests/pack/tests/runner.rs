//! Tests the runner on packs whose programs are shell scripts.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use liblzma::write::XzEncoder;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Keeps its test running, in a child whose number it leaves in the file `hung`.
const HANG: &str = "sleep 600 & echo $! > ../hung; wait";

struct Pack(TempDir);

/// A test of the suite `suite` that notes its start and its end in the file `log`.
fn test(suite: &str, name: &str, script: &str) -> Value {
    let script = format!("echo +{name} >> ../log; {script}\necho -{name} >> ../log");
    json!({ "suite": suite, "name": name, "command": ["sh", "-c", script] })
}

fn with(mut test: Value, key: &str, value: impl Into<Value>) -> Value {
    test[key] = value.into();
    test
}

/// A script that ends once the test `name` has started.
fn after(name: &str) -> String {
    format!("until grep -qx +{name} ../log; do sleep 0.01; done")
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never came true");
        sleep(Duration::from_millis(10));
    }
}

impl Pack {
    fn new(tests: &[Value]) -> Self {
        Self::on("cuda", "sm_86", tests)
    }

    fn on(backend: &str, arch: &str, tests: &[Value]) -> Self {
        let pack = Self(TempDir::with_prefix("paquet d'été ").unwrap());
        let manifest = json!({ "id": "first", "revision": "abc", "tests": tests });
        fs::write(pack.0.path().join("manifest.json"), manifest.to_string()).unwrap();
        let device = json!({
            "name": "Card", "arch": arch, "count": 1, "cuda": (backend == "cuda").then_some([12, 4]),
            "free_bytes": 3_u64 << 30, "threads": 1 << 16,
        });
        let absent = "{ echo \"Error: no $WARPLIFT_DEVICE here\" >&2; exit 1; }";
        let script = format!("[ $WARPLIFT_DEVICE = {backend} ] || {absent}; echo '{device}'; cat");
        let script = format!("#!/bin/sh\n{script}\n");
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o755);
        header.set_size(script.len() as u64);
        let file = File::create(pack.0.path().join("programs.tar.xz")).unwrap();
        let mut archive = tar::Builder::new(XzEncoder::new(file, 0));
        archive.append_data(&mut header, "probe", script.as_bytes()).unwrap();
        pack
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_runner"));
        command.arg("--pack").arg(self.0.path()).args(args.split_whitespace());
        command.current_dir(&self.0).env_remove("WARPLIFT_DEVICE");
        command
    }

    /// Checks the exit status, and gives all that the runner printed.
    #[track_caller]
    fn run(&self, args: &str, status: i32) -> String {
        let ran = self.command(args).output().unwrap();
        let text = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
        assert_eq!(ran.status.code(), Some(status), "{text}");
        text
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap_or_default()
    }

    fn log(&self) -> String {
        Vec::from_iter(self.read("log").lines()).join(" ")
    }

    fn results(&self) -> Value {
        serde_json::from_str(&self.read("results/results.json")).unwrap_or_default()
    }

    fn verdicts(&self) -> String {
        let rows = self.results()["tests"].as_array().cloned().unwrap_or_default();
        let verdict = |row: &Value| format!("{}={}", row["name"], row["verdict"]).replace('"', "");
        Vec::from_iter(rows.iter().map(verdict)).join(" ")
    }

    #[track_caller]
    fn assert_hung_is_dead(&self) {
        let status = Path::new("/proc").join(self.read("hung").trim()).join("status");
        eventually(|| fs::read_to_string(&status).map_or(true, |text| text.contains("zombie")));
    }
}

#[test]
fn it_stops_at_the_deadline_and_resumes() {
    let slow = format!("[ -e ../hung ] || {{ {HANG}; }}");
    let pack = Pack::new(&[test("s", "a", ""), test("s", "b", &slow), test("s", "c", "")]);
    let start = Instant::now();
    assert!(pack.run("--deadline 3 -j1 --resume", 3).contains("2 not run"));
    assert!(start.elapsed() < Duration::from_secs(60));
    pack.assert_hung_is_dead();
    assert_eq!((&*pack.verdicts(), &pack.results()["remaining"]), ("a=passed", &json!(2)));

    assert!(pack.run("--resume -j1", 0).contains("3 passed, 0 failed"));
    assert_eq!(pack.log(), "+a -a +b +b -b +c -c");
    assert_eq!(pack.read("results/results.txt").matches("\nok ").count(), 3);
}

#[test]
fn no_result_is_lost_or_mixed_with_another_packs() {
    let pack = Pack::new(&[test("s", "a", "echo because; exit 1"), test("s", "b", "")]);
    pack.run("-j1", 1);
    pack.run("--resume", 1);
    assert!(pack.read("results/failures.log").contains("because"));
    let first = pack.read("results/results.json");

    let manifest = pack.read("manifest.json").replace("first", "second");
    fs::write(pack.0.path().join("manifest.json"), manifest).unwrap();
    assert!(pack.run("--resume", 2).contains("another pack's"));
    pack.run("b", 0);
    assert_eq!((pack.read("results/results-1.json"), &*pack.verdicts()), (first, "b=passed"));

    let elsewhere = pack.read("results/results.json").replace("Card", "Other");
    fs::write(pack.0.path().join("results/results.json"), elsewhere).unwrap();
    assert!(pack.run("--resume", 2).contains("from Other, and can't be resumed on Card"));
}

#[test]
fn it_survives_tests_that_hang_crash_or_say_nothing() {
    let pack = Pack::new(&[
        test("s", "hangs", &format!("echo so far; {HANG}")),
        test("s", "crashes", "printf 'bad \\377'; kill -SEGV $$"),
        test("s", "floods", "seq 100000; exit 7"),
        with(test("s", "silent", ""), "expected", "1 passed"),
        with(test("s", "lost", ""), "command", ["./absent"]),
        with(test("s", "fine", "echo 1 passed"), "expected", "1 passed"),
    ]);
    let table = pack.run("--timeout 2 -j1", 1);
    let verdicts =
        "hangs=timed_out crashes=failed floods=failed silent=failed lost=unexpected_skip";
    assert_eq!(pack.verdicts(), format!("{verdicts} fine=passed"));
    assert!(table.contains("SIGSEGV") && table.contains("did not print `1 passed`"), "{table}");
    pack.assert_hung_is_dead();
    let log = pack.read("results/failures.log");
    assert!(log.contains("so far") && log.contains("\n100000\n") && log.len() < 50_000);
}

#[test]
fn results_are_written_as_they_come_and_a_killed_run_resumes() {
    let slow = "[ -e ../hung ] || { echo $$ > ../hung; exec sleep 600; }";
    let pack = Pack::new(&[test("s", "a", ""), test("s", "b", slow)]);
    let mut runner = pack.command("").stdout(Stdio::null()).spawn().unwrap();
    eventually(|| pack.verdicts() == "a=passed" && pack.read("hung").ends_with('\n'));
    assert!(pack.read("results/results.txt").ends_with(" a\n"));
    assert!(pack.run("", 2).contains("another run is writing there"));
    runner.kill().and_then(|()| runner.wait()).unwrap();
    pack.assert_hung_is_dead();
    pack.run("--resume", 0);
    assert_eq!(pack.log(), "+a -a +b +b -b");
}

#[test]
fn a_skip_is_expected_only_if_the_machine_lacks_what_it_names() {
    let skips = |needs: &[&str], status| {
        let skip = |need: &&str| test("s", "t", &format!("echo 'skipped: this needs {need}' >&2"));
        let tests = Vec::from_iter(needs.iter().map(skip).chain([test("s", "fine", "")]));
        Pack::new(&tests).run("", status)
    };
    let lacked = ["sm_89", "sm_100", "sm_80a", "two GPUs", "cuBLAS", "a driver for CUDA 12.10"];
    assert!(skips(&["the plain simulator"], 0).contains("1 skipped, 0 skipped un"));
    assert!(skips(&lacked, 0).contains("1 passed, 0 failed, 0 timed out, 6 skipped, 0 skipped un"));
    let had = ["sm_80", "sm_86", "sm_86a", "a driver for CUDA 12.4", "the CUDA driver"];
    assert!(skips(&had, 1).contains("1 passed, 0 failed, 0 timed out, 0 skipped, 5 skipped un"));

    let pack = Pack::new(&[
        test("s", "vague", "echo 'skipped: this needs sm_90'; echo skipped the rest"),
        test("s", "broken", "echo 'skipped: this needs sm_90'; exit 1"),
        with(test("s", "new", "exit 1"), "needs", "a driver for CUDA 13.0"),
        with(test("s", "old", ""), "needs", "a driver for CUDA 12.0"),
    ]);
    pack.run("-j1", 1);
    assert_eq!(pack.verdicts(), "vague=unexpected_skip broken=failed new=skipped old=passed");
    assert!(pack.run("new", 1).contains("No test passed"));
}

#[test]
fn tests_run_together_but_never_beside_a_timed_one() {
    let figures = |speed| format!("sleep 0.1; echo figure: speed = {speed}; echo remark: $0");
    let pack = Pack::new(&[
        test("x", "a", &format!("{}; sleep 0.2", after("b"))),
        test("y", "b", &after("a")),
        with(test("bench", "t", &figures(2)), "timed", true),
        with(test("bench", "u", &figures(8)), "timed", true),
        test("z", "c", ""),
    ]);
    let table = pack.run("-j4 --tiny", 0);
    assert!(pack.log().ends_with(" +t -t +u -u +c -c"), "{}", pack.log());
    assert!(table.contains("t  (speed = 2.000; --tiny)") && table.contains("2 speeds is 4.000"));
    assert_eq!(pack.results()["tests"][3]["figures"], json!({ "speed": 8.0 }));
}

#[test]
fn no_more_tests_run_than_fit_in_the_gpus_memory() {
    let pack = Pack::new(&[test("x", "a", "sleep 0.1"), test("y", "b", "")]);
    pack.run("", 0);
    assert_eq!(pack.log(), "+a -a +b -b");
}

#[test]
fn each_module_is_compiled_once() {
    // As a driver does, it compiles what its cache lacks, and stores that only afterwards.
    let load = |module| {
        let cached = format!("\"$CUDA_CACHE_PATH/{module}\"");
        format!("[ -e {cached} ] || {{ sleep 0.1; echo {module} >> ../compiled; touch {cached}; }}")
    };
    let cache = "[ $CUDA_CACHE_MAXSIZE.$CUDA_CACHE_DISABLE = 4294967296.0 ] || exit 1";
    let tests = ["a1", "a2", "b1", "b2", "c1", "c2"].map(|name| {
        let script = [cache.into(), load("statics"), load(&name[..1])].join("\n");
        with(test("s", name, &script), "group", &name[..1])
    });
    let pack = Pack::new(&tests);
    assert!(pack.command("-j6").env("CUDA_CACHE_DISABLE", "1").output().unwrap().status.success());
    pack.run("-j6", 0);
    assert_eq!(pack.read("compiled").lines().count(), 4, "{}", pack.read("compiled"));
}

#[test]
fn suites_names_and_shards_choose_the_tests() {
    let grouped = |suite, name: &str| with(test(suite, name, ""), "group", &name[..1]);
    let pack = Pack::new(&[
        test("runner", "z", ""),
        grouped("run-release", "a1"),
        grouped("run-release", "b1"),
        grouped("run-release", "a2"),
        grouped("run-dev", "a3"),
    ]);
    let chosen = |args: &str| {
        let list = pack.run(&format!("--list {args}"), 0);
        Vec::from_iter(list.split_whitespace().skip(1).step_by(2)).join(" ")
    };
    assert_eq!(chosen("--suite run"), "a1 b1 a2 a3");
    assert_eq!(chosen("--suite run-dev --suite runner"), "z a3");
    assert_eq!(chosen("a z --skip 2"), "z a1 a3");
    assert_eq!([chosen("--shard 1/2"), chosen("--shard 2/2")], ["z b1", "a1 a2 a3"]);
    pack.run("--shard 1/2 -j1", 0);
    pack.run("--shard 2/2 -j1 --resume", 0);
    assert_eq!(pack.verdicts(), "z=passed b1=passed a1=passed a2=passed a3=passed");

    for (args, words) in [
        ("--suite ru", "the pack has run-dev, run-release, runner"),
        ("nothing", "no test has such a name"),
        ("--shard 0/2", "as in `2/3`"),
        ("--shard 3/2", "as in `2/3`"),
        ("--shard 5/9", "shard 5 is empty"),
        ("--deadline 10m", "a number of seconds"),
        ("--timeout 0", "a number of seconds"),
    ] {
        assert!(pack.run(args, 2).contains(words), "{args}");
    }
}

#[test]
fn amd_runs_what_has_its_code_and_the_simulator_nothing() {
    let portable = test("portable", "p", "[ $WARPLIFT_DEVICE = hip ] || exit 1");
    let tests = [test("run", "n", ""), with(portable, "amd", ["gfx942"])];
    let pack = Pack::on("hip", "gfx942", &tests);
    assert!(pack.run("", 0).contains("no code for gfx942: 1"));
    assert_eq!(pack.verdicts(), "p=passed");
    assert!(Pack::on("hip", "gfx1201", &tests).run("", 2).contains("pack --arch gfx1201"));

    let bare = Pack::on("sim", "sm_90", &tests);
    assert!(bare.run("", 2).ends_with("cuda: no cuda here\n  hip: no hip here\n"));
    let forced = bare.command("").env("WARPLIFT_DEVICE", "sim").output().unwrap();
    assert!(String::from_utf8_lossy(&forced.stderr).contains("only on `cuda` or `hip`"));
    assert_eq!(bare.log(), "");
}

#[test]
fn a_damaged_archive_is_refused_and_leaves_nothing_to_be_run() {
    let pack = Pack::new(&[test("suite", "first", "true")]);
    let file = pack.0.path().join("programs.tar.xz");
    let whole = fs::read(&file).unwrap();
    for len in [whole.len() / 2, whole.len() - 1] {
        fs::write(&file, &whole[..len]).unwrap();
        assert!(pack.run("", 2).contains("can't unpack `programs.tar.xz`"));
    }
    fs::write(&file, whole).unwrap();
    pack.run("", 0);
}
