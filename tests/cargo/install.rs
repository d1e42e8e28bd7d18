//! Installing: a user's program, and the tool as a newcomer gets it, from packages or from git.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use warplift_test_support::{Project, Run, cargo, command, path_with, root};

use crate::packages::{VERSION, packaged};
use crate::tools::on_other_rust;
use crate::{assert_has, package, plain_manifest, script};

/// Every build shares a target directory, and only the user's own crate is optimised.
const CONFIGURATION: &str = r#"
source.crates-io.replace-with = "registry"
source.registry.directory = "registry"
build = { target-dir = "target", rustc-wrapper = "./quick", incremental = false }
profile.release.package."*".opt-level = 0
profile.release.package.cargo-warplift.opt-level = 0
"#;

/// The wrapper optimises the simulator whatever the profile says, and this undoes that.
const QUICK: &str =
    r#"[ "$CARGO_CRATE_NAME" = warplift_sim ] && exec "$@" -Copt-level=0; exec "$@""#;

/// A user's folder, with a Cargo home whose registry has our packages.
struct Machine(Project);

impl Machine {
    fn new(folder: &Path) -> Self {
        let home = Project { folder: folder.into() };
        home.write(".cargo/config.toml", CONFIGURATION);
        script(&home, "quick", QUICK);
        let machine = Self(home);
        let registry = machine.path("registry");
        cargo().args(["vendor", "--locked", "--versioned-dirs"]).arg(registry).succeeds();
        for file in packaged(&folder.join("packaging")) {
            machine.publish(&file);
        }
        machine
    }

