//! The runtime's folders import each other in one direction.

use warplift_test_support::layers::assert_layered;
use warplift_test_support::root;

fn check(order: &str) {
    assert_layered(&root().join("crates/warplift-runtime/src"), &Vec::from_iter(order.split(' ')));
}

#[test]
fn imports_run_one_way() {
    check(
        "driver reports streams memory modules sys launch compat asynchronous failure append_queue autotune __private",
    );
}

#[test]
#[should_panic(expected = "memory/device_buffer.rs uses `crate::CudaStream`, of `streams`")]
fn a_name_that_the_root_exports_hides_no_import() {
    check(
        "driver reports memory streams modules sys launch compat asynchronous failure append_queue autotune __private",
    );
}
