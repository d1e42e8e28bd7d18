//! References and sub-slices, each of which lives for one block.

use crate::statement::Form;
use crate::types::{Type, USIZE};
use crate::{Choices, Generator};

const BORROWS: Choices<Form> = &[
    (4, Generator::either),
    (4, Generator::subslice),
    (2, Generator::halves),
    (1, |this| Some(this.block() + "\n")),
];

impl Generator {
    pub fn borrow(&mut self) -> Option<String> {
        Some(self.choose(BORROWS, |this, form| this.scoped(form)))
    }

    fn borrowing(&mut self, declarations: String) -> String {
        format!("{{\n{declarations}{}}}\n", self.statements())
    }

    /// A reference to one of two places, which may lie in different kinds of memory.
    fn either(&mut self) -> Option<String> {
        let mutable = self.chance(60);
        let kind = if mutable { "&mut " } else { "&" };
        let (condition, as_slices) = (self.condition(), self.chance(40));
        let sized = |ty: &Type| !matches!(ty, Type::Sequence(_, None));
        let first = if as_slices { self.sequence(mutable) } else { self.place(&sized, mutable) }?;
        let alike = |ty: &Type| match ty {
            Type::Sequence(element, _) if as_slices => **element == first.element(),
            _ => *ty == first.ty,
        };
        let second = self.place(&alike, mutable)?;
        let ty =
            if as_slices { Type::Sequence(first.element().into(), None) } else { first.ty.clone() };
        self.lend(&first, mutable);
        self.lend(&second, mutable);
        let start = self.scope.variables.len();
        let name = self.bind_reference(ty.clone(), mutable);
        let (first, second, observed) = (first.text, second.text, self.observe_from(start));
        Some(self.borrowing(format!(
            "let {name}: {kind}{ty} = if {condition} {{ {kind}{first} }} else {{ {kind}{second} }};\n\
             {observed}"
        )))
    }

    fn subslice(&mut self) -> Option<String> {
        let mutable = self.chance(50);
        let whole = self.sequence(mutable)?;
        let [low, high] = ["low", "high"].map(|name| self.name(name));
        let len = whole.len();
        let kind = if mutable { "&mut " } else { "&" };
        let start = self.index(&len);
        let end = match self.takes_risk(50) {
            true => self.fill(&format!("$Z % ({len} + 2) | 1"), &USIZE, 0),
            false => format!("{low} + 1 + {}", self.index(&format!("({len} - {low})"))),
        };
        let range = self.pick(&["L..H", "L..H", "L..", "..H", "L..=H - 1"]);
        let range = range.replace('L', &low).replace('H', &high);
        self.lend(&whole, mutable);
        let name = self.bind_reference(Type::Sequence(whole.element().into(), None), mutable);
        Some(self.borrowing(format!(
            "let {low} = {start};\nlet {high} = {end};\nlet {name} = {kind}{}[{range}];\n\
             h = {name}[{name}.len() / 2].digest(h);\n",
            whole.text
        )))
    }

    fn halves(&mut self) -> Option<String> {
        let whole = self.sequence(true)?;
        let (middle, at) = (self.name("middle"), self.index(&whole.len()));
        self.lend(&whole, true);
        let slice = Type::Sequence(whole.element().into(), None);
        let [left, right] = [(); 2].map(|()| self.bind_reference(slice.clone(), true));
        Some(format!(
            "let {middle} = {at};\n\
             if let ({left} @ [_, ..], {right} @ [_, ..]) = {}.split_at_mut({middle}) {}\n",
            whole.text,
            self.block()
        ))
    }

    /// One of the methods that move a slice's elements.
    pub fn rearrangement(&mut self) -> Option<String> {
        let whole = self.sequence(true)?;
        let (len, all) = (whole.len(), &whole.text);
        let (first, second) = (self.index(&len), self.index(&len));
        let call = match self.rng.u32(..5) {
            0 => format!("{all}.swap(i, j);"),
            1 => format!("{all}[i..].reverse();"),
            2 => format!("let x = {};\n{all}[..i].fill(x);", self.leaf(&whole.element())),
            3 => format!("let count = {len} - i.max(j);\n{all}.copy_within(i..i + count, j);"),
            _ => {
                let alike =
                    |ty: &Type| matches!(ty, Type::Sequence(of, _) if **of == whole.element());
                let from = self.scoped(|this| {
                    this.lend(&whole, true);
                    this.place(&alike, false)
                })?;
                format!(
                    "let from = &{}[..];\nlet count = from.len().min({len} - i);\n\
                     {all}[i..i + count].copy_from_slice(&from[..count]);",
                    from.text
                )
            }
        };
        Some(format!("{{\nlet (i, j) = ({first}, {second});\n{call}\n}}\n"))
    }
}
