//! Loading a module: its symbols, and the memory of its variables.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::decode::{self, Code, decode};
use crate::error::{Result, bail, error};
use crate::exec::observe::OpInfo;
use crate::kernel::KernelState;
use crate::memory::{Origin, reserve_addresses};
use crate::syntax::{FunctionDeclaration, ModuleSyntax, Relocation, Space, Variable, parse_module};
use crate::{Device, Kernel};

/// Bytes between the addresses of functions.
const FUNCTION_STRIDE: u64 = 16;

/// A loaded PTX module. Clones share it; its variables are freed with its last handle or kernel.
#[derive(Clone)]
pub struct Module {
    program: Arc<Program>,
    kernels: Arc<Mutex<HashMap<usize, Arc<KernelState>>>>,
}

/// An index into a program's functions or variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Function(usize),
    Variable(usize),
}

pub(crate) struct Function {
    pub declaration: FunctionDeclaration,
    code: OnceLock<Result<Code>>,
    infos: OnceLock<Result<Vec<OpInfo>>>,
}

/// All of a module that a running kernel needs.
pub(crate) struct Program {
    pub device: Device,
    pub text: String,
    /// Its `.version`, as in 81 for 8.1.
    pub version: u32,
    /// The number of its `.target`.
    pub target: u32,
    /// Whether that ends in `a`, and so is for one architecture alone.
    pub is_specific: bool,
    pub symbols: HashMap<String, Symbol>,
    pub functions: Vec<Function>,
    /// Those of the module, and from `first_inner` on those declared inside functions.
    pub variables: Vec<Variable>,
    first_inner: usize,
    /// Each global or constant variable's address in its own state space.
    addresses: Vec<Option<u64>>,
    /// The generic address of the constant space.
    pub constants: u64,
    function_addresses: u64,
    allocations: Vec<u64>,
    /// On an observed device, the name of the file that has `text`.
    pub journal_file: OnceLock<Result<String>>,
    lines: OnceLock<usize>,
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Module").field(&self.kernel_names().collect::<Vec<_>>()).finish()
    }
}

impl Module {
    /// Parses the declarations of `ptx` and allocates its variables on `device`.
    ///
    /// A function's body is not read until [`kernel`](Self::kernel) reaches it.
    pub fn load(device: &Device, ptx: &str) -> Result<Self> {
        let syntax = parse_module(ptx)?;
        let ours = device.properties().architecture;
        let (target, suffix) = syntax.target;
        let fits = match suffix {
            Some('a') => target == ours,
            Some(_) => target <= ours && target / 10 == ours / 10,
            None => target <= ours,
        };
        if !fits {
            let suffix = suffix.map(String::from).unwrap_or_default();
            bail!(InvalidPtx, "the PTX is for sm_{target}{suffix}, and the device is sm_{ours}");
        }
        let mut program = Program::declare(device, ptx, syntax)?;
        program.allocate_variables()?;
        program.initialise_variables()?;
        Ok(Self { program: Arc::new(program), kernels: Arc::default() })
    }

    /// The address and size of a `.global` or `.const` variable.
    pub fn global(&self, name: &str) -> Result<(u64, u64)> {
        let program = &self.program;
        match program.symbols.get(name) {
            Some(&Symbol::Variable(index)) if program.addresses[index].is_some() => {
                Ok((program.address(Symbol::Variable(index), true)?, program.variables[index].size))
            }
            _ => bail!(NotFound, "the module has no global or constant variable `{name}`"),
        }
    }

    /// The names of the module's kernels, in the order of the text.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        let functions = self.program.functions.iter().map(|function| &function.declaration);
        functions.filter(|f| f.is_kernel && f.body.is_some()).map(|f| f.name.as_str())
    }

    /// The kernel called `name`. The first call decodes it and the functions that it can reach.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let index = match self.program.symbols.get(name) {
            Some(&Symbol::Function(i)) if self.program.functions[i].declaration.is_kernel => i,
            _ => bail!(NotFound, "the module has no kernel `{name}`"),
        };
        let mut kernels = crate::lock(&self.kernels);
        if let Some(kernel) = kernels.get(&index) {
            return Ok(Kernel(kernel.clone()));
        }
        let kernel = Arc::new(KernelState::link(self.program.clone(), index)?);
        kernels.insert(index, kernel.clone());
        Ok(Kernel(kernel))
    }
}

impl Program {
    fn declare(device: &Device, text: &str, syntax: ModuleSyntax) -> Result<Self> {
        let (mut functions, mut variables) = (Vec::<Function>::new(), Vec::<Variable>::new());
        let mut symbols = HashMap::new();
        let twice =
            |name: &str, line| error!(InvalidPtx, "`{name}` is defined twice").on_line(line);
        for declaration in syntax.functions {
            let new = Symbol::Function(functions.len());
            match *symbols.entry(declaration.name.clone()).or_insert(new) {
                old if old == new => functions.push(Function {
                    declaration,
                    code: OnceLock::new(),
                    infos: OnceLock::new(),
                }),
                _ if declaration.body.is_none() => {}
                Symbol::Function(old) if functions[old].declaration.body.is_none() => {
                    functions[old].declaration = declaration;
                }
                _ => return Err(twice(&declaration.name, declaration.line)),
            }
        }
        for variable in syntax.variables {
            let new = Symbol::Variable(variables.len());
            match *symbols.entry(variable.name.clone()).or_insert(new) {
                old if old == new => variables.push(variable),
                Symbol::Variable(_) if variable.is_extern => {}
                Symbol::Variable(old) if variables[old].is_extern => variables[old] = variable,
                _ => return Err(twice(&variable.name, variable.position.line)),
            }
        }
        for (alias, target) in syntax.aliases {
            let Some(&target @ Symbol::Function(_)) = symbols.get(&target) else {
                bail!(InvalidPtx, "`{alias}` is an alias of `{target}`, which is no function");
            };
            symbols.insert(alias, target);
        }
        let first_inner = variables.len();
        variables.extend(syntax.inner_variables);
        Ok(Self {
            device: device.clone(),
            text: text.to_owned(),
            version: syntax.version,
            target: syntax.target.0,
            is_specific: syntax.target.1 == Some('a'),
            symbols,
            function_addresses: reserve_addresses(functions.len() as u64 * FUNCTION_STRIDE)?,
            functions,
            addresses: vec![None; variables.len()],
            variables,
            first_inner,
            constants: 0,
            allocations: Vec::new(),
            journal_file: OnceLock::new(),
            lines: OnceLock::new(),
        })
    }

