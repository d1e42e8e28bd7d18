//! The kernel for sm_90a: a producer warp group loads by TMA, and two consumers run `wgmma`.
//!
//! The kernel is persistent: a cluster of two blocks takes one 256×256 tile after another. Each
//! block has 128 of its rows, and multicasts half of `b` to both. Loads run ahead through a ring of
//! four stages, even into the next tile, and each warp stores by TMA without waiting.

use warplift::barrier::*;
use warplift::tma::*;
use warplift::wgmma::*;
use warplift::wmma::stmatrix_m8n8_x4;
use warplift::{DynamicSharedArray, cluster, device, ptx_asm, shared, thread, warp};

use super::Half;
use super::tiles::Sizes;

/// The rows and columns that a cluster computes at once.
pub(super) const TILE: (u32, u32) = (256, 256);
/// The elements in a row of every copy, which are the swizzle's 128 bytes. Also a stage's `k`.
pub(super) const WIDTH: u32 = 64;
/// The rows in one copy of `a`, of `b` and of `c`.
pub(super) const COPIED_ROWS: [u32; 3] = [128, 64, 16];

const STAGES: u32 = 4;
const ROW_BYTES: u32 = 2 * WIDTH;
const A_BYTES: u32 = COPIED_ROWS[0] * ROW_BYTES;
/// A stage holds its tile of `a`, and then four 64×64 squares of `b`, each of this size.
const B_BYTES: u32 = COPIED_ROWS[1] * ROW_BYTES;
const STAGE_BYTES: u32 = A_BYTES + 4 * B_BYTES;
/// Each of the eight consumer warps alternates between two output buffers of this size.
const C_BYTES: u32 = COPIED_ROWS[2] * ROW_BYTES;
const RESULTS: u32 = STAGES * STAGE_BYTES;
const BARRIERS: u32 = RESULTS + 16 * C_BYTES;
pub(super) const SHARED_BYTES: u32 = BARRIERS + 16 * STAGES;

#[inline(always)]
fn at<T>(offset: u32) -> *mut T {
    DynamicSharedArray::<u8, 1024>::offset(offset as usize).cast()
}

/// An iteration of the main loop, counted over all tiles. It gives a stage and a barrier phase.
#[derive(Clone, Copy)]
struct PipelineState(u32);

impl PipelineState {
    #[inline(always)]
    fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }

    #[inline(always)]
    fn offset(self) -> u32 {
        self.0 % STAGES * STAGE_BYTES
    }

    #[inline(always)]
    fn parity(self) -> u32 {
        self.0 / STAGES % 2
    }

    /// Completes when the stage has been loaded.
    #[inline(always)]
    fn full(self) -> *mut Barrier {
        at(BARRIERS + self.0 % STAGES * 8)
    }

    /// Completes when the consumers of both blocks have finished with the stage.
    #[inline(always)]
    fn empty(self) -> *mut Barrier {
        at(BARRIERS + (STAGES + self.0 % STAGES) * 8)
    }
}

/// # Safety
/// The descriptors must be parameters of the kernel, with a 128-byte swizzle and the tiles above.
/// Rows must be padded with zeros.
#[inline(always)]
pub(super) unsafe fn multiply<T: Half, const TRANSPOSED: bool>(
    sizes: Sizes,
    a: &TmaDescriptor,
    b: &TmaDescriptor,
    c: &TmaDescriptor,
) {
    let thread = thread::threadIdx_x();
    // SAFETY: the barriers are in the block's memory, and the cluster sees them before any use. The
    // groups take 40 + 2 × 232 registers of the 3 × 168 that the launch bounds give them.
    unsafe {
        if thread < STAGES {
            mbarrier_init(PipelineState(thread).full(), 1);
            mbarrier_init(PipelineState(thread).empty(), 4);
            fence_mbarrier_init_release_cluster();
            fence_proxy_async_shared_cta();
        }
        cluster::cluster_sync();
        // The shuffle tells `ptxas` that the value is warp-uniform, so it uses uniform registers.
        let warp = warp::shuffle(thread / 32, 0);
        if warp >= 4 {
            setmaxnreg_inc::<232>();
            consume::<T, TRANSPOSED>(sizes, warp - 4, c);
        } else {
            setmaxnreg_dec::<40>();
            if warp == 0 && warp::is_elected_sync(u32::MAX) {
                produce::<TRANSPOSED>(sizes, a, b);
            }
        }
    }
}

/// Calls `work` with the first row and column of each of this block's tiles.
#[inline(always)]
fn each_tile(sizes: Sizes, mut work: impl FnMut(u32, u32)) {
    let tiles = sizes.tiles(TILE);
    let mut index = thread::blockIdx_x() / 2;
    while index < tiles.count() {
        let (top, left) = tiles.corner(index);
        work(top + cluster::block_rank() * COPIED_ROWS[0], left);
        index += thread::gridDim_x() / 2;
    }
}

