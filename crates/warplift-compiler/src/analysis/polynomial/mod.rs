//! Polynomials with integer coefficients, in which passes reason about indices and addresses.

pub mod reader;

use std::collections::BTreeMap;

use crate::llvm::{Builder, Opcode, Type, Value};

/// An unknown integer. Each user keeps its own table of what they stand for.
pub type Atom = usize;

/// The atoms of a product, in order.
pub type Product = Vec<Atom>;

/// The least and the greatest that something can be.
pub type Range = (i128, i128);

/// No index that is worth reasoning about is larger, so arithmetic past these gives `None`.
const MOST_TERMS: usize = 24;
const MOST_FACTORS: usize = 4;

/// A sum of products, each with a coefficient other than zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Polynomial(BTreeMap<Product, i128>);

impl From<i128> for Polynomial {
    fn from(number: i128) -> Self {
        Self::term(Product::new(), number)
    }
}

impl Polynomial {
    pub fn atom(atom: Atom) -> Self {
        Self::term(vec![atom], 1)
    }

    pub fn term(product: Product, coefficient: i128) -> Self {
        Self((coefficient != 0).then_some((product, coefficient)).into_iter().collect())
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Product, i128)> {
        self.0.iter().map(|(product, &coefficient)| (product, coefficient))
    }

    /// The terms that `keep` picks.
    pub fn filter(&self, mut keep: impl FnMut(&Product, i128) -> bool) -> Self {
        let kept = self.terms().filter(|&(product, coefficient)| keep(product, coefficient));
        Self(kept.map(|(product, coefficient)| (product.clone(), coefficient)).collect())
    }

    /// Its atoms, once for each time that they appear.
    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.keys().flatten().copied()
    }

    /// The term with no atom.
    pub fn constant(&self) -> i128 {
        self.0.get(&Product::new()).copied().unwrap_or(0)
    }

    /// The other terms.
    pub fn varying(&self) -> Self {
        self.filter(|product, _| !product.is_empty())
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.atoms().next().is_none().then(|| self.constant())
    }

    pub fn as_atom(&self) -> Option<Atom> {
        self.atoms().next().filter(|&atom| *self == Self::atom(atom))
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        let mut sum = self.clone();
        other.terms().try_for_each(|(product, scale)| sum.add_term(product.clone(), scale))?;
        (sum.0.len() <= MOST_TERMS).then_some(sum)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.plus(&other.scaled(-1)?)
    }

    pub fn shifted(&self, by: i128) -> Option<Self> {
        self.plus(&by.into())
    }

    pub fn scaled(&self, by: i128) -> Option<Self> {
        self.times(&by.into())
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut result = Self::default();
        for (left, a) in self.terms() {
            for (right, b) in other.terms() {
                let mut product = [&left[..], right].concat();
                product.sort_unstable();
                (product.len() <= MOST_FACTORS).then_some(())?;
                result.add_term(product, a.checked_mul(b)?)?;
            }
        }
        (result.0.len() <= MOST_TERMS).then_some(result)
    }

    fn add_term(&mut self, product: Product, coefficient: i128) -> Option<()> {
        let sum = self.0.remove(&product).unwrap_or(0).checked_add(coefficient)?;
        self.0.extend((sum != 0).then_some((product, sum)));
        Some(())
    }

    /// `(a, b)` such that this is `a * atom + b`, unless the atom is squared.
    pub fn split(&self, atom: Atom) -> Option<(Self, Self)> {
        let factor =
            self.filter(|product, _| product.contains(&atom)).divided(&Self::atom(atom))?;
        let is_linear = factor.atoms().all(|other| other != atom);
        is_linear.then(|| (factor, self.filter(|product, _| !product.contains(&atom))))
    }

    /// The quotient by a single term, or by itself, if nothing is left over.
    pub fn divided(&self, by: &Self) -> Option<Self> {
        if self == by {
            return Some(1.into());
        }
        let [(divisor, number)] = by.terms().collect::<Vec<_>>()[..] else { return None };
        let divide = |(product, coefficient): (&Product, i128)| {
            let mut product = product.clone();
            for atom in divisor {
                product.remove(product.iter().position(|own| own == atom)?);
            }
            (coefficient.checked_rem(number)? == 0).then(|| (product, coefficient / number))
        };
        self.terms().map(divide).collect::<Option<_>>().map(Self)
    }

    /// Computes it, wrapped to `bits`, from each atom's value and whether that is signed. Atoms of
    /// low `rank` are combined first, so that LLVM can hoist the loop-invariant part.
    pub fn build<Rank: Ord>(
        &self,
        builder: &Builder,
        bits: u32,
        rank: impl Fn(Atom) -> Rank,
        mut value_of: impl FnMut(Atom) -> (Value, bool),
    ) -> Value {
        let ty = Type::int(bits);
        let mut terms: Vec<_> = self.0.clone().into_iter().collect();
        terms.iter_mut().for_each(|(product, _)| product.sort_by_key(|&atom| rank(atom)));
        terms.sort_by_key(|(product, _)| {
            (product.is_empty(), product.last().map(|&atom| rank(atom)))
        });
        let terms = terms.into_iter().filter_map(|(product, coefficient)| {
            let constant =
                (coefficient != 1 || product.is_empty()).then(|| ty.wide_constant(coefficient));
            let values = product.into_iter().map(&mut value_of);
            let factors = values.map(|(value, signed)| builder.resize(value, bits, signed));
            factors.chain(constant).reduce(|a, b| builder.binary(Opcode::Mul, a, b))
        });
        terms.reduce(|a, b| builder.binary(Opcode::Add, a, b)).unwrap_or(ty.zero())
    }

    /// Bounds on it, given those on its atoms.
    pub fn range(&self, range_of: impl Fn(Atom) -> Range) -> Option<Range> {
        self.terms().try_fold((0i128, 0i128), |(low, high), (product, coefficient)| {
            let term = product.iter().try_fold((coefficient, coefficient), |(a, b), &atom| {
                let (c, d) = range_of(atom);
                let ends =
                    [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
                Some((*ends.iter().min()?, *ends.iter().max()?))
            })?;
            Some((low.checked_add(term.0)?, high.checked_add(term.1)?))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(polynomial: &Polynomial, at: [i128; 3]) -> i128 {
        polynomial.range(|atom| (at[atom], at[atom])).unwrap().0
    }

    #[test]
    fn arithmetic_agrees_with_numbers() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut any = || {
                let terms = (0..3).map(|_| {
                    let product = (0..3).filter(|_| random.u8(..3) == 0).take(2).collect();
                    Polynomial::term(product, random.i128(-4..5))
                });
                terms.reduce(|sum, term| sum.plus(&term).unwrap()).unwrap()
            };
            let (a, b) = (any(), any());
            let at = [(); 3].map(|()| random.i128(-9..10));
            let (x, y) = (value(&a, at), value(&b, at));
            assert_eq!(value(&a.minus(&b).unwrap(), at), x - y);
            let product = a.times(&b).unwrap();
            assert_eq!(value(&product, at), x * y);
            if let Some(quotient) = product.divided(&b) {
                assert_eq!(value(&quotient, at) * y, x * y);
            }
            if let Some((factor, rest)) = product.split(0) {
                assert_eq!(value(&factor, at) * at[0] + value(&rest, at), x * y);
            }
            let (low, high) = product.range(|atom| (at[atom] - 2, at[atom] + 3)).unwrap();
            assert!((low..=high).contains(&(x * y)));
        }
    }
}
