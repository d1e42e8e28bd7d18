//! A kernel: the functions and shared variables that it reaches, and the checks on a launch.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::error::{Result, bail};
use crate::exec::{self, SHARED_START};
use crate::module::{Program, Symbol};
use crate::shape::volume;
use crate::syntax::{FunctionDeclaration, Space};
use crate::{Error, Shape};

/// The largest gap that the sanitizer leaves after a shared array, and the most for all gaps
/// together, since a `wgmma` descriptor can address only the first 256 KiB.
const MAX_GAP: u64 = 4 << 10;
const ALL_GAPS: u64 = 24 << 10;

/// Where a kernel parameter lies in the kernel's parameter space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Bytes from the start.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment.
    pub align: usize,
}

/// A kernel, ready to launch. Clones share it.
#[derive(Clone)]
pub struct Kernel(pub(crate) Arc<KernelState>);

pub(crate) struct KernelState {
    pub program: Arc<Program>,
    pub function: usize,
    /// The address of each shared variable that the kernel reaches, sorted by its index in the program.
    pub shared_addresses: Vec<(usize, u64)>,
    /// Bytes before dynamic shared memory starts.
    pub static_shared: u32,
    /// Bytes that the sanitizer leaves between them, which count towards no limit.
    pub shared_gaps: u32,
    local_bytes: u64,
    constant_bytes: u64,
    pub registers: OnceLock<Option<u32>>,
    max_dynamic_shared: AtomicU32,
    unsupported: Vec<Error>,
}

impl KernelState {
    pub fn link(program: Arc<Program>, function: usize) -> Result<Self> {
        let mut seen = HashSet::from([Symbol::Function(function)]);
        let mut pending = vec![Symbol::Function(function)];
        let (mut shared, mut unsupported) = (Vec::new(), Vec::new());
        let mut local_bytes = 0;
        let mut constant_bytes = 0;
        while let Some(symbol) = pending.pop() {
            let mut reach = |&next: &Symbol| pending.extend(seen.insert(next).then_some(next));
            match symbol {
                Symbol::Function(index) => {
                    let code = program.code(index)?;
                    local_bytes += code.local_size;
                    code.mentions.iter().for_each(&mut reach);
                    unsupported.extend(code.unsupported.iter().cloned());
                }
                Symbol::Variable(i) if program.variables[i].space == Space::Shared => {
                    shared.push(i)
                }
                Symbol::Variable(index) => {
                    let variable = &program.variables[index];
                    if variable.space == Space::Const {
                        constant_bytes += variable.size;
                    }
                    let relocations = variable.relocations.iter();
                    relocations.filter_map(|r| program.symbols.get(&r.symbol)).for_each(&mut reach);
                }
            }
        }

        shared.sort_unstable();
        let (dynamic, fixed): (Vec<_>, Vec<_>) =
            shared.into_iter().partition(|&index| program.variables[index].is_extern);
        let (mut shared_addresses, mut end) = (Vec::new(), SHARED_START);
        // With a gap after each array, an overrun does not land in the next one. Gaps are multiples
        // of the largest alignment, so that they add no padding to the arrays' own size.
        let align = fixed
            .iter()
            .chain(&dynamic)
            .map(|&index| program.variables[index].align)
            .fold(16, u64::max);
        let gap = match program.device.0.memory.is_sanitized.load(Relaxed) {
            true => MAX_GAP.min(ALL_GAPS / fixed.len().max(1) as u64) / align * align,
            false => 0,
        };
        let shared_gaps = gap * fixed.len() as u64;
        for index in fixed {
            let variable = &program.variables[index];
            let address = end.next_multiple_of(variable.align);
            shared_addresses.push((index, address));
            end = (address + variable.size).min(u32::MAX.into()) + gap;
        }
        if let Some(align) = dynamic.iter().map(|&index| program.variables[index].align).max() {
            end = end.next_multiple_of(align.max(16));
            shared_addresses.extend(dynamic.into_iter().map(|index| (index, end)));
        }
        shared_addresses.sort_unstable();
        let bytes = end - SHARED_START - shared_gaps;
        let properties = program.device.properties();
        let limit = match program.is_specific {
            true => properties.shared_per_block_opt_in,
            false => properties.shared_per_block,
        };
        if bytes > limit.into() {
            let name = &program.functions[function].declaration.name;
            bail!(InvalidPtx, "`{name}` has {bytes} bytes of static shared memory, over {limit}");
        }
        let static_shared = bytes as u32;
        let max_dynamic_shared =
            AtomicU32::new(properties.shared_per_block.saturating_sub(static_shared));
        Ok(Self {
            program,
            function,
            shared_addresses,
            static_shared,
            shared_gaps: shared_gaps as u32,
            local_bytes,
            constant_bytes,
            registers: OnceLock::new(),
            max_dynamic_shared,
            unsupported,
        })
    }

    pub fn declaration(&self) -> &FunctionDeclaration {
        &self.program.functions[self.function].declaration
    }
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Kernel").field(&self.0.declaration().name).finish()
    }
}

