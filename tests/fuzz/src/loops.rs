//! Loops, each with a bound that is known when it is written.

use crate::statement::Form;
use crate::types::{Type, U32, USIZE};
use crate::{Choices, Generator};

/// The most times that a thread runs any statement, which keeps a program quick to simulate.
const MAX_RUNS: usize = 300;

/// The most iterations of a counted loop, and the largest of the harness's `n`.
pub const COUNT: usize = 9;

const LOOPS: Choices<Form> = &[
    (5, Generator::counted),
    (2, Generator::conditional),
    (5, Generator::iterated),
    (4, Generator::strided),
];

impl Generator {
    /// Multiplies how often the rest of this scope runs by `times`, unless that is too often.
    pub fn repeat(&mut self, times: usize) -> Option<()> {
        self.scope.runs = Some(self.scope.runs * times).filter(|&runs| runs <= MAX_RUNS)?;
        self.max_runs = self.max_runs.max(self.scope.runs);
        Some(())
    }

    pub fn any_loop(&mut self) -> Option<String> {
        self.scoped(|this| this.repeat(COUNT))?;
        self.fuel -= 3;
        Some(self.choose(LOOPS, |this, form| this.scoped(form)))
    }

    /// A loop whose body starts with `first`, and may leave it.
    fn looped(&mut self, head: &str, first: &str) -> String {
        let label = self.name("'l");
        self.scope.labels.push(label.clone());
        self.scope.convergence = Default::default();
        format!("{label}: {head} {{\n{first}{}}}\n", self.statements())
    }

    fn counted(&mut self) -> Option<String> {
        let ty = if self.chance(50) { USIZE } else { self.integer_type() };
        let range = self.pick(&[
            "0..$T & 7",
            "0..=$T & 7",
            "$T & 3..$T & 7",
            "(0..$T & 7).rev()",
            "(1..$T & 15).step_by(3)",
            "0..4@T",
            "@T::MAX - ($T & 3)..=@T::MAX",
        ]);
        let range = self.fill(range, &ty, 0);
        self.repeat(COUNT)?;
        let counter = self.bind(ty, false);
        Some(
            self.looped(
                &format!("for {counter} in {range}"),
                &format!("h = {counter}.digest(h);\n"),
            ),
        )
    }

    fn conditional(&mut self) -> Option<String> {
        let start = self.fill("$N & 255", &U32, 1);
        self.repeat(COUNT)?;
        let left = self.bind(U32, false);
        let step = format!("{left} >>= 1;\nh = {left}.digest(h);\n");
        let whole = match self.rng.u32(..3) {
            0 => self.looped(&format!("while {left} != 0"), &step),
            1 => {
                let head = format!("while {left} > 1 && {}", self.condition());
                self.looped(&head, &step)
            }
            _ => self.looped("loop", &format!("if {left} == 0 {{\nbreak;\n}}\n{step}")),
        };
        Some(format!("let mut {left}: u32 = {start};\n{whole}"))
    }

    fn iterated(&mut self) -> Option<String> {
        let mutable = self.chance(35);
        let sequence = self.sequence(mutable)?;
        let (element, all) = (sequence.element(), &sequence.text);
        let part = Type::Sequence(element.clone().into(), None);
        let size = self.fill("1 + $Z % 3", &USIZE, 0);
        self.repeat(sequence.max_elements())?;
        self.lend(&sequence, mutable);
        let suffix = if mutable { "_mut" } else { "" };
        let start = self.scope.variables.len();
        let mut before = String::new();
        let head = match self.rng.u32(..7) {
            0 => {
                let (at, item) = (self.bind(USIZE, false), self.bind_reference(element, mutable));
                format!("({at}, {item}) in {all}.iter{suffix}().enumerate()")
            }
            1 => {
                let other = self.sequence(false)?;
                self.lend(&other, false);
                let (left, right) =
                    (self.bind_reference(element, mutable), self.bind(other.element(), false));
                format!("({left}, &{right}) in {all}.iter{suffix}().zip(&{})", other.text)
            }
            2 => {
                let method = self.pick(&["chunks", "chunks_exact", "rchunks"]);
                // The size may read the array, which is borrowed before the arguments are evaluated.
                before = format!("let size: usize = {size};\n");
                format!("{} in {all}.{method}{suffix}(size)", self.bind_reference(part, mutable))
            }
            3 if !mutable => {
                format!("{} in {all}.windows({size})", self.bind_reference(part, false))
            }
            4 if !mutable && sequence.ty != part => {
                format!("{} in {all}", self.bind(element, false))
            }
            _ => {
                let adapter = self.pick(&["", ".rev()", ".skip(1)", ".take(5)"]);
                format!(
                    "{} in {all}.iter{suffix}(){adapter}",
                    self.bind_reference(element, mutable)
                )
            }
        };
        Some(before + &self.looped(&format!("for {head}"), &self.observe_from(start)))
    }

    /// Indexes by `start + i * stride`, whose check an optimiser hoists out of the loop. In a
    /// program that takes the risk, the failing iteration depends on the thread, as does any exit.
    fn strided(&mut self) -> Option<String> {
        let mutable = self.chance(30);
        let sequence = self.sequence(mutable)?;
        let (len, element) = (sequence.len(), sequence.element());
        let [start, stride, count] = ["start", "stride", "count"].map(|name| self.name(name));
        let (first, step) = (self.index(&len), self.pick(&["1", "1", "2", "1 + $Z % 3"]));
        let step = self.fill(step, &USIZE, 0);
        let fits = format!("({len} - {start}).div_ceil({stride})");
        let trips = match self.takes_risk(60) {
            true => self.fill(&format!("({fits} + 1).saturating_sub($Z % 8)"), &USIZE, 0),
            false => fits,
        };
        self.repeat(COUNT)?;
        let before = format!(
            "let ({start}, {stride}): (usize, usize) = ({first}, {step});\n\
             let {count} = {trips}.min({COUNT});\n"
        );
        let i = self.bind(USIZE, false);
        let (head, step) = match self.rng.u32(..4) {
            0 => (format!("while {i} < {count}"), format!("{i} += 1;\n")),
            1 => (format!("for {i} in (0..{count}).rev()"), String::new()),
            _ => (format!("for {i} in 0..{count}"), String::new()),
        };
        let place = format!("{}[{start} + {i} * {stride}]", sequence.text);
        let leave = self.chance(30).then(|| format!("if {} {{\nbreak;\n}}\n", self.condition()));
        let access = match mutable {
            true => format!("{place} = {};\n", self.value(&element)),
            false => format!("h = {place}.digest(h);\n"),
        };
        // The counter is incremented first, so that `continue` does not skip that.
        let first = leave.unwrap_or_default() + &access + &step;
        let declared = if step.is_empty() { step } else { format!("let mut {i} = 0usize;\n") };
        let whole = if self.chance(50) {
            self.looped(&head, &first)
        } else {
            format!("{head} {{\n{first}}}\n")
        };
        Some(before + &declared + &whole)
    }
}
