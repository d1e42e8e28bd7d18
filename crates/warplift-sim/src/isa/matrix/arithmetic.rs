//! How each architecture's tensor cores add products, bit for bit.
//!
//! PTX leaves this open for floats narrower than `f64`. The hardware adds a group of products and
//! the accumulator in one step: it aligns them to the largest exponent, truncates each a
//! fixed number of bits below that, adds exactly, and rounds. Every value on the way fits an `f64`,
//! whose own arithmetic then gives the infinities and NaNs.
//!
//! The parameters are those measured by Khattak and Mikaitis ("Accurate Models of NVIDIA Tensor
//! Cores") and by Xie and others ("MMA-Sim"). How an instruction is split is read off `ptxas`'s code.

use super::fragment::Element;
use crate::softfloat::Format;
use crate::vectors::vectorised;

/// Every shape's columns are a multiple of this.
const COLUMNS: usize = 8;
const EXPONENT_MASK: u64 = 0x7ff << 52;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Instruction {
    Mma,
    Wmma,
    Wgmma,
}

/// A and B, by rows. If A is sparse, `places` has the `k` of each of its elements.
#[derive(Clone, Copy)]
pub(super) struct Factors<'a> {
    pub a: &'a [f64],
    pub places: Option<&'a [u8]>,
    pub b: &'a [f64],
    pub columns: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    /// A fused multiply-add for each `k` in turn: for integers and `f64`.
    Sequential,
    /// Counts the bits that differ.
    Xor,
    Aligned(Adder),
    /// 8-bit floats where `mma.sync` has no hardware for them. `ptxas` converts them to `f16`,
    /// multiplies the lower half of each register and then the upper, and adds C last, to nearest.
    Widened(Adder),
}

/// One step of a tensor core.
#[derive(Clone, Copy)]
pub(super) struct Adder {
    /// How many products it takes.
    group: usize,
    /// The least normal number of A and of B, whose exponent a subnormal has.
    least_normal: [f64; 2],
    /// Terms are aligned to at least this.
    floor: f64,
    /// The lowest bit that a term keeps, relative to the alignment.
    cut: f64,
    accumulator: Format,
    /// The lowest bit that the result keeps, relative to its highest.
    precision: f64,
}

fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

impl Arithmetic {
    /// What `architecture` does. `depth` counts the elements in a row of A, without a sparse one's zeros.
    pub fn of(
        architecture: u32,
        instruction: Instruction,
        [a, b, accumulator]: [Element; 3],
        depth: usize,
    ) -> Self {
        let (Some(left), Some(right), Some(accumulator @ (Format::F16 | Format::F32))) =
            (a.format(), b.format(), accumulator.format())
        else {
            return Self::Sequential;
        };
        let is_fp8 = a.bits() == 8;
        let is_widened =
            is_fp8 && instruction == Instruction::Mma && (90..120).contains(&architecture);
        // The bits of a row of A that one step takes, and the bits that it keeps of each term.
        let (width, kept) = if architecture < 90 { (128, 24) } else { (256, 25) };
        let floor = accumulator.least_normal_exponent() - if architecture < 90 { 6 } else { 7 };
        let kept = if is_fp8 && !is_widened && architecture < 120 { 13 } else { kept };
        let group = match instruction {
            _ if is_widened => depth / 2,
            Instruction::Wmma if a == Element::Tf32 => 4,
            _ => width / a.bits(),
        };
        let formats = if is_widened { [Format::F16; 2] } else { [left, right] };
        let adder = Adder {
            group,
            least_normal: formats.map(|format| two_to(format.least_normal_exponent())),
            floor: two_to(floor),
            cut: two_to(-kept),
            accumulator,
            precision: two_to(-kept.min(accumulator.fraction_bits() as i32)),
        };
        if is_widened { Self::Widened(adder) } else { Self::Aligned(adder) }
    }

    /// Adds the product to `acc`, which is row-major, and must still be rounded to nearest.
    pub fn multiply(self, acc: &mut [f64], factors: Factors<'_>) {
        let depth = factors.a.len() * factors.columns / acc.len();
        match self {
            Self::Sequential => add_sequentially(acc, factors, depth),
            Self::Xor => {
                let not = |bits: &[f64]| bits.iter().map(|bit| 1.0 - bit).collect::<Vec<_>>();
                add_sequentially(acc, Factors { b: &not(factors.b), ..factors }, depth);
                add_sequentially(acc, Factors { a: &not(factors.a), ..factors }, depth);
            }
            Self::Aligned(adder) => add_aligned(acc, factors, &Vec::from_iter(0..depth), &adder),
            Self::Widened(adder) => {
                let mut order = Vec::from_iter(0..depth);
                order.sort_by_key(|k| k % 4 / 2);
                let mut products = vec![0.0; acc.len()];
                add_aligned(&mut products, factors, &order, &adder);
                acc.iter_mut().zip(products).for_each(|(sum, product)| *sum += product);
            }
        }
    }
}

