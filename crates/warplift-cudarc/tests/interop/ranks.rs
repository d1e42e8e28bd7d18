//! The examples that use NCCL, with a rank for each GPU.

#[path = "../../examples/all_reduce.rs"]
mod all_reduce;
#[path = "../../examples/poisson_ranks.rs"]
#[expect(dead_code, reason = "the tests stand in for its `main`")]
mod poisson_ranks;

use std::env;
use std::net::TcpListener;
use std::process::Command;

use warplift::CudaContext;

use crate::{has_cuda, needs};

fn has_nccl() -> Option<()> {
    has_cuda()?;
    // SAFETY: a library of that name is trusted to be NCCL.
    needs("NCCL", unsafe { cudarc::nccl::sys::is_culib_present() })
}

#[test]
fn all_reduce_between_threads() {
    let Some(()) = has_nccl() else { return };
    all_reduce::main().unwrap();
}

#[test]
fn poisson_in_threads() {
    let Some(()) = has_nccl() else { return };
    poisson_ranks::in_threads().unwrap();
}

/// Each rank is this test again, with its place in a variable.
#[test]
fn poisson_in_processes() {
    const PLACE: &str = "POISSON_RANK_AND_ADDRESS";
    let Some(()) = has_nccl() else { return };
    // Three do not divide the cube evenly.
    let ranks = CudaContext::device_count().unwrap().min(3);
    if let Ok(place) = env::var(PLACE) {
        let (rank, address) = place.split_once(' ').unwrap();
        let rank = rank.parse().unwrap();
        return poisson_ranks::as_process(rank, ranks, rank, address).unwrap();
    }
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let start = |rank| {
        let mut test = Command::new(env::current_exe().unwrap());
        test.args(["--exact", "ranks::poisson_in_processes", "--nocapture"]);
        test.env(PLACE, format!("{rank} {address}")).stdout(std::process::Stdio::piped());
        (rank, test.spawn().unwrap())
    };
    // Rank 0 starts last, so that the others have to wait for it.
    for (rank, process) in Vec::from_iter((0..ranks).rev().map(start)) {
        let ended = process.wait_with_output().unwrap();
        let printed = String::from_utf8_lossy(&ended.stdout);
        let has_solved = printed.contains(&format!("rank {rank} of {ranks}: "));
        assert!(ended.status.success() && has_solved, "{printed}");
    }
}
