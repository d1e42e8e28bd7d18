//! A function that other languages call.

use std::collections::BTreeSet;
use std::mem::offset_of;

use warplift_abi::linking as descriptor;

use crate::data::Data;
use crate::linking::signature::ValueType;
use crate::target::Processor;

/// A `#[device]` function that other languages may call.
pub struct Export {
    pub name: String,
    pub module: String,
    pub params: Vec<String>,
    /// The result's type, and then each parameter's.
    pub types: Vec<ValueType>,
    /// The present name of its function in the module.
    pub function: String,
    /// The names that it is to have. A header uses the first.
    pub symbols: Vec<String>,
    /// The `least_arch` of each operation that it reaches.
    pub needs: BTreeSet<u32>,
}

impl Export {
    pub fn read(data: &Data) -> Option<Self> {
        use descriptor::Export as Raw;
        let params = data.text(offset_of!(Raw, params))?;
        Some(Self {
            name: data.text(offset_of!(Raw, name))?,
            module: data.text(offset_of!(Raw, module))?,
            params: params.split_whitespace().map(str::to_owned).collect(),
            types: data.list::<descriptor::Type, _>(offset_of!(Raw, types), ValueType::read)?,
            function: String::new(),
            symbols: Vec::new(),
            needs: BTreeSet::new(),
        })
    }

    pub fn path(&self) -> String {
        format!("{}::{}", self.module, self.name)
    }

    pub fn crate_name(&self) -> &str {
        self.module.split("::").next().unwrap_or_default()
    }

    /// The version of the instruction set that its operations ask for, or 0.
    pub fn version(&self, processor: &Processor) -> u32 {
        self.needs.iter().map(|&needs| processor.version_for(needs)).max().unwrap_or(0)
    }

    /// Whether a processor has all that it uses.
    pub fn suits(&self, processor: &Processor) -> bool {
        self.needs.iter().all(|&needs| processor.has(needs))
    }
}
