//! One test whose kernel panics does not fail the others.

use warplift_test_support::{Project, Run};

use crate::{answering, assert_has, assert_lacks};

const TESTS: &str = r#"
#[cuda_module]
mod failing {
    use super::*;

    #[kernel]
    pub fn overrun(x: &[u32]) {
        assert!(x[5] > 0);
    }
}

#[cfg(test)]
fn overrun() {
    let ctx = CudaContext::new(0).unwrap();
    let stream = ctx.default_stream();
    let module = failing::LoadedModule::new(&ctx).unwrap();
    let x = DeviceBuffer::from_host(&stream, &[7]).unwrap();
    module.overrun_checked(&stream, LaunchConfig::for_num_elems(1), &x).unwrap();
    stream.synchronize().unwrap();
}

#[test] fn a_fails() { overrun() }
#[test] #[should_panic(expected = "index out of bounds")] fn b_panics() { overrun() }
#[test] fn c_passes() { println!("said in passing"); assert_eq!(answer(), 7) }
#[test] #[ignore = "slow"] fn d_ignored() { assert_eq!(answer(), 7) }
"#;

fn project(name: &str) -> Project {
    let project = Project::new(name, "[features]\nsim = [\"warplift/sim\"]");
    project.write("src/lib.rs", answering("x[0]") + TESTS);
    project
}

#[track_caller]
fn assert_only_one_failed(stdout: &str) {
    assert_has(stdout, "running 4 tests");
    assert_has(stdout, "test a_fails ... FAILED");
    assert_has(stdout, "test b_panics - should panic ... ok");
    assert_has(stdout, "test c_passes ... ok");
    assert_has(stdout, "test d_ignored ... ignored, slow");
    assert_has(stdout, "the len is 1 but the index is 5");
    assert_has(
        stdout,
        "test result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured; 0 filtered",
    );
    assert_lacks(stdout, "said in passing");
}

#[test]
fn on_the_simulator() {
    let mut test = project("isolated-sim").simulated("test --lib -F sim -- --test-threads 1");
    assert_only_one_failed(&test.fails().stdout);
}

#[test]
fn on_the_driver_with_libtests_options() {
    let project = project("isolated-driver");
    let test = |args: &str| project.warplift(&format!("test --lib {args}")).on_test_driver().ran();
    let all = test("-- --test-threads 1");
    assert_eq!(all.status.code(), Some(101), "{}", all.stderr);
    assert_only_one_failed(&all.stdout);

    for (args, summary) in [
        ("passes", "1 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out"),
        ("-- --skip fails", "2 passed; 0 failed; 1 ignored; 0 measured; 1 filtered out"),
        ("-- --ignored", "1 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out"),
        ("-- --exact passes", "0 passed; 0 failed; 0 ignored; 0 measured; 4 filtered out"),
        ("c_ -- --nocapture", "running 1 test\nsaid in passing\ntest c_passes ... ok\n"),
        ("c_ -- --show-output", "---- c_passes stdout ----\nsaid in passing\n"),
        ("-- --list", "4 tests, 0 benchmarks"),
    ] {
        let ran = test(args);
        assert!(ran.status.success(), "{args}: {}", ran.stdout);
        assert_has(&ran.stdout, summary);
    }

    // A driver that is merely found, and not asked for, is as easily poisoned.
    let mut found = project.warplift("test --lib -- --test-threads 1");
    assert_only_one_failed(&found.on_test_driver().env_remove("WARPLIFT_DEVICE").fails().stdout);
}
