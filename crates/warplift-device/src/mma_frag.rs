//! Where a lane's four sums lie in the 16×8 result of a [`wmma`](crate::wmma) multiply.
//!
//! Lanes and indices wrap round.

/// The rows of the result.
pub const ACC_ROWS: usize = 16;
/// Its columns.
pub const ACC_COLS: usize = 8;
/// The lanes that share it.
pub const WARP_LANES: usize = 32;
/// The sums in each lane.
pub const ACC_PER_LANE: usize = ACC_ROWS * ACC_COLS / WARP_LANES;

/// The sums in the upper eight rows, which the lanes hold in order, two each.
const HALF: usize = 2 * WARP_LANES;

/// The place of a lane's sum `j`, counting along the rows.
#[inline(always)]
pub const fn acc_offset(lane: usize, j: usize) -> usize {
    j / 2 % 2 * HALF + lane % WARP_LANES * 2 + j % 2
}

/// The lane and `j` of a place, unless it is past the end.
#[inline(always)]
pub const fn acc_decode(offset: usize) -> Option<(usize, usize)> {
    if offset < 2 * HALF { Some((offset % HALF / 2, offset / HALF * 2 + offset % 2)) } else { None }
}

/// The row and column of a lane's sum `j`.
#[inline(always)]
pub const fn acc_coords(lane: usize, j: usize) -> (usize, usize) {
    let offset = acc_offset(lane, j);
    (offset / ACC_COLS, offset % ACC_COLS)
}

/// The sum's index in a row-major matrix where the result starts at that row and column, unless the
/// index overflows.
#[inline(always)]
pub fn acc_matrix_offset(
    lane: usize,
    j: usize,
    tile_row: usize,
    tile_col: usize,
    row_stride: usize,
) -> Option<usize> {
    let (down, across) = acc_coords(lane, j);
    let start = tile_row.checked_add(down)?.checked_mul(row_stride)?;
    start.checked_add(tile_col)?.checked_add(across)
}
