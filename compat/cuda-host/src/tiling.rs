//! Reorders a row-major matrix into the 8 × 8 tiles that tensor cores read from shared memory.
//!
//! The tiles themselves are in column-major order.

/// The side of a tile.
pub const TILE_SIZE: usize = 8;

fn tile_start(row: usize, col: usize, rows: usize) -> usize {
    (col / TILE_SIZE * (rows / TILE_SIZE) + row / TILE_SIZE) * TILE_SIZE * TILE_SIZE
}

/// Where an element goes if each tile is stored by rows.
pub fn k_major_index(row: usize, col: usize, total_rows: usize, _: usize) -> usize {
    tile_start(row, col, total_rows) + row % TILE_SIZE * TILE_SIZE + col % TILE_SIZE
}

/// Where an element goes if each tile is stored by columns.
pub fn mn_major_index(row: usize, col: usize, total_rows: usize, _: usize) -> usize {
    tile_start(row, col, total_rows) + col % TILE_SIZE * TILE_SIZE + row % TILE_SIZE
}

macro_rules! reorderings {
    ($($name:ident by $index:ident),*) => {$(
        #[doc = concat!("Moves each element to its [`", stringify!($index), "`].")]
        ///
        /// # Panics
        /// Unless both slices hold `rows * cols` elements, which make whole tiles.
        pub fn $name<T: Copy>(src: &[T], dst: &mut [T], rows: usize, cols: usize) {
            let fits = rows.checked_mul(cols) == Some(src.len()) && src.len() == dst.len();
            assert!(fits, "{rows} × {cols} does not suit {} and {} elements", src.len(), dst.len());
            assert!((rows | cols).is_multiple_of(TILE_SIZE), "{rows} × {cols} is not whole tiles");
            for (at, &element) in src.iter().enumerate() {
                dst[$index(at / cols, at % cols, rows, cols)] = element;
            }
        }
    )*};
}

reorderings!(to_k_major_f16 by k_major_index, to_mn_major_f16 by mn_major_index);
