//! Where a lane's four accumulators lie in the 16×8 result of a [`wmma`](crate::wmma) multiply.
//!
//! Lanes and indices wrap round.

/// The rows of the result.
pub const ACC_ROWS: usize = 16;
/// Its columns.
pub const ACC_COLS: usize = 8;
/// The lanes that share it.
pub const WARP_LANES: usize = 32;
/// The accumulators in each lane.
pub const ACC_PER_LANE: usize = ACC_ROWS * ACC_COLS / WARP_LANES;

/// The accumulators in the upper eight rows, which the lanes hold in order, two each.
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

/// Whether a lane's sum `j` lies in the first `valid_rows` and `valid_cols`, at a matrix's edge.
#[inline(always)]
pub const fn acc_is_valid(lane: usize, j: usize, valid_rows: usize, valid_cols: usize) -> bool {
    acc_valid_mask(lane, valid_rows, valid_cols) >> (j % ACC_PER_LANE) & 1 != 0
}

/// [`acc_is_valid`] for each of a lane's accumulators, as bit `j`.
#[inline(always)]
pub const fn acc_valid_mask(lane: usize, valid_rows: usize, valid_cols: usize) -> u32 {
    let (row, column) = acc_coords(lane, 0);
    let across = (column < valid_cols) as u32 * 0b0101 + (column + 1 < valid_cols) as u32 * 0b1010;
    let down = (row < valid_rows) as u32 * 0b0011 + (row + 8 < valid_rows) as u32 * 0b1100;
    across & down
}

/// Whether such a mask has all of a lane's accumulators, or none.
#[inline(always)]
pub const fn acc_mask_is_uniform(mask: u32) -> bool {
    matches!(mask, 0 | 0b1111)
}

/// How many of the warp's accumulators lie in the first `valid_rows` and `valid_cols`.
#[inline(always)]
pub const fn acc_valid_count(valid_rows: usize, valid_cols: usize) -> usize {
    (ACC_ROWS - ACC_ROWS.saturating_sub(valid_rows))
        * (ACC_COLS - ACC_COLS.saturating_sub(valid_cols))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_and_edges_agree() {
        for (rows, columns) in [(0, 8), (9, 3), (16, 8), (5, 99), (usize::MAX, 1)] {
            let valid = (0..ACC_ROWS * ACC_COLS).filter(|&offset| {
                let ((lane, j), (row, column)) =
                    (acc_decode(offset).unwrap(), (offset / 8, offset % 8));
                assert_eq!(acc_matrix_offset(lane, j, 2, 3, 50), Some((row + 2) * 50 + column + 3));
                assert_eq!(acc_is_valid(lane, j, rows, columns), row < rows && column < columns);
                acc_is_valid(lane, j, rows, columns)
            });
            assert_eq!(valid.count(), acc_valid_count(rows, columns));
        }
        assert_eq!((acc_decode(128), acc_matrix_offset(0, 0, 2, 0, usize::MAX)), (None, None));
    }
}
