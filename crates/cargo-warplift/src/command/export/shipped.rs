//! Makes the file that a library ships its kernels in, as [`warplift_abi::shipped`] lays it out.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use warplift_abi::image::Image;
use warplift_abi::shipped::{HEADING, fingerprint, key};

use super::Built;
use crate::command::inspect::requested;
use crate::record::{self, Record};
use crate::system;

/// The file, if the target is a library.
pub fn make(built: &Built) -> Result<Option<Vec<u8>>> {
    let Some(library) = requested(built.artifact, "rlib") else { return Ok(None) };
    let root =
        built.artifact.manifest_path.parent().context("the library has no package")?.as_std_path();
    // Beside a `cdylib`, a library has no hash in its name, and Cargo lists only its copy.
    let unhashed = library.with_file_name("deps").join(library.file_name().unwrap_or_default());
    let artifacts = built.artifact.filenames.iter().map(AsRef::as_ref).chain([&*unhashed]);
    let folder = artifacts.filter_map(record::folder_of).find(|folder| folder.exists());
    let folder = folder.context("the library has no record")?;
    let directory = Record::load(&folder)?.directory;
    let stem = folder.file_name().unwrap_or_default();
    let rules = system::read_text(&unhashed.with_file_name(stem).with_added_extension("d"))?;

    // rustc gives each source a rule of its own.
    let rules = rules.lines().filter(|line| !line.starts_with('#'));
    let named = rules.filter_map(|line| line.strip_suffix(':'));
    let read =
        named.map(|name| directory.join(name.replace("\\ ", " "))).chain(built.inputs.clone());
    let target = library.ancestors().nth(3).unwrap_or(library);
    let own =
        read.filter(|file| !file.starts_with(target)).filter_map(|file| as_published(&file, root));
    let mut text = HEADING.to_owned();
    for name in BTreeSet::from_iter(own) {
        let source = system::read(&root.join(&name))?;
        text += &format!("{:032x} {}\n", fingerprint(&source), name.display());
    }
    Ok(Some([text.as_bytes(), b"\n", &by_path(built).encode()].concat()))
}

/// A file's path from the package's root, if it is a source that is published as it stands.
fn as_published(file: &Path, root: &Path) -> Option<PathBuf> {
    // `cargo package` rewrites the manifest, and may leave out a README. nvcc is among a build's
    // inputs, and lies inside the package if it was installed in a `.venv` there.
    let others = ["Cargo.toml", ".md", ".kernels", "/nvcc"];
    let is_source = !others.iter().any(|end| file.to_string_lossy().ends_with(end));
    let mut inside = PathBuf::new();
    for part in file.strip_prefix(root).ok()?.components() {
        match part {
            Component::ParentDir => inside.pop().then_some(())?,
            _ => inside.push(part),
        }
    }
    let mut folders = inside.ancestors().filter(|folder| !folder.as_os_str().is_empty());
    let is_anothers = folders.any(|folder| root.join(folder).join("Cargo.toml").exists());
    (is_source && !is_anothers).then_some(inside)
}

/// The image, with the keys of paths. Kernels that share a path could be taken for each other, so
/// they get the keys of their entries, which no launch asks for.
fn by_path(built: &Built) -> Image {
    let mut image = built.image.clone();
    let kernels = &built.interface.kernels;
    let key_of = |entry: &str| {
        let path = kernels.iter().find(|kernel| kernel.name == entry).map(|kernel| &*kernel.path);
        let is_alone =
            |path: &&str| kernels.iter().filter(|kernel| kernel.path == *path).count() == 1;
        key(&[path.filter(is_alone).unwrap_or(entry)])
    };
    image.modules.retain(|module| !module.is_machine_code());
    for module in &mut image.modules {
        module.kernels.iter_mut().for_each(|kernel| kernel.key = key_of(&kernel.entry));
        module.absent.iter_mut().for_each(|kernel| kernel.key = key_of(&kernel.entry));
        for variable in &mut module.statics {
            variable.key = variable.key.map(|_| key(&[&variable.path]));
        }
    }
    image
}
