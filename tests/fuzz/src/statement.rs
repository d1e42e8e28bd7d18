//! Statements and blocks. A block ends by folding its variables into the hash `h`.

use crate::collective::{self, Convergence};
use crate::types::Type;
use crate::{Choices, Generator};

pub type Form = fn(&mut Generator) -> Option<String>;

const SIMPLE: Choices<Form> = &[
    (40, Generator::declaration),
    (22, Generator::assignment),
    (6, Generator::update),
    (9, Generator::exit),
    (5, Generator::assertion),
    (4, Generator::rearrangement),
    (14, Generator::tile_write),
];

const NESTED: Choices<Form> = &[
    (16, Generator::branch),
    (8, Generator::cases),
    (30, Generator::any_loop),
    (14, Generator::borrow),
    (14, Generator::callable),
];

const DEEPEST: usize = 3;

impl Generator {
    pub fn statement(&mut self) -> String {
        self.fuel -= 1;
        let may_nest = self.scope.depth < DEEPEST && self.fuel > 0;
        let forms = match self.rng.u32(..100) {
            ..40 if may_nest && self.scope.convergence != Convergence::None => collective::FORMS,
            62.. if may_nest => NESTED,
            _ => SIMPLE,
        };
        self.choose(forms, |this, form| form(this))
    }

    /// A few statements, whose variables end with them.
    pub fn statements(&mut self) -> String {
        self.scoped(|this| {
            this.scope.depth += 1;
            let start = this.scope.variables.len();
            let count = if this.fuel > 0 { this.rng.usize(1..=3) } else { 1 };
            (0..count).map(|_| this.statement()).collect::<String>() + &this.observe_from(start)
        })
    }

    /// A block that only some threads may enter.
    pub fn block(&mut self) -> String {
        self.scoped(|this| {
            this.scope.convergence = Convergence::None;
            format!("{{\n{}}}", this.statements())
        })
    }

    /// Folds into `h` the variables from the one at `start` on.
    pub fn observe_from(&self, start: usize) -> String {
        let values = self.scope.variables[start..].iter();
        let values = values.filter(|var| !matches!(var.ty, Type::Sequence(_, None)));
        values.map(|var| format!("h = {}.digest(h);\n", var.text)).collect()
    }

    fn declaration(&mut self) -> Option<String> {
        let (ty, mutable) = (self.any_type(), self.chance(65));
        let value = self.value(&ty);
        let name = self.bind(ty.clone(), mutable);
        Some(format!("let {}{name}: {ty} = {value};\n", if mutable { "mut " } else { "" }))
    }

    fn assignment(&mut self) -> Option<String> {
        let whole = self.chance(40);
        let wanted = |ty: &Type| match ty {
            Type::Sequence(_, None) => false,
            Type::Tuple(_) | Type::Struct(_) | Type::Sequence(..) => whole,
            _ => true,
        };
        let place = self.place(&wanted, true)?;
        Some(format!("{} = {};\n", place.text, self.value(&place.ty)))
    }

    fn update(&mut self) -> Option<String> {
        let place = self.place(&|ty| ty.is_integer() || ty.is_float(), true)?;
        let operators = if place.ty.is_float() || self.takes_risk(30) { "+-*/" } else { "^^|&" };
        let operator = self.pick(operators.as_bytes()) as char;
        Some(format!("{} {operator}= {};\n", place.text, self.value(&place.ty)))
    }

    fn branch(&mut self) -> Option<String> {
        let first = format!("if {} {}", self.condition(), self.block());
        Some(if self.chance(50) {
            format!("{first} else {}\n", self.block())
        } else {
            first + "\n"
        })
    }

    fn cases(&mut self) -> Option<String> {
        Some(self.match_with(&mut Self::block) + "\n")
    }

    /// A `break`, `continue` or `return` that some threads take.
    pub fn exit(&mut self) -> Option<String> {
        let label = self.rng.choice(self.scope.labels.clone());
        // A return outside any branch would leave too little of the function to run.
        let returns = self.scope.returns.clone().filter(|_| self.scope.depth > 0);
        let jump = match (label, returns) {
            (Some(label), _) if self.chance(80) => {
                format!("{} {label}", self.pick(&["break", "continue"]))
            }
            (_, returns) => format!("return {}", self.result(&returns?)),
        };
        if self.chance(75) {
            return Some(format!("if {} {{\n{jump};\n}}\n", self.condition()));
        }
        let ty = self.integer_type();
        let option = self.fill("$O", &ty, 0);
        Some(format!("let Some({}) = {option} else {{\n{jump};\n}};\n", self.bind(ty, false)))
    }

    /// A value for a function to return, which depends on `h`.
    pub fn result(&mut self, ty: &Type) -> String {
        let template = match ty {
            _ if ty.is_integer() => "$T ^ ((h ^ (h >> 32)) as @T)",
            _ => "if h.count_ones() & 1 == 0 { $T } else { $T }",
        };
        self.fill(template, ty, 1)
    }

    /// A panic with a message, which few threads reach or none.
    fn assertion(&mut self) -> Option<String> {
        let printable = |ty: &Type| match ty {
            Type::Option(inner) => matches!(**inner, Type::Scalar(_)),
            _ => matches!(ty, Type::Scalar(_)),
        };
        let shown = self.place(&printable, false)?;
        let formats: &[&str] = match &shown.ty {
            ty if ty.is_integer() => &["{}", "{:?}", "{:#x}", "{:>7}", "{:+05}", "{:b}", "{:e}"],
            ty if ty.is_float() => &["{:?}", "{:e}", "{:.3e}", "{:+9.1e}"],
            _ => &["{:?}"],
        };
        let (format, shown) = (self.pick(formats), shown.text);
        let (fails, mask) = match self.takes_risk(70) {
            true => (format!("h % 11 == 0 && {}", self.condition()), 15),
            false => (format!("h == {:#x}", self.rng.u64(..)), u64::MAX),
        };
        Some(match self.rng.u32(..5) {
            0 => format!("assert!(!({fails}));\n"),
            1 => format!("assert_ne!(h & {mask:#x}, {:#x});\n", self.rng.u64(..) & mask),
            2 => format!("if {fails} {{\nunreachable!(\"not {format}\", {shown});\n}}\n"),
            3 => format!("if {fails} {{\npanic!(\"{format} and {{h}}\", {shown});\n}}\n"),
            _ => format!("assert!(!({fails}), \"got {format}.\", {shown});\n"),
        })
    }
}
