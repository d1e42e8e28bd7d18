//! The types of a program's values, their declarations and their literals.

use std::fmt;

use fastrand::Rng;

use crate::Generator;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A number, or one of [`NICHES`].
    Scalar(&'static str),
    Tuple(Vec<Type>),
    /// An array, or with no length a slice. Neither is ever empty.
    Sequence(Box<Type>, Option<usize>),
    Option(Box<Type>),
    /// A `&'static`.
    Static(Box<Type>),
    Struct(usize),
    Enum(usize),
}

pub const BOOL: Type = Type::Scalar("bool");
pub const U32: Type = Type::Scalar("u32");
pub const U64: Type = Type::Scalar("u64");
pub const USIZE: Type = Type::Scalar("usize");

pub const UNSIGNED: [&str; 6] = ["u8", "u16", "u32", "u64", "u128", "usize"];
pub const SIGNED: [&str; 6] = ["i8", "i16", "i32", "i64", "i128", "isize"];
pub const FLOATS: [&str; 2] = ["f32", "f64"];
/// Types with spare values, in which an enum can keep its tag.
const NICHES: [&str; 5] = ["bool", "bool", "char", "NonZeroU16", "Ordering"];

/// The most scalars in one value.
const LARGEST: usize = 12;

/// One to three integer types, and often a float.
pub fn palette(rng: &mut Rng) -> Vec<Type> {
    let integers = [UNSIGNED, SIGNED].concat();
    let mut names: Vec<_> = (0..rng.usize(1..=3)).map(|_| integers[rng.usize(..12)]).collect();
    names.extend(FLOATS.iter().filter(|_| rng.u32(..100) < 40));
    names.into_iter().map(Type::Scalar).collect()
}

impl Type {
    pub fn is_among(&self, names: &[&str]) -> bool {
        matches!(self, Self::Scalar(name) if names.contains(name))
    }

    pub fn is_integer(&self) -> bool {
        self.is_among(&UNSIGNED) || self.is_among(&SIGNED)
    }

    pub fn is_float(&self) -> bool {
        self.is_among(&FLOATS)
    }

    /// The integer of this one's width in a family.
    pub fn twin(&self, family: [&'static str; 6]) -> Self {
        let at = (0..6).find(|&at| self.is_among(&[UNSIGNED[at], SIGNED[at]]));
        Self::Scalar(family[at.expect("an integer")])
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(name) => f.write_str(name),
            Self::Tuple(fields) => write!(f, "({})", list(fields)),
            Self::Sequence(element, Some(len)) => write!(f, "[{element}; {len}]"),
            Self::Sequence(element, None) => write!(f, "[{element}]"),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
            Self::Static(inner) => write!(f, "&'static {inner}"),
            Self::Struct(index) => write!(f, "S{index}"),
            Self::Enum(index) => write!(f, "E{index}"),
        }
    }
}

