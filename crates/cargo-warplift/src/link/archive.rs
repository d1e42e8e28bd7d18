//! Adds the kernels to a `staticlib`, which has no link step of ours.
//!
//! A linker takes a member out of an archive only for a symbol that it lacks. So this member defines
//! the two that the runtime finds the image by, which a linker otherwise makes up at the very end.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use object::write::{Symbol, SymbolSection};
use object::{SymbolFlags, SymbolKind, SymbolScope};
use warplift_abi::image::SECTION;

use super::compile::OBJECT;
use super::{Job, embed};
use crate::system;
use crate::wrapper::temps::Temps;

pub const MAGIC: &[u8] = b"!<arch>\n";
const MEMBER: &str = "warplift.o/";
const HEADER_BYTES: usize = 60;

impl Job {
    /// Compiles the kernels into `folder`, and adds them to the archive if that succeeds.
    pub fn add_to_archive(&self, temps: &Temps, folder: &Path, archive: &Path) -> Result<()> {
        if !self.compile_once(temps, folder)?.succeeded {
            return Ok(());
        }
        let image = embed::image_in(&folder.join(OBJECT))?.context("the object has no image")?;
        let (mut object, section) = embed::unwritten_object(&image);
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
        let old = fs::read(archive).with_context(|| system::could_not("read", archive))?;
        let new = append(&old, &object.write()?, &names).with_context(|| {
            system::could_not("add kernels to", archive) + ": it has no index, or is over 4 GiB"
        })?;
        system::write(archive, new)
    }
}

/// A GNU archive with one more member, which defines `symbols`. The system's `ar` would rebuild the
/// whole index, and an old LLVM plugin of its own then leaves Rust's members out.
fn append(archive: &[u8], object: &[u8], symbols: &[String]) -> Option<Vec<u8>> {
    // The index is the first member: a count, each symbol's member's offset, and the names.
    let (header, index, members) = first_member(archive.strip_prefix(MAGIC)?)?;
    let (count, index) = index.split_first_chunk().filter(|_| header.starts_with(b"/ "))?;
    let count = u32::from_be_bytes(*count) as usize;
    let (offsets, names) = index.split_at_checked(4 * count)?;

    let mut names = Vec::from_iter(names.split_inclusive(|&byte| byte == 0).take(count)).concat();
    names.extend(symbols.iter().flat_map(|symbol| symbol.bytes().chain([0])));
    names.resize(names.len().next_multiple_of(2), 0);
    let count = count + symbols.len();
    let start = MAGIC.len() + HEADER_BYTES + 4 * (1 + count) + names.len();
    let growth = start - (archive.len() - members.len());
    let moved = offsets.as_chunks().0.iter().map(|old| u32::from_be_bytes(*old) as usize + growth);
    let mut index = Vec::new();
    for word in
        [count].into_iter().chain(moved).chain(symbols.iter().map(|_| start + members.len()))
    {
        index.extend(u32::try_from(word).ok()?.to_be_bytes());
    }
    index.extend(names);
    Some([MAGIC, &member("/", &index), members, &member(MEMBER, object)].concat())
}

/// Our object in a file, if that is an archive which has one.
pub fn object_in(file: &[u8]) -> Option<&[u8]> {
    let mut members = file.strip_prefix(MAGIC)?;
    loop {
        let (header, data, rest) = first_member(members)?;
        if header.starts_with(MEMBER.as_bytes()) {
            return Some(data);
        }
        members = rest;
    }
}

/// The first member's header and data, and the other members.
fn first_member(members: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let (header, rest) = members.split_at_checked(HEADER_BYTES)?;
    let size: usize = str::from_utf8(&header[48..58]).ok()?.trim_end().parse().ok()?;
    Some((header, rest.get(..size)?, rest.get(size.next_multiple_of(2)..)?))
}

fn member(name: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{name:<16}{0:<12}{0:<6}{0:<6}{1:<8}{2:<10}`\n", 0, 644, data.len());
    [header.as_bytes(), data, &b"\n"[..data.len() % 2]].concat()
}
