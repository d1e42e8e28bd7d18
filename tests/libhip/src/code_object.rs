//! Reads an AMD code object as the runtime does: its metadata, its symbols and its segments.

use std::collections::HashMap;

use object::elf::{EM_AMDGPU, ET_DYN, NoteType, PT_LOAD, RelocationType};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{LittleEndian as LE, Object, ObjectSymbol, RelocationFlags, RelocationTarget};
use rmpv::Value;

/// One kernel, as the metadata describes it.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its name.
    pub name: String,
    /// Those that a launch passes, and then the hidden ones.
    pub arguments: Vec<Argument>,
    /// The size of them all.
    pub argument_bytes: usize,
    /// The most threads in a block.
    pub threads: usize,
    /// The lanes of a wave.
    pub lanes: usize,
    /// Its static shared memory.
    pub shared_bytes: usize,
    /// Each thread's scratch memory.
    pub scratch_bytes: usize,
    /// Whether that is only the least.
    pub has_dynamic_stack: bool,
    /// Its vector registers.
    pub registers: usize,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// Such as `by_value` or `hidden_block_count_x`.
    pub kind: String,
    /// Where it lies among the others.
    pub offset: usize,
    /// In bytes.
    pub size: usize,
}

/// A parsed code object. Every method panics on one that is malformed.
pub struct CodeObject<'a>(ElfFile64<'a, LE>);

impl<'a> CodeObject<'a> {
    /// Parses one.
    pub fn new(bytes: &'a [u8]) -> Self {
        let file = ElfFile64::parse(bytes).expect("a code object is an ELF file");
        let header = file.elf_header();
        assert_eq!((header.e_machine(LE), header.e_type(LE)), (EM_AMDGPU, ET_DYN));
        Self(file)
    }

    fn metadata(&self) -> Value {
        const METADATA: NoteType = NoteType(32);
        let segments = self.0.elf_program_headers().iter();
        let notes = segments.filter_map(|segment| segment.notes(LE, self.0.data()).unwrap());
        let note = notes.flatten().map(Result::unwrap).find(|note| note.n_type(LE) == METADATA);
        rmpv::decode::read_value(&mut note.expect("it has metadata").desc()).unwrap()
    }

    /// The processor that it is for.
    pub fn arch(&self) -> String {
        self.metadata()["amdhsa.target"].as_str().unwrap().rsplit('-').next().unwrap().into()
    }

    /// Its kernels.
    pub fn kernels(&self) -> Vec<Kernel> {
        let number = |value: &Value| value.as_u64().unwrap() as usize;
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let argument = |fields: &Value| Argument {
            kind: fields[".value_kind"].as_str().unwrap().into(),
            offset: number(&fields[".offset"]),
            size: number(&fields[".size"]),
        };
        let kernel = |fields: &Value| Kernel {
            name: fields[".name"].as_str().unwrap().into(),
            arguments: list(&fields[".args"]).iter().map(argument).collect(),
            argument_bytes: number(&fields[".kernarg_segment_size"]),
            threads: number(&fields[".max_flat_workgroup_size"]),
            lanes: number(&fields[".wavefront_size"]),
            shared_bytes: number(&fields[".group_segment_fixed_size"]),
            scratch_bytes: number(&fields[".private_segment_fixed_size"]),
            has_dynamic_stack: fields[".uses_dynamic_stack"].as_bool() == Some(true),
            registers: number(&fields[".vgpr_count"]),
        };
        list(&self.metadata()["amdhsa.kernels"]).iter().map(kernel).collect()
    }

    /// The offset and size of each symbol that a loader can see.
    pub fn symbols(&self) -> HashMap<String, (u64, u64)> {
        let symbols = self.0.dynamic_symbols();
        symbols
            .map(|symbol| (symbol.name().unwrap().into(), (symbol.address(), symbol.size())))
            .collect()
    }

    /// How much memory it takes once loaded.
    pub fn loaded_bytes(&self) -> usize {
        let segments = self.0.elf_program_headers().iter();
        segments.map(|segment| segment.p_vaddr(LE) + segment.p_memsz(LE)).max().unwrap() as usize
    }

    /// Loads it into zeroed memory of that size.
    pub fn load(&self, memory: &mut [u8]) {
        const ABSOLUTE: RelocationType = RelocationType(3);
        const RELATIVE: RelocationType = RelocationType(13);
        let segments = self.0.elf_program_headers().iter();
        for segment in segments.filter(|segment| segment.p_type(LE) == PT_LOAD) {
            let bytes = segment.data(LE, self.0.data()).unwrap();
            memory[segment.p_vaddr(LE) as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        for (offset, relocation) in self.0.dynamic_relocations().into_iter().flatten() {
            let target = match (relocation.flags(), relocation.target()) {
                (RelocationFlags::Elf { r_type: RELATIVE }, _) => 0,
                (RelocationFlags::Elf { r_type: ABSOLUTE }, RelocationTarget::Symbol(index)) => {
                    self.0
                        .dynamic_symbols()
                        .find(|symbol| symbol.index() == index)
                        .unwrap()
                        .address()
                }
                other => panic!("AMD's loader does not know the relocation {other:?}"),
            };
            let address =
                (memory.as_ptr() as u64 + target).wrapping_add_signed(relocation.addend());
            memory[offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
        }
    }
}
