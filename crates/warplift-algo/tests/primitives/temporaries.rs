//! A repeated call takes its temporaries from the pool, since any other allocation may block.

use std::process::Command;

use super::*;

/// Makes the test driver name each call, and each reason to block, on stderr.
const TRACE: (&str, &str) = ("WARPLIFT_TEST_DRIVER", "trace");

#[test]
fn a_repeated_call_allocates_nothing_outside_the_pool() {
    if std::env::var(TRACE.0).as_deref() != Ok(TRACE.1) {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let test = "temporaries::a_repeated_call_allocates_nothing_outside_the_pool";
        let ran =
            child.args(["--exact", test, "--nocapture"]).env(TRACE.0, TRACE.1).output().unwrap();
        let trace = String::from_utf8(ran.stderr).unwrap();
        let second = trace.split("calls begin").nth(2).unwrap().split("calls end").next().unwrap();
        return assert!(ran.status.success() && !second.contains("outside the pool"), "{trace}");
    }
    let mut gpu = Fixture::new();
    let (input, mut order) = (gpu.upload(&[1_u32, 2, 3]), gpu.upload(&[0_u8, 1, 2]));
    let mut keys = gpu.upload(&[5_i8, -5, 0]);
    for _ in 0..2 {
        eprintln!("calls begin");
        assert_eq!(gpu.primitives.reduce(&gpu.stream, &input, 0, u32::wrapping_add).unwrap(), 6);
        gpu.primitives.sort_pairs(&gpu.stream, &mut keys, &mut order).unwrap();
        gpu.assert_holds(&keys, &[-5, 0, 5], "keys");
        gpu.assert_holds(&order, &[1, 2, 0], "values");
        eprintln!("calls end");
    }
}
