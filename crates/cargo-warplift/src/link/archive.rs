//! Adds the kernels to a `staticlib`, which has no link step of ours.
//!
//! A linker takes a member out of an archive only for a symbol that it lacks. So this member defines
//! the two that the runtime finds the image by, which a linker otherwise makes up at the very end.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::archive::{Header, MAGIC};
use object::read::archive::{ArchiveFile, ArchiveKind};
use object::write::{Symbol, SymbolSection};
use object::{SymbolFlags, SymbolKind, SymbolScope};
use warplift_abi::image::SECTION;

use super::compile::OBJECT;
use super::{Job, OUTCOME};
use crate::temps::Temps;
use crate::{embed, system};

impl Job {
    /// Compiles the kernels into `folder`, and adds them to the archive if that succeeds.
    pub fn add_to_archive(&self, temps: &Temps, folder: &Path, archive: &Path) -> Result<()> {
        // A crate that is also a `cdylib` has been through our linker already.
        let outcome =
            system::load(&folder.join(OUTCOME)).or_else(|_| self.compile(temps, folder))?;
        if !outcome.succeeded {
            return Ok(());
        }
        let image = embed::image_in(&folder.join(OBJECT))?.context("the object has no image")?;
        let (mut object, section) = embed::unwritten_object(&image, &self.request.target);
        let names = ["start", "stop"].map(|end| format!("__{end}_{SECTION}"));
        for (name, value) in names.iter().zip([0, object.section(section).data().len() as u64]) {
            object.add_symbol(Symbol {
                name: name.clone().into(),
                value,
                size: 0,
                kind: SymbolKind::Data,
                scope: SymbolScope::Linkage,
                weak: false,
                section: SymbolSection::Section(section),
                flags: SymbolFlags::None,
            });
        }
        let new = append(&system::read(archive)?, &object.write()?, &names)
            .with_context(|| system::could_not("add kernels to", archive))?;
        system::write(archive, new)
    }
}

/// A GNU archive with one more member, which defines `symbols`.
///
/// It extends rustc's index. The system's `ar` and the crates that write archives make a new one from
/// the members, and leave out the symbols of bitcode that they can't read.
fn append(archive: &[u8], object: &[u8], symbols: &[String]) -> Result<Vec<u8>> {
    let file = ArchiveFile::parse(archive)?;
    ensure!(file.kind() == ArchiveKind::Gnu, "it is not a GNU archive of under 4 GiB");
    let (mut offsets, mut names) = (Vec::new(), Vec::new());
    for symbol in file.symbols()?.context("it has no index")? {
        let symbol = symbol?;
        offsets.push(symbol.offset().0 as usize);
        names.extend(symbol.name().iter().chain(&[0]));
    }
    offsets.extend(symbols.iter().map(|_| archive.len()));
    names.extend(symbols.iter().flat_map(|symbol| symbol.bytes().chain([0])));

    // The index is the first member: a count, the offset of each symbol's member, and the names.
    let (header, rest) =
        object::from_bytes::<Header>(&archive[MAGIC.len()..]).ok().context("it is cut short")?;
    let old_size = str::from_utf8(&header.size)?.trim_end().parse::<usize>()?.next_multiple_of(2);
    let new_size = (4 * (1 + offsets.len()) + names.len()).next_multiple_of(2);
    let mut index = Vec::from(u32::try_from(offsets.len())?.to_be_bytes());
    for offset in offsets {
        let moved = u32::try_from(offset + new_size - old_size).context("it is over 4 GiB")?;
        index.extend(moved.to_be_bytes());
    }
    index.extend(names);
    index.resize(new_size, 0);
    let name = format!("{}/", embed::MEMBER);
    Ok([&MAGIC[..], &member("/", &index), &rest[old_size..], &member(&name, object)].concat())
}

fn member(name: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{name:<16}{0:<12}{0:<6}{0:<6}{1:<8}{2:<10}`\n", 0, 644, data.len());
    [header.as_bytes(), data, &b"\n"[..data.len() % 2]].concat()
}
