//! The projects in `tests/cargo/projects`, which the tests and the GPU pack both build.

use std::fs;

use crate::{Project, root};

impl Project {
    /// A program in which Rust and CUDA C++ call each other.
    pub fn linking() -> Self {
        let project = Self::new(
            "linking",
            "half = { version = \"2\", default-features = false }\n\n[package.metadata.warplift]\n\
             link = [\"cuda é/callees.cu\", \"cuda é/callers.cu\", \"cuda é/reverse.ptx\"]",
        );
        project.write("src/main.rs", source("linking/main.rs"));
        for name in ["callees.cu", "callers.cu", "reverse.ptx", "shapes.cuh"] {
            // As an editor on Windows saves it.
            let text = source(&format!("linking/{name}")).replace('\n', "\r\n");
            project.write(format!("cuda é/{name}"), format!("\u{feff}{text}"));
        }
        project
    }

    /// The package `name`, whose library `lines` is for export, and `NAME-user`, which depends on it.
    pub fn lines(name: &str) -> Self {
        let project = Self::empty(name);
        let library = Self::manifest(name, "0.1.0", "[lib]\nname = \"lines\"");
        let user =
            Self::manifest(&format!("{name}-user"), "0.1.0", &format!("{name}.path = \"..\""));
        project.write("Cargo.toml", format!("[workspace]\nmembers = [\"user\"]\n\n{library}"));
        project.write("src/lib.rs", source("export/lib.rs")).write("user/Cargo.toml", user);
        project.write("user/src/main.rs", source("export/user.rs"));
        project
            .write("host.cpp", source("export/host.cpp"))
            .write("unit.inc", source("export/unit.inc"));
        project
    }
}

fn source(name: &str) -> String {
    fs::read_to_string(root().join("tests/cargo/projects").join(name)).expect("the project has it")
}
