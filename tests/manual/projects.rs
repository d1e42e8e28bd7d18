//! The pages whose blocks are the files of one project, in several languages.

use std::path::Path;

use warplift_test_support::{Project, Run, nvidia};

use crate::page::{Page, manual};

const LINKING: &str = "docs/tasks/cuda-cpp.md";
const EXPORTING: &str = "docs/tasks/export.md";
pub const PAGES: [&str; 2] = [LINKING, EXPORTING];

#[track_caller]
fn page(path: &str) -> &'static Page {
    let page = manual().find(|page| page.path == Path::new(path)).expect("the page");
    let rust = page.blocks.iter().filter(|block| block.has("rust"));
    assert_eq!(rust.count(), 1, "only the first Rust block of {path} is checked");
    page
}

#[test]
fn rust_and_cuda_cpp_call_each_other() {
    let page = page(LINKING);
    let project = Project::new("manual-linking", page.code("toml"));
    project.write("filters.cu", page.code("cpp")).write("src/main.rs", page.code("rust"));
    let mut run = project.warplift("run");
    // An older driver refuses what this nvcc writes.
    run.env("CUDA_HOME", nvidia::toolkit()).env("WARPLIFT_TEST_DRIVER", "new");
    run.on_test_driver().succeeds();
}

#[test]
fn cpp_compiles_against_the_exported_header() {
    let page = page(EXPORTING);
    let project = Project::new("manual-exporting", "[lib]\nname = \"filters\"");
    project.write("src/lib.rs", page.code("rust")).write("host.cpp", page.code("cpp"));
    project.warplift(page.code("sh").strip_prefix("cargo warplift").unwrap()).succeeds();
    let mut compiler =
        project.command("g++".as_ref(), "-Wall -Werror -fsyntax-only host.cpp -I gpu");
    compiler.arg("-isystem").arg(nvidia::toolkit().join("include")).succeeds();
    for file in ["filters.ptx", "filters.py", "filters.kernels"] {
        assert!(project.folder.join("gpu").join(file).exists(), "{file}");
    }
}
