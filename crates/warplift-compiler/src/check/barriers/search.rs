//! Picks the launches to try a kernel with.
//!
//! They are ordinary ones, so that a fault in one is a fault in the program. A launch that panics
//! is none that the program makes. Where the kernel does not state its block's shape, a fault counts
//! only if it can't be put down to a poor guess of that.

use std::collections::HashSet;

use warplift_abi::predicate::Predicate;

use super::trial::{Fault, Instead, Kind, LARGE, Launch, Stop, Trial, WARP};
use crate::analysis::uniformity::{Code, Subject, Uniformity};
use crate::llvm::{Opcode, Value};
use crate::program::{self, Kernel, Scope};

/// The block of a kernel that states none, as `LaunchConfig::for_num_elems` gives it.
const USUAL_BLOCK: usize = 256;
const NARROWEST_BLOCK: usize = 8;

/// How many threads of a block are within a length that ends there. It divides a warp.
const REMAINDER: u64 = 13;
/// The arguments that are always tried.
const NUMBERS: [u64; 5] = [REMAINDER, 3, 1, 0, LARGE];
/// How many of the constants in a kernel's conditions are tried as arguments, and how many as blocks.
const MOST_CONSTANTS: usize = 3;

/// The instructions that all of a kernel's trials may run: this many, and some for each that it has.
const FUEL: usize = 40_000;
const FUEL_PER_INSTRUCTION: usize = 40;
/// One trial may use this share of them.
const SHARE: usize = 5;

struct Search<'a> {
    code: &'a Code<'a>,
    kernel: &'a Kernel,
    uniformity: &'a Uniformity,
    /// Whether the kernel reads `threadIdx` along y, and along z.
    axes: [bool; 2],
    constants: Vec<(u64, Scope)>,
    fuel: usize,
    most_fuel: usize,
}

enum Outcome {
    Fault(Box<(Fault, Launch)>),
    WrongShape,
    Nothing,
}

pub fn run(code: &Code, kernel: &Kernel, uniformity: &Uniformity) -> Option<(Fault, Launch)> {
    let instructions = code.instructions();
    let operations = instructions.iter().filter_map(|&call| code.program.operation(call));
    let results: Vec<_> = operations.map(|operation| operation.result).collect();
    let axes = [program::Uniformity::ThreadY, program::Uniformity::ThreadZ];
    let axes = axes.map(|axis| results.contains(&axis));
    let fuel = FUEL + FUEL_PER_INSTRUCTION * instructions.len();
    let constants = constants(code, uniformity, &instructions);
    let most_fuel = fuel / SHARE;
    let mut search = Search { code, kernel, uniformity, axes, constants, fuel, most_fuel };
    search.shapes().into_iter().find_map(|block| search.narrowing(block))
}

/// The constants that branches compare with, each with the scope of the other side.
fn constants(code: &Code, uniformity: &Uniformity, instructions: &[Value]) -> Vec<(u64, Scope)> {
    let tested = |&branch: &Value| {
        let body = code.body(branch.function());
        let is_check = || branch.block().successors().any(|next| body.panics(next));
        let (side, constants) = match branch.opcode() {
            Opcode::Switch => (branch, branch.cases().into_iter().map(|(case, _)| case).collect()),
            Opcode::Branch if branch.operand(0).opcode() == Opcode::ICmp && !is_check() => {
                (branch.operand(0), vec![branch.operand(0).operand(1)])
            }
            _ => return Vec::new(),
        };
        let scope = uniformity.scope(Subject::Value(side.operand(0)));
        let numbers =
            constants.into_iter().filter_map(|constant| constant.as_int()?.try_into().ok());
        numbers.map(|number| (number, scope)).collect()
    };
    instructions.iter().flat_map(tested).collect()
}

/// The first few of some numbers, but for those that are `tried` anyway.
fn first_few(numbers: impl Iterator<Item = u64>, tried: &[u64]) -> Vec<u64> {
    let mut seen: HashSet<_> = tried.iter().copied().collect();
    numbers.filter(|&number| seen.insert(number)).take(MOST_CONSTANTS).collect()
}