impl Factors<'_> {
    /// The row of B that the element of A at `index`, in column `k`, multiplies.
    #[inline(always)]
    fn row_of_b(&self, index: usize, k: usize) -> usize {
        self.places.map_or(k, |places| places[index].into())
    }
}

vectorised! {
    fn add_sequentially(acc: &mut [f64], factors: Factors<'_>, depth: usize) {
        let Factors { a, b, columns, .. } = factors;
        for (row, acc) in acc.chunks_exact_mut(columns).enumerate() {
            for (k, &factor) in a[row * depth..][..depth].iter().enumerate() {
                let others = &b[factors.row_of_b(row * depth + k, k) * columns..];
                for (sum, &other) in acc.iter_mut().zip(others) {
                    *sum = factor.mul_add(other, *sum);
                }
            }
        }
    }
}

/// Unlike `f64::max`, this is one instruction.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Two to the power of the exponent that `value` is stored with. Zeros, infinities and NaNs take no
/// part in an alignment, so they give zero.
#[inline(always)]
fn weight(value: f64, least_normal: f64) -> f64 {
    let power = larger(f64::from_bits(value.to_bits() & EXPONENT_MASK), least_normal);
    if (value != 0.0) & (power < f64::INFINITY) { power } else { 0.0 }
}

/// The reciprocal of a power of two.
#[inline(always)]
fn inverse(power: f64) -> f64 {
    f64::from_bits((2046u64 << 52).wrapping_sub(power.to_bits()))
}

/// An element of A, and where its row of B starts, in units of [`COLUMNS`].
struct Term {
    factor: f64,
    weight: f64,
    start: usize,
}

vectorised! {
    /// Takes the elements of each row of A in `order`.
    fn add_aligned(acc: &mut [f64], factors: Factors<'_>, order: &[usize], adder: &Adder) {
        let Factors { a, b, columns, .. } = factors;
        let mut weights = b.to_vec();
        for value in &mut weights {
            *value = weight(*value, adder.least_normal[1]);
        }
        let (b, weights) = (b.as_chunks().0, weights.as_chunks().0);
        let mut terms = Vec::with_capacity(order.len());
        for (row, acc) in acc.chunks_exact_mut(columns).enumerate() {
            terms.clear();
            for &k in order {
                let index = row * order.len() + k;
                let (factor, start) = (a[index], factors.row_of_b(index, k) * (columns / COLUMNS));
                terms.push(Term { factor, weight: weight(factor, adder.least_normal[0]), start });
            }
            for group in terms.chunks(adder.group) {
                for (offset, acc) in acc.as_chunks_mut().0.iter_mut().enumerate() {
                    adder.step(acc, group, &b[offset..], &weights[offset..]);
                }
            }
        }
    }
}

type Row = [f64; COLUMNS];

impl Adder {
    #[inline(always)]
    fn step(&self, acc: &mut Row, group: &[Term], b: &[Row], weights: &[Row]) {
        let least_normal = two_to(self.accumulator.least_normal_exponent());
        let mut top = [self.floor; COLUMNS];
        for j in 0..COLUMNS {
            top[j] = larger(top[j], weight(acc[j], least_normal));
        }
        for term in group {
            let weights = &weights[term.start];
            for j in 0..COLUMNS {
                top[j] = larger(top[j], term.weight * weights[j]);
            }
        }

        let (mut scale, mut total) = ([0.0; COLUMNS], [0.0; COLUMNS]);
        for j in 0..COLUMNS {
            scale[j] = inverse(top[j] * self.cut);
            total[j] = (acc[j] * scale[j]).trunc();
        }
        for term in group {
            let others = &b[term.start];
            for j in 0..COLUMNS {
                total[j] += (term.factor * others[j] * scale[j]).trunc();
            }
        }

        let is_half = self.accumulator == Format::F16;
        let overflow = 4.0 * inverse(least_normal);
        for j in 0..COLUMNS {
            let exact = total[j] * inverse(scale[j]);
            let unit = larger(weight(exact, least_normal), least_normal) * self.precision;
            let units = exact * inverse(unit);
            let rounded = if is_half { units.round_ties_even() } else { units.trunc() } * unit;
            // The hardware has no negative zero to give, and overflows even when it rounds down.
            acc[j] = if rounded.abs() < overflow { rounded + 0.0 } else { rounded * f64::INFINITY };
        }
    }
}
