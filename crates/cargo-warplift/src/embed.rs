//! Puts an image into an object file, and reads one back out of any ELF file.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use object::elf::{SHF_ALLOC, SHF_GNU_RETAIN, SHT_PROGBITS};
use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile64;
use object::write::SectionId;
use object::{Architecture, BinaryFormat, Endianness, SectionFlags, SectionKind};
use object::{Object, ObjectSection};
use warplift_abi::image::{DecodeError, Image, Module, SECTION};

use crate::system;

/// The member of a `staticlib` that holds the image.
pub const MEMBER: &str = "warplift.o";

/// An object for the triple `target`, whose one section the linker adds to the runtime's.
pub fn object_holding(image: &Image, target: &str) -> Result<Vec<u8>> {
    Ok(unwritten_object(image, target).0.write()?)
}

/// That object, to add to, and its section.
pub fn unwritten_object(
    image: &Image,
    target: &str,
) -> (object::write::Object<'static>, SectionId) {
    let machine =
        if target.starts_with("aarch64-") { Architecture::Aarch64 } else { Architecture::X86_64 };
    let mut object = object::write::Object::new(BinaryFormat::Elf, machine, Endianness::Little);
    // GNU ld honours the flag below only in objects that say they use GNU extensions.
    let os_abi = object::elf::ELFOSABI_GNU;
    object.flags = object::FileFlags::Elf { os_abi, abi_version: 0, e_flags: Default::default() };
    let id = object.add_section(Vec::new(), SECTION.into(), SectionKind::ReadOnlyData);
    let section = object.section_mut(id);
    section.set_data(image.encode(), 1);
    // No symbol refers to the section, so `--gc-sections` must be told to keep it.
    section.flags =
        SectionFlags::Elf { sh_type: SHT_PROGBITS, sh_flags: SHF_ALLOC | SHF_GNU_RETAIN };
    // Without this, GNU ld makes the program's stack executable.
    object.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
    (object, id)
}

/// The image in the ELF file or the `staticlib` at `path`, if it has one.
pub fn image_in(path: &Path) -> Result<Option<Image>> {
    let read = || -> Result<_> {
        let mut bytes = fs::read(path)?;
        if let Ok(archive) = ArchiveFile::parse(&*bytes) {
            let members = archive.members().collect::<Result<Vec<_>, _>>()?;
            let ours = members.iter().find(|member| member.name() == MEMBER.as_bytes());
            let Some(ours) = ours else { return Ok(None) };
            // It is copied, as a member is not aligned within its archive.
            bytes = ours.data(&*bytes)?.to_vec();
        }
        let file = ElfFile64::<Endianness>::parse(&*bytes)?;
        let Some(section) = file.section_by_name(SECTION) else { return Ok(None) };
        match Image::decode(section.data()?) {
            Err(DecodeError::Missing) => Ok(None),
            result => Ok(Some(result?)),
        }
    };
    read().with_context(|| system::could_not("read the kernels in", path))
}

/// The PTX with the most kernels. That is all of them, unless some need one exact architecture, such as
/// `sm_90a`, and others another.
pub fn fullest(image: &Image) -> Option<&Module> {
    image.modules.iter().filter(|module| module.is_ptx()).max_by_key(|module| module.kernels.len())
}
