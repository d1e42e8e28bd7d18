//! Version 1 of the image, which shipped `.kernels` files may have. It never changes: a type that
//! changes in the present version leaves its old form here.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::Deserialize;

use super::{Address, Relocation, Site, Stack, Static};

#[derive(Deserialize)]
pub struct Image {
    modules: Vec<Module>,
}

#[derive(Deserialize)]
struct Module {
    arch: String,
    code: Vec<u8>,
    assembly: String,
    kernels: Vec<Kernel>,
    absent: Vec<Absent>,
    statics: Vec<Static>,
    relocations: Vec<Relocation>,
    stacks: Vec<Stack>,
    sites: Vec<Site>,
    reports_panics: bool,
    prints: bool,
}

#[derive(Deserialize)]
struct Kernel {
    key: u128,
    entry: String,
    path: String,
    params: Vec<Param>,
}

#[derive(Deserialize)]
struct Absent {
    key: u128,
    entry: String,
    operation: Option<String>,
    arch: String,
}

#[derive(Deserialize)]
struct Param {
    name: String,
    size: u32,
    align: u32,
    usage: Usage,
}

#[derive(Deserialize)]
enum Usage {
    Plain,
    Cached,
    Written,
    Addresses(Vec<u32>),
}

impl From<Image> for super::Image {
    fn from(old: Image) -> Self {
        Self { modules: old.modules.into_iter().map(Into::into).collect() }
    }
}

impl From<Module> for super::Module {
    fn from(old: Module) -> Self {
        Self {
            arch: old.arch,
            code: old.code,
            assembly: old.assembly,
            kernels: old.kernels.into_iter().map(Into::into).collect(),
            absent: old.absent.into_iter().map(Into::into).collect(),
            statics: old.statics,
            relocations: old.relocations,
            stacks: old.stacks,
            sites: old.sites,
            reports_panics: old.reports_panics,
            prints: old.prints,
            parts: Vec::new(),
            tables: Vec::new(),
        }
    }
}

impl From<Kernel> for super::Kernel {
    fn from(Kernel { key, entry, path, params }: Kernel) -> Self {
        let params = params.into_iter().map(Into::into).collect();
        Self {
            key,
            entry,
            path,
            caller: None,
            params,
            variants: Vec::new(),
            dependent_launch: false,
            tile_bytes: 0,
        }
    }
}

impl From<Absent> for super::Absent {
    fn from(Absent { key, entry, operation, arch }: Absent) -> Self {
        let reason = match operation {
            Some(operation) => format!("uses `{operation}`, which needs {arch}"),
            None => format!("is marked for {arch}"),
        };
        Self { key, entry, reason }
    }
}

impl From<Param> for super::Param {
    fn from(Param { name, size, align, usage }: Param) -> Self {
        let address = |offset| Address {
            offset,
            unless: Vec::new(),
            writes: true,
            keeps: false,
            is_view: false,
        };
        let usage = match usage {
            Usage::Plain => super::Usage::Plain,
            Usage::Cached => super::Usage::Cached,
            Usage::Written => super::Usage::Written,
            Usage::Addresses(offsets) => {
                super::Usage::Addresses(offsets.into_iter().map(address).collect())
            }
        };
        Self { name, size, align, usage }
    }
}
