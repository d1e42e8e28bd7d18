//! `ldmatrix`, `stmatrix`, `movmatrix`, and dense and sparse `mma.sync`, on small whole numbers.

use std::array::from_fn;

use warplift::wmma::*;
use warplift::{SharedArray, mma_frag, warp};

use super::matrices::*;
use crate::harness::{check_threads, line, stream};
use crate::is_at_least;

/// Two adjacent 16-bit elements of tile `tile`. Each one's value is its position.
fn pair(tile: u32, lane: u32, is_transposed: bool) -> u32 {
    let (row, column) = (lane / 4, lane % 4 * 2);
    let at = |column| tile * 64 + if is_transposed { column * 8 + row } else { row * 8 + column };
    at(column) | at(column + 1) << 16
}

static mut TILES: SharedArray<u32, 128, 16> = SharedArray::UNINIT;

/// The row that a lane points at. The tiles lie in reverse, so that an ignored address shows.
fn row(lane: u32) -> *mut u32 {
    (&raw mut TILES).cast::<u32>().wrapping_add((lane as usize ^ 24) * 4)
}

#[test]
fn tiles_load_and_transpose() {
    // SAFETY: one whole warp makes each call, on rows that it has written.
    let device = |lane| unsafe {
        (0..4).for_each(|word| {
            *row(lane).add(word as usize) = pair(lane / 8, lane % 8 * 4 + word, false)
        });
        warp::sync_mask(u32::MAX);
        let at = row(lane);
        let [one, transposed] = [ldmatrix_x1(at), ldmatrix_x1_trans(at)];
        let ([a, b], [c, d]) = (ldmatrix_x2(at), ldmatrix_x2_trans(at));
        [
            ldmatrix_x4(at),
            ldmatrix_x4_trans(at),
            [a, b, c, d],
            [one, transposed, movmatrix_trans_b16(one), 0],
        ]
    };
    check_threads(line(1, 32, 0), device, |lane| {
        let [plain, transposed] = [false, true]
            .map(|is_transposed| from_fn(|tile| pair(tile as u32, lane, is_transposed)));
        [
            plain,
            transposed,
            [plain[0], plain[1], transposed[0], transposed[1]],
            [plain[0], transposed[0], transposed[0], 0],
        ]
    });
}

#[test]
fn tiles_store() {
    // SAFETY: one whole warp makes each call, and waits between writing and reading.
    let device = |lane| unsafe {
        let [a, b, c, d] = from_fn(|tile| pair(tile as u32, lane, false));
        stmatrix_m8n8_x4(row(lane).cast(), a, b, c, d);
        warp::sync_mask(u32::MAX);
        stmatrix_m8n8_x2_trans(row(lane).cast(), a, b);
        warp::sync_mask(u32::MAX);
        *row(lane).cast::<[u32; 4]>()
    };
    let host = |lane: u32| from_fn(|word| pair(lane / 8, lane % 8 * 4 + word as u32, lane < 16));
    if is_at_least(90) {
        check_threads(line(1, 32, 0), device, host);
    }
}

/// Checks an m16n8 MMA. `device` is given the lane and its accumulators.
#[track_caller]
fn check_product(
    a: impl Fn(u32, u32) -> i32,
    (b, depth): (Kind, u32),
    device: impl Fn(u32, [i32; 4]) -> [i32; 4] + Copy + Send,
) {
    let start = |lane: u32| from_fn(|j| 4 * lane as i32 + j as i32 - 50);
    check_threads(
        line(1, 32, 0),
        move |lane| device(lane, start(lane)),
        |lane| {
            from_fn(|j| {
                let (row, column) = mma_frag::acc_coords(lane as usize, j);
                let term = |k| a(row as u32, k) * b.value(B + column as u32, k);
                start(lane)[j] + (0..depth).map(term).sum::<i32>()
            })
        },
    );
}

macro_rules! dense {
    ($($test:ident, sm $arch:literal $(and cuda $minor:literal)?: $($mma:ident($a:ident, $b:ident, $depth:literal)),*;)*) => {$(
        #[test]
        fn $test() {
            if is_at_least($arch) $(&& crate::has_cuda_12($minor))? {$(
                check_product(|row, k| $a.value(row, k), ($b, $depth), |lane, c| {
                    let a = $a.fragment(lane, 2, |row, k| $a.value(row, k));
                    let b = $b.fragment(lane, 1, |column, k| $b.value(B + column, k));
                    // SAFETY: the whole warp calls it.
                    unsafe { $mma(c.map(|sum| sum as _), a, b) }.map(|sum| sum as i32)
                });
            )*}
        }
    )*};
}

/// Gives an MMA whose `b` is one register the signature of the others.
macro_rules! narrow {
    ($($name:ident = $mma:ident: $sum:ty),*) => {$(
        unsafe fn $name(c: [$sum; 4], a: [u32; 2], [b]: [u32; 1]) -> [$sum; 4] {
            // SAFETY: the caller's promise.
            unsafe { $mma(c, a, b) }
        }
    )*};
}

narrow!(f16_by_8 = mma_m16n8k8_f32_f16: f32, s4_by_32 = mma_m16n8k32_s32_s4_u4: i32);

