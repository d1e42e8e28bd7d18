//! Kernels that come from several crates, and names that are the same wherever a project lies.

use std::os::unix::fs::symlink;

use warplift_test_support::{Project, Run, root};

use crate::{answering, assert_lacks, compiled, entries, output, plain_manifest, program};

const GENERIC: &str = r#"
#[cuda_module]
pub mod generic {
    use super::*;

    #[kernel]
    pub fn fill<T: Copy + Send>(value: T, mut out: DisjointSlice<T>) {
        if let Some(element) = out.get_mut(thread::index_1d()) {
            *element = value;
        }
    }
}

#[macro_export]
macro_rules! filled {
    ($value:expr) => {{
        let ctx = warplift::CudaContext::new(0).unwrap();
        let stream = ctx.default_stream();
        let module = $crate::generic::LoadedModule::new(&ctx).unwrap();
        let mut out = warplift::DeviceBuffer::<u32>::zeroed(&stream, 1).unwrap();
        let config = warplift::LaunchConfig::for_num_elems(1);
        module.fill_checked(&stream, config, $value, &mut out).unwrap();
        out.to_host_vec(&stream).unwrap()[0]
    }};
}
"#;

#[test]
fn a_library_used_by_several_crates_gives_each_entry_once() {
    let project = Project::new("diamond", "left.path = \"left\"\nright.path = \"right\"");
    project
        .write("base/Cargo.toml", Project::manifest("base", "0.1.0", ""))
        .write("base/src/lib.rs", answering("x[0]") + GENERIC)
        .write("src/main.rs", "fn main() { print!(\"{} {}\", left::get(), right::get()); }");
    for (side, value) in [("left", 10), ("right", 20)] {
        let source = format!("pub fn get() -> u32 {{ base::answer() + base::filled!({value}) }}");
        let manifest = Project::manifest(side, "0.1.0", "base.path = \"../base\"");
        project
            .write(format!("{side}/Cargo.toml"), manifest)
            .write(format!("{side}/src/lib.rs"), source);
    }
    for profile in ["--profile dev", "--release"] {
        let ran = project.warplift(&format!("run {profile}")).on_test_driver().succeeds();
        assert_eq!(ran.stdout, "17 27");
        assert_lacks(&ran.stderr, "warning");
        let ptx = project.ptx(profile);
        let [plain, instance] = entries(&ptx)[..] else { panic!("{:?}", entries(&ptx)) };
        assert_eq!(plain, "compute");
        let hash = instance.strip_prefix("fill_TID_").unwrap();
        assert!(hash.len() == 32 && hash.chars().all(|digit| digit.is_ascii_hexdigit()));
    }
}

#[test]
fn one_name_in_two_crates_and_in_two_versions_of_one() {
    let dependencies = "old = { path = \"old\", package = \"twin\" }
        new = { path = \"new\", package = \"twin\" }";
    let project = Project::empty("namesakes");
    let manifest = Project::manifest("namesakes", "0.1.0", dependencies);
    let main = "fn main() { print!(\"{} {} {}\", answer(), old::answer(), new::answer()); }";
    project
        .write("Cargo.toml", manifest + "[workspace]\nexclude = [\"old\", \"new\"]")
        .write("src/main.rs", answering("x[0]") + main);
    for (folder, version, expression) in
        [("old", "1.0.0", "x[0] + 1"), ("new", "2.0.0", "x[0] + 2")]
    {
        let manifest = Project::manifest("twin", version, "[workspace]");
        project
            .write(format!("{folder}/Cargo.toml"), manifest)
            .write(format!("{folder}/src/lib.rs"), answering(expression));
    }
    for profile in ["--profile dev", "--release"] {
        assert_eq!(output(&project, &format!("run {profile}")), "7 8 9");
        assert_eq!(entries(&project.ptx(profile)).len(), 3);
    }
}

#[test]
fn two_clean_builds_in_different_folders_give_the_same_ptx() {
    let helper = "pub static TABLE: [u32; 8] = [3, 1, 4, 1, 5, 9, 2, 6];
        #[inline(never)] pub fn look_up<F: Fn(u32) -> u32>(at: u32, f: F) -> u32 {
            f(TABLE[at as usize]) + [&10, &20][at as usize % 2]
        }";
    let main = program("lookups::look_up(x[0], |value| value * x[0])")
        .replace("answer());", "answer() + filled!(1));")
        + GENERIC;
    let [here, there] = ["moved-here", "moved elsewhere/deeper"].map(|name| {
        // Cargo hashes the whole path of a dependency outside the workspace into its symbols.
        let outer = Project::empty(name);
        outer
            .write("lookups/Cargo.toml", plain_manifest("lookups") + "[workspace]")
            .write("lookups/src/lib.rs", helper);
        let app = Project::empty(&format!("{name}/app"));
        let manifest =
            Project::manifest("moved", "0.1.0", "lookups.path = \"../lookups\"\n[workspace]");
        app.write("Cargo.toml", manifest).write("src/main.rs", &main);
        app
    });
    // The second finds Warplift and its target directory at other paths. So Cargo builds all of it
    // afresh but the registry's crates, whose builds don't depend on where a project lies.
    let link = there.folder.with_file_name("checkout");
    symlink(root(), &link).unwrap();
    symlink(Project::target_dir(), there.folder.join("target")).unwrap();
    let manifest = std::fs::read_to_string(there.folder.join("Cargo.toml")).unwrap();
    there.write("Cargo.toml", manifest.replace(root().to_str().unwrap(), link.to_str().unwrap()));

    for profile in ["--profile dev", "--release"] {
        let ptx = here.ptx(profile);
        assert_eq!(entries(&ptx).len(), 2);
        let moved = there.warplift(&format!("inspect {profile} --target-dir target")).succeeds();
        for name in ["lookups", "moved"] {
            assert!(compiled(&moved.stderr).contains(&name), "{}", moved.stderr);
        }
        assert_eq!(ptx, moved.stdout);
    }
}
