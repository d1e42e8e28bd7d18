//! Nests of loops with affine indices, whose checks a compiler wants to hoist, merge and narrow.
//!
//! Each slice is cut to fit its indices exactly. Then one of them may be given a flaw in some
//! threads, so that it fails in the first, a middle or the last iteration, unless the loop exits.

mod level;
mod walk;

use level::Level;

use crate::Generator;
use crate::collective::Convergence;

/// The most iterations of each loop, from the outermost in.
const SHAPES: &[&[usize]] =
    &[&[40], &[40], &[40], &[19], &[6, 40], &[40, 6], &[16, 16], &[5, 7], &[2, 3, 22], &[5, 5, 5]];

/// What the loops of one nest have in common.
struct Nest {
    /// The type of the counters, and of the indices until they are cast.
    ty: &'static str,
    /// Whether index arithmetic is written with the wrapping methods.
    wraps: bool,
    /// Whether a barrier or a shuffle is inside, so that trip counts must be uniform.
    is_convergent: bool,
    levels: Vec<Level>,
}

impl Nest {
    /// `left operator right`, in this nest's way of writing it.
    fn apply(&self, left: &str, operator: char, right: &str) -> String {
        match operator {
            _ if !self.wraps => format!("({left} {operator} {right})"),
            '+' => format!("{left}.wrapping_add({right})"),
            '-' => format!("{left}.wrapping_sub({right})"),
            _ => format!("{left}.wrapping_mul({right})"),
        }
    }
}

impl Generator {
    /// A block for the top level of a program, where the harness's inputs are in scope.
    pub fn nest(&mut self) -> String {
        self.fuel -= 12;
        self.scoped(|this| {
            let collective = this.scope.convergence == Convergence::Block;
            let mut nest = Nest {
                ty: this.pick(&["usize", "usize", "usize", "u32", "u32", "i32", "i32", "isize"]),
                wraps: this.chance(30),
                is_convergent: collective && this.chance(75),
                levels: Vec::new(),
            };
            this.scope.convergence = Convergence::None;
            this.scope.depth += 1;
            for &max in this.pick(SHAPES) {
                this.repeat(max + 1).expect("every shape is within the limit");
                let level = this.level(&nest, max);
                nest.levels.push(level);
            }
            let flawed = this.chance(65);
            let mut walks = vec![this.walk(&nest, flawed)];
            if this.chance(40) {
                let sound = this.walk(&nest, false);
                walks.insert(this.rng.usize(..2), sound);
            }

            let mut body = Vec::from_iter(walks.iter().map(|walk| walk.accesses.clone()));
            let mut extras = Vec::new();
            if this.chance(40) {
                extras.push(this.early_exit(&nest));
            }
            if nest.is_convergent {
                extras.push(this.convergent_operation());
            }
            if this.chance(15) {
                extras.push(this.statement());
            }
            for extra in extras {
                body.insert(this.rng.usize(..=body.len()), extra);
            }
            if this.chance(10) {
                let Level { counter, last, .. } = this.pick(&nest.levels);
                let is_spared = this.unknown(3, false);
                body.push(format!("assert!({counter} != {last} || {is_spared} != 0);\n"));
            }
            let mut loops = body.concat();
            for (depth, level) in nest.levels.iter().enumerate().rev() {
                loops = format!("{}{loops}{}", level.head, level.tail);
                if depth > 0 && nest.is_convergent && this.chance(40) {
                    loops += &this.convergent_operation();
                }
            }
            let sizes = String::from_iter(nest.levels.iter().map(|level| &*level.before));
            let before = String::from_iter(walks.iter().map(|walk| &*walk.before));
            let after = String::from_iter(walks.iter().map(|walk| &*walk.after));
            format!("{{\n{sizes}{before}{loops}{after}}}\n")
        })
    }

    /// A `usize` up to `max` that the compiler can't know, and that is uniform if it must be.
    pub fn unknown(&mut self, max: usize, is_uniform: bool) -> String {
        let [a, b] = [(); 2].map(|()| self.rng.usize(..4));
        match is_uniform || self.chance(40) {
            true => format!("((n[{a}] * 10 + n[{b}]) % {})", max + 1),
            false => format!("(own.integers[{}] as usize % {})", self.rng.usize(..8), max + 1),
        }
    }

    /// A `break` or `continue`, which may save a flawed index from ever being used.
    fn early_exit(&mut self, nest: &Nest) -> String {
        let Level { counter, origin, last, .. } = self.pick(&nest.levels);
        let condition = match self.rng.u32(..if nest.is_convergent { 3 } else { 5 }) {
            0 | 1 => format!("{counter} == {last}"),
            2 => {
                let iteration = self.unknown(20, nest.is_convergent);
                format!("{counter} == {origin}.wrapping_add({iteration} as {})", nest.ty)
            }
            _ => format!("h >> {} == 0", self.rng.u32(59..63)),
        };
        let Level { label, may_continue, .. } = self.pick(&nest.levels);
        let jump = match self.rng.u32(..6) {
            0 if self.scope.returns.is_some() => "return h".into(),
            1 if may_continue => format!("continue {label}"),
            _ => format!("break {label}"),
        };
        format!("if {condition} {{\n{jump};\n}}\n")
    }

    /// Something that goes wrong if threads take different copies of a loop.
    fn convergent_operation(&mut self) -> String {
        let swap =
            "set(&TILE, me, h);\nbarrier();\nh = get(&TILE, me ^ 33).digest(h);\nbarrier();\n";
        self.pick(&[swap, swap, "barrier();\n", "h = shuffle_xor(h, 5).digest(h);\n"]).into()
    }
}
