//! Finds the kernels, substitutions and constants that a program's crates describe.

use std::collections::HashMap;
use std::mem::offset_of;

use warplift_abi::descriptor::{
    self, Bounds, Contract, Magic, ParamKind, Registration, Requirement, Substitution,
};
use warplift_abi::image::Usage;
use warplift_abi::predicate::Term;

use super::Item;
use super::library::Library;
use crate::Diagnostic;
use crate::data::{self, Data};
use crate::diagnostic::Result;
use crate::linking::signature::ValueType;
use crate::llvm::{Layout, Value};
use crate::program::{Export, Kernel, Param};

/// All that a program's descriptors say.
#[derive(Default)]
pub struct Descriptors {
    /// Each instance once, with its entry.
    pub kernels: Vec<(Kernel, Item)>,
    pub exports: Vec<(Export, Item)>,
    pub constants: Vec<(u128, Item)>,
    /// Replacements, by a symbol or a Rust path.
    pub substitutes: HashMap<String, Item>,
    /// Replacements within panic messages, likewise.
    pub message_writers: HashMap<String, Item>,
}

impl Descriptors {
    /// Passes over the substitutions for other targets than this one.
    pub fn find(library: &mut Library, target: u32) -> Result<Self> {
        let mut all = Self::default();
        for (index, unit) in library.units.iter_mut().enumerate().filter(|(_, unit)| unit.describes)
        {
            let module = unit.open()?;
            for global in module.variables() {
                let Some(magic) = data::magic(global, module.layout()) else { continue };
                if magic.version != descriptor::VERSION {
                    return Err(mismatch(magic.version).into());
                }
                Data::at(global, module.layout())
                    .and_then(|data| all.read(magic, &data, index, target))
                    .ok_or_else(|| {
                        Diagnostic::bug(format!("can't read the descriptor {global}"))
                    })?;
            }
        }
        // A generic instance is described by every crate that launches it.
        let mut keys = std::collections::HashSet::new();
        all.kernels.retain(|(kernel, _)| keys.insert(kernel.key));
        Ok(all)
    }

    fn read(&mut self, magic: Magic, data: &Data, unit: usize, target: u32) -> Option<()> {
        let item = |data: &Data, at| data.pointer(at).map(|(global, _)| Item { unit, global });
        match magic {
            Magic::KERNEL => {
                let key = data.number(offset_of!(Registration, key), 16)?;
                let data = data.follow(offset_of!(Registration, kernel))?;
                let entry = item(&data, offset_of!(descriptor::Kernel, entry))?;
                self.kernels.push((read_kernel(&data, key, entry.global.name())?, entry));
            }
            Magic::EXPORT => {
                let entry = item(data, offset_of!(warplift_abi::linking::Export, entry))?;
                self.exports.push((Export::read(data)?, entry));
            }
            Magic::CONSTANT => {
                let key = data.number(offset_of!(descriptor::Constant, key), 16)?;
                self.constants.push((key, item(data, offset_of!(descriptor::Constant, storage))?));
            }
            Magic::SUBSTITUTION => {
                let targets = data.u32(offset_of!(Substitution, targets))?;
                if targets & target == 0 {
                    return Some(());
                }
                let name = match item(data, offset_of!(Substitution, original)) {
                    Some(original) => original.global.name(),
                    None => data.text(offset_of!(Substitution, name))?,
                };
                let table = match data.u8(offset_of!(Substitution, in_panic_message))? {
                    0 => &mut self.substitutes,
                    _ => &mut self.message_writers,
                };
                if targets != warplift_abi::target::ALL || !table.contains_key(&name) {
                    table.insert(name, item(data, offset_of!(Substitution, replacement))?);
                }
            }
            _ => {}
        }
        Some(())
    }
}

