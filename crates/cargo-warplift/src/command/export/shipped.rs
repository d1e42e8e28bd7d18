//! Makes the file that a library ships its kernels in, as [`warplift_abi::shipped`] lays it out.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, PathBuf};

use anyhow::{Context, Result};
use warplift_abi::image::Image;
use warplift_abi::shipped::{HEADING, fingerprint, key};

use super::Built;
use crate::link::cuda::Table;
use crate::record::{self, Record};
use crate::system;

/// The file, if the target is a library.
pub fn make(built: &Built) -> Result<Option<Vec<u8>>> {
    let Some(library) = built.artifact.requested("rlib") else { return Ok(None) };
    let root = built.artifact.manifest_path.parent().context("the library has no package")?;
    // Beside a `cdylib`, a library has no hash in its name, and Cargo lists only its copy.
    let unhashed = library.with_file_name("deps").join(library.file_name().unwrap_or_default());
    let artifacts = built.artifact.filenames.iter().chain([&unhashed]);
    let folder = artifacts.filter_map(|it| record::folder_of(it)).find(|it| it.exists());
    let folder = folder.context("the library has no record")?;
    let (directory, stem) =
        (Record::load(&folder)?.directory, folder.file_name().unwrap_or_default());
    let rules = unhashed.with_file_name(stem).with_added_extension("d");
    let rules = fs::read_to_string(&rules).with_context(|| system::could_not("read", &rules))?;

    // rustc gives each source a rule of its own. `cargo package` rewrites the manifest, and may leave
    // out a README.
    let is_source =
        |name: &&str| !["Cargo.toml", ".md", ".kernels"].iter().any(|end| name.ends_with(end));
    let rules = rules.lines().filter(|line| !line.starts_with('#'));
    let named = rules.filter_map(|line| line.strip_suffix(':')).filter(is_source);
    let rust = named.map(|name| directory.join(name.replace("\\ ", " ")));
    let linked =
        Table::read(&built.artifact.manifest_path)?.link.into_iter().map(|it| root.join(it));
    let target = library.ancestors().nth(3).unwrap_or(library);
    let own = rust.chain(linked).filter(|it| !it.starts_with(target));
    let inside = |file: PathBuf| Some(file.strip_prefix(root).ok()?.to_owned());
    let own =
        own.filter_map(inside).filter(|it| it.components().next() != Some(Component::ParentDir));
    let mut text = HEADING.to_owned();
    for name in BTreeSet::from_iter(own) {
        let source =
            fs::read(root.join(&name)).with_context(|| system::could_not("read", &name))?;
        text += &format!("{:032x} {}\n", fingerprint(&source), name.display());
    }
    Ok(Some([text.as_bytes(), b"\n", &by_path(built).encode()].concat()))
}

/// The image, with the keys of paths. Kernels that share a path could be taken for each other, so
/// they get the keys of their entries, which no launch asks for.
fn by_path(built: &Built) -> Image {
    let (mut image, kernels) = (built.image.clone(), &built.interface.kernels);
    let key_of = |entry: &str| {
        let path = kernels.iter().find(|it| it.name == entry).map(|it| &*it.path);
        let is_alone = |path: &&str| kernels.iter().filter(|it| it.path == *path).count() == 1;
        key(&[path.filter(is_alone).unwrap_or(entry)])
    };
    image.modules.retain(|module| !module.is_machine_code());
    for module in &mut image.modules {
        module.kernels.iter_mut().for_each(|it| it.key = key_of(&it.entry));
        module.absent.iter_mut().for_each(|it| it.key = key_of(&it.entry));
        module.statics.iter_mut().for_each(|it| it.key = it.key.map(|_| key(&[&it.path])));
    }
    image
}
