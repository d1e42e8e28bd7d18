//! Finds and avoids conflicts between shared memory's banks, in constants if need be.

/// How many banks there are.
pub const BANKS: usize = 32;
/// The bytes of one bank's word.
pub const BANK_WIDTH_BYTES: usize = 4;
/// The threads of a warp.
pub const WARP_LANES: usize = 32;

/// A permutation of offsets, in which `B` bits from bit `S` up flip those from bit `M` up.
///
/// The two fields must not overlap. For rows of 32 words, `Swizzle<5, 0, 5>` spreads each column
/// over all the banks.
pub struct Swizzle<const B: usize, const M: usize, const S: usize>;

impl<const B: usize, const M: usize, const S: usize> Swizzle<B, M, S> {
    /// `B`.
    pub const BITS: usize = B;
    /// Over how many places it spreads a column.
    pub const SPREAD: usize = 1 << B;

    /// Where the element at `offset` goes.
    #[inline(always)]
    pub const fn apply(offset: usize) -> usize {
        const { assert!(S >= M + B, "a `Swizzle<B, M, S>` needs S >= M + B") };
        offset ^ ((offset >> S) % Self::SPREAD) << M
    }

    /// The inverse of [`apply`](Self::apply), which is the same function.
    #[inline(always)]
    pub const fn undo(offset: usize) -> usize {
        Self::apply(offset)
    }
}

/// The bank in which an element starts.
pub const fn bank_of(elem_offset: usize, elem_size: usize) -> usize {
    elem_offset.wrapping_mul(elem_size) / BANK_WIDTH_BYTES % BANKS
}

/// How many banks the lanes' elements start in, and the most lanes in one.
const fn census(mut offsets: &[usize], size: usize) -> (usize, usize) {
    let mut lanes = [0; BANKS];
    let mut used = 0;
    let mut most = 0;
    while let [offset, rest @ ..] = offsets {
        let count = &mut lanes[bank_of(*offset, size)];
        *count += 1;
        used += (*count == 1) as usize;
        most += (*count > most) as usize;
        offsets = rest;
    }
    (used, most)
}

/// The most lanes whose elements start in one bank; 1 means no conflict. Lanes that read the same
/// word count too, although the hardware serves them at once.
pub const fn conflict_degree(offsets: &[usize; WARP_LANES], elem_size: usize) -> usize {
    census(offsets, elem_size).1
}

/// How many banks the lanes' elements start in.
pub const fn banks_used(offsets: &[usize; WARP_LANES], elem_size: usize) -> usize {
    census(offsets, elem_size).0
}

const fn progression(first: usize, step: usize) -> [usize; WARP_LANES] {
    let mut offsets = [first; WARP_LANES];
    let mut next = 1;
    while next < WARP_LANES {
        offsets[next] = offsets[next - 1] + step;
        next += 1;
    }
    offsets
}

/// The offsets with which a warp reads down a column.
pub const fn column_offsets(row_stride_elems: usize, col: usize) -> [usize; WARP_LANES] {
    progression(col, row_stride_elems)
}

/// The offsets with which a warp reads along a row.
pub const fn row_offsets(row: usize, row_stride_elems: usize) -> [usize; WARP_LANES] {
    progression(row * row_stride_elems, 1)
}