    /// Adds a `.crate` file to the registry.
    fn publish(&self, file: &Path) {
        let registry = self.path("registry");
        command("tar").arg("-xzf").arg(file).arg("-C").arg(&registry).succeeds();
        let sum = &command("sha256sum").arg(file).succeeds().stdout[..64];
        let note = registry.join(file.file_stem().unwrap()).join(".cargo-checksum.json");
        self.0.write(note, format!(r#"{{"files": {{}}, "package": "{sum}"}}"#));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.folder.join(name)
    }

    /// Cargo in one of its folders, with the tools that are installed in another.
    fn cargo(&self, tools: &str, folder: &str, args: &str) -> Command {
        let mut cargo = cargo();
        cargo.current_dir(self.path(folder)).args(args.split(' ')).env_remove("CARGO_TARGET_DIR");
        cargo.env("CARGO_HOME", self.path(".cargo")).env("CARGO_INSTALL_ROOT", self.path(tools));
        cargo.env("PATH", path_with(&self.path(tools).join("bin"))).on_simulator();
        cargo
    }

    /// Installs the tool, and creates, runs, tests and installs a project. Gives the project's manifest.
    fn first_steps(&self, tools: &str, source: &[&str], project: &str) -> String {
        let mut install =
            self.cargo(tools, "", "install --locked cargo-warplift --target-dir target");
        install.args(source).succeeds();
        self.cargo(tools, "", "warplift new").arg(project).succeeds();
        assert_runs(&mut self.cargo(tools, project, "warplift run"));
        let tested = self.cargo(tools, project, "warplift test --release").succeeds();
        assert_has(&tested.stdout, "1 passed");
        self.installs(tools, &["--path", project]);
        fs::read_to_string(self.path(project).join("Cargo.toml")).unwrap()
    }

    /// Installs a new project's program, and runs it with no tool and no target directory.
    fn installs(&self, tools: &str, source: &[&str]) {
        let programs = tempfile::tempdir().unwrap();
        let mut install = self.cargo(tools, "", "warplift install --locked --root");
        install.arg(programs.path()).args(source).succeeds();
        let program = fs::read_dir(programs.path().join("bin")).unwrap().next().unwrap().unwrap();
        fs::rename(self.path("target"), self.path("hidden")).unwrap();
        assert_runs(Command::new(program.path()).env_clear().current_dir("/").on_simulator());
        fs::rename(self.path("hidden"), self.path("target")).unwrap();
    }
}

#[track_caller]
fn assert_runs(run: &mut Command) {
    assert_has(&run.succeeds().stdout, "[12.0, 24.0, 36.0]");
}

/// Commits the working tree, as it is now, to a new repository, as a later patch release.
fn commit_later_release(repository: &Path) -> String {
    let mut list = command("git");
    let files =
        list.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).succeeds();
    for file in files.stdout.split('\0').filter(|file| root().join(file).is_file()) {
        fs::create_dir_all(repository.join(file).parent().unwrap()).unwrap();
        fs::copy(root().join(file), repository.join(file)).unwrap();
    }
    let later = format!("{}.99", VERSION.rsplit_once('.').unwrap().0);
    let manifest = fs::read_to_string(root().join("Cargo.toml")).unwrap();
    fs::write(repository.join("Cargo.toml"), manifest.replace(VERSION, &later)).unwrap();
    cargo().current_dir(repository).args(["update", "--workspace"]).succeeds();
    commit(repository)
}

/// Makes a folder a git repository, and gives its URL.
fn commit(repository: &Path) -> String {
    for args in ["init", "add .", "-c user.name=test -c user.email=test commit -m Test"] {
        command("git").current_dir(repository).args(args.split(' ')).succeeds();
    }
    format!("file://{}", repository.display()).replace(' ', "%20")
}

#[test]
fn an_installed_program_has_its_kernels() {
    let project = package("installed", "x[0] * 6");
    let programs = tempfile::TempDir::with_prefix("my programs é ").unwrap();
    // This trims the lock file, so that the install shares the other tests' dependencies.
    project.cargo("tree --depth 0").succeeds();
    let mut install = project.warplift("install --locked --debug --arch sm_80 --path");
    install.arg(&project.folder).arg("--root").arg(programs.path()).current_dir("/").succeeds();
    let program = programs.path().join("bin/installed");
    let run = |gpu| {
        let mut program = Command::new(&program);
        program.env_clear().on_test_driver().env("WARPLIFT_TEST_DRIVER", gpu).ran()
    };
    assert_eq!(run("sm_90").stdout, "42");
    assert_has(&run("sm_75").stderr, "sm_80");
}

#[test]
fn it_builds_where_cargo_would_and_ignores_the_current_folders_configuration() {
    let outside = tempfile::tempdir().unwrap();
    let folder = |name: &str| Project { folder: outside.path().join(name) };
    let (here, source, temporary) = (folder("here"), folder("the source"), folder("temporary"));
    here.write(
        ".cargo/config.toml",
        "build = { rustc-wrapper = 'missing', target-dir = 'unused' }",
    );
    source.write("Cargo.toml", plain_manifest("greeter")).write("src/main.rs", "fn main() {}");
    fs::create_dir(&temporary.folder).unwrap();
    let url = commit(&source.folder);
    let install = |from: &[&str]| {
        let mut install = here.warplift("install --force --root programs");
        install.args(from).env_remove("CARGO_TARGET_DIR").env("TMPDIR", &temporary.folder);
        install.env("CARGO_HOME", outside.path().join("home"));
        install
    };

    install(&["--git", &url]).succeeds();
    command(here.folder.join("programs/bin/greeter")).succeeds();
    assert_has(&install(&["--git", &url, "absent"]).fails().stderr, "could not find `absent`");
    assert_eq!(fs::read_dir(&temporary.folder).unwrap().count(), 0);
    install(&["--path", "../the source"]).succeeds();
    assert!(source.folder.join("target/warplift").exists() && !here.folder.join("unused").exists());
    assert_has(&install(&["--path=nowhere"]).fails().stderr, "could not find `nowhere`");
}

#[test]
#[ignore = "builds everything from nothing: run `cargo xtask test-install`"]
fn from_packages_and_from_git_it_runs_projects_on_two_rust_releases() {
    let [outside, repository] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let machine = Machine::new(outside.path());
    let (released, from_git) = ("my tools", "other tools");
    let (first, second) = ("my work/first kernel", "my work/second");

    let manifest = machine.first_steps(released, &[], first);
    assert_has(&manifest, &format!("warplift = {{ version = \"{VERSION}\" }}"));

    machine.cargo(released, first, "package --no-verify").succeeds();
    machine.publish(&machine.path("target/package/first-kernel-0.1.0.crate"));
    machine.installs(released, &["first-kernel"]);

    let url = commit_later_release(repository.path());
    let manifest = machine.first_steps(from_git, &["--git", &url], second);
    assert_has(&manifest, &format!("git = \"{url}\", rev = "));

    machine.installs(from_git, &["--git", &commit(&machine.path(second))]);

    // Each tool compiles the kernels of the other's release.
    assert_runs(&mut machine.cargo(released, second, "warplift run"));
    assert_runs(&mut machine.cargo(from_git, first, "warplift run"));

    // The packages that no project above has needed.
    let more = ["algo", "cudarc", "dlpack"]
        .map(|name| format!("warplift-{name} = \"{VERSION}\"\n"))
        .concat();
    let path = machine.path(first).join("Cargo.toml");
    let manifest = fs::read_to_string(&path).unwrap();
    fs::write(&path, manifest.clone() + &more).unwrap();
    assert_runs(&mut machine.cargo(released, first, "warplift run"));
    fs::write(&path, manifest).unwrap();

    // Cargo would tell a subcommand of itself, so the other release starts the tool directly.
    let tool = |args: &str| {
        let mut tool = command(machine.path(released).join("bin/cargo-warplift"));
        tool.current_dir(machine.path(first)).arg(args).env_remove("CARGO_TARGET_DIR");
        on_other_rust(tool.env("CARGO_HOME", machine.path(".cargo")).on_simulator()).succeeds()
    };
    assert_has(&tool("doctor").stdout, "libLLVM.so.22.1-rust-1.96");
    let ran = tool("run");
    assert_has(&ran.stderr, "Compiling warplift-device");
    assert_has(&ran.stdout, "[12.0, 24.0, 36.0]");
}
