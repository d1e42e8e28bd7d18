//! Kernels whose threads can wait in different places, for `barriers.rs`.
//!
//! Each must get one error. That is at the line which ends `//~ KERNEL`, and it shows the condition
//! at the line which ends `//? KERNEL`. Several kernels may share a line.

#![forbid(unsafe_code)]

use warplift::cooperative_groups::*;
use warplift::prelude::*;
use warplift::{cluster, grid};

static TILE: SharedCells<u32, 256> = SharedCells::UNINIT;
static SMALL: SharedCells<u32, 64> = SharedCells::UNINIT;

fn tid() -> u32 {
    thread::threadIdx_x()
}

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        sync_threads(); //~ dropped_on_continue dropped_on_return dropped_early
    }
}

#[inline(never)]
fn publish(value: u32) {
    TILE.set(tid() as usize, value);
    sync_threads(); //~ in_a_helper one_helper_in_both_arms
}

#[inline(never)]
fn wait_below(limit: u32, rank: u32) {
    if rank < limit { //? condition_in_a_helper
        sync_threads(); //~ condition_in_a_helper
    }
}

#[inline(never)]
fn is_odd() -> bool {
    tid() % 2 == 1
}

pub struct Plan {
    steps: u32,
    rank: u32,
}

#[inline(never)]
fn follow(plan: &Plan) {
    for step in 0..plan.steps {
        if plan.rank > step { //? through_a_struct
            sync_threads(); //~ through_a_struct
        }
        sync_threads();
    }
}

#[inline(never)]
fn descend(depth: u32) {
    if depth > 0 { //? recursion
        sync_threads(); //~ recursion
        descend(depth - 1);
        TILE.set(0, depth);
    }
}

fn wait() {
    sync_threads(); //~ through_a_pointer
}

fn go_on() {
    TILE.set(1, 1);
}

