//! How a Rust value crosses to CUDA C++, and whether the two sides of a call agree.

use std::fmt;
use std::mem::offset_of;

use serde::{Deserialize, Serialize};
use warplift_abi::linking;

use crate::data::Data;
use crate::llvm::Type;

/// What sort of value a type holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// None: `()` or `void`.
    Void,
    /// A `bool`.
    Bool,
    /// A signed integer of at most 64 bits.
    Int,
    /// An unsigned one.
    Uint,
    /// An `f32` or an `f64`.
    Float,
    /// A thin pointer or reference.
    Pointer,
    /// Anything else, which is passed as a struct is.
    Bytes,
}

/// A type of Rust or of C++.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueType {
    /// Its name, if it is Rust's.
    pub rust: String,
    /// What it holds.
    pub class: Class,
    /// Its size in bytes.
    pub size: u64,
    /// Its alignment in bytes.
    pub align: u64,
}

/// What a prototype in PTX says of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    Nothing,
    /// Of this many bytes. Narrower integers are extended to four.
    Scalar(u64),
    Block {
        size: u64,
        align: u64,
    },
}

/// The other side's result and then its parameters.
pub struct Prototype<'a> {
    pub carriers: Vec<Carrier>,
    /// Their C++ types, if nvcc was asked.
    pub types: Option<&'a [ValueType]>,
}

impl ValueType {
    /// Reads a descriptor's type.
    pub(crate) fn read(data: Data) -> Option<Self> {
        let (function, _) = data.pointer(offset_of!(linking::Type, name))?;
        let path = function.path();
        let rust = path.split_once("::named::<")?.1.strip_suffix('>')?.to_owned();
        let size = data.u64(offset_of!(linking::Type, size))?;
        let inner = rust.strip_prefix("core::option::Option<");
        let is_pointer = rust.starts_with('*')
            || ["&", "core::ptr::non_null::NonNull<"]
                .iter()
                .any(|start| inner.unwrap_or(&rust).starts_with(start));
        let class = match &*rust {
            "()" | "!" => Class::Void,
            "bool" => Class::Bool,
            "i8" | "i16" | "i32" | "i64" | "isize" => Class::Int,
            "u8" | "u16" | "u32" | "u64" | "usize" | "char" => Class::Uint,
            "f32" | "f64" => Class::Float,
            _ if is_pointer && size == 8 => Class::Pointer,
            _ => Class::Bytes,
        };
        Some(Self { rust, class, size, align: data.u64(offset_of!(linking::Type, align))? })
    }

