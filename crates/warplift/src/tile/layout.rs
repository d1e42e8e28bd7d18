//! How a matrix lies in global memory, and how its tiles lie in shared memory.

use super::sealed::Sealed;
use crate::TmaSwizzle;

/// Which of a matrix's last two axes has stride 1, as a kernel reads it.
///
/// A [`Matrix`](super::Matrix) of any view can have any layout, but one that is not the view's own costs a copy.
pub trait Layout: Sealed + Copy + Send + Sync + 'static {
    /// The layout of the transposed matrix.
    type Transposed: Layout;
    /// `None` if the view decides.
    #[doc(hidden)]
    const IS_COLUMN_MAJOR: Option<bool>;
}

/// The elements of a row are neighbours.
#[derive(Clone, Copy, Debug)]
pub enum RowMajor {}

/// The elements of a column are neighbours, as in the `transposed()` view of a row-major buffer.
#[derive(Clone, Copy, Debug)]
pub enum ColumnMajor {}

/// Whichever the view has. Only [`Pipeline::multiply`](super::Pipeline::multiply) loads such tiles, and has a
/// main loop for each.
#[derive(Clone, Copy, Debug)]
pub enum AnyMajor {}

macro_rules! layouts {
    ($($ty:ident: $transposed:ident, $is_column_major:expr;)*) => {$(
        impl Sealed for $ty {}

        impl Layout for $ty {
            type Transposed = $transposed;
            const IS_COLUMN_MAJOR: Option<bool> = $is_column_major;
        }
    )*};
}

layouts! {
    RowMajor: ColumnMajor, Some(false);
    ColumnMajor: RowMajor, Some(true);
    AnyMajor: AnyMajor, None;
}

/// The bytes that one copy or one lane of `ldmatrix` moves.
pub const PIECE: u32 = 16;

/// A tile in shared memory. A *line* is a row, or a column if the tile is column-major.
///
/// The lines are cut into panels that are as wide as a swizzle, and each panel is laid out as TMA writes it
/// and `wgmma` reads it. The pieces of a line change places, so that those of eight lines cover all the banks.
#[derive(Clone, Copy)]
pub struct Panels {
    pub lines: u32,
    pub line_bytes: u32,
}

impl Panels {
    #[inline(always)]
    pub const fn of<T>([rows, columns]: [usize; 2], is_column_major: bool) -> Self {
        let (lines, len) = if is_column_major { (columns, rows) } else { (rows, columns) };
        Self { lines: lines as u32, line_bytes: (len * size_of::<T>()) as u32 }
    }

    /// The bytes of a line in one panel: the widest swizzle that divides the line.
    #[inline(always)]
    pub const fn span(self) -> u32 {
        match self.line_bytes % 128 {
            0 => 128,
            64 => 64,
            _ => 32,
        }
    }

    #[inline(always)]
    pub const fn count(self) -> u32 {
        self.line_bytes / self.span()
    }

    /// The bytes of one panel.
    #[inline(always)]
    pub const fn stride(self) -> u32 {
        self.lines * self.span()
    }

    pub const fn swizzle(self) -> TmaSwizzle {
        match self.span() {
            128 => TmaSwizzle::Bytes128,
            64 => TmaSwizzle::Bytes64,
            _ => TmaSwizzle::Bytes32,
        }
    }

    /// Where a piece of a line is. Eight more lines always add eight spans.
    #[inline(always)]
    pub const fn offset(self, line: u32, piece: u32) -> u32 {
        let (span, pieces) = (self.span(), self.span() / PIECE);
        let swizzled = (piece % pieces) ^ (line % 8 * span / 128);
        piece / pieces * self.stride() + line * span + swizzled * PIECE
    }
}

/// The room that a tile takes in shared memory, so that the next starts a swizzle's pattern.
pub const fn room<T>(rows: usize, columns: usize) -> u32 {
    (rows * columns * size_of::<T>()).next_multiple_of(1024) as u32
}