impl Search<'_> {
    fn is_shape_stated(&self) -> bool {
        self.kernel.contract.bounds.block != [0; 3]
    }

    /// Whether it is written for blocks with rows. One that reads all three axes is taken to rank
    /// its threads, and so to suit any shape.
    fn has_rows(&self) -> bool {
        self.axes == [true, false]
    }

    fn shapes(&self) -> Vec<[usize; 3]> {
        let bounds = &self.kernel.contract.bounds;
        if self.is_shape_stated() {
            return vec![bounds.block.map(|size| size as usize)];
        }
        let size = if bounds.max_threads == 0 { USUAL_BLOCK } else { bounds.max_threads as usize };
        let domain = Some(self.kernel.contract.domain).filter(|&axes| axes != 0).unwrap_or(3);
        let shapes = [[size, 1, 1], [WARP, size / WARP, 1], [WARP, size / WARP / 2, 2]];
        let shapes =
            shapes.into_iter().zip([true, self.axes[0], self.axes[1]]).take(domain as usize);
        shapes.filter(|(shape, is_read)| *is_read && shape[1] > 0).map(|(shape, _)| shape).collect()
    }

    /// Tries a shape, or the widest like it that the kernel's own bounds checks allow.
    fn narrowing(&mut self, mut block: [usize; 3]) -> Option<(Fault, Launch)> {
        loop {
            match self.samples(block) {
                Outcome::Fault(found) => {
                    return self.is_confirmed(&found.0, block).then_some(*found);
                }
                Outcome::WrongShape if !self.is_shape_stated() && block[0] > NARROWEST_BLOCK => {
                    let widest = if block[1] > block[0] { 1 } else { 0 };
                    block[widest] /= 2;
                }
                _ => return None,
            }
        }
    }

    /// A kernel may count on a narrow block without saying so, as `(thread..256).step_by(64)` does.
    /// A fault that might come of that must show in a narrow block too.
    fn is_confirmed(&mut self, fault: &Fault, [x, y, z]: [usize; 3]) -> bool {
        let is_warps = fault.scope == Scope::Subgroup;
        if self.is_shape_stated() {
            return true;
        } else if is_warps && y * z > 1 && !self.has_rows() {
            return false;
        }
        let may_count_on_width = match &fault.kind {
            Kind::Absent { instead: Instead::Returns, .. } => true,
            Kind::Absent { split, .. } if split.leaves_loop => true,
            _ => is_warps && self.has_rows(),
        };
        let narrow = if self.has_rows() { WARP / 2 } else { WARP * 2 };
        !may_count_on_width
            || x <= narrow
            || !matches!(self.samples([narrow, y, z]), Outcome::Nothing)
    }

    /// The launches to try with one shape: each argument in the first block and in the second, and
    /// then the blocks in which a condition such as `index < 1000` or `block == 3` changes.
    fn launches(&self, block: [usize; 3]) -> Vec<Launch> {
        let cluster = self.kernel.contract.bounds.cluster.map(|size| size.max(1) as usize);
        let widest = self.code.collectives.iter().map(|(_, found)| found.scope).max();
        let constants = || self.constants.iter().copied();
        let arguments =
            constants().filter(|&(_, scope)| scope == Scope::Grid).map(|(number, _)| number);
        let numbers = [&NUMBERS[..], &first_few(arguments, &NUMBERS)].concat();
        let clusters = constants().filter_map(|(number, scope)| match scope {
            Scope::Grid => None,
            Scope::Thread => Some(number / (block[0] * cluster[0]) as u64),
            _ => Some(number / cluster[0] as u64),
        });
        let clusters = first_few(clusters.filter(|&cluster| cluster < LARGE), &[0, 1]);

        let usual = numbers.into_iter().flat_map(|number| [(number, 0), (number, 1)]);
        let samples = usual.chain(clusters.into_iter().map(|chosen| (LARGE, chosen as usize)));
        let launch = |(seed, (number, chosen))| {
            let launch = Launch::new(block, cluster, widest.unwrap_or(Scope::Block), chosen);
            let start = if seed == 1 { launch.block_index(0)[0] * block[0] } else { 0 };
            Launch { number: start as u64 + number, seed, ..launch }
        };
        samples.enumerate().map(launch).collect()
    }

    fn samples(&mut self, block: [usize; 3]) -> Outcome {
        let mut may_vary = false;
        for mut launch in self.launches(block) {
            let is_far = launch.clusters[0] > 2;
            if launch.seed > 1 && !may_vary && !is_far {
                continue;
            }
            match self.trial(&mut launch, &mut may_vary) {
                // A kernel that says how many blocks stay may be launched with just those.
                Err(Stop::Fault(Fault {
                    kind: Kind::Absent { instead: Instead::Returns, .. },
                    ..
                })) if is_far => {}
                Err(Stop::Fault(fault)) if self.is_allowed(&launch) => {
                    return Outcome::Fault(Box::new((fault, launch)));
                }
                // With other arguments, a long loop may be to blame.
                Err(Stop::WrongShape) if launch.seed == 0 => return Outcome::WrongShape,
                _ => {}
            }
        }
        Outcome::Nothing
    }

    /// Runs a launch, and again with longer slices for as long as that mends a failed check.
    fn trial(&mut self, launch: &mut Launch, may_vary: &mut bool) -> Result<(), Stop> {
        loop {
            let fuel = self.fuel.min(self.most_fuel);
            let mut trial = Trial::new(self.code, self.uniformity, launch, fuel);
            let result = trial.run();
            self.fuel -= fuel - trial.fuel;
            *may_vary |= trial.may_vary;
            match result {
                Err(Stop::Panic(short)) if short.iter().any(|key| !launch.large.contains(key)) => {
                    launch.large.extend(short);
                }
                _ => return result,
            }
        }
    }

    /// Whether the contract's `requires` allows a launch's arguments.
    fn is_allowed(&self, launch: &Launch) -> bool {
        self.kernel.requires.iter().all(|(_, terms)| Predicate(terms).holds(launch))
    }
}
