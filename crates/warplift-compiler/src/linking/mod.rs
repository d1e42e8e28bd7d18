//! Reads the CUDA C++ files that a program links, which come as PTX, and joins them to ours.
//!
//! nvcc gives no IR that our LLVM reads, and the simulator loads one module. So each file is cut into
//! its functions and variables, and those that a kernel reaches are added to the back end's text.

mod files;
pub mod ptx;
pub mod signature;

use std::collections::{BTreeSet, HashMap};

pub use self::files::{DRIVER_FUNCTIONS, Files};

/// A CUDA C++ or PTX file.
#[derive(Clone, Debug)]
pub struct LinkedFile {
    /// What messages call it.
    pub name: String,
    /// Its code.
    pub ptx: String,
    /// The result's and the parameters' types of those of its functions for which they are known.
    pub types: HashMap<String, Vec<signature::ValueType>>,
}

/// The functions that some PTX shares with other files, and whose names are not mangled.
pub fn c_functions(ptx: &str) -> Vec<String> {
    let items = ptx::Unit::read(ptx).map_or(Vec::new(), |unit| unit.items);
    let is_shared = |item: &ptx::Item| {
        matches!(item.kind, ptx::Kind::Function | ptx::Kind::Prototype)
            && item.linkage != ptx::Linkage::Local
            && !item.name.starts_with("_Z")
            && !files::DRIVER_FUNCTIONS.contains(&&*item.name)
    };
    Vec::from_iter(BTreeSet::from_iter(items.into_iter().filter(is_shared).map(|item| item.name)))
}
