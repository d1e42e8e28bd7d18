//! The compiler's stages import each other in one direction.

use warplift_test_support::layers::assert_layered;
use warplift_test_support::root;

#[test]
fn imports_run_one_way() {
    let basics =
        "traverse diagnostic llvm symbol data source target toolchain linking options program";
    let stages = "analysis lift lower optimise check emit helpers pipeline testing";
    let order = Vec::from_iter(basics.split(' ').chain(stages.split(' ')));
    assert_layered(&root().join("crates/warplift-compiler/src"), &order);
}
