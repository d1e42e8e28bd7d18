//! Expressions. Each may be followed by a method call, so all but the simplest are in brackets.

use crate::operations as rows;
use crate::types::{BOOL, SIGNED, Type, U32, U64, UNSIGNED, USIZE};
use crate::{Choices, Generator};

/// Writes an expression of a type, whose operands nest no deeper than the number.
type Form = fn(&mut Generator, &Type, u32) -> Option<String>;

const FORMS: Choices<Form> = &[
    (60, Generator::operation),
    (12, Generator::aggregate),
    (7, Generator::selection),
    (5, Generator::matched),
    (9, Generator::call),
    (4, Generator::reduction),
    (3, Generator::lookup),
    (2, Generator::comparison),
    (8, Generator::tile_read),
];

impl Generator {
    /// An expression of the usual depth.
    pub fn value(&mut self, ty: &Type) -> String {
        let depth = self.rng.u32(1..=2);
        self.expression(ty, depth)
    }

    pub fn condition(&mut self) -> String {
        self.operation(&BOOL, 0).expect("`bool` has operations")
    }

    pub fn expression(&mut self, ty: &Type, depth: u32) -> String {
        if depth == 0 || self.fuel < -4 {
            return self.leaf(ty);
        }
        self.fuel -= 1;
        self.choose(FORMS, |this, form| form(this, ty, depth - 1))
    }

    /// Mostly a variable, or a cast of one, so that little is known when compiling.
    pub fn leaf(&mut self, ty: &Type) -> String {
        if self.chance(85)
            && let Some(place) = self.place(&|found| found == ty, false)
        {
            return place.text;
        }
        let Type::Scalar(name) = *ty else { return self.assemble(ty, &mut Self::leaf) };
        let source = self.place(&Type::is_integer, false).map_or("h".into(), |place| place.text);
        match name {
            "bool" => format!("({source} & {} == 0)", 1 << self.rng.u32(..3)),
            "char" => format!("({source} as u8 as char)"),
            "Ordering" => format!("{source}.cmp(&9)"),
            "NonZeroU16" => format!("(NonZeroU16::MIN | {source} as u16)"),
            _ => format!("({source} as {name})"),
        }
    }

    fn operation(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let (own, tables): (_, &[_]) = match ty {
            _ if ty.is_integer() && self.chance(15) => (ty.clone(), &[rows::IDIOMS]),
            _ if ty.is_among(&UNSIGNED) => (ty.clone(), &[rows::INTEGER, rows::UNSIGNED]),
            _ if ty.is_among(&SIGNED) => (ty.clone(), &[rows::INTEGER, rows::SIGNED]),
            _ if ty.is_float() => (ty.clone(), &[rows::FLOAT]),
            Type::Scalar("bool") => match self.float_type().filter(|_| self.chance(40)) {
                Some(float) => (float, &[rows::FLOAT_TESTS]),
                None => (self.integer_type(), &[rows::INTEGER_TESTS]),
            },
            Type::Scalar("char") => (self.integer_type(), &[rows::CHAR]),
            Type::Scalar("Ordering") => (self.integer_type(), &[rows::ORDERING]),
            Type::Scalar(_) => (self.integer_type(), &[rows::NON_ZERO]),
            Type::Option(inner) if inner.is_integer() => {
                ((**inner).clone(), &[rows::CHECKED, rows::OPTIONAL])
            }
            Type::Option(inner) => ((**inner).clone(), &[rows::OPTIONAL]),
            _ => return None,
        };
        let has_floats = self.float_type().is_some();
        let all = tables.iter().copied().flatten().filter(|row| has_floats || !row.contains("$F"));
        let (risky, safe): (Vec<&str>, Vec<&str>) = all.partition(|row| row.starts_with('?'));
        let rows = if !risky.is_empty() && self.takes_risk(25) { risky } else { safe };
        let row = self.pick(&rows).trim_start_matches('?');
        Some(format!("({})", self.fill(row, &own, depth)))
    }

