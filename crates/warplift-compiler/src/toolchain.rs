//! Finds and loads the libLLVM of the toolchain that is building the program.

use std::path::{Path, PathBuf};

use crate::{Diagnostic, llvm, target};

/// The oldest LLVM whose C API and NVPTX back end have all that we use.
const OLDEST_LLVM: u32 = 22;

/// The toolchain that built the bitcode, whose libLLVM and standard library are used.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// What `rustc --print sysroot` prints.
    pub sysroot: PathBuf,
    /// The host triple that `rustc -vV` prints.
    pub host: String,
    /// The triple that the program is built for, which is `host` unless it is cross-compiled.
    pub target: String,
    /// The LLVM version that `rustc -vV` prints, such as `22.1.2`.
    pub llvm_version: String,
}

impl Toolchain {
    /// Loads the toolchain's libLLVM, checks its version and its back ends, and gives its path.
    pub fn check(&self) -> Result<PathBuf, Diagnostic> {
        let version = &self.llvm_version;
        let major = version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0);
        if major < OLDEST_LLVM {
            return Err(Diagnostic::unsupported(format!(
                "this Rust toolchain has LLVM {version}, and Warplift needs {OLDEST_LLVM} or later"
            ))
            .help("run `rustup update`"));
        }
        let folder = self.sysroot.join("lib");
        // `libLLVM-22-rust-….so` beside it is only a linker script.
        let path = files(&folder, &format!("libLLVM.so.{major}."), "").pop().ok_or_else(|| {
            Diagnostic::unsupported(format!("there is no libLLVM in {}", folder.display()))
                .help("use a toolchain that rustup installed for Linux with glibc")
        })?;
        let unusable = |error: libloading::Error| {
            let cause = std::error::Error::source(&error).map(ToString::to_string);
            let cause = cause.unwrap_or_else(|| error.to_string());
            Diagnostic::unsupported(format!("can't use {}: {cause}", path.display()))
        };
        let loaded = llvm::load(&path).map_err(unusable)?;
        if loaded != major {
            let path = path.display();
            let message = format!("rustc uses LLVM {version}, but {path} is LLVM {loaded}");
            return Err(Diagnostic::unsupported(message).help("reinstall the toolchain"));
        }
        llvm::enable_back_end(target::OPTIMISING_BACK_END, &[]).map_err(unusable)?;
        Ok(path)
    }

    /// The linker that comes with the toolchain.
    pub fn linker(&self) -> Result<PathBuf, Diagnostic> {
        let path = self.sysroot.join("lib/rustlib").join(&self.host).join("bin/rust-lld");
        if !path.exists() {
            let message = format!("AMD's code objects need `{}`, which is missing", path.display());
            return Err(Diagnostic::unsupported(message).help("use a toolchain from rustup"));
        }
        Ok(path)
    }

    /// The archives of the standard library, the most used last. Any of them may hold a generic
    /// instance that an unoptimised crate shares.
    pub(crate) fn libraries(&self) -> Vec<PathBuf> {
        let folder = self.sysroot.join("lib/rustlib").join(&self.target).join("lib");
        let mut all = files(&folder, "lib", ".rlib");
        // Its routines are written for the host's back end to call.
        let builtins = files(&folder, "libcompiler_builtins-", "");
        all.retain(|path| !builtins.contains(path));
        for common in ["libstd-", "liballoc-", "libcore-"] {
            let common = files(&folder, common, ".rlib");
            all.sort_by_key(|path| common.contains(path));
        }
        all
    }
}

fn files(folder: &Path, prefix: &str, suffix: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let fits = |name: &str| name.starts_with(prefix) && name.ends_with(suffix);
    let entries = entries.filter(|entry| entry.file_name().to_str().is_some_and(fits));
    let mut found: Vec<_> = entries.map(|entry| entry.path()).collect();
    found.sort();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(llvm_version: &str, files: &[&str]) -> String {
        let sysroot = tempfile::tempdir().unwrap();
        std::fs::create_dir(sysroot.path().join("lib")).unwrap();
        files
            .iter()
            .for_each(|name| std::fs::write(sysroot.path().join("lib").join(name), "").unwrap());
        let (sysroot, llvm_version) = (sysroot.path().to_owned(), llvm_version.to_owned());
        Toolchain { sysroot, host: String::new(), target: String::new(), llvm_version }
            .check()
            .unwrap_err()
            .message
    }

    #[test]
    fn an_unusable_toolchain_says_why() {
        assert!(complaint("21.1.8", &[]).contains("has LLVM 21.1.8, and Warplift needs 22"));
        let others = ["libLLVM-23-rust-stable.so", "libLLVM.so.22.1-rust-stable"];
        assert!(complaint("23.1.0", &others).starts_with("there is no libLLVM in"));
        assert!(complaint("22.1.2", &others).contains("libLLVM.so.22.1-rust-stable: "));
    }
}