/// The items, with commas between.
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Generator {
    pub fn number_type(&mut self) -> Type {
        self.pick(&self.palette.clone())
    }

    pub fn integer_type(&mut self) -> Type {
        if self.chance(15) {
            return Type::Scalar(self.pick(&[UNSIGNED, SIGNED].concat()));
        }
        self.pick(&self.palette.iter().filter(|ty| ty.is_integer()).cloned().collect::<Vec<_>>())
    }

    /// One of the palette's floats, if it has any.
    pub fn float_type(&mut self) -> Option<Type> {
        let floats: Vec<_> = self.palette.iter().filter(|ty| ty.is_float()).cloned().collect();
        self.rng.choice(floats)
    }

    /// Any type of a value.
    pub fn any_type(&mut self) -> Type {
        self.type_within(LARGEST)
    }

    fn type_within(&mut self, size: usize) -> Type {
        match if size < 2 { self.rng.u32(..55) } else { self.rng.u32(..100) } {
            ..45 => self.number_type(),
            45..55 => Type::Scalar(self.pick(&NICHES)),
            55..63 => Type::Tuple(self.fields(2, size / 2)),
            63..75 => {
                let len = self.rng.usize(2..=size.min(9));
                Type::Sequence(self.type_within(size / len).into(), Some(len))
            }
            75..82 => Type::Option(self.type_within(size / 2).into()),
            82..85 => Type::Static(self.type_within(size / 2).into()),
            _ if size <= LARGEST / 4 => self.number_type(),
            _ => self.named_type(),
        }
    }

    fn fields(&mut self, least: usize, size: usize) -> Vec<Type> {
        let count = self.rng.usize(least..=least + 2);
        (0..count).map(|_| self.type_within(size / count)).collect()
    }

    /// A struct or an enum, which may be a new one.
    pub fn named_type(&mut self) -> Type {
        let is_struct = self.chance(45);
        let known = if is_struct { self.structs.len() } else { self.enums.len() };
        match (is_struct, known > 0 && self.chance(80)) {
            (true, true) => Type::Struct(self.rng.usize(..known)),
            (false, true) => Type::Enum(self.rng.usize(..known)),
            (true, false) => self.new_struct(),
            (false, false) => self.new_enum(),
        }
    }

    fn new_struct(&mut self) -> Type {
        let fields = self.fields(2, LARGEST / 2);
        let ty = Type::Struct(self.structs.len());
        let repr = self.pick(&["", "", "#[repr(C)]\n", "#[repr(align(16))]\n"]);
        let parts = (0..fields.len()).map(|at| format!("self.{at}"));
        self.declare_type(&ty, format!("{repr}struct {ty}({});", list(&fields)), digest_of(parts));
        self.structs.push(fields);
        ty
    }

    fn new_enum(&mut self) -> Type {
        let count = self.rng.usize(2..=4);
        let variants: Vec<_> = (0..count).map(|_| self.fields(0, LARGEST / 4)).collect();
        let ty = Type::Enum(self.enums.len());
        let repr = self.pick(&["", "", "", "#[repr(i8)]\n", "#[repr(u64)]\n", "#[repr(C)]\n"]);
        let (mut cases, mut arms) = (Vec::new(), String::new());
        for (at, fields) in variants.iter().enumerate() {
            let names = (0..fields.len()).map(|field| format!("f{field}"));
            let digest = digest_of(names.clone().chain([format!("{at}u8")]));
            cases.push(format!("V{at}({})", list(fields)));
            arms += &format!("Self::V{at}({}) => {digest},\n", list(names));
        }
        let declaration = format!("{repr}enum {ty} {{ {} }}", list(cases));
        self.declare_type(&ty, declaration, format!("match self {{\n{arms}}}"));
        self.enums.push(variants);
        ty
    }

    fn declare_type(&mut self, ty: &Type, declaration: String, digest: String) {
        self.fuel -= 3;
        self.items.push(format!(
            "#[derive(Clone, Copy)]\n{declaration}\n\n\
             impl Digest for {ty} {{\nfn digest(self, h: u64) -> u64 {{\n{digest}\n}}\n}}\n"
        ));
    }

    /// Whether the type has `PartialOrd` and `Debug`.
    pub fn is_plain(ty: &Type) -> bool {
        match ty {
            Type::Scalar(_) => true,
            Type::Tuple(fields) => fields.iter().all(Self::is_plain),
            Type::Sequence(inner, _) | Type::Option(inner) | Type::Static(inner) => {
                Self::is_plain(inner)
            }
            Type::Struct(_) | Type::Enum(_) => false,
        }
    }

    /// A value of an aggregate, from parts that `part` writes.
    pub fn assemble(
        &mut self,
        ty: &Type,
        part: &mut dyn FnMut(&mut Self, &Type) -> String,
    ) -> String {
        self.fuel -= 1;
        let mut parts =
            |this: &mut Self, types: &[Type]| list(types.iter().map(|ty| part(this, ty)));
        match ty {
            Type::Tuple(fields) => format!("({})", parts(self, fields)),
            Type::Sequence(element, len) => {
                let len = len.expect("a slice is no value");
                if self.chance(20) {
                    return format!("[{}; {len}]", part(self, element));
                }
                format!("[{}]", parts(self, &vec![(**element).clone(); len]))
            }
            Type::Option(inner) if self.chance(20) => format!("None::<{inner}>"),
            Type::Option(inner) => format!("Some({})", part(self, inner)),
            Type::Static(inner) => format!("(const {{ &{} }})", self.literal(inner)),
            Type::Struct(index) => format!("{ty}({})", parts(self, &self.structs[*index].clone())),
            Type::Enum(index) => {
                let variants = self.enums[*index].clone();
                let at = self.rng.usize(..variants.len());
                format!("{ty}::V{at}({})", parts(self, &variants[at]))
            }
            Type::Scalar(_) => part(self, ty),
        }
    }

    /// A constant expression, often at an edge of its type.
    pub fn literal(&mut self, ty: &Type) -> String {
        let Type::Scalar(name) = *ty else { return self.assemble(ty, &mut Self::literal) };
        let among: &[&str] = match name {
            "bool" => &["true", "false"],
            "char" => &["'a'", "'Z'", "'7'", "'\\0'", "'\\u{e9}'", "'\\u{d7ff}'", "char::MAX"],
            "NonZeroU16" => &["NonZeroU16::MIN", "NonZeroU16::MAX"],
            "Ordering" => &["Ordering::Less", "Ordering::Equal", "Ordering::Greater"],
            "f32" | "f64" => &[
                "0.0@",
                "(-0.0@)",
                "1.0@",
                "(-1.0@)",
                "0.5@",
                "2.0@",
                "0.1@",
                "(-2.5@)",
                "3.0@",
                "255.5@",
                "1e10@",
                "(-3e-39@)",
                "@::MAX",
                "@::MIN_POSITIVE",
                "@::INFINITY",
                "@::NAN",
            ],
            _ => {
                return match self.rng.u32(..10) {
                    ..4 => format!("{}{name}", self.rng.u32(..12)),
                    4 => format!("{name}::{}", self.pick(&["MIN", "MAX"])),
                    5 => format!("(!{}{name})", self.rng.u32(..12)),
                    6 => format!("({:#x}u128 as {name})", (1u128 << self.rng.u32(..40)) - 1),
                    7 => format!("(1{name} << ({} % {name}::BITS))", self.rng.u32(..128)),
                    _ => format!("({:#x}u128 as {name})", self.rng.u128(..) >> self.rng.u32(..128)),
                };
            }
        };
        self.pick(among).replace('@', name)
    }
}

fn digest_of(parts: impl Iterator<Item = String>) -> String {
    parts.fold("h".to_owned(), |inner, part| format!("{part}.digest({inner})"))
}
