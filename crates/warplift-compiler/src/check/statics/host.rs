//! Finds the host's uses of a static, by walking its bitcode from each use back to `main`.

use std::collections::{HashMap, HashSet};

use super::uses::{self, Side, Use};
use crate::diagnostic::Result;
use crate::lift::Library;
use crate::llvm::{Kind, Value};
use crate::source::Sources;
use crate::{Toolchain, data, symbol};

/// The program's bitcode as rustc left it, read only where it names what is asked about.
pub struct Host<'a> {
    library: Library,
    sources: Sources<'a>,
    /// The unit of each global that has been met.
    units: HashMap<Value, usize>,
    materialised: HashSet<usize>,
    /// Whether the host can come to each global, where that is known.
    reached: HashMap<Value, bool>,
    users: HashMap<Value, Vec<Value>>,
}

impl<'a> Host<'a> {
    pub fn new(toolchain: &Toolchain, sources: Sources<'a>) -> Result<Self> {
        let library = Library::new(toolchain, sources.0)?;
        let (units, materialised, reached, users) = Default::default();
        Ok(Self { library, sources, units, materialised, reached, users })
    }

    /// Whether a unit is of a crate that the user edits.
    pub fn is_users(&self, unit: usize) -> bool {
        self.library.units[unit].is_local
    }

    /// The uses that the host can come to, of the static that a unit defines by this symbol.
    pub fn uses(&mut self, unit: usize, symbol: &str) -> Result<Vec<Use>> {
        let module = self.library.units[unit].open()?;
        let layout = module.layout();
        let Some(variable) = module.global(symbol) else { return Ok(Vec::new()) };
        self.units.insert(variable, unit);
        let mut found = Vec::new();
        for mention in uses::find(variable, |global| self.users(global))? {
            if self.is_reached(mention.instruction.function())? {
                found.push(Use::new(self.sources, layout, variable, mention));
            }
        }
        Ok(found)
    }

    /// The instructions and variables that use a definition, in any unit. A descriptor is only for us.
    fn users(&mut self, global: Value) -> Result<Vec<Value>> {
        if let Some(known) = self.users.get(&global) {
            return Ok(known.clone());
        }
        let name = global.name();
        let mut units = vec![self.units[&global]];
        if !global.is_local() {
            units.extend(self.library.importers(&name)?);
        }
        let mut found = Vec::new();
        for (at, unit) in units.into_iter().enumerate() {
            let module = self.library.units[unit].open()?;
            if self.materialised.insert(unit) {
                module.definitions().for_each(|function| module.materialise(function));
            }
            let Some(used) = (if at == 0 { Some(global) } else { module.global(&name) }) else {
                continue;
            };
            for user in uses::users(used, Side::Host) {
                if data::magic(user, module.layout()).is_none() {
                    self.units.insert(owner(user), unit);
                    found.push(user);
                }
            }
        }
        self.users.insert(global, found.clone());
        Ok(found)
    }

    fn is_reached(&mut self, function: Value) -> Result<bool> {
        let mut seen = HashSet::from([function]);
        let mut pending = vec![function];
        while let Some(global) = pending.pop() {
            match self.reached.get(&global) {
                Some(false) => continue,
                None if !self.is_start(global) => {}
                _ => {
                    self.reached.insert(function, true);
                    return Ok(true);
                }
            }
            let users = self.users(global)?.into_iter().map(owner);
            pending.extend(users.filter(|&user| seen.insert(user)));
        }
        self.reached.extend(seen.into_iter().map(|global| (global, false)));
        Ok(false)
    }

    /// Whether it is `main`, a list of `#[used]` statics, or what a shared library exports.
    fn is_start(&self, global: Value) -> bool {
        let name = global.name();
        match global.kind() {
            Kind::Function if self.library.has_main() => name == "main",
            Kind::Function => !global.is_local() && !symbol::is_rust(&name),
            _ => name.starts_with("llvm."),
        }
    }
}

/// The global that an instruction is part of, or else the variable itself.
fn owner(user: Value) -> Value {
    if user.kind() == Kind::Instruction { user.function() } else { user }
}
