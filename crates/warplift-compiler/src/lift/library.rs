//! The bitcode that could be lifted, opened only as far as it is needed.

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
        let mut library = Self { units, definers, archives: toolchain.libraries(), versions };
        for krate in crates {
            let mut files = krate.bitcode.clone();
            files.sort();
            for file in files {
                let origin = Origin::File(file.clone());
                let mut unit = Unit { origin, describes: false, module: None };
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
                self.add(Unit { origin, describes: false, module: None }, symbols);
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
        if let Some(index) = std::fs::read_to_string(cache).ok().and_then(|it| Self::parse(&it)) {
            return Ok(index);
        }
        let module = unit.open()?;
        let exported = module.globals().filter(|it| !it.is_declaration() && !it.is_local());
        let index = Self {
            source_name: module.source_name(),
            describes: module.variables().any(|it| data::magic(it, module.layout()).is_some()),
            symbols: exported.map(|global| global.name()).collect(),
        };
        if !index.describes {
            unit.module = None;
        }
        // The cache only saves time, so a folder that can't be written is no error.
        let _ = index.write(cache);
        Ok(index)
    }

    fn parse(text: &str) -> Option<Self> {
        // No symbol holds a NUL, though an `export_name` may hold a line break.
        let mut fields = text.split('\0').map(str::to_owned);
        let (source_name, describes) = (fields.next()?, fields.next()?.parse().ok()?);
        Some(Self { source_name, describes, symbols: fields.collect() })
    }

    /// Writes it whole or not at all, as several programs may be linking at once.
    fn write(&self, cache: &Path) -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(cache.parent().unwrap_or(Path::new(".")))?;
        let head = [self.source_name.clone(), self.describes.to_string()];
        file.write_all([&head[..], &self.symbols].concat().join("\0").as_bytes())?;
        file.persist(cache)?;
        Ok(())
    }
}

fn unreadable(path: &Path, error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("can't read the bitcode of {}: {error}", path.display()))
        .help("run `cargo warplift clean` and build again")
}