    /// Folds an idiom into `h`. Its operands are the thread's own inputs, which are often at an edge.
    pub fn idiom(&mut self) -> String {
        self.fuel -= 1;
        let ty = Type::Scalar(self.pick(&[UNSIGNED, SIGNED].concat()));
        let row = self.pick(rows::IDIOMS);
        self.scoped(|this| {
            this.scope.variables.retain(|variable| variable.text == "own.integers");
            format!("h = ({}).digest(h);\n", this.fill(row, &ty, 0))
        })
    }

    /// Fills in a template of [`rows`], with `own` for its `T`.
    pub fn fill(&mut self, template: &str, own: &Type, depth: u32) -> String {
        let mut filled = String::new();
        let mut chars = template.chars();
        while let Some(mark) = chars.next() {
            if mark != '$' && mark != '@' {
                filled.push(mark);
                continue;
            }
            let letter = chars.next().expect("a letter follows");
            let ty = match letter {
                'T' | 'K' => own.clone(),
                'U' => own.twin(UNSIGNED),
                'S' => own.twin(SIGNED),
                'O' => Type::Option(own.clone().into()),
                'B' => BOOL,
                'C' => Type::Scalar("char"),
                'N' => U32,
                'W' => U64,
                'Z' => USIZE,
                'R' => Type::Scalar("Ordering"),
                'L' => Type::Scalar("NonZeroU16"),
                'I' => self.integer_type(),
                'F' => self.float_type().expect("only such programs take the row"),
                _ => panic!("`{template}` has an unknown hole"),
            };
            filled += &match (mark, letter) {
                ('@', _) => ty.to_string(),
                (_, 'K') => self.literal(&ty),
                // A leaf would mostly be a `Some` that folds away.
                (_, 'O') if self.fuel > -4 => self.expression(&ty, depth.max(1)),
                _ => self.operand(&ty, depth),
            };
        }
        filled
    }

    fn operand(&mut self, ty: &Type, depth: u32) -> String {
        let depth = if self.chance(35) { 0 } else { depth };
        self.expression(ty, depth)
    }

    fn aggregate(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let is_aggregate = !matches!(ty, Type::Scalar(_));
        is_aggregate.then(|| self.assemble(ty, &mut |this, part| this.operand(part, depth)))
    }

    fn selection(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let condition = self.condition();
        Some(format!("(if {condition} {})", self.fill("{ $T } else { $T }", ty, depth)))
    }

    fn matched(&mut self, ty: &Type, depth: u32) -> Option<String> {
        Some(format!("({})", self.match_with(&mut |this| this.operand(ty, depth))))
    }

    /// A `match`, each of whose arms `arm` writes with the bindings in scope.
    pub fn match_with(&mut self, arm: &mut dyn FnMut(&mut Self) -> String) -> String {
        let has_variants = |ty: &Type| matches!(ty, Type::Enum(_) | Type::Option(_));
        let (subject, ty) = match self.place(&has_variants, false).filter(|_| self.chance(80)) {
            Some(place) => (place.text, place.ty),
            None if self.chance(50) => return self.switch(arm),
            None => {
                let ty = Type::Option(self.number_type().into());
                (self.expression(&ty, 1), ty)
            }
        };
        let variants: Vec<_> = match &ty {
            Type::Enum(index) => {
                let variants = self.enums[*index].iter().cloned().enumerate();
                variants.map(|(at, fields)| (format!("{ty}::V{at}"), fields)).collect()
            }
            Type::Option(inner) => {
                vec![("Some".into(), vec![(**inner).clone()]), ("None".into(), vec![])]
            }
            _ => unreachable!("the subject has variants"),
        };
        let mut arms = String::new();
        for (path, fields) in variants {
            arms += &self.scoped(|this| {
                let names = crate::types::list(fields.into_iter().map(|ty| this.bind(ty, false)));
                let pattern = if path == "None" { path } else { format!("{path}({names})") };
                format!("{pattern} => {},\n", arm(this))
            });
        }
        format!("match {subject} {{\n{arms}}}")
    }