    /// Why C++ has no such type, if it plainly has none.
    fn obstacle(&self, is_result: bool) -> Option<&'static str> {
        let name = self.rust.strip_prefix("core::option::Option<").unwrap_or(&self.rust);
        let starts = |all: &[&str]| all.iter().any(|start| name.starts_with(start));
        Some(match self.class {
            Class::Void if is_result => return None,
            _ if self.size == 0 => "it has no size, and every C++ value has one",
            Class::Bytes if starts(&["&", "*"]) => "pass a pointer and a length instead",
            Class::Bytes if starts(&["fn(", "for<", "unsafe ", "extern "]) => {
                "the two languages call through a pointer in different ways"
            }
            Class::Bytes
                if starts(&["(", "alloc::", "core::option::", "warplift_device::disjoint::"])
                    || starts(&["warplift_device::thread::", "core::result::"])
                    || name != self.rust =>
            {
                "its layout is Rust's own; use a `#[repr(C)]` struct"
            }
            _ => return None,
        })
    }

    fn carrier(&self) -> Carrier {
        match self.class {
            Class::Void => Carrier::Nothing,
            Class::Bytes => Carrier::Block { size: self.size, align: self.align },
            _ => Carrier::Scalar(self.size.max(4)),
        }
    }

    /// The type that it is passed as. A block is an array, whose elements give it its alignment.
    pub(crate) fn llvm(&self) -> Type {
        match (self.class, self.size) {
            (Class::Void, _) => Type::void(),
            (Class::Bool | Class::Int | Class::Uint, size) => Type::int(8 * size as u32),
            (Class::Float, 4) => Type::f32(),
            (Class::Float, _) => Type::f64(),
            (Class::Pointer, _) => Type::pointer(),
            (Class::Bytes, size) => match self.align as u32 {
                align @ ..=8 => Type::int(8 * align),
                align => Type::int(64).vector(align / 8),
            }
            .array(size / self.align),
        }
    }

    /// The attribute that says how a narrow integer is widened.
    pub(crate) fn extension(&self) -> Option<&'static str> {
        match self.class {
            Class::Int if self.size < 4 => Some("signext"),
            Class::Uint | Class::Bool if self.size < 4 => Some("zeroext"),
            _ => None,
        }
    }

    /// The class that it crosses as to the other side's value, if the two agree.
    fn reconcile(&self, carrier: Carrier, theirs: Option<&Self>) -> Option<Class> {
        let is_integer = |class| matches!(class, Class::Int | Class::Uint);
        match (self.class, carrier, theirs) {
            (_, _, Some(theirs)) if theirs.size != self.size => None,
            // A struct of several numbers is no scalar.
            (Class::Bytes, Carrier::Scalar(_), _) if self.align != self.size => None,
            // An enum or a `#[repr(transparent)]` type, which its name does not show.
            (Class::Bytes, Carrier::Scalar(_), Some(theirs)) => {
                // A class with a copy constructor is passed by a hidden pointer.
                Some(theirs.class).filter(|&class| class != Class::Bytes)
            }
            (Class::Bytes, Carrier::Scalar(size @ 4..), None) => {
                (size == self.size).then_some(Class::Uint)
            }
            _ if carrier != self.carrier() => None,
            (own, _, Some(theirs)) if own != theirs.class => {
                // Signedness changes no bit of an integer that is not extended.
                (is_integer(own) && is_integer(theirs.class) && self.size >= 4).then_some(own)
            }
            (own, ..) => Some(own),
        }
    }
}

/// The types as they cross, the result's first, or else why they can't.
pub fn agree(own: &[ValueType], theirs: Option<&Prototype>) -> Result<Vec<ValueType>, String> {
    let place = |index| match index {
        0 => "its result".to_owned(),
        _ => format!("its parameter {index}"),
    };
    for (index, ty) in own.iter().enumerate() {
        if let Some(why) = ty.obstacle(index == 0) {
            return Err(format!("{} is a `{}`, which can't cross: {why}", place(index), ty.rust));
        }
    }
    let Some(Prototype { carriers, types }) = theirs else { return Ok(own.to_vec()) };
    if own.len() != carriers.len() {
        let (here, there) = (own.len() - 1, carriers.len() - 1);
        return Err(format!("its parameters number {here} in Rust, and {there} there"));
    }
    let reconcile = |(index, (ty, &carrier)): (usize, (&ValueType, &Carrier))| {
        let theirs = types.and_then(|types| types.get(index));
        let class = ty.reconcile(carrier, theirs).ok_or_else(|| {
            let there = theirs.map_or(carrier.to_string(), ValueType::to_string);
            format!("{} is {ty} in Rust (`{}`), and {there} there", place(index), ty.rust)
        })?;
        Ok(ValueType { class, ..ty.clone() })
    };
    own.iter().zip(carriers).enumerate().map(reconcile).collect()
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = 8 * self.size;
        match self.class {
            Class::Void | Class::Bytes => self.carrier().fmt(f),
            Class::Bool => f.write_str("a `bool`"),
            Class::Int => write!(f, "a signed integer of {bits} bits"),
            Class::Uint => write!(f, "an unsigned integer of {bits} bits"),
            Class::Float => write!(f, "a float of {bits} bits"),
            Class::Pointer => f.write_str("a pointer"),
        }
    }
}

impl fmt::Display for Carrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => f.write_str("nothing"),
            Self::Scalar(size) => write!(f, "a scalar carried in {} bits", 8 * size),
            Self::Block { size, align } => write!(f, "a struct of {size} bytes aligned to {align}"),
        }
    }
}