fn read_kernel(data: &Data, key: u128, symbol: String) -> Option<Kernel> {
    use descriptor::Kernel as Raw;
    let requirement = |data: Data| {
        let term = |data: Data| Term::read(|offset| data.u32(offset));
        let terms = data.list::<Term, _>(offset_of!(Requirement, terms), term)?;
        Some((data.text(offset_of!(Requirement, text))?, terms))
    };
    Some(Kernel {
        key,
        function: String::new(),
        variants: Vec::new(),
        caller: None,
        tile_bytes: None,
        name: data.text(offset_of!(Raw, name))?,
        module: data.text(offset_of!(Raw, module))?,
        symbol,
        generic: data.u8(offset_of!(Raw, generic))? != 0,
        unchecked_indexing: data.u8(offset_of!(Raw, unchecked_indexing))? != 0,
        dependent_launch: data.u8(offset_of!(Raw, dependent_launch))? != 0,
        pauses: data.u8(offset_of!(Raw, pauses))? != 0,
        targets: data.u32(offset_of!(Raw, targets))?,
        params: data.list::<descriptor::Param, _>(offset_of!(Raw, params), read_param)?,
        contract: read_contract(&data.plus(offset_of!(Raw, contract)))?,
        requires: data.list::<Requirement, _>(offset_of!(Raw, requires), requirement)?,
    })
}

fn read_contract(data: &Data) -> Option<Contract> {
    let pair = |at| Some([data.u32(at)?, data.u32(at + 4)?]);
    let shape = |at| Some([data.u32(at)?, data.u32(at + 4)?, data.u32(at + 8)?]);
    let alignment = offset_of!(Contract, bounds.dynamic_shared_alignment);
    Some(Contract {
        domain: data.u32(offset_of!(Contract, domain))?,
        bounds: Bounds {
            max_threads: data.u32(offset_of!(Contract, bounds.max_threads))?,
            min_blocks: data.u32(offset_of!(Contract, bounds.min_blocks))?,
            block: shape(offset_of!(Contract, bounds.block))?,
            cluster: shape(offset_of!(Contract, bounds.cluster))?,
            dynamic_shared_alignment: data.u32(alignment)?,
        },
        dynamic_shared: pair(offset_of!(Contract, dynamic_shared))?,
        is_shared_range: data.u8(offset_of!(Contract, is_shared_range))? != 0,
        capability: pair(offset_of!(Contract, capability))?,
        u32_coordinates: data.u8(offset_of!(Contract, u32_coordinates))? != 0,
        cooperative: data.u8(offset_of!(Contract, cooperative))? != 0,
    })
}

fn read_param(data: Data) -> Option<Param> {
    use descriptor::{Param as Raw, Partition};
    let partition = data.plus(offset_of!(Raw, partition));
    let size = |offset| usize::try_from(partition.u64(offset)?).ok();
    Some(Param {
        name: data.text(offset_of!(Raw, name))?,
        kind: ParamKind::from_number(data.u32(offset_of!(Raw, kind))?)?,
        size: data.u32(offset_of!(Raw, size))?,
        align: data.u32(offset_of!(Raw, align))?,
        element_align: data.u32(offset_of!(Raw, element_align))?,
        exclusive: data.u8(offset_of!(Raw, exclusive))? != 0,
        ty: ValueType::read(data.plus(offset_of!(Raw, ty)))?,
        partition: Partition {
            rank: partition.u32(offset_of!(Partition, rank))?,
            rows: size(offset_of!(Partition, rows))?,
            columns: size(offset_of!(Partition, columns))?,
            width: size(offset_of!(Partition, width))?,
            passes_width: partition.u8(offset_of!(Partition, passes_width))? != 0,
        },
        usage: Usage::Plain,
    })
}

fn mismatch(version: u32) -> Diagnostic {
    let older =
        if version > descriptor::VERSION { "cargo-warplift" } else { "the `warplift` library" };
    Diagnostic::error(format!(
        "the `warplift` library describes its kernels in format {version}, and cargo-warplift \
         reads format {}",
        descriptor::VERSION
    ))
    .help(format!("update {older}"))
}

/// The symbol that a global imports, if it is such a descriptor.
pub fn imported(global: Value, layout: Layout) -> Option<String> {
    (data::magic(global, layout)? == Magic::IMPORT).then_some(())?;
    Data::at(global, layout)?.text(offset_of!(warplift_abi::linking::Import, name))
}
