//! Causal flash attention. A block keeps 128 queries, and streams the keys and values past them.

use warplift::maths::fast::exp2;
use warplift::prelude::*;
use warplift::tile::{Input, Output, Pipeline, RowValues, Tile, bf16};

const QUERIES: usize = 128;
const KEYS: usize = 128;
/// The elements of a head.
pub const SIZE: usize = 64;

#[cuda_module]
pub mod kernels {
    use super::*;

    /// Each array's axes are the head, the token and the head's elements. All have the same tokens.
    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1))]
    pub fn attention(
        q: Input<bf16, QUERIES, SIZE, 3>,
        k: Input<bf16, KEYS, SIZE, 3>,
        v: Input<bf16, KEYS, SIZE, 3>,
        out: Output<bf16, QUERIES, SIZE, 3>,
    ) {
        let scale = std::f32::consts::LOG2_E / (SIZE as f32).sqrt();
        out.each_tile(|out| {
            let [head, tile, _] = out.index();
            let mut sums = Tile::<f32, QUERIES, SIZE>::splat(0.0);
            let (mut max, mut total) = (RowValues::splat(f32::MIN), RowValues::splat(0.0));
            q.tile([head, tile, 0]).load(|q| {
                let tiles = |step| (k.tile([head, step, 0]), v.tile([head, step, 0]));
                Pipeline::<3>::for_each(tile + 1, tiles, |step, (k, v)| {
                    let mut scores = Tile::product(q, k.transposed());
                    if step == tile {
                        // This also hides the keys past the end, from every query that is stored.
                        scores = scores.mask(f32::NEG_INFINITY, |query| 0..query as isize + 1);
                    }
                    // What was summed under the old maximum shrinks to suit the new one.
                    let new = scores.row_max().zip(max, f32::max);
                    let decay = max.zip(new, |old, new| exp2((old - new) * scale));
                    let weights = scores.zip_rows(new, |score, max| exp2((score - max) * scale));
                    total = total.zip(decay, |total, decay| total * decay);
                    total = total.zip(weights.row_sum(), |total, more| total + more);
                    sums = sums.zip_rows(decay, |sum, decay| sum * decay);
                    sums.mma(weights.cast::<bf16>(), v);
                    max = new;
                });
            });
            let share = total.map(|_, total| total.recip());
            out.store(sums.zip_rows(share, |sum, share| sum * share).cast());
        });
    }
}
