//! The elements of matrices, and where they lie in a warp's registers.
//!
//! One rule gives every layout. A tile has 8 lines, each in 4 adjacent lanes, with the lowest column
//! in the lowest bits. Tiles go down the lines first, and then across.

use std::sync::LazyLock;

use crate::exec::Lanes;
use crate::softfloat::Format;
use crate::syntax::Ty;

/// The type of a matrix's elements, all of which an `f64` holds exactly.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Element {
    Float(Format),
    /// An `f32`, of which the low 13 bits are ignored.
    Tf32,
    Signed(u32),
    Unsigned(u32),
}

use Element::*;

pub(super) const ELEMENTS: [(&str, Element); 13] = [
    ("f16", Float(Format::F16)),
    ("bf16", Float(Format::BF16)),
    ("f32", Float(Format::F32)),
    ("f64", Float(Format::F64)),
    ("e4m3", Float(Format::E4M3)),
    ("e5m2", Float(Format::E5M2)),
    ("tf32", Tf32),
    ("s32", Signed(32)),
    ("s8", Signed(8)),
    ("s4", Signed(4)),
    ("u8", Unsigned(8)),
    ("u4", Unsigned(4)),
    ("b1", Unsigned(1)),
];

static HALVES: LazyLock<Vec<f32>> =
    LazyLock::new(|| (0..1 << 16).map(|bits| Format::F16.value(bits) as f32).collect());

impl Element {
    pub fn bits(self) -> usize {
        match self {
            Float(format) => format.bits() as usize,
            Tf32 => 32,
            Signed(bits) | Unsigned(bits) => bits as usize,
        }
    }

    /// How many a register holds.
    pub fn packed(self) -> usize {
        (32 / self.bits()).max(1)
    }

    pub fn register(self) -> Ty {
        match self {
            Float(Format::F64) => Ty::F64,
            Float(Format::F32) => Ty::F32,
            _ => Ty::B32,
        }
    }

    pub fn format(self) -> Option<Format> {
        match self {
            Float(format) => Some(format),
            Tf32 => Some(Format::TF32),
            Signed(_) | Unsigned(_) => None,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Signed(_) | Unsigned(_))
    }

    /// Whether products of `self` and `other` can be accumulated in `sum`.
    pub fn multiplies(self, other: Self, sum: Self) -> bool {
        let same = self == other || self.bits() == other.bits() && self.bits() <= 8;
        same && self.is_integer() == other.is_integer()
            && match sum {
                Signed(32) => self.is_integer() && self != sum,
                Float(Format::F64) => self == sum,
                Float(Format::F32) => self == Tf32 || !self.is_integer() && self.bits() <= 16,
                Float(Format::F16) => self == sum || !self.is_integer() && self.bits() == 8,
                _ => false,
            }
    }

    /// Calls `run` with `self`, which is a constant for the types that GEMMs use, so that LLVM
    /// compiles a separate loop for each of those.
    #[inline(always)]
    pub fn specialise(self, mut run: impl FnMut(Self)) {
        match self {
            Float(Format::F16) => run(Float(Format::F16)),
            Float(Format::BF16) => run(Float(Format::BF16)),
            Float(Format::F32) => run(Float(Format::F32)),
            _ => run(self),
        }
    }

    /// The element in the lowest of `bits`.
    #[inline(always)]
    pub fn value(self, bits: u64) -> f64 {
        let unused = 64 - self.bits();
        match self {
            Float(Format::F16) => HALVES[usize::from(bits as u16)].into(),
            Float(Format::BF16) => f32::from_bits((bits as u32) << 16).into(),
            Float(Format::F32) => f32::from_bits(bits as u32).into(),
            Float(format) => format.value(bits << unused >> unused),
            Tf32 => f32::from_bits(bits as u32 & !0x1fff).into(),
            Signed(_) => ((bits << unused) as i64 >> unused) as f64,
            Unsigned(_) => (bits << unused >> unused) as f64,
        }
    }

    #[inline(always)]
    fn round(self, sum: f64, saturates: bool) -> u64 {
        match self {
            Float(Format::F32) if !sum.is_nan() => (sum as f32).to_bits().into(),
            Float(format) => format.nearest(sum),
            _ if saturates => (sum as i32 as u32).into(),
            _ => (sum as i64 as u32).into(),
        }
    }
}

/// A matrix that a warp holds. A line is a row of A or of the accumulator, or a column of B.
#[derive(Clone, Copy)]
pub(super) struct Fragment {
    pub element: Element,
    pub lines: usize,
    pub length: usize,
    /// How many adjacent elements a lane has in each tile.
    run: usize,
}

impl Fragment {
    /// A or B, if that is a whole number of tiles.
    pub fn factor(element: Element, lines: usize, length: usize) -> Option<Self> {
        let run = element.packed();
        let fits = lines.is_multiple_of(8) && length.is_multiple_of(4 * run);
        fits.then_some(Self { element, lines, length, run })
    }

    pub fn accumulator(element: Element, rows: usize, columns: usize) -> Self {
        Self { element, lines: rows, length: columns, run: 2 }
    }

    pub fn registers(self) -> usize {
        self.lines * self.length / 32 / self.element.packed()
    }

    /// Calls `visit` with the type, register, shift, lane, line and place in the line of each element.
    #[inline(always)]
    pub fn each(self, mut visit: impl FnMut(Element, usize, usize, usize, (usize, usize))) {
        let (down, run) = (self.lines / 8, self.run);
        for index in 0..self.lines * self.length / 32 {
            let line = index / run % down * 8;
            let place = index / run / down * 4 * run + index % run;
            self.element.specialise(
                #[inline(always)]
                |element| {
                    let packed = element.packed();
                    let (register, shift) = (index / packed, index % packed * element.bits());
                    for lane in 0..32 {
                        visit(
                            element,
                            register,
                            shift,
                            lane,
                            (line + lane / 4, place + lane % 4 * run),
                        );
                    }
                },
            );
        }
    }

    /// Its elements, line by line, or transposed.
    pub fn gather(self, registers: &[Lanes<u64>], transposes: bool) -> Vec<f64> {
        let mut matrix = vec![0.0; self.lines * self.length];
        let (down, along) = if transposes { (1, self.lines) } else { (self.length, 1) };
        self.each(
            #[inline(always)]
            |element, register, shift, lane, (line, place)| {
                matrix[line * down + place * along] =
                    element.value(registers[register][lane] >> shift);
            },
        );
        matrix
    }

    /// Rounds accumulators into registers.
    pub fn scatter(self, acc: &[f64], saturates: bool) -> Vec<Lanes<u64>> {
        let mut registers = vec![[0; 32]; self.registers()];
        self.each(
            #[inline(always)]
            |element, register, shift, lane, (line, place)| {
                let bits = element.round(acc[line * self.length + place], saturates);
                registers[register][lane] |= bits << shift;
            },
        );
        registers
    }
}
