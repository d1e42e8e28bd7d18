//! A function that other languages call.

use std::collections::BTreeSet;
use std::mem::offset_of;

use warplift_abi::arch::Needs;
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
    /// What each operation that it reaches needs.
    pub needs: BTreeSet<Needs>,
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

    /// Whether a processor has all that it uses.
    pub fn suits(&self, processor: &Processor) -> bool {
        self.needs.iter().all(|&needs| processor.lacks(needs).is_none())
    }
}
