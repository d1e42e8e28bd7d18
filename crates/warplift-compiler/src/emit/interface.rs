//! What other languages need to know of a program's kernels and functions. `export` writes it as JSON.

use serde::{Deserialize, Serialize};
use warplift_abi::descriptor::ParamKind;
use warplift_abi::image::Usage;
use warplift_abi::print;

use crate::analysis::graph::Graph;
pub use crate::linking::signature::{Class, ValueType};
use crate::llvm::Value;
use crate::program::{self, Export, Program};

/// What a build for other languages gives, beside its image.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Interface {
    /// The kernels, by name.
    pub kernels: Vec<Kernel>,
    /// The `#[device]` functions, by path.
    pub functions: Vec<Function>,
    /// All of it in the IR that libNVVM reads, if that was asked for.
    pub nvvm_ir: Option<String>,
}

/// A kernel's general entry. Only our own loader chooses among variants.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kernel {
    /// Its name in the code.
    pub name: String,
    /// Its Rust path, with generic arguments.
    pub path: String,
    /// What a launch passes, in order.
    pub params: Vec<Param>,
    /// The one shape that its blocks may have.
    pub block: Option<[u32; 3]>,
    /// The most threads that they may have.
    pub max_threads: Option<u32>,
    /// The shape of its clusters.
    pub cluster: Option<[u32; 3]>,
    /// Whether it needs a cooperative launch.
    pub cooperative: bool,
    /// What else it asks of a launch.
    pub contract: Option<Contract>,
    /// The stack that each thread should have, if the driver can't tell.
    pub stack_bytes: Option<u64>,
    /// Whether it prints.
    pub prints: bool,
}

/// A `#[launch_contract]`, in the form that version 1 of the JSON has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contract {
    /// How many axes a launch may use.
    pub domain: u32,
    /// Whether positions must fit in 32 bits.
    pub u32_coordinates: bool,
    /// The fewest and the most bytes of dynamic shared memory.
    pub dynamic_shared: [u32; 2],
    /// The comparisons that its arguments must meet.
    pub requires: Vec<String>,
}

/// One parameter in the code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Param {
    /// The name of the Rust parameter that it comes from.
    pub name: String,
    /// Which part of that it is.
    pub role: Role,
    /// Its type, or for a slice's pointer that of an element.
    #[serde(rename = "type")]
    pub ty: ValueType,
}

/// Which part of a Rust parameter is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// All of it.
    Value,
    /// The pointer of a slice that is only read.
    Input,
    /// That of a `&[T]` that may be written to, such as one of atomics.
    Shared,
    /// That of a `&mut [T]` or a `DisjointSlice`.
    Output,
    /// A slice's length in elements.
    Length,
    /// The width of its rows.
    Width,
}

/// One `#[device]` function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// Its names in the code.
    pub symbols: Vec<String>,
    /// Its Rust path.
    pub path: String,
    /// Its parameters.
    pub params: Vec<Param>,
    /// What it gives.
    pub result: ValueType,
    /// Whether it prints.
    pub prints: bool,
}

/// Adds what one compilation's program has.
pub fn describe(program: &Program, out: &mut Interface) {
    let graph = Graph::new(&program.module);
    let link = program.module.global(print::LINK_SYMBOL);
    let prints = |root: Value| link.is_some_and(|link| graph.reach(root).contains(&link));
    let stacks = crate::analysis::stack::needs(program);
    for kernel in &program.kernels {
        let name = &kernel.function;
        let stack_bytes = stacks.iter().find(|stack| stack.entry == *name).map(|stack| stack.bytes);
        if let Some(listed) = out.kernels.iter_mut().find(|listed| listed.name == *name) {
            // Only PTX is exported.
            if program.target.links_cuda {
                listed.stack_bytes = listed.stack_bytes.max(stack_bytes);
                listed.prints |= prints(program.named(name));
            }
            continue;
        }
        let own = &kernel.contract;
        let contract = Contract {
            domain: own.domain,
            u32_coordinates: own.u32_coordinates,
            dynamic_shared: own.dynamic_shared,
            requires: kernel.requires.iter().map(|(text, _)| text.clone()).collect(),
        };
        out.kernels.push(Kernel {
            name: name.clone(),
            path: kernel.path(),
            params: params(kernel),
            block: own.block(),
            max_threads: Some(own.bounds.max_threads).filter(|&most| most != 0),
            cluster: own.cluster(),
            cooperative: own.cooperative,
            contract: (own.domain != 0).then_some(contract),
            stack_bytes,
            prints: prints(program.named(name)),
        });
    }
    let function = |export: &Export| {
        let param = |(name, ty): (&String, &ValueType)| Param {
            name: name.clone(),
            role: Role::Value,
            ty: ty.clone(),
        };
        Function {
            symbols: export.symbols.clone(),
            path: export.path(),
            params: export.params.iter().zip(&export.types[1..]).map(param).collect(),
            result: export.types[0].clone(),
            prints: prints(program.named(&export.function)),
        }
    };
    for new in program.exports.iter().map(function) {
        match out.functions.iter_mut().find(|known| known.symbols == new.symbols) {
            Some(known) => known.prints |= new.prints,
            None => out.functions.push(new),
        }
    }
}

fn params(kernel: &program::Kernel) -> Vec<Param> {
    let mut all: Vec<Param> = Vec::new();
    for param in kernel.passed() {
        let before = all.last().filter(|last| last.name == param.name).map(|last| last.role);
        let role = match (param.kind, before) {
            (ParamKind::Input, _) if param.usage != Usage::Written => Role::Input,
            (ParamKind::Slice, _) if param.exclusive => Role::Output,
            (ParamKind::Input | ParamKind::Slice, _) => Role::Shared,
            (_, Some(Role::Input | Role::Shared | Role::Output)) => Role::Length,
            (_, Some(Role::Length)) => Role::Width,
            _ => Role::Value,
        };
        all.push(Param { name: param.name.clone(), role, ty: param.ty.clone() });
    }
    all
}
