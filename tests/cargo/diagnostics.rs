//! The device compiler's messages reach the user as rustc's do.

use std::path::Path;

use serde_json::Value;
use warplift_test_support::{Run, command};

use crate::{assert_has, assert_lacks, compiled, output, package, program};

const NOT_FOR_A_GPU: &str = "x[0] + std::process::id()";

#[test]
fn an_error_is_clean_repeats_and_goes_when_mended() {
    let project = package("refused", NOT_FOR_A_GPU);
    for _ in 0..2 {
        let stderr = project.warplift("build").fails().stderr;
        assert_has(&stderr, "--> src/main.rs:10:");
        assert_has(
            &stderr,
            "could not compile `refused` (bin \"refused\") due to 1 previous error",
        );
        assert_lacks(&stderr, "linking with");
        assert_lacks(&stderr, "\x1b[");
    }
    let coloured = project.warplift("build --color always").fails().stderr;
    let location = coloured.lines().find(|line| line.contains("src/main.rs:10:"));
    assert_has(location.expect(&coloured), "\x1b[");

    let json = project.warplift("build --message-format json").fails().stdout;
    let messages = json.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let errors: Vec<Value> = messages.filter(|line| line["message"]["level"] == "error").collect();
    assert_eq!(errors.len(), 1, "{json}");
    assert_eq!(errors[0]["message"]["spans"][0]["line_start"], 10);
    assert_has(errors[0]["message"]["rendered"].as_str().unwrap(), "src/main.rs:10:");

    project.write("src/main.rs", program("x[0]"));
    assert_eq!(output(&project, "run"), "7");
}

#[test]
fn a_warning_is_shown_again_with_nothing_rebuilt() {
    let endless = "{ let mut n = x[0]; #[unroll] while n % 5 != 0 { n = n * 3 + 1; } n }";
    let project = package("warned", endless);
    for rebuilt in [true, false] {
        let stderr = project.warplift("build").succeeds().stderr;
        assert_eq!(compiled(&stderr).contains(&"warned"), rebuilt);
        assert_has(&stderr, "is not unrolled");
        assert_has(&stderr, "generated 1 warning");
    }
}

#[test]
fn a_crash_is_our_bug_and_keeps_the_bitcode() {
    let project = package("crashing", "x[0]");
    project.write(
        "crash.c",
        r#"#include <stdlib.h>
        #include <string.h>
        extern char *program_invocation_name;
        __attribute__((constructor)) static void crash(void) {
            if (!strcmp(program_invocation_name, "warplift-compiler")) abort();
        }"#,
    );
    let mut cc = command("cc");
    cc.current_dir(&project.folder)
        .args(["-shared", "-fPIC", "crash.c", "-o", "crash.so"])
        .succeeds();

    let mut build = project.warplift("build");
    let stderr = build.env("LD_PRELOAD", project.folder.join("crash.so")).fails().stderr;
    assert_has(&stderr, "error: the device compiler crashed (signal: 6");
    assert_has(&stderr, "a bug in Warplift");
    assert_lacks(&stderr, "linking with");
    let kept = stderr.split_once("is kept in `").and_then(|(_, rest)| rest.split('`').next());
    assert!(Path::new(kept.unwrap()).join("bitcode").read_dir().unwrap().next().is_some());
}

#[test]
fn a_plain_build_links_and_says_what_to_run() {
    let project = package("plain-build", "x[0]");
    assert_has(&project.cargo("run").on_test_driver().fails().stderr, "`cargo warplift run`");
    // The plain build's artifacts must not pass for ours.
    assert_eq!(output(&project, "run --profile dev"), "7");
}
