//! The kernel for sm_80 and later: `cp.async` into a ring of four stages, and `mma.sync`.
//!
//! A block computes 128×256, and each of its eight warps 64×64. A warp loads its next fragments
//! while it multiplies the current ones. Shared memory is swizzled in 16-byte pieces, so that no
//! access has a bank conflict.

use warplift::async_copy::*;
use warplift::vector::U32x4;
use warplift::wmma::{ldmatrix_x4, ldmatrix_x4_trans};
use warplift::{DynamicSharedArray, device, sync_threads, thread, warp};

use super::tiles::Sizes;
use super::{Half, PITCH};

/// The rows and columns that a block computes.
pub(super) const TILE: (u32, u32) = (128, 256);
/// A stage's share of `k`.
const DEPTH: u32 = 32;
const STAGES: u32 = 4;
const THREADS: u32 = 256;
const A_BYTES: u32 = 2 * TILE.0 * DEPTH;
const STAGE_BYTES: u32 = A_BYTES + 2 * TILE.1 * DEPTH;
pub(super) const SHARED_BYTES: u32 = STAGES * STAGE_BYTES;

#[inline(always)]
fn at<T>(offset: u32) -> *mut T {
    DynamicSharedArray::<u8, 128>::offset(offset as usize).cast()
}

/// The swizzled offset of a piece in a tile with `PIECES` to a row. One column of eight consecutive
/// rows covers all the banks.
#[inline(always)]
const fn swizzled<const PIECES: u32>(row: u32, piece: u32) -> u32 {
    let xor = if PIECES == 4 { row / 2 % 4 } else { row % 8 };
    (row * PIECES + (piece ^ xor)) * 16
}

/// A matrix in global memory, whose rows are whole pieces.
struct Matrix<T> {
    start: *const T,
    rows: u32,
    pitch: u32,
}

impl<T> Matrix<T> {
    #[inline(always)]
    fn new(start: *const T, rows: u32, columns: u32) -> Self {
        Self { start, rows, pitch: columns.next_multiple_of(PITCH as u32) }
    }

    /// The address of a piece, and whether the matrix has it.
    #[inline(always)]
    fn piece(&self, row: u32, column: u32) -> (*const T, bool) {
        let start = self.start.wrapping_add(row as usize * self.pitch as usize);
        (start.wrapping_add(column as usize), (row < self.rows) & (column < self.pitch))
    }

    /// Starts this thread's part of copying a tile, with zeros where it overhangs.
    ///
    /// # Safety
    /// No thread may be reading that shared memory.
    #[device]
    #[inline(always)]
    unsafe fn copy<const ROWS: u32, const PIECES: u32>(&self, to: u32, top: u32, left: u32) {
        let (row, piece) = (thread::threadIdx_x() / PIECES, thread::threadIdx_x() % PIECES);
        let to = to + swizzled::<PIECES>(row, piece);
        #[unroll]
        for pass in 0..ROWS * PIECES / THREADS {
            let (from, exists) =
                self.piece(top + row + pass * (THREADS / PIECES), left + 8 * piece);
            let to = at(to + pass * THREADS * 16);
            // SAFETY: it reads nothing outside the matrix.
            unsafe { cp_async_cg_zfill_16(to, from.cast(), 16 * u32::from(exists)) };
        }
    }
}

/// A warp's fragments for 16 of `k`: four of `a` and four of `b`, each of 16 rows or columns.
type Fragments = [[[u32; 4]; 4]; 2];
/// A warp's 64×64 results, as m16n8 fragments.
type Accumulators = [[[f32; 4]; 8]; 4];

/// The first row and column of the warp's part of the tile.
#[inline(always)]
fn warp_corner() -> (u32, u32) {
    let warp = thread::threadIdx_x() / 32;
    (warp % 2 * 64, warp / 2 * 64)
}

/// # Safety
/// The whole warp must call it, on a stage that has been loaded.
#[device]
#[inline(always)]
unsafe fn load<const TRANSPOSED: bool>(step: u32, half: u32) -> Fragments {
    let stage = step % STAGES * STAGE_BYTES;
    let lane = thread::threadIdx_x() % 32;
    let (top, left) = warp_corner();
    let mut fragments = [[[0; 4]; 4]; 2];
    #[unroll]
    for index in 0..4 {
        let a = swizzled::<4>(top + lane % 16, 2 * half + lane / 16) + index * swizzled::<4>(16, 0);
        let b = match TRANSPOSED {
            true => {
                let column = left + lane / 16 * 8 + lane % 8;
                swizzled::<4>(column, 2 * half + lane / 8 % 2) + index * swizzled::<4>(16, 0)
            }
            false => {
                swizzled::<32>(lane % 16, left / 8 + 2 * index + lane / 16)
                    + half * swizzled::<32>(16, 0)
            }
        };
        let (a, b) = (at(stage + a), at(stage + A_BYTES + b));
        // SAFETY: the caller's promise; and the pieces are within the stage.
        unsafe {
            fragments[0][index as usize] = ldmatrix_x4(a);
            fragments[1][index as usize] =
                if TRANSPOSED { ldmatrix_x4(b) } else { ldmatrix_x4_trans(b) };
        }
    }
    fragments
}

