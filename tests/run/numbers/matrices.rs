//! Matrices of small whole numbers, in each type that the tensor cores take.

pub use Kind::*;

/// The seed of `b`'s first column, so that it differs from `a`. A line is a row of `a` or a column
/// of `b`.
pub const B: u32 = 100;

pub fn noise(line: u32, k: u32) -> u32 {
    (line * 1000 + k + 1).wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b) >> 8
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    F16,
    Bf16,
    Tf32,
    E4m3,
    E5m2,
    S8,
    U8,
    S4,
    U4,
    Bit,
}

impl Kind {
    pub fn bits(self) -> u32 {
        match self {
            Tf32 => 32,
            F16 | Bf16 => 16,
            E4m3 | E5m2 | S8 | U8 => 8,
            S4 | U4 => 4,
            Bit => 1,
        }
    }

    /// An element that this type holds exactly. Floats are small enough that every sum is exact too.
    pub fn value(self, line: u32, k: u32) -> i32 {
        let (count, least) = match self {
            S8 | S4 => (1 << self.bits(), -1 << (self.bits() - 1)),
            U8 | U4 | Bit => (1 << self.bits(), 0),
            _ => (8, -4),
        };
        (noise(line, k) % count) as i32 + least
    }

    pub fn encode(self, value: i32) -> u32 {
        let float = (value as f32).to_bits();
        let bits = self.bits();
        let exponent = match self {
            Tf32 | Bf16 => return float >> (32 - bits),
            F16 | E5m2 if value != 0 => 5,
            E4m3 if value != 0 => 4,
            _ => return value as u32 & ((1 << bits) - 1),
        };
        let rebiased = (float & 0x7fff_ffff) - ((128 - (1 << (exponent - 1))) << 23);
        float >> 31 << (bits - 1) | rebiased >> (24 + exponent - bits)
    }

    /// A lane's fragment of a matrix that has `down` times 8 lines.
    #[inline(always)]
    pub fn fragment<const N: usize>(
        self,
        lane: u32,
        down: u32,
        at: impl Fn(u32, u32) -> i32,
    ) -> [u32; N] {
        let count = 32 / self.bits();
        std::array::from_fn(|index| {
            let (line, start) =
                (index as u32 % down * 8 + lane / 4, index as u32 / down * 4 + lane % 4);
            (0..count)
                .map(|element| {
                    self.encode(at(line, start * count + element)) << (element * self.bits())
                })
                .sum()
        })
    }
}