dense! {
    turing_multiplies, sm 75: f16_by_8(F16, F16, 8);
    ampere_multiplies, sm 80: mma_m16n8k16_f32_f16(F16, F16, 16), mma_m16n8k16_f32_bf16(Bf16, Bf16, 16),
        mma_m16n8k8_f32_tf32(Tf32, Tf32, 8), mma_m16n8k32_s32_u8_s8(U8, S8, 32), s4_by_32(S4, U4, 32),
        mma_m16n8k256_s32_b1_and_popc(Bit, Bit, 256);
    ada_multiplies, sm 89 and cuda 4: mma_m16n8k32_fp8_f32_e4m3_e5m2(E4m3, E5m2, 32);
}

#[test]
fn doubles_round_at_each_step_and_integers_saturate() {
    let (a, b) = (
        |row: u32, k: u32| 1.0 / f64::from(1 + row + 8 * k),
        |column: u32, k: u32| 0.1 * f64::from(column + k),
    );
    // SAFETY: the whole warp calls both.
    let device = move |lane: u32| unsafe {
        let doubles = mma_m8n8k4_f64([0.3; 2], a(lane / 4, lane % 4), b(lane / 4, lane % 4));
        let limits = mma_m8n8k16_s32_s8_satfinite([i32::MAX - 9, 5], 0x0101_0101, 0x0202_0202);
        [doubles, limits.map(f64::from)]
    };
    let host = |lane: u32| {
        let sum = |column| (0..4).fold(0.3, |sum, k| a(lane / 4, k).mul_add(b(column, k), sum));
        [[sum(lane % 4 * 2), sum(lane % 4 * 2 + 1)], [i32::MAX.into(), 37.0]]
    };
    if is_at_least(80) {
        check_threads(line(1, 32, 0), device, host);
    }
}

/// On a GPU, this checks the simulator's rounding of sparse MMAs, for which no hardware results are
/// published.
#[test]
fn products_are_truncated_and_grouped_as_the_architecture_does() {
    // In `f16`: 2^-12 and 2^-13. In the low half of every register, one fills each even `k`.
    let (factor, smaller) = (0x0c00, 0x0800);
    // SAFETY: the whole warp makes each call, with valid metadata.
    let device = move |lane: u32| unsafe {
        let first = if lane.is_multiple_of(4) { factor } else { 0 };
        let sums = [
            mma_m16n8k16_f32_f16([1.0; 4], [first; 4], [factor; 2]),
            mma_sp_m16n8k32_f32_f16([1.0; 4], [first; 4], [factor; 4], 0x4444_4444, 0),
            mma_m16n8k16_f32_f16([1.0; 4], [factor; 4], [smaller; 2]),
        ];
        sums.map(|sums| sums[0].to_bits() - 1f32.to_bits())
    };
    // Two products of half an ULP survive only if they are added in one group, and eight of a
    // quarter only if the accumulator keeps 25 bits.
    let is_wide = stream().context().compute_capability().unwrap() >= (9, 0);
    if is_at_least(80) {
        check_threads(line(1, 32, 0), device, |_| if is_wide { [1, 1, 2] } else { [0; 3] });
    }
}

/// The four bits of metadata that say which elements of a row's chunk are stored.
fn code(kind: Kind, row: u32, chunk: u32) -> u32 {
    let choice = noise(row, chunk) as usize;
    if kind == Tf32 { [4, 14][choice % 2] } else { [4, 8, 9, 12, 13, 14][choice % 6] }
}

/// An element of the dense form of a sparse `a`.
fn expanded(kind: Kind, row: u32, k: u32) -> i32 {
    if kind == Tf32 {
        return i32::from(code(kind, row, k / 2) / 8 == k % 2) * kind.value(row, k / 2);
    }
    let unit = if kind.bits() == 4 { 2 } else { 1 };
    let (chunk, place) = (k / unit / 4, k / unit % 4);
    let kept = (0..2).find(|slot| code(kind, row, chunk) >> (2 * slot) & 3 == place);
    kept.map_or(0, |slot| kind.value(row, (2 * chunk + slot) * unit + k % unit))
}

macro_rules! sparse {
    ($($mma:ident($kind:ident, $depth:literal, $selector:literal of $count:literal)),*) => {$(
        check_product(|row, k| expanded($kind, row, k), ($kind, $depth), |lane, c| {
            let a = $kind.fragment(lane, 2, |row, k| $kind.value(row, k));
            let b = $kind.fragment(lane, 1, |column, k| $kind.value(B + column, k));
            let providers: u32 = 4 / $count;
            let (row, provider) = (lane / 4, lane % providers);
            let nibble = |n: u32| match $kind.bits() {
                16.. => code($kind, row + n / 4 * 8, provider * 4 + n % 4),
                _ => code($kind, row + provider % 2 * 8, provider / 2 * 8 + n),
            };
            let is_chosen = lane % 4 / providers == $selector;
            let metadata = (0..8).map(|n| if is_chosen { nibble(n) } else { 4 } << (4 * n)).sum();
            // SAFETY: the whole warp calls it, with valid metadata.
            unsafe { $mma(c.map(|sum| sum as _), a, b, metadata, $selector) }.map(|sum| sum as i32)
        });
    )*};
}

#[test]
fn sparse_multiplies() {
    if is_at_least(80) {
        sparse! {
            mma_sp_m16n8k16_f32_bf16(Bf16, 16, 2 of 4), mma_sp_m16n8k32_f32_f16(F16, 32, 1 of 2),
            mma_sp_m16n8k16_f32_tf32(Tf32, 16, 0 of 2), mma_sp_m16n8k32_s32_s8(S8, 32, 1 of 2),
            mma_sp_m16n8k128_s32_s4(S4, 128, 0 of 1)
        }
    }
}
