//! The metadata of a sparse MMA, which gives the columns of A's stored elements.

use super::fragment::{Element, Fragment};
use crate::error::{Result, bad_form, bail};
use crate::exec::Lanes;
use crate::syntax::Operand;

/// How to read the metadata of 16 rows.
#[derive(Clone, Copy)]
pub(super) struct Sparsity {
    kept: Fragment,
    /// How many kept elements four bits stand for.
    share: usize,
    /// The first lane of each quad that provides metadata.
    first: usize,
    is_ordered: bool,
}

impl Sparsity {
    pub fn new(kept: Fragment, selector: &Operand, is_ordered: bool) -> Result<Self> {
        let share = match kept.element.bits() {
            32 => 1,
            8 | 16 => 2,
            4 => 4,
            _ => return Err(bad_form()),
        };
        let providers = kept.length / share / 4;
        match super::constant(selector)?.checked_mul(providers as i64) {
            Some(first @ 0..4) if kept.lines == 16 && matches!(providers, 1 | 2 | 4) => {
                Ok(Self { kept, share, first: first as usize, is_ordered })
            }
            _ => Err(bad_form()),
        }
    }

    /// The column of each kept element, by rows.
    pub fn places(self, metadata: &Lanes<u64>) -> Result<Vec<u8>> {
        let Self { kept: Fragment { element, length, .. }, share, .. } = self;
        let place = |index: usize| {
            let (row, kept) = (index / length, index % length);
            let (chunk, lower) = (kept / share, row / 8);
            // A word has four chunks of two rows where elements are wide, or else eight of one.
            let (provider, shift) = match element.bits() {
                16.. => (chunk / 4, lower * 16 + chunk % 4 * 4),
                _ => (chunk / 8 * 2 + lower, chunk % 8 * 4),
            };
            let lane = row % 8 * 4 + self.first + provider;
            let code = metadata[lane] as usize >> shift & 15;
            let (pair, unit) = ([code & 3, code >> 2], share.div_ceil(2));
            Ok(match element {
                Element::Tf32 if matches!(code, 0b0100 | 0b1110) => 2 * chunk + pair[0] / 2,
                _ if element == Element::Tf32
                    || pair[0] == pair[1]
                    || pair[0] > pair[1] && self.is_ordered =>
                {
                    bail!(
                        MatrixMisuse,
                        "lane {lane} gives row {row} the invalid metadata {code:#06b}"
                    )
                }
                _ => (4 * chunk + pair[kept / unit % 2]) * unit + kept % unit,
            } as u8)
        };
        (0..16 * length).map(place).collect()
    }
}
