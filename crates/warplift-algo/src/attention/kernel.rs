//! The kernel. A block keeps a tile of queries, and rescales its sums as each tile of keys raises a maximum.
//!
//! Keys are taken from the last that the tile sees back to the first. So no key past a sequence's length is
//! loaded, and only the first steps and the last need a mask.

use warplift::maths::fast;
use warplift::prelude::*;
use warplift::tile::{Input, Number, Output, Pipeline, RowValues, Tile, threads};

use crate::gemm::Half;

#[derive(Clone, Copy)]
pub struct Problem<'a> {
    /// It includes log₂ e, as scores are powers of two.
    pub scale: f32,
    pub is_causal: bool,
    /// The query heads for each head of keys.
    pub group: u32,
    /// The parts of the keys. The output has a batch for each.
    pub splits: u32,
    /// If it is empty, every key counts.
    pub lengths: View<'a, u32>,
    /// Gets each row's greatest score, and its total weight where that score's is 1.
    pub totals: Option<NdCells<'a, [f32; 2], 3>>,
}

#[cuda_module]
pub mod kernels {
    use super::*;

    /// Tiles have `R` queries and `N` keys.
    #[kernel(dependent_launch)]
    #[launch_contract(domain = 1, block = (threads(R), 1, 1))]
    pub fn attention<T: Half, O: Number, const R: usize, const N: usize, const SIZE: usize>(
        q: Input<T, R, SIZE, 4>,
        k: Input<T, N, SIZE, 4>,
        v: Input<T, N, SIZE, 4>,
        out: Output<O, R, SIZE, 4>,
        problem: Problem,
    ) {
        let Problem { scale, is_causal, group, splits, lengths, totals } = problem;
        let ([batches, _, queries, _], capacity) = (q.extents(), k.extents()[2]);
        let divide =
            |number: usize, by: u32| (number as u32 / by.max(1), number as u32 % by.max(1));
        out.each_tile(|out| {
            let ([first, head, tile, _], top) = (out.index(), out.origin()[2]);
            let (part, batch) = divide(first, batches as u32);
            let (batch, kv_head) = (batch as usize, divide(head, group).0 as usize);
            let len = lengths.get(batch).map_or(capacity, |&len| len as usize);
            assert!(len <= capacity, "a sequence's length is more than its cache holds");

            // The tile's first query sees this many keys, and each later one sees one more.
            let seen = if is_causal { (len + top + 1) as i64 - queries as i64 } else { len as i64 };
            let end = (seen + R as i64 - 1).clamp(0, len as i64) as u32;
            let all_steps = end.div_ceil(N as u32);
            let share = all_steps.div_ceil(splits.max(1));
            let steps = share.min(all_steps.saturating_sub(part * share));
            let last = end.saturating_sub(part * share * N as u32);
            let end_of = |step: usize| last.wrapping_sub(step as u32 * N as u32);

            let mut sums = Tile::<f32, R, SIZE>::splat(0.0);
            let (mut max, mut total) = (RowValues::splat(f32::MIN), RowValues::splat(0.0));
            q.tile([batch, head, tile, 0]).load(|q| {
                let tiles = |step| {
                    let (index, end) = ([batch, kv_head, 0, 0], end_of(step) as usize);
                    (k.tile(index).ending_at(end), v.tile(index).ending_at(end))
                };
                Pipeline::<3>::for_each(steps as usize, tiles, |step, (k, v)| {
                    let mut scores = Tile::<f32, R, N>::product(q, k.transposed());
                    let start = end_of(step) as i32 - N as i32;
                    let visible = (seen as i32).wrapping_sub(start);
                    if start < 0 || visible < N as i32 {
                        let kept =
                            |row| -start as isize..visible.saturating_add(row as i32) as isize;
                        scores = scores.mask(f32::NEG_INFINITY, kept);
                    }
                    let new = scores.row_max().zip(max, |score, old| old.max(score * scale));
                    let decay = max.zip(new, |old, new| fast::exp2(old - new));
                    // A fused product is not rounded as the maximum was, which matters only if that is huge.
                    let (mut is_huge, mut factor) = (false, scale);
                    let _ = new.map(|_, max| is_huge |= max.abs() > 1e6);
                    if is_huge {
                        (scores, factor) = (scores.map(|_, score| score * scale), 1.0);
                    }
                    let weights =
                        scores.zip_rows(new, |score, max| fast::exp2(score.mul_add(factor, -max)));
                    total = total
                        .zip(decay, |total, decay| total * decay)
                        .zip(weights.row_sum(), |old, more| old + more);
                    (sums, max) = (sums.zip_rows(decay, |sum, decay| sum * decay), new);
                    sums.mma(weights.cast::<T>(), v);
                });
            });

            if let Some(totals) = totals {
                max.zip(total, |max, total| [max, total]).for_each(|row, pair| {
                    if top + row < queries {
                        totals.set([first, head, top + row], pair);
                    }
                });
            }
            let share = total.map(|_, total| if total == 0.0 { 0.0 } else { fast::recip(total) });
            out.store(sums.zip_rows(share, |sum, share| sum * share).cast());
        });
    }
}
