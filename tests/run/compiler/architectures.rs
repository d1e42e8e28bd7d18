//! A kernel that needs a newer GPU keeps no other from running on an older one.

use warplift::*;

use crate::harness::{check_threads, line, stream};

#[test]
fn a_newer_operation_runs_where_the_device_has_it() {
    // `redux.sync` came with sm_80.
    let sum = |i| warp::redux_sync_add(u32::MAX, i);
    if stream().context().compute_capability().unwrap() < (8, 0) {
        let error = crate::harness::try_threads(line(1, 32, 0), sum).unwrap_err().to_string();
        assert!(error.contains("redux_sync_add") && error.contains("sm_80"), "{error}");
    } else {
        check_threads(line(1, 32, 0), sum, |_| 496);
    }
}
