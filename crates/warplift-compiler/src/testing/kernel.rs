//! Makes the description of a test's kernel, which a real one gets from its descriptor.

use warplift_abi::descriptor::{Contract, ParamKind, Partition};
use warplift_abi::image::{Usage, Variant};
use warplift_abi::predicate::{Predicate, Term};

use crate::linking::signature::{Class, ValueType};
use crate::llvm::{Slot, TypeKind, Value};
use crate::program::{Kernel, Param, Program};

/// Reads words such as `scale %x=input max_threads=256`.
pub fn describe(program: &Program, words: &str) -> Kernel {
    let mut words = words.split_whitespace();
    let name = words.next().expect("a kernel's name");
    let function = program.module.global(name).unwrap_or_else(|| panic!("there is no @{name}"));
    let params = (0..function.params().len()).map(|index| param(program, function, index));
    let mut kernel = Kernel {
        key: 0,
        function: name.to_owned(),
        variants: Vec::new(),
        caller: None,
        tile_bytes: None,
        name: name.to_owned(),
        module: "test".to_owned(),
        symbol: format!("{name}::entry"),
        generic: false,
        unchecked_indexing: false,
        dependent_launch: false,
        pauses: false,
        targets: program.target.bit,
        params: params.collect(),
        contract: Contract::NONE,
        requires: Vec::new(),
    };
    let number = |text: &str| text.parse::<u32>().expect("a number");
    for word in words {
        match word.split_once('=').unwrap_or((word, "")) {
            ("unchecked_indexing", "") => kernel.unchecked_indexing = true,
            ("dependent_launch", "") => kernel.dependent_launch = true,
            ("pauses", "") => kernel.pauses = true,
            ("max_threads", threads) => kernel.contract.bounds.max_threads = number(threads),
            ("variant", entry) => {
                let predicate = Predicate(vec![Term::Number(1)]);
                kernel.variants.push(Variant {
                    entry: entry.to_owned(),
                    predicate,
                    divisors: Vec::new(),
                });
            }
            ("block", sizes) => {
                let sizes: Vec<_> = sizes.split(',').map(number).collect();
                kernel.contract.bounds.block = sizes.try_into().expect("three sizes");
            }
            (name, kind @ ("input" | "slice")) => {
                let param = kernel.params.iter_mut().find(|param| name[1..] == param.name);
                param.unwrap_or_else(|| panic!("there is no parameter {name}")).kind =
                    if kind == "input" { ParamKind::Input } else { ParamKind::Slice };
            }
            _ => panic!("a kernel can't have `{word}`"),
        }
    }
    kernel
}

/// All that a parameter's type in the IR tells.
fn param(program: &Program, function: Value, index: usize) -> Param {
    let value = function.params()[index];
    let by_value = function.type_attribute(Slot::Param(index), "byval");
    let (kind, class) = match value.ty().kind() {
        _ if by_value.is_some() => (ParamKind::Bytes, Class::Bytes),
        _ if value.ty().is_pointer() => (ParamKind::Pointer, Class::Pointer),
        TypeKind::Float(_) => (ParamKind::Float, Class::Float),
        _ => (ParamKind::Integer, Class::Uint),
    };
    let size = program.module.layout().size(by_value.unwrap_or(value.ty()));
    let align = function.number_attribute(Slot::Param(index), "align").unwrap_or(size.min(8));
    Param {
        name: value.name(),
        kind,
        size: size as u32,
        align: align as u32,
        element_align: align as u32,
        exclusive: false,
        partition: Partition::NONE,
        ty: ValueType { rust: String::new(), class, size, align },
        usage: Usage::Plain,
    }
}
