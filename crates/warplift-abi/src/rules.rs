//! The rules that a kernel's contract and its outputs put on a launch, each as a predicate.
//!
//! A safe launch evaluates them and an exported kernel has them as code, so each side only chooses
//! the words for a broken one. Axes are numbered from 0, for x.

use crate::descriptor::{Contract, Partition};
use crate::predicate::Term::{self, Apply, Number};
use crate::predicate::{Operator::*, Predicate, Size};

const GRID: [Term; 3] = [Term::Size(Size::GridX), Term::Size(Size::GridY), Term::Size(Size::GridZ)];
const BLOCK: [Term; 3] =
    [Term::Size(Size::BlockX), Term::Size(Size::BlockY), Term::Size(Size::BlockZ)];

/// A predicate, from its terms in postfix order. A comparison or any other operand is one group.
macro_rules! predicate {
    ($([$($term:expr),*])*) => { Predicate(&[$($($term,)*)*][..]) };
}

/// A rule of a contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContractRule {
    /// The launch has one thread along this axis, which is outside the domain.
    Domain(usize),
    /// Each thread's position along this axis fits in a `u32`.
    Coordinates(usize),
    /// The block has the exact shape.
    Block,
    /// The block has no more threads than `#[launch_bounds]` allows.
    Threads,
    /// Clusters divide the grid along this axis.
    Cluster(usize),
    /// The dynamic shared memory is within the range.
    DynamicShared,
}

impl Contract {
    /// Visits each rule, until one gives an error.
    #[inline]
    pub fn rules<E>(
        &self,
        mut visit: impl FnMut(ContractRule, Predicate<&[Term]>) -> Result<(), E>,
    ) -> Result<(), E> {
        let number = |value: u32| Number(value.into());
        for (axis, cluster) in self.cluster().into_iter().flatten().map(number).enumerate() {
            let divides = predicate!([GRID[axis], cluster, Apply(Rem), Number(0), Apply(Equal)]);
            visit(ContractRule::Cluster(axis), divides)?;
        }
        if self.domain == 0 {
            return Ok(());
        }
        for axis in self.domain as usize..3 {
            let is_one = predicate!([GRID[axis], BLOCK[axis], Apply(Mul), Number(1), Apply(Equal)]);
            visit(ContractRule::Domain(axis), is_one)?;
        }
        for axis in (0..self.domain as usize).filter(|_| self.u32_coordinates) {
            let fits =
                predicate!([GRID[axis], BLOCK[axis], Apply(Mul), Number(1 << 32), Apply(AtMost)]);
            visit(ContractRule::Coordinates(axis), fits)?;
        }
        if let Some([x, y, z]) = self.block() {
            let is_exact = predicate! {
                [BLOCK[0], number(x), Apply(Equal)]
                [BLOCK[1], number(y), Apply(Equal)] [Apply(And)]
                [BLOCK[2], number(z), Apply(Equal)] [Apply(And)]
            };
            visit(ContractRule::Block, is_exact)?;
        } else {
            let fits = predicate! {
                [BLOCK[0], BLOCK[1], Apply(Mul), BLOCK[2], Apply(Mul)]
                [number(self.bounds.max_threads), Apply(AtMost)]
            };
            visit(ContractRule::Threads, fits)?;
        }
        let bytes = Term::Size(Size::DynamicShared);
        let [least, most] = self.dynamic_shared.map(number);
        let is_within =
            predicate!([bytes, least, Apply(AtLeast)][bytes, most, Apply(AtMost)][Apply(And)]);
        visit(ContractRule::DynamicShared, is_within)
    }
}

/// A rule of an output's index space. If it is broken, some elements have no thread that owns them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputRule {
    /// The launch has one thread along this axis, which the space does not use.
    Rank(usize),
    /// A row is wide enough for a tile.
    RowWidth,
    /// The launch has a second row of threads, if the output has a second row of tiles.
    SecondRow,
}

impl Partition {
    /// The length and the row width of the output whose pointer is parameter `index`.
    #[inline]
    pub fn extent(&self, index: u32) -> [Term; 2] {
        let width = match self.passes_width {
            true => Term::Param { index: index + 2, size: 4 },
            false => Number(self.width as u64),
        };
        [Term::Param { index: index + 1, size: 8 }, width]
    }

    /// Visits each rule of that output, until one gives an error. An empty output meets them all.
    #[inline]
    pub fn rules<E>(
        &self,
        index: u32,
        mut visit: impl FnMut(OutputRule, Predicate<&[Term]>) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.rank == 0 {
            return Ok(());
        }
        let [len, width] = self.extent(index);
        for axis in self.rank as usize..3 {
            let is_one = predicate! {
                [GRID[axis], BLOCK[axis], Apply(Mul), Number(1), Apply(Equal)]
                [len, Number(0), Apply(Equal)] [Apply(Or)]
            };
            visit(OutputRule::Rank(axis), is_one)?;
        }
        if self.passes_width || self.width < self.columns {
            let fits = predicate! {
                [width, Number(self.columns as u64), Apply(AtLeast)]
                [len, Number(0), Apply(Equal)] [Apply(Or)]
            };
            visit(OutputRule::RowWidth, fits)?;
        }
        if self.rank == 2 {
            // The last element of the first tile in the second row of tiles.
            let row = Number((self.rows as u64).saturating_mul(2).saturating_sub(1));
            let column = Number((self.columns as u64).saturating_sub(1));
            let is_reached = predicate! {
                [GRID[1], BLOCK[1], Apply(Mul), Number(1), Apply(Greater)]
                [len, row, width, Apply(Mul), column, Apply(Add), Apply(AtMost)] [Apply(Or)]
            };
            visit(OutputRule::SecondRow, is_reached)?;
        }
        Ok(())
    }
}
