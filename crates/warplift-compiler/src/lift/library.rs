//! The bitcode that could be lifted, opened only as far as it is needed.
//!
//! Each unit's symbols are cached beside it, so a rebuild opens only the units that it lifts from.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use object::read::archive::{ArchiveFile, ArchiveOffset};
use object::{Object, ObjectSection};

use crate::diagnostic::Result;
use crate::llvm::Module;
use crate::{Crate, Diagnostic, Toolchain, data};

/// One codegen unit.
pub struct Unit {
    origin: Origin,
    /// Whether it holds descriptors.
    pub describes: bool,
    /// Whether it is of a crate that the user edits.
    pub is_local: bool,
    pub module: Option<Module>,
}

enum Origin {
    File(PathBuf),
    /// The bitcode of a member of one of the standard library's archives.
    Prebuilt(Vec<u8>),
}

/// Every unit of a program, and which of them defines what.
pub struct Library {
    pub units: Vec<Unit>,
    definers: HashMap<String, usize>,
    /// The units that declare each symbol, once that has been asked.
    importers: Option<HashMap<String, Vec<usize>>>,
    /// The standard library's archives that have yet to be read.
    archives: Vec<PathBuf>,
    /// The version of each crate, by the hash in its symbols.
    pub versions: HashMap<String, String>,
}

/// What is cached of a unit, so that a build opens only the units that it lifts from.
struct Index {
    source_name: String,
    describes: bool,
    symbols: Vec<String>,
}

impl Library {
    pub fn new(toolchain: &Toolchain, crates: &[Crate]) -> Result<Self> {
        let (units, definers, versions) = Default::default();
        let mut library =
            Self { units, definers, importers: None, archives: toolchain.libraries(), versions };
        for krate in crates {
            let mut files = krate.bitcode.clone();
            files.sort();
            for file in files {
                let origin = Origin::File(file.clone());
                let mut unit =
                    Unit { origin, describes: false, is_local: krate.local, module: None };
                let index = Index::of(&mut unit, &file.with_extension("index"))?;
                // rustc names a unit `crate.hash-cgu.0`.
                if let Some(hash) = index.source_name.split(['.', '-']).nth(1) {
                    library.versions.insert(hash.to_owned(), krate.version.clone());
                }
                library.add(Unit { describes: index.describes, ..unit }, index.symbols);
            }
        }
        Ok(library)
    }

    fn add(&mut self, unit: Unit, symbols: Vec<String>) {
        for symbol in symbols {
            self.definers.entry(symbol).or_insert(self.units.len());
        }
        self.units.push(unit);
    }

    /// The unit that exports a symbol, if any does.
    pub fn definer(&mut self, symbol: &str) -> Result<Option<usize>> {
        while !self.definers.contains_key(symbol)
            && let Some(path) = self.archives.pop()
        {
            self.add_archive(&path).map_err(|error| unreadable(&path, error))?;
        }
        Ok(self.definers.get(symbol).copied())
    }

    /// Whether the program is an executable.
    pub fn has_main(&self) -> bool {
        self.definers.contains_key("main")
    }

    /// The crates' units that declare a symbol, and leave it to another to define.
    pub fn importers(&mut self, symbol: &str) -> Result<&[usize]> {
        if self.importers.is_none() {
            let mut importers = HashMap::<_, Vec<_>>::new();
            for (index, unit) in self.units.iter_mut().enumerate() {
                let Origin::File(file) = &unit.origin else { continue };
                let declared = cached(&file.with_extension("imports"), || {
                    let was_open = unit.module.is_some();
                    let declared = unit.open()?.globals().filter(|global| global.is_declaration());
                    let names = declared.map(|global| global.name()).collect();
                    unit.module.take_if(|_| !was_open);
                    Ok(names)
                })?;
                declared
                    .into_iter()
                    .for_each(|name| importers.entry(name).or_default().push(index));
            }
            self.importers = Some(importers);
        }
        Ok(self.importers.as_ref().and_then(|all| all.get(symbol)).map_or(&[], Vec::as_slice))
    }

    fn add_archive(&mut self, path: &Path) -> std::result::Result<(), Box<dyn std::error::Error>> {
        let bytes = std::fs::read(path)?;
        let archive = ArchiveFile::parse(&*bytes)?;
        let mut members = std::collections::BTreeMap::<u64, Vec<String>>::new();
        for symbol in archive.symbols()?.into_iter().flatten() {
            let symbol = symbol?;
            let name = String::from_utf8_lossy(symbol.name()).into_owned();
            members.entry(symbol.offset().0).or_default().push(name);
        }
        for (offset, symbols) in members {
            let member = archive.member(ArchiveOffset(offset))?.data(&*bytes)?;
            if let Some(section) = object::File::parse(member)?.section_by_name(".llvmbc") {
                let origin = Origin::Prebuilt(section.data()?.to_vec());
                self.add(Unit { origin, describes: false, is_local: false, module: None }, symbols);
            }
        }
        Ok(())
    }
}

impl Unit {
    /// Whether it is part of the standard library, and so already optimised.
    pub fn is_prebuilt(&self) -> bool {
        matches!(self.origin, Origin::Prebuilt(_))
    }

    /// Its module, which is read on first use.
    pub fn open(&mut self) -> Result<&Module> {
        let module = match (self.module.take(), &self.origin) {
            (Some(module), _) => module,
            (None, Origin::Prebuilt(bitcode)) => Module::read_lazily(bitcode)
                .map_err(|error| unreadable(Path::new("the standard library"), error))?,
            (None, Origin::File(path)) => {
                let bitcode = std::fs::read(path).map_err(|error| unreadable(path, error))?;
                Module::read_lazily(&bitcode).map_err(|error| unreadable(path, error))?
            }
        };
        Ok(self.module.insert(module))
    }
}

impl Index {
    fn of(unit: &mut Unit, cache: &Path) -> Result<Self> {
        let mut fields = cached(cache, || {
            let module = unit.open()?;
            let describes =
                module.variables().any(|global| data::magic(global, module.layout()).is_some());
            let exported = module.defined_globals().filter(|global| !global.is_local());
            let head = [module.source_name(), describes.to_string()];
            let fields = head.into_iter().chain(exported.map(|global| global.name())).collect();
            unit.module.take_if(|_| !describes);
            Ok(fields)
        })?
        .into_iter();
        let source_name = fields.next().unwrap_or_default();
        let describes = fields.next().is_some_and(|field| field == "true");
        Ok(Self { source_name, describes, symbols: fields.collect() })
    }
}

/// The fields in a file beside a unit, which is written if it is not there yet.
fn cached(file: &Path, read: impl FnOnce() -> Result<Vec<String>>) -> Result<Vec<String>> {
    // No symbol holds a NUL, though an `export_name` may hold a line break.
    if let Ok(text) = std::fs::read_to_string(file) {
        return Ok(text.split('\0').map(str::to_owned).collect());
    }
    let fields = read()?;
    // Whole or not at all, as several programs may be linking at once.
    let write = || -> std::io::Result<()> {
        let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
        new.write_all(fields.join("\0").as_bytes())?;
        new.persist(file)?;
        Ok(())
    };
    // The cache only saves time, so a folder that can't be written is no error.
    let _ = write();
    Ok(fields)
}

fn unreadable(path: &Path, error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("can't read the bitcode of {}: {error}", path.display()))
        .help("run `cargo warplift clean` and build again")
}
