//! Reading a matrix in shared memory, as the descriptor of a `wgmma` lays it out.

use std::ops::Range;

use super::fragment::Element;
use crate::error::{Result, bail};
use crate::exec::{Access, Cx, Piece};
use crate::syntax::Space;

/// The part of A or B that a warp needs.
pub(super) struct Stored {
    pub element: Element,
    /// Rows of A, or columns of B.
    pub lines: Range<usize>,
    pub depth: usize,
    /// Whether it is stored MN-major, and not K-major.
    pub is_transposed: bool,
}

impl Stored {
    /// Its elements, line by line, or transposed. Adds the memory that it read to `pieces`.
    pub fn read(
        &self,
        cx: &mut Cx<'_>,
        descriptor: u64,
        transposes: bool,
        pieces: &mut Vec<Piece>,
    ) -> Result<Vec<f64>> {
        let field = |shift: u32| (descriptor >> shift & 0x3fff) as usize * 16;
        let (start, leading, stride) = (field(0), field(16), field(32));
        let width = [16, 128, 64, 32][descriptor as usize >> 62];
        let phase = descriptor as usize >> 49 & 7;
        let (bits, count) = (self.element.bits(), self.lines.len());
        let per_piece = 128 / bits;
        if !self.is_transposed && width != 16 && self.depth * bits > width * 8 {
            bail!(
                Unsupported,
                "the simulator does not support a swizzle that is narrower than a line"
            );
        }
        let (down, along) = if transposes { (1, count) } else { (self.depth, 1) };
        let (line_step, k_step, step) =
            if self.is_transposed { (per_piece, 1, down) } else { (1, per_piece, along) };
        let mut matrix = vec![0.0; count * self.depth];
        for line in self.lines.clone().step_by(line_step) {
            for k in (0..self.depth).step_by(k_step) {
                let offset = match (self.is_transposed, width) {
                    (false, 16) => line / 8 * stride + line % 8 * 16 + k / per_piece * leading,
                    (false, _) => line / 8 * stride + line % 8 * width + k / per_piece * 16,
                    (true, 16) => line / per_piece * stride + k % 8 * 16 + k / 8 * leading,
                    (true, _) => {
                        let across = line / per_piece * 16;
                        across / width * leading + across % width + k % 8 * width + k / 8 * stride
                    }
                };
                let plain = start + offset;
                let address = plain ^ ((plain >> 7).wrapping_sub(phase) & (width / 16 - 1)) << 4;
                let pointer = cx.locate(&Access::read(Space::Shared, 16), address as u64, 0)?;
                // SAFETY: `locate` checked these bytes of the block's own shared memory.
                let piece = unsafe { Piece::read(pointer) };
                let first = (line - self.lines.start) * down + k * along;
                self.element.specialise(
                    #[inline(always)]
                    |element| {
                        for index in 0..128 / element.bits() {
                            let bits = (piece.bits >> (index * element.bits())) as u64;
                            matrix[first + index * step] = element.value(bits);
                        }
                    },
                );
                pieces.push(piece);
            }
        }
        Ok(matrix)
    }
}