#[inline(never)]
fn run(step: &dyn Fn()) {
    step();
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn in_one_arm() {
        if tid() < 16 { //? in_one_arm
            sync_threads(); //~ in_one_arm
        }
        sync_threads();
    }

    #[kernel]
    pub fn identical_arms() {
        if tid() % 2 == 0 { //? identical_arms
            sync_threads(); //~ identical_arms
        } else {
            sync_threads();
        }
    }

    #[kernel]
    pub fn whole_warps() {
        match warp::warp_id() { //? whole_warps
            0 => sync_threads(), //~ whole_warps
            _ => sync_threads(),
        }
    }

    #[kernel]
    pub fn one_thread() {
        if tid() == 77 { //? one_thread
            sync_threads(); //~ one_thread
        }
        sync_threads();
    }

    #[kernel]
    pub fn in_a_later_block() {
        if thread::index_1d().get() < 1000 { //? in_a_later_block
            sync_threads(); //~ in_a_later_block
        }
        sync_threads();
    }

    #[kernel]
    pub fn by_index_and_data(x: &[u32]) {
        if tid() < 16 && x[tid() as usize] > 0 { //? by_index_and_data
            sync_threads(); //~ by_index_and_data
        }
        sync_threads();
    }

    #[kernel]
    pub fn under_a_length(x: &[u32], mut out: DisjointSlice<u32>) {
        if let Some((element, index)) = out.get_mut_indexed() { //? under_a_length
            TILE.set(tid() as usize, x[index.get()]);
            sync_threads(); //~ under_a_length
            *element = TILE.get(0);
        }
        sync_threads();
    }

    #[kernel]
    pub fn under_a_loaded_limit(limits: &[u32]) {
        if tid() < limits[thread::blockIdx_x() as usize] { //? under_a_loaded_limit
            sync_threads(); //~ under_a_loaded_limit
        }
        sync_threads();
    }

    #[kernel]
    pub fn in_one_mode(mode: u32, scale: f32) {
        if mode == 7 && scale > 1.0 {
            if tid() > 100 { //? in_one_mode
                sync_threads(); //~ in_one_mode
            }
        }
        sync_threads();
    }

    #[kernel]
    pub fn after_branches_on_data(x: &[f32]) {
        let value = x[thread::index_1d().get()];
        if value < 0.0 {
            return;
        }
        if value > 9.0 {
            SMALL.set(tid() as usize % 64, 1);
        }
        if tid() < 32 { //? after_branches_on_data
            sync_threads(); //~ after_branches_on_data
        }
        sync_threads();
    }

    #[kernel]
    pub fn tree_reduction(x: &[u32], mut out: DisjointSlice<u32>) {
        let thread = tid() as usize;
        SMALL.set(thread, x[thread::index_1d().get()]);
        sync_threads();
        for half in [32, 16, 8, 4, 2, 1] {
            if thread < half { //? tree_reduction
                SMALL.set(thread, SMALL.get(thread) + SMALL.get(thread + half));
                sync_threads(); //~ tree_reduction
            }
        }
        sync_threads();
        if let Some((element, _)) = out.get_mut_indexed() {
            *element = SMALL.get(0);
        }
    }

    #[kernel]
    pub fn trip_count() {
        for _ in 0..tid() { //? trip_count
            sync_threads(); //~ trip_count
        }
        sync_threads();
    }

    #[kernel]
    pub fn block_stride(x: &[u32]) {
        for at in (tid() as usize..x.len()).step_by(thread::blockDim_x() as usize) { //? block_stride
            TILE.set(tid() as usize, x[at]);
            sync_threads(); //~ block_stride
        }
        sync_threads();
    }

    #[kernel]
    pub fn early_break(steps: u32) {
        let mut step = 0;
        while step < steps {
            if step == tid() % 4 { //? early_break
                break;
            }
            sync_threads(); //~ early_break
            step += 1;
        }
        sync_threads();
    }

    #[kernel]
    pub fn skipped_iteration() {
        for step in 0..4 {
            if (tid() + step) % 2 == 0 { //? skipped_iteration
                continue;
            }
            sync_threads(); //~ skipped_iteration
        }
    }

    #[kernel]
    pub fn through_a_flag() {
        let mut count = 0;
        let mut rest = tid();
        while rest > 0 {
            rest /= 4;
            count += 1;
        }
        if count > 2 { //? through_a_flag
            sync_threads(); //~ through_a_flag
        }
        sync_threads();
    }

    #[kernel]
    pub fn edge_of_a_tile(rows: u32, columns: u32, depth: u32) {
        let (row, column) = (thread::index_2d_row(), thread::index_2d_col());
        for _ in 0..depth.div_ceil(16) {
            if row < rows as usize && column < columns as usize { //? edge_of_a_tile
                sync_threads(); //~ edge_of_a_tile
            }
            sync_threads();
        }
    }

    #[kernel]
    pub fn by_row() {
        if thread::threadIdx_y() == 1 { //? by_row
            this_thread_block().sync(); //~ by_row
        }
        sync_threads();
    }

    #[kernel]
    pub fn dropped_on_continue(x: &[u32]) {
        for step in 0..x[0] + 3 {
            let _guard = Guard;
            if tid() < 32 && step == 1 { //? dropped_on_continue
                continue;
            }
            TILE.set(tid() as usize, step);
        }
    }

    #[kernel]
    pub fn dropped_on_return(n: u32) {
        let _guard = Guard;
        if tid() >= n { //? dropped_on_return
            return;
        }
        TILE.set(tid() as usize, n);
    }

    #[kernel]
    pub fn dropped_early() {
        let guard = Guard;
        if tid() < 8 { //? dropped_early
            drop(guard);
        }
        TILE.set(tid() as usize, 1);
    }

    #[kernel]
    pub fn in_a_helper() {
        if is_odd() { //? in_a_helper
            publish(1);
        }
        sync_threads();
    }

    #[kernel]
    pub fn one_helper_in_both_arms() {
        if tid() < 64 { //? one_helper_in_both_arms
            publish(1);
        } else {
            publish(1);
        }
    }

    #[kernel]
    pub fn condition_in_a_helper() {
        wait_below(5, 0);
        wait_below(5, tid());
        sync_threads();
    }

    #[kernel]
    pub fn through_a_struct(steps: u32) {
        follow(&Plan { steps, rank: tid() });
    }

    #[kernel]
    pub fn recursion() {
        descend(tid() % 3);
        sync_threads();
    }

    #[kernel]
    pub fn through_a_pointer() {
        let step: fn() = if is_odd() { wait } else { go_on };
        step(); //? through_a_pointer
        sync_threads();
    }

    #[kernel]
    pub fn in_a_closure() {
        let rank = tid();
        run(&|| {
            if rank < 3 { //? in_a_closure
                sync_threads(); //~ in_a_closure
            }
        });
        run(&sync_threads);
    }

    #[kernel]
    pub fn barrier_in_a_dependency() {
        if tid() < 40 { //? barrier_in_a_dependency
            dependency::wait(); //~ barrier_in_a_dependency
        }
        sync_threads();
    }

    #[kernel]
    pub fn condition_in_a_dependency() {
        dependency::in_first_thread(|| { //? condition_in_a_dependency
            sync_threads(); //~ condition_in_a_dependency
        });
        sync_threads();
    }

    #[kernel]
    #[cluster_launch(2)]
    pub fn in_one_block_of_a_cluster() {
        if cluster::block_rank() == 0 { //? in_one_block_of_a_cluster
            cluster::cluster_sync(); //~ in_one_block_of_a_cluster
        } else {
            cluster::cluster_sync();
        }
    }

    #[kernel]
    #[cooperative_launch]
    pub fn in_one_block_of_a_grid() {
        if thread::blockIdx_x() == 0 { //? in_one_block_of_a_grid
            grid::sync(); //~ in_one_block_of_a_grid
        }
    }

    #[kernel]
    #[cooperative_launch]
    pub fn more_often_in_later_blocks() {
        for _ in 0..thread::blockIdx_x() { //? more_often_in_later_blocks
            this_grid().sync(); //~ more_often_in_later_blocks
        }
        grid::sync();
    }

    #[kernel]
    pub fn half_a_warp() {
        if warp::lane_id() < 16 { //? half_a_warp
            TILE.set(tid() as usize, warp::shuffle_xor(tid(), 1)); //~ half_a_warp
        }
        sync_threads();
    }

    #[kernel]
    pub fn shuffles_for_each_element(x: &[f32], mut out: DisjointSlice<f32>) {
        let mut sum = 0.0;
        for at in (warp::lane_id() as usize..x.len()).step_by(32) { //? shuffles_for_each_element
            sum += warp::reduce_max_f32(x[at]); //~ shuffles_for_each_element
        }
        let sum = warp::reduce_sum_f32(sum);
        if let Some((element, _)) = out.get_mut_indexed() {
            *element = sum;
        }
    }

    #[kernel]
    pub fn mask_too_wide() {
        if tid() % 32 < 8 { //? mask_too_wide
            warp::sync_mask(0xffff); //~ mask_too_wide
        }
        TILE.set(0, warp::ballot(true));
    }

    #[kernel]
    pub fn half_a_tile() {
        let tile = this_thread_block().tiled_partition::<8>();
        if tile.thread_rank() < 4 { //? half_a_tile
            TILE.set(0, tile.ballot(true)); //~ half_a_tile
        }
        tile.sync();
    }

    #[kernel]
    pub fn outside_its_own_mask() {
        if warp::lane_id() >= 16 {
            TILE.set(0, warp::ballot_sync(0xffff, true)); //~ outside_its_own_mask
        }
    }
}

fn main() {}