impl Kernel {
    /// The parameters, in order.
    pub fn parameters(&self) -> &[Parameter] {
        self.0.program.code(self.0.function).map_or(&[], |code| &code.parameters)
    }

    /// The text of its module.
    pub fn ptx(&self) -> &str {
        &self.0.program.text
    }

    /// Bytes of statically sized shared memory.
    pub fn static_shared_bytes(&self) -> u32 {
        self.0.static_shared
    }

    /// The local memory that it and the functions that it reaches declare, with no spilled registers.
    pub fn local_bytes(&self) -> u32 {
        self.0.local_bytes.try_into().unwrap_or(u32::MAX)
    }

    /// The size of the constant variables that it reaches.
    pub fn constant_bytes(&self) -> u32 {
        self.0.constant_bytes.try_into().unwrap_or(u32::MAX)
    }

    /// The `.maxntid` directive.
    pub fn max_block(&self) -> Option<[u32; 3]> {
        self.0.declaration().max_block
    }

    /// The instructions that the kernel can reach and the simulator can't run. A launch fails only
    /// if a thread executes one.
    pub fn unsupported(&self) -> &[Error] {
        &self.0.unsupported
    }

    /// The most dynamic shared memory that a launch may ask for.
    pub fn max_dynamic_shared_bytes(&self) -> u32 {
        self.0.max_dynamic_shared.load(Relaxed)
    }

    /// Opts in to more dynamic shared memory than 48 KiB less the static.
    pub fn set_max_dynamic_shared_bytes(&self, bytes: u32) -> Result<()> {
        let limit = self.0.program.device.properties().shared_per_block_opt_in;
        let left = limit.saturating_sub(self.0.static_shared);
        if bytes > left {
            bail!(
                InvalidValue,
                "{bytes} bytes of dynamic shared memory is over the limit of {left}"
            );
        }
        self.0.max_dynamic_shared.store(bytes, Relaxed);
        Ok(())
    }

    /// Runs the kernel to its end. `arguments` holds the bytes of each parameter, in order.
    ///
    /// Several host threads may launch at once. After a failure the device can still be used.
    pub fn launch(
        &self,
        grid: [u32; 3],
        block: [u32; 3],
        dynamic_shared_bytes: u32,
        arguments: &[&[u8]],
    ) -> Result<()> {
        self.launch_as(&Shape::new(grid, block, dynamic_shared_bytes), arguments)
    }

    /// Like [`launch`](Self::launch), for a shape that may have clusters or be cooperative.
    pub fn launch_as(&self, shape: &Shape, arguments: &[&[u8]]) -> Result<()> {
        self.check(shape)?;
        exec::run(self.0.clone(), shape, self.cluster_of(shape)?, self.pack(arguments)?)
    }

    pub(crate) fn check_sizes(
        &self,
        grid: [u32; 3],
        block: [u32; 3],
        dynamic_shared: u32,
    ) -> Result<()> {
        let name = &self.0.declaration().name;
        let limits = self.0.program.device.properties();
        for (what, size, max) in
            [("grid", grid, limits.max_grid), ("block", block, limits.max_block)]
        {
            if size.iter().zip(max).any(|(&size, max)| size == 0 || size > max) {
                bail!(
                    InvalidLaunch,
                    "`{name}`: the {what} {size:?} is empty or larger than {max:?}"
                );
            }
        }
        let threads = volume(block).min(u32::MAX.into()) as u32;
        let bound = self.max_block().map_or(u64::MAX, volume);
        let limit = bound.min(limits.max_threads_per_block.into()) as u32;
        if threads > limit {
            bail!(
                InvalidLaunch,
                "`{name}`: a block of {threads} threads is over the limit of {limit}"
            );
        }
        let required = self.0.declaration().required_block;
        if let Some(required) = required.filter(|&required| required != block) {
            bail!(InvalidLaunch, "`{name}` requires a block of {required:?}, not {block:?}");
        }
        let limit = self.max_dynamic_shared_bytes();
        if dynamic_shared > limit {
            bail!(
                InvalidLaunch,
                "`{name}`: {dynamic_shared} bytes of dynamic shared memory is over the limit of {limit}"
            );
        }
        self.check_registers(threads)
    }

    fn pack(&self, arguments: &[&[u8]]) -> Result<Vec<u8>> {
        let (name, parameters) = (&self.0.declaration().name, self.parameters());
        let (takes, given) = (parameters.len(), arguments.len());
        if takes != given {
            bail!(InvalidLaunch, "`{name}` takes {takes} arguments, not {given}");
        }
        let mut bytes = Vec::new();
        for (index, (parameter, argument)) in parameters.iter().zip(arguments).enumerate() {
            let (size, given) = (parameter.size, argument.len());
            if size != given {
                bail!(InvalidLaunch, "parameter {index} of `{name}` has {size} bytes, not {given}");
            }
            bytes.resize(parameter.offset, 0);
            bytes.extend_from_slice(argument);
        }
        Ok(bytes)
    }
}
