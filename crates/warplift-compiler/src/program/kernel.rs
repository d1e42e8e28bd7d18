//! A kernel, as its descriptor describes it.

use warplift_abi::descriptor::{Contract, ParamKind, Partition};
use warplift_abi::image::{Usage, Variant};
use warplift_abi::predicate::Term;

use crate::Place;
use crate::linking::signature::ValueType;

/// One kernel instance.
pub struct Kernel {
    pub key: u128,
    /// The present name in the module of its general entry, which suits every launch.
    pub function: String,
    /// Its other entries, by their present names. A launch runs the first whose predicate holds.
    pub variants: Vec<Variant>,
    /// Its name in the source.
    pub name: String,
    /// The path of its module.
    pub module: String,
    /// The symbol of its descriptor's entry, which shows its generic arguments.
    pub symbol: String,
    pub generic: bool,
    pub unchecked_indexing: bool,
    pub dependent_launch: bool,
    pub pauses: bool,
    /// The targets that it is for.
    pub targets: u32,
    pub params: Vec<Param>,
    pub contract: Contract,
    /// The text and the predicate of each comparison in its contract's `requires`.
    pub requires: Vec<(String, Vec<Term>)>,
    /// For one of Warplift's own, what messages show in its place.
    pub caller: Option<Caller>,
    /// If it uses tiles, the dynamic shared memory that they take.
    pub tile_bytes: Option<u32>,
}

/// The user's call of an iterator's consumer, or of an algorithm.
#[derive(Clone)]
pub struct Caller {
    /// Such as `for_each(app::main::{closure#0}) at src/main.rs:12`.
    pub title: String,
    pub place: Place,
    /// The path of the function that it is in.
    pub function: String,
}

/// One parameter of a kernel, as its descriptor lists it.
pub struct Param {
    pub name: String,
    pub kind: ParamKind,
    pub size: u32,
    pub align: u32,
    pub element_align: u32,
    pub exclusive: bool,
    pub partition: Partition,
    pub ty: ValueType,
    pub usage: Usage,
}

impl Kernel {
    /// Its Rust path, with generic arguments.
    pub fn path(&self) -> String {
        let entry = crate::symbol::path(&self.symbol);
        let arguments = entry.find("::<").filter(|_| self.generic).map_or("", |at| &entry[at..]);
        format!("{}::{}{arguments}", self.module, self.name)
    }

    /// Whether it is an iterator's or an algorithm's, which users never see.
    pub fn is_warplifts(&self) -> bool {
        self.module.starts_with("warplift::")
    }

    /// What messages call it.
    pub fn title(&self) -> &str {
        self.caller.as_ref().map_or(&self.name, |caller| &caller.title)
    }

    /// The names of all its entries, the general one last.
    pub fn functions(&self) -> impl Iterator<Item = &String> {
        self.variants.iter().map(|variant| &variant.entry).chain([&self.function])
    }

    /// The parameters that a launch passes.
    pub fn passed(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| param.size != 0)
    }

    /// The bytes that those take, with their padding.
    pub fn passed_bytes(&self) -> u64 {
        self.passed()
            .fold(0, |end, param| end.next_multiple_of(param.align.into()) + u64::from(param.size))
    }
}
