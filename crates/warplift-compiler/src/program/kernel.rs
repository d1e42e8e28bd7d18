//! A kernel, as its descriptor describes it.

use std::mem::offset_of;

use serde::{Deserialize, Serialize};
use warplift_abi::descriptor::{Bounds, ParamKind, Partition, Text};
use warplift_abi::image::Usage;
use warplift_abi::linking as descriptor;

use crate::data::Data;
use crate::linking::signature::ValueType;

/// One kernel instance.
pub struct Kernel {
    pub key: u128,
    /// The present name of its function in the module.
    pub function: String,
    /// Its name in the source.
    pub name: String,
    /// The path of its module.
    pub module: String,
    /// The symbol of its descriptor's entry, which shows its generic arguments.
    pub symbol: String,
    pub generic: bool,
    pub unchecked_indexing: bool,
    /// The families of GPUs that it is for.
    pub targets: u32,
    pub params: Vec<Param>,
    pub bounds: Bounds,
    pub launches: Launches,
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

    /// The parameters that a launch passes.
    pub fn passed(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| param.size != 0)
    }
}

/// A `#[launch_contract]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contract {
    /// How many axes a launch may use.
    pub domain: u32,
    /// Whether positions must fit in 32 bits.
    pub u32_coordinates: bool,
    /// The fewest and the most bytes of dynamic shared memory.
    pub dynamic_shared: [u32; 2],
    /// The relations among its arguments.
    pub requires: Vec<String>,
}

/// What a kernel's descriptor says of its launches.
#[derive(Default)]
pub struct Launches {
    pub cooperative: bool,
    pub contract: Option<Contract>,
    /// Each of the contract's relations, in postfix form.
    pub postfix: Vec<String>,
}

impl Launches {
    pub fn read(data: &Data) -> Option<Self> {
        use descriptor::Contract as Raw;
        let pair = |it: Data| it.text(0).zip(it.text(size_of::<Text>()));
        let relations = data.list::<[Text; 2], _>(offset_of!(Raw, requires), pair)?;
        let (requires, postfix) = relations.into_iter().unzip();
        let shared = offset_of!(Raw, shared);
        let contract = Contract {
            domain: data.u32(offset_of!(Raw, domain))?,
            u32_coordinates: data.u8(offset_of!(Raw, u32_coordinates))? != 0,
            dynamic_shared: [data.u32(shared)?, data.u32(shared + 4)?],
            requires,
        };
        Some(Self {
            cooperative: data.u8(offset_of!(Raw, cooperative))? != 0,
            contract: Some(contract).filter(|it| it.domain != 0),
            postfix,
        })
    }
}