    /// A `match` on an integer, dense enough to become a table, or sparse.
    fn switch(&mut self, arm: &mut dyn FnMut(&mut Self) -> String) -> String {
        let ty = self.integer_type();
        let (subject, patterns) = self.pick(&[
            ("$T & 3", "0;1;2;_"),
            ("$T & 7", "0 | 5;1;2;3 | 6;4;_"),
            ("$T", "0;1..=9;@T::MAX;_"),
            ("($T & 1, $B)", "(0, true);(1, false);_"),
        ]);
        let subject = self.fill(subject, &ty, 0);
        let guarded = self.chance(15);
        let patterns = self.fill(patterns, &ty, 0);
        let mut arms = String::new();
        for pattern in patterns.split(';') {
            if guarded && pattern == "_" {
                arms += &format!("_ if h & 1 == 0 => {},\n", arm(self));
            }
            arms += &format!("{pattern} => {},\n", arm(self));
        }
        format!("match {subject} {{\n{arms}}}")
    }

    /// An iterator over a sequence, folded to a number.
    fn reduction(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let sequence = self.sequence(false).filter(|_| ty.is_integer())?;
        let element = sequence.element();
        self.scoped(|this| {
            this.repeat(sequence.max_elements())?;
            this.fuel -= 4;
            let adapter =
                this.pick(&["", "", ".rev()", ".skip($Z % 4)", ".take($Z % 9)", ".step_by(2)"]);
            let items = format!("{}.iter().copied(){}", sequence.text, this.fill(adapter, ty, 0));
            let item = this.bind(element, false);
            let test = |this: &mut Self| format!("|{item}| {}", this.condition());
            Some(match this.rng.u32(..6) {
                0 => format!("({items}.position({}).unwrap_or(77) as {ty})", test(this)),
                1 => format!("({items}.filter(|&{}).count() as {ty})", &test(this)[1..]),
                2 => format!("({items}.{}({}) as {ty})", this.pick(&["any", "all"]), test(this)),
                3 => format!("{items}.map(|{item}| {}).max().unwrap_or(1)", this.expression(ty, 1)),
                4 if this.takes_risk(50) => {
                    format!("{items}.map(|{item}| {}).sum::<{ty}>()", this.leaf(ty))
                }
                _ => {
                    let total = this.bind(ty.clone(), false);
                    let step = this.expression(ty, depth.max(1));
                    format!(
                        "{items}.fold(1{ty}, |{total}, {item}| {total}.rotate_left(1) ^ {step})"
                    )
                }
            })
        })
    }

    /// An element of a constant or static table, or of a slice that may not have it.
    fn lookup(&mut self, ty: &Type, depth: u32) -> Option<String> {
        if let Some(sequence) = self.sequence(false).filter(|found| found.element() == *ty) {
            return Some(
                sequence.text + &self.fill(".get($Z % 12).copied().unwrap_or($T)", ty, depth),
            );
        }
        let len = if matches!(ty, Type::Scalar(_)) { self.rng.usize(2..=12) } else { 2 };
        let table = self.new_static(Type::Sequence(ty.clone().into(), Some(len)));
        Some(format!("{table}[{}]", self.index(&len.to_string())))
    }

    /// Compares two aggregates.
    fn comparison(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let wanted = |ty: &Type| {
            !matches!(ty, Type::Scalar(_) | Type::Sequence(_, None)) && Self::is_plain(ty)
        };
        let left = self.place(&wanted, false).filter(|_| *ty == BOOL || ty.is_integer())?;
        let (operator, right) =
            (self.pick(&["==", "!=", "<", ">="]), self.operand(&left.ty, depth));
        Some(format!("(({} {operator} {right}) as {ty})", left.text))
    }
}
