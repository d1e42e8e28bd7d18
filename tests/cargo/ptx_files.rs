//! A package that names the compat packages gets `<crate>.ptx`, and it is never stale.

use std::fs;

use warplift_test_support::{Project, Run, root};

use crate::{answering, output, package};

/// A safe launch works only if the file is the very text that is built into the program.
fn from_file(name: &str, expression: &str) -> String {
    let loaded = format!("kernels::from_module(ctx.load_module_from_file({name:?}).unwrap())");
    answering(expression).replace("kernels::LoadedModule::new(&ctx)", &loaded)
}

#[test]
fn the_file_follows_what_was_last_built_or_run() {
    let macros = root().join("compat/cuda-macros");
    let project = Project::new(
        "was-ported",
        &format!("cuda-macros.path = {macros:?}\n\n[features]\nmore = []"),
    );
    let library =
        from_file("was_ported.ptx", "x[0] + if cfg!(feature = \"more\") { 2 } else { 1 }");
    project
        .write("src/lib.rs", library + "#[test] fn loads() { assert_eq!(answer(), 8); }")
        .write("src/bin/the-app.rs", "fn main() { print!(\"{}\", was_ported::answer()); }");
    let file = |name: &str| fs::read_to_string(project.folder.join(name)).unwrap();

    assert_eq!(output(&project, "run --profile dev"), "8");
    let plain = file("was_ported.ptx");
    assert_eq!(file("the_app.ptx"), plain);
    assert_eq!(output(&project, "run --profile dev --features more"), "9");
    assert_ne!(file("was_ported.ptx"), plain);

    // Cargo links nothing for these two.
    project.warplift("build --profile dev").succeeds();
    assert_eq!([file("was_ported.ptx"), file("the_app.ptx")], [&*plain; 2]);
    assert_eq!(output(&project, "run --profile dev --features more"), "9");

    crate::assert_has(&output(&project, "test --lib"), "1 passed");
}

#[test]
fn other_projects_get_no_file() {
    let project = package("never_ported", "x[0]");
    project.warplift("build --profile dev").succeeds();
    assert_eq!(output(&project, "run --profile dev"), "7");
    assert!(!project.folder.join("never_ported.ptx").exists());
}
