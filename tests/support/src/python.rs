//! Python environments, and the extension in `examples/python`, as maturin builds it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Project, Run, command, conda, installed, lock, path_with, root, tool};

/// The `bin` folder of an environment with maturin and NumPy.
pub fn with_numpy() -> PathBuf {
    let packages = ["maturin>=1.9,<2", "numpy>=2.1,<3"];
    let install = |folder: &Path| {
        command("python3").args(["-m", "venv"]).arg(folder).succeeds();
        command(folder.join("bin/pip")).args(["install", "--no-compile"]).args(packages).succeeds();
    };
    installed("python", &packages, install).join("bin")
}

/// The `bin` folder of one with PyTorch for CPUs. PyPI's build is ten times the size, with CUDA.
pub fn with_torch() -> PathBuf {
    let packages = ["--no-pyc", "python=3.11", "pytorch=2.13.0=cpu_generic*"];
    conda::install("torch", &packages).expect(conda::MISSING).join("bin")
}

/// A copy of the example, in which its wheel is unpacked. `options` are maturin's, and `more_code`
/// is added to the library.
pub fn extension(name: &str, options: &str, more_code: &str) -> Project {
    let project = Project::empty(name);
    let (bin, example) = (with_numpy(), root().join("examples/python"));
    let files = command("git").arg("ls-files").current_dir(&example).succeeds().stdout;
    for file in files.lines() {
        let text = fs::read_to_string(example.join(file)).expect("a file of the checkout");
        let text = text.replace("../..", &root().to_string_lossy());
        project.write(file, text + if file == "src/lib.rs" { more_code } else { "" });
    }
    // Every copy's library has one name in the target directory.
    let _alone = lock("python-extension");
    let mut maturin = project.command(&bin.join("maturin"), &format!("build --out dist {options}"));
    maturin.env("PATH", path_with(tool().parent().expect("a folder"))).succeeds();
    let wheel = fs::read_dir(project.folder.join("dist")).expect("a folder").flatten().next();
    let mut unpack = project.command(&bin.join("python"), "-m zipfile -e");
    unpack.arg(wheel.expect("a wheel").path()).arg(".").succeeds();
    project
}
