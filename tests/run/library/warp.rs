//! Every warp operation that sm_75 has.

use warplift::warp::*;

use super::{check_threads, line};

/// Distinct in every lane and in both halves, and exact as an `f64`.
fn value(thread: u32) -> u64 {
    u64::from(thread + 1) * 0x1_0000_0007
}

macro_rules! shuffles {
    ($($test:ident: $($ty:ty = $whole:ident $masked:ident),* => $source:expr;)*) => {$(
        #[test]
        fn $test() {
            let source: fn(u32, u32) -> Option<u32> = $source;
            $(check_threads(
                line(2, 64, 0),
                |i| {
                    let mine = value(i) as $ty;
                    let even = if i % 2 == 0 { $masked(0x5555_5555, mine, 6) } else { mine };
                    [$whole(mine, 0), $whole(mine, 5), $whole(mine, i * 7 % 32), even]
                },
                |i| {
                    let from = |by| source(i % 32, by).filter(|&lane| lane < 32).unwrap_or(i % 32);
                    let even = if i % 2 == 0 { from(6) } else { i % 32 };
                    [from(0), from(5), from(i * 7 % 32), even].map(|lane| value(i / 32 * 32 + lane) as $ty)
                },
            );)*
        }
    )*};
}

shuffles! {
    shuffles_by_lane: u32 = shuffle shuffle_sync, f32 = shuffle_f32 shuffle_f32_sync,
        u64 = shuffle_u64 shuffle_u64_sync, f64 = shuffle_f64 shuffle_f64_sync
        => |_, lane| Some(lane);
    shuffles_across: u32 = shuffle_xor shuffle_xor_sync, f32 = shuffle_xor_f32 shuffle_xor_f32_sync,
        u64 = shuffle_xor_u64 shuffle_xor_u64_sync, f64 = shuffle_xor_f64 shuffle_xor_f64_sync
        => |lane, bits| Some(lane ^ bits);
    shuffles_down: u32 = shuffle_down shuffle_down_sync, f32 = shuffle_down_f32 shuffle_down_f32_sync,
        u64 = shuffle_down_u64 shuffle_down_u64_sync, f64 = shuffle_down_f64 shuffle_down_f64_sync
        => u32::checked_add;
    shuffles_up: u32 = shuffle_up shuffle_up_sync, f32 = shuffle_up_f32 shuffle_up_f32_sync,
        u64 = shuffle_up_u64 shuffle_up_u64_sync, f64 = shuffle_up_f64 shuffle_up_f64_sync
        => u32::checked_sub;
}

/// The lanes for which `holds`.
fn lanes(holds: impl Fn(u32) -> bool) -> u32 {
    (0..32).map(|lane| u32::from(holds(lane)) << lane).sum()
}

#[test]
fn lanes_know_their_place() {
    check_threads(
        line(2, 40, 0),
        |_| {
            let masks = [lanemask_lt(), lanemask_le(), lanemask_eq(), lanemask_ge(), lanemask_gt()];
            [masks, [lane_id(), warp_id(), live_lanes_1d(), active_mask() & lanemask_eq(), 0]]
        },
        |i| {
            let (me, warp) = (i % 40 % 32, i % 40 / 32);
            let masks =
                [u32::lt, u32::le, u32::eq, u32::ge, u32::gt].map(|f| lanes(|l| f(&l, &me)));
            [masks, [me, warp, [32, 8][warp as usize], 1 << me, 0]]
        },
    );
}

#[test]
fn votes() {
    check_threads(
        line(1, 64, 0),
        |i| {
            let half = 0xffff << (i & 16);
            sync_mask(half);
            let truths =
                [all(i < 40), any(i == 40), all_sync(half, i < 48), any_sync(half, i == 3)];
            [
                truths.map(u32::from),
                [ballot(i % 3 == 0), popc(i < 37), ballot_sync(half, i % 2 == 1), 0],
            ]
        },
        |i| {
            let thirds = lanes(|lane| (i / 32 * 32 + lane) % 3 == 0);
            let truths = [i < 32, i >= 32, i < 48, i < 16];
            [truths.map(u32::from), [thirds, if i < 32 { 32 } else { 5 }, 0xaaaa << (i & 16), 0]]
        },
    );
}

#[test]
fn matches_compare_every_bit() {
    check_threads(
        line(1, 32, 0),
        |i| {
            let half = 0xffff << (i & 16);
            [
                match_any_sync(!0, [1.1f32, 1.9][i as usize % 2].to_bits()),
                match_any_i64_sync(!0, u64::from(i % 3) << 40),
                match_all_sync(half, i.min(16)),
                match_all_i64_sync(half, u64::from(i.min(16)) << 40),
            ]
        },
        |i| {
            let upper = if i < 16 { 0 } else { 0xffff_0000 };
            [lanes(|lane| lane % 2 == i % 2), lanes(|lane| lane % 3 == i % 3), upper, upper]
        },
    );
}

macro_rules! reductions {
    ($($test:ident: $ty:ty, [$($whole:ident)*], [$($partial:ident)*];)*) => {$(
        #[test]
        fn $test() {
            let value = |i: u32| (i * 13 % 37) as $ty - 9.0;
            let totals = |first: u32, count: u32| {
                let values = || (first..first + count).map(value);
                [values().sum(), values().fold(99.0, <$ty>::min), values().fold(-99.0, <$ty>::max)]
            };
            check_threads(line(1, 64, 0), move |i| [$($whole(value(i))),*], |i| totals(i & 32, 32));
            for threads in 33..=64 {
                check_threads(
                    line(1, threads, 0),
                    move |i| [$($partial(value(i), live_lanes_1d())),*],
                    |i| if i < 32 { totals(0, 32) } else { totals(32, threads - 32) },
                );
            }
        }
    )*};
}

reductions! {
    reductions_of_f32: f32, [reduce_sum_f32 reduce_min_f32 reduce_max_f32],
        [reduce_sum_f32_partial reduce_min_f32_partial reduce_max_f32_partial];
    reductions_of_f64: f64, [reduce_sum_f64 reduce_min_f64 reduce_max_f64],
        [reduce_sum_f64_partial reduce_min_f64_partial reduce_max_f64_partial];
}
