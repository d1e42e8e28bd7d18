//! Variables, and the fields and elements within them.

use crate::Generator;
use crate::types::{Type, USIZE};

/// The most elements in a slice, which the harness's buffers keep to.
const LONGEST_SLICE: usize = 24;

/// A variable or a part of one. A reference is listed as what it points to: `(*r)`.
#[derive(Clone)]
pub struct Variable {
    pub text: String,
    pub ty: Type,
    pub mutable: bool,
    /// The text of the whole variable.
    pub root: String,
}

impl Variable {
    /// The element type of a sequence.
    pub fn element(&self) -> Type {
        let Type::Sequence(element, _) = &self.ty else { panic!("`{}` is no sequence", self.ty) };
        (**element).clone()
    }

    pub fn max_elements(&self) -> usize {
        if let Type::Sequence(_, Some(len)) = self.ty { len } else { LONGEST_SLICE }
    }

    /// An expression for the length of a sequence.
    pub fn len(&self) -> String {
        match self.ty {
            Type::Sequence(_, Some(len)) => format!("{len}usize"),
            _ => format!("{}.len()", self.text),
        }
    }
}

type Wanted<'a> = &'a dyn Fn(&Type) -> bool;

impl Generator {
    pub fn declare(&mut self, text: &str, ty: Type, mutable: bool) {
        self.scope.variables.push(Variable { text: text.into(), ty, mutable, root: text.into() });
    }

    /// Declares a variable under a new name.
    pub fn bind(&mut self, ty: Type, mutable: bool) -> String {
        let name = self.name("v");
        self.declare(&name, ty, mutable);
        name
    }

    /// Declares a reference under a new name.
    pub fn bind_reference(&mut self, to: Type, mutable: bool) -> String {
        let name = self.name("r");
        self.declare(&format!("(*{name})"), to, mutable);
        name
    }

    /// Declares a `static` or a `const`.
    pub fn new_static(&mut self, ty: Type) -> String {
        let (keyword, text) = (self.pick(&["static", "const"]), self.name("TABLE"));
        let value = self.literal(&ty);
        self.items.push(format!("{keyword} {text}: {ty} = {value};\n"));
        self.statics.push(Variable { text: text.clone(), ty, mutable: false, root: text.clone() });
        text
    }

    /// Keeps a variable from being assigned or, if it is lent mutably, from being used at all.
    pub fn lend(&mut self, place: &Variable, mutably: bool) {
        let variables = &mut self.scope.variables;
        variables.retain(|var| !mutably || var.root != place.root);
        variables.iter_mut().for_each(|var| var.mutable &= var.root != place.root);
    }

    /// A place of a wanted type, more likely in a recent variable.
    pub fn place(&mut self, wanted: Wanted<'_>, mutable: bool) -> Option<Variable> {
        let all = self.statics.iter().chain(&self.scope.variables);
        let suits =
            |var: &&Variable| var.mutable >= mutable && self.holds(&var.ty, wanted, mutable);
        let mut found: Vec<_> = all.filter(suits).collect();
        // Indexing is many times dearer to compile than a variable.
        let is_slice =
            |var: &&Variable| matches!(var.ty, Type::Sequence(_, None)) && !wanted(&var.ty);
        if self.rng.u32(..100) < 70 && !found.iter().all(is_slice) {
            found.retain(|var| !is_slice(var));
        }
        let count = found.len();
        let at = (count > 0).then(|| self.rng.usize(..count).max(self.rng.usize(..count)))?;
        let mut place = found[at].clone();
        while !wanted(&place.ty) {
            let mut parts = self.parts(&place.ty, mutable);
            parts.retain(|(_, ty)| self.holds(ty, wanted, mutable));
            let (at, ty) = self.pick(&parts);
            place.text = match place.ty {
                Type::Sequence(_, Some(len)) if self.fuel < 0 || self.chance(75) => {
                    format!("{}[{}]", place.text, self.rng.usize(..len))
                }
                Type::Sequence(_, None) if self.fuel < 0 => format!("{}[0]", place.text),
                Type::Sequence(..) => format!("{}[{}]", place.text, self.index(&place.len())),
                Type::Static(_) => format!("(*{})", place.text),
                _ => format!("{}.{at}", place.text),
            };
            place.ty = ty;
        }
        Some(place)
    }

    /// An array or a slice.
    pub fn sequence(&mut self, mutable: bool) -> Option<Variable> {
        self.place(&|ty| matches!(ty, Type::Sequence(..)), mutable)
    }

    fn parts(&self, ty: &Type, mutable: bool) -> Vec<(usize, Type)> {
        let parts = match ty {
            Type::Tuple(fields) => fields.clone(),
            Type::Struct(index) => self.structs[*index].clone(),
            Type::Sequence(element, _) => vec![(**element).clone()],
            Type::Static(inner) if !mutable => vec![(**inner).clone()],
            _ => Vec::new(),
        };
        parts.into_iter().enumerate().collect()
    }

    fn holds(&self, ty: &Type, wanted: Wanted<'_>, mutable: bool) -> bool {
        wanted(ty) || self.parts(ty, mutable).iter().any(|(_, ty)| self.holds(ty, wanted, mutable))
    }

    /// An index below `len`, unless the program takes a risk.
    pub fn index(&mut self, len: &str) -> String {
        self.fuel -= 1;
        // Only whole variables, so that indices do not nest without end.
        let integers = self.scope.variables.iter().filter(|var| var.ty.is_integer());
        let mut names: Vec<_> = integers.map(|var| (var.text.clone(), var.ty == USIZE)).collect();
        names.push(("h".into(), false));
        let (name, is_usize) = self.pick(&names);
        let raw = if is_usize { name } else { format!("({name} as usize)") };
        if self.takes_risk(10) {
            return format!("{raw} % ({len} + {})", self.rng.u32(1..=2));
        }
        match self.rng.u32(..5) {
            0 | 1 => format!("{raw}.min({len} - 1)"),
            // LLVM can't prove this one, so its check stays.
            2 | 3 => format!("({raw} & 255) * {len} / 256"),
            _ => format!("{raw} % {len}"),
        }
    }
}