    fn allocate_variables(&mut self) -> Result<()> {
        let (memory, properties) = (&self.device.0.memory, self.device.properties());
        let mut allocate = |size, origin| {
            let address = memory.allocate(size, origin, properties.total_memory, 0)?;
            self.allocations.push(address);
            Ok(address)
        };
        let mut constant_bytes = 0u64;
        for (variable, address) in self.variables.iter().zip(&mut self.addresses) {
            if variable.is_extern {
                continue;
            } else if variable.space == Space::Global {
                *address = Some(allocate(variable.size, Origin::Variable(variable.name.clone()))?);
            } else if variable.space == Space::Const {
                let offset = constant_bytes.next_multiple_of(variable.align);
                (*address, constant_bytes) = (Some(offset), offset + variable.size);
                let limit = properties.constant_memory;
                if constant_bytes > limit.into() {
                    let name = &variable.name;
                    bail!(InvalidPtx, "`{name}` takes constant memory past {limit} bytes");
                }
            }
        }
        self.constants = allocate(constant_bytes, Origin::Constants)?;
        Ok(())
    }

    fn initialise_variables(&self) -> Result<()> {
        for (index, variable) in self.variables.iter().enumerate() {
            if self.addresses[index].is_none() {
                continue;
            }
            let start = self.address(Symbol::Variable(index), true)?;
            for (offset, bytes) in &variable.data {
                self.device.write(start + offset, bytes)?;
            }
            for relocation in &variable.relocations {
                let value =
                    self.relocate(relocation).map_err(|e| e.on_line(variable.position.line))?;
                let bytes = &u128::from(value).to_le_bytes()[..variable.ty.bytes() as usize];
                self.device.write(start + relocation.offset, bytes)?;
            }
        }
        Ok(())
    }

    fn relocate(&self, relocation: &Relocation) -> Result<u64> {
        let Relocation { symbol, addend, generic, mask, .. } = relocation;
        let Some(&found) = self.symbols.get(symbol) else {
            bail!(
                InvalidPtx,
                "an initial value names `{symbol}`, which the module does not declare"
            );
        };
        Ok((self.address(found, *generic)?.wrapping_add(*addend) & mask) >> mask.trailing_zeros())
    }

    /// The address of a function, or of a global or constant variable.
    pub fn address(&self, symbol: Symbol, generic: bool) -> Result<u64> {
        let index = match symbol {
            Symbol::Function(i) => return Ok(self.function_addresses + i as u64 * FUNCTION_STRIDE),
            Symbol::Variable(index) => index,
        };
        let Variable { name, space, .. } = &self.variables[index];
        match (self.addresses[index], space) {
            (Some(offset), Space::Const) if generic => Ok(self.constants + offset),
            (Some(address), _) => Ok(address),
            (None, Space::Shared) => {
                bail!(InvalidPtx, "`{name}` is shared, so has no fixed address")
            }
            (None, _) => bail!(InvalidPtx, "`{name}` is declared `.extern` and never defined"),
        }
    }

    /// How many lines `text` has.
    pub fn lines(&self) -> usize {
        *self.lines.get_or_init(|| self.text.matches('\n').count() + 1)
    }

    /// The index of the function at `address`.
    pub fn function_at(&self, address: u64) -> Option<usize> {
        let offset = address.checked_sub(self.function_addresses)?;
        let index = usize::try_from(offset / FUNCTION_STRIDE).ok()?;
        (offset % FUNCTION_STRIDE == 0 && index < self.functions.len()).then_some(index)
    }

    /// The index of the variable whose declaration inside a function is `variable`.
    pub fn inner_variable(&self, variable: &Variable) -> Option<usize> {
        let inner = &self.variables[self.first_inner..];
        let found = inner.binary_search_by_key(&variable.position.offset, |v| v.position.offset);
        found.ok().map(|index| self.first_inner + index)
    }

    /// A function's ops, decoded at the first call.
    pub fn code(&self, function: usize) -> Result<&Code> {
        let code = self.functions[function].code.get_or_init(|| decode(self, function));
        code.as_ref().map_err(Clone::clone)
    }

    /// The [`OpInfo`] of each op of a function. It is made only when a block starts taint tracking.
    pub fn infos(&self, function: usize) -> Result<&[OpInfo]> {
        let infos = self.functions[function].infos.get_or_init(|| decode::infos(self, function));
        infos.as_deref().map_err(Clone::clone)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        for &address in &self.allocations {
            // Nothing else can free these, so this can't fail.
            let _ = self.device.0.memory.free(address, |_| true);
        }
    }
}