/// # Safety
/// As for [`multiply`], by one thread of each block.
#[inline(always)]
unsafe fn produce<const TRANSPOSED: bool>(sizes: Sizes, a: &TmaDescriptor, b: &TmaDescriptor) {
    let mut state = PipelineState(0);
    let await_empty = |state: PipelineState| {
        // SAFETY: the barriers are live. A new one counts as having completed the odd phase.
        while !unsafe { mbarrier_try_wait_parity(state.empty(), state.parity() ^ 1) } {}
    };
    each_tile(sizes, |top, left| {
        for step in 0..sizes.k.div_ceil(WIDTH) {
            let k = (step * WIDTH) as i32;
            let full = state.full();
            await_empty(state);
            // SAFETY: neither block is reading the stage, and each expects all that it gets.
            unsafe {
                mbarrier_arrive_expect_tx(full, 1, STAGE_BYTES);
                cp_async_bulk_tensor_2d_g2s(at(state.offset()), a, k, top as i32, full);
                for square in [0, 1].map(|half| 2 * cluster::block_rank() + half) {
                    let n = (left + square * WIDTH) as i32;
                    let (x, y) = if TRANSPOSED { (k, n) } else { (n, k) };
                    let to = at(state.offset() + A_BYTES + square * B_BYTES);
                    cp_async_bulk_tensor_2d_g2s_multicast(to, b, x, y, full, 0b11);
                }
            }
            state = state.next();
        }
    });
    // The block must outlive the other's last arrivals.
    for _ in 0..STAGES {
        await_empty(state);
        state = state.next();
    }
}

/// # Safety
/// As for [`multiply`], by two whole groups, whose warps are numbered from 0.
#[device]
#[inline(always)]
unsafe fn consume<T: Half, const TRANSPOSED: bool>(sizes: Sizes, warp: u32, c: &TmaDescriptor) {
    // SAFETY: both are in the first stage, at multiples of the swizzle's 1,024 bytes.
    let (a, b) = unsafe {
        let describe = |offset| make_smem_desc_swizzled(at(offset), B_BYTES, 8 * ROW_BYTES, 128);
        (describe(warp / 4 * A_BYTES / 2), describe(A_BYTES))
    };
    // What 16 of `k` add to a descriptor.
    let (a_step, b_step) = (2, if TRANSPOSED { 2 } else { u64::from(ROW_BYTES) });
    let mut state = PipelineState(0);
    let mut acc = [[0.0; 8]; 16];
    each_tile(sizes, |top, left| {
        let mut last = state;
        for step in 0..sizes.k.div_ceil(WIDTH).max(1) {
            let stage = u64::from(state.offset() / 16);
            // SAFETY: the stage is full, and is released only once its multiplies are complete.
            unsafe {
                while !mbarrier_try_wait_parity(state.full(), state.parity()) {}
                wgmma_fence();
                #[unroll]
                for part in 0..4 {
                    let (a, b) = (a + stage + part * a_step, b + stage + part * b_step);
                    let accumulate = step > 0 || part > 0;
                    match TRANSPOSED {
                        true => wgmma_mma::<T::Wgmma, false, false, _>(&mut acc, a, b, accumulate),
                        false => wgmma_mma::<T::Wgmma, false, true, _>(&mut acc, a, b, accumulate),
                    }
                }
                wgmma_commit_group();
                // The newest batch keeps the tensor cores busy meanwhile.
                wgmma_wait_group::<1>();
                release(last, step > 0);
            }
            (last, state) = (state, state.next());
        }
        wgmma_wait_group::<0>();
        // SAFETY: all the multiplies are complete.
        unsafe {
            release(last, true);
            store::<T>(&acc, warp, (top + warp * COPIED_ROWS[2], left), c);
        }
    });
    cp_async_bulk_wait_group(0);
}

/// If `is_done`, two threads of the warp group arrive at the stage's `empty` barrier in each block.
///
/// # Safety
/// The arrival must happen once for each iteration.
#[inline(always)]
unsafe fn release(state: PipelineState, is_done: bool) {
    let rank = thread::threadIdx_x() % 128;
    if is_done && rank < 2 {
        // SAFETY: the other block waits for this arrival before it exits. The library's arrival
        // would also release writes to the cluster, which costs a fence, and there are none.
        unsafe {
            let barrier = shared::cvta_generic_to_shared_offset(state.empty().cast()) as u32;
            ptx_asm!(
                "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1; \
                 mbarrier.arrive.shared::cluster.b64 _, [remote]; }",
                in("r") barrier, in("r") rank, clobber("memory")
            );
        }
    }
}

/// Rounds a warp's 16 rows and starts to store them, a quarter at a time.
///
/// # Safety
/// As for [`consume`].
#[device]
#[inline(always)]
unsafe fn store<T: Half>(
    acc: &[[f32; 8]; 16],
    warp: u32,
    (top, left): (u32, u32),
    c: &TmaDescriptor,
) {
    let lane = thread::threadIdx_x() % 32;
    #[unroll]
    for quarter in 0..4 {
        let buffer = RESULTS + (2 * warp + quarter % 2) * C_BYTES;
        // Only lane 0 issues stores, and the one before its latest read this buffer.
        cp_async_bulk_wait_group_read(1);
        warp::sync_mask(u32::MAX);
        #[unroll]
        for part in 0..4 {
            let acc = acc[(4 * quarter + part) as usize];
            let word = |index: usize| T::pack(acc[2 * index], acc[2 * index + 1]);
            let piece = (2 * part + lane / 16) ^ (lane % 8);
            let row = at(buffer + lane % 16 * ROW_BYTES + piece * 16);
            // SAFETY: the buffer is this warp's own, and nothing is reading it.
            unsafe { stmatrix_m8n8_x4(row, word(0), word(1), word(2), word(3)) };
        }
        // SAFETY: every lane's writes are fenced before the copy, which leaves out what overhangs.
        unsafe {
            fence_proxy_async_shared_cta();
            warp::sync_mask(u32::MAX);
            if lane == 0 {
                cp_async_bulk_tensor_2d_s2g(
                    at(buffer),
                    c,
                    (left + quarter * WIDTH) as i32,
                    top as i32,
                );
                cp_async_bulk_commit_group();
            }
        }
    }
}