/// # Safety
/// The whole warp must call it.
#[device]
#[inline(always)]
unsafe fn accumulate<T: Half>(acc: &mut Accumulators, [a, b]: &Fragments) {
    #[unroll]
    for index in 0..32 {
        // In serpentine order, each MMA reuses an operand of the previous one.
        let column = index / 4;
        let row = if column % 2 == 0 { index % 4 } else { 3 - index % 4 };
        let b = [b[column / 2][column % 2 * 2], b[column / 2][column % 2 * 2 + 1]];
        // SAFETY: the caller's promise.
        acc[row][column] = unsafe { T::mma(acc[row][column], a[row], b) };
    }
}

/// # Safety
/// The matrices must have those sizes, with each row padded with zeros to the pitch, and be aligned
/// to 16 bytes. The grid has a block for each tile.
#[device]
#[inline(always)]
pub(super) unsafe fn multiply<T: Half, const TRANSPOSED: bool>(
    sizes: Sizes,
    a: *const T,
    b: *const T,
    c: *mut T,
) {
    let Sizes { m, n, k } = sizes;
    let (top, left) = sizes.tiles(TILE).corner(thread::blockIdx_x());
    let a = Matrix::new(a, m, k);
    let b = if TRANSPOSED { Matrix::new(b, n, k) } else { Matrix::new(b, k, n) };
    // SAFETY: a barrier lies between the last read of a stage and the next copy into it, and between
    // the wait for that copy and its first read. Steps past the end copy zeros.
    unsafe {
        let start = |step: u32| {
            let (stage, k) = (step % STAGES * STAGE_BYTES, step * DEPTH);
            a.copy::<{ TILE.0 }, 4>(stage, top, k);
            match TRANSPOSED {
                true => b.copy::<{ TILE.1 }, 4>(stage + A_BYTES, left, k),
                false => b.copy::<DEPTH, 32>(stage + A_BYTES, k, left),
            }
            cp_async_commit_group();
        };
        let begin = |step: u32| {
            cp_async_wait_group(STAGES - 2);
            sync_threads();
            load::<TRANSPOSED>(step, 0)
        };
        #[unroll]
        for step in 0..STAGES - 1 {
            start(step);
        }
        let mut acc = [[[0.0; 4]; 8]; 4];
        let mut first = begin(0);
        for step in 0..k.div_ceil(DEPTH) {
            let second = load::<TRANSPOSED>(step, 1);
            start(step + STAGES - 1);
            accumulate::<T>(&mut acc, &first);
            first = begin(step + 1);
            accumulate::<T>(&mut acc, &second);
        }
        cp_async_wait_all();
        sync_threads();
        store(&acc, &Matrix::new(c, m, n), top, left);
    }
}

/// Rounds the warp's results, and passes them through shared memory so as to store whole rows.
///
/// # Safety
/// The whole warp must call it, once nothing else uses shared memory. `c` must be writable.
#[device]
#[inline(always)]
unsafe fn store<T: Half>(acc: &Accumulators, c: &Matrix<T>, top: u32, left: u32) {
    let (own, lane) =
        (thread::threadIdx_x() / 32 * swizzled::<8>(64, 0), thread::threadIdx_x() % 32);
    #[unroll]
    for index in 0..64 {
        let (eighth, piece) = (index / 8, index % 8);
        let acc = &acc[eighth as usize / 2][piece as usize][eighth as usize % 2 * 2..];
        let offset = swizzled::<8>(lane / 4, piece) + eighth * swizzled::<8>(8, 0) + lane % 4 * 4;
        // SAFETY: each lane has its own words of the warp's own memory.
        unsafe { *at(own + offset) = T::pack(acc[0], acc[1]) };
    }
    warp::sync_mask(u32::MAX);
    let (down, across) = warp_corner();
    #[unroll]
    for pass in 0..16 {
        let (row, piece) = (4 * pass + lane / 8, lane % 8);
        if let (to, true) = c.piece(top + down + row, left + across + 8 * piece) {
            // SAFETY: the piece is in the matrix, aligned, and no other thread's.
            unsafe { *to.cast::<U32x4>().cast_mut() = *at(own + swizzled::<8>(row, piece)) };
        }
    }
}
