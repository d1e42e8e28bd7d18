//! NVIDIA's compiler tools, which judge our PTX. None of them needs a GPU.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::{Run, command, pip_install};

/// pip takes only the wheels that are listed, and only with their listed hashes.
const PINNED: [&str; 2] = ["--require-hashes", "--no-deps"];

/// The folder that holds `bin`, `include` and `nvvm`. pip installs it on first use.
pub fn toolkit() -> &'static Path {
    static TOOLKIT: LazyLock<PathBuf> =
        LazyLock::new(|| pip_install("nvidia", &PINNED).join("nvidia/cu13"));
    &TOOLKIT
}

/// One of `nvcc`, `ptxas`, `cuobjdump`, `nvdisasm`, `nvlink` and `fatbinary`.
pub fn tool(name: &str) -> Command {
    command(toolkit().join("bin").join(name))
}

/// The `ptxas` of CUDA 12.0, which stands for the oldest driver. pip installs it on first use.
fn oldest_ptxas() -> Command {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| pip_install("ptxas-12.0", &PINNED));
    command(FOLDER.join("nvidia/cuda_nvcc/bin/ptxas"))
}

/// The architecture that a module's `.target` names.
pub fn target_of(ptx: &str) -> &str {
    let target = ptx.lines().find_map(|line| line.trim().strip_prefix(".target"));
    target.and_then(|rest| rest.split(',').next()).expect("the PTX has no `.target`").trim()
}

/// Machine code, and what `ptxas -v` said in making it.
pub struct Cubin {
    folder: tempfile::TempDir,
    /// Registers, stack frames and spills, for each function.
    pub log: String,
}

/// Assembles `ptx` for `arch`, or gives `ptxas`'s complaint.
pub fn try_ptxas(ptx: &str, arch: &str) -> Result<Cubin, String> {
    assemble(ptx, &["-arch", arch])
}

/// Assembles `ptx` for its own architecture without optimising, or gives `ptxas`'s complaint.
pub fn check_quickly(ptx: &str) -> Result<(), String> {
    assemble(ptx, &["-arch", target_of(ptx), "-O0"]).map(drop)
}

/// The same, for PTX that leaves some functions to be linked.
pub fn check_separately(ptx: &str) -> Result<(), String> {
    assemble(ptx, &["-arch", target_of(ptx), "-O0", "--compile-only"]).map(drop)
}

/// As [`check_quickly`], with the compiler of a CUDA 12.0 driver.
pub fn check_for_oldest_driver(ptx: &str) -> Result<(), String> {
    assemble_with(oldest_ptxas(), ptx, &["-arch", target_of(ptx), "-O0"]).map(drop)
}

/// Checks the syntax, names, types and features of `ptx`, and makes no code. That takes a twentieth
/// of the time of [`check_quickly`].
pub fn validate(ptx: &str) -> Result<(), String> {
    validate_with(tool("ptxas"), ptx)
}

/// The same, with the compiler of a CUDA 12.0 driver.
pub fn validate_for_oldest_driver(ptx: &str) -> Result<(), String> {
    validate_with(oldest_ptxas(), ptx)
}

fn validate_with(ptxas: Command, ptx: &str) -> Result<(), String> {
    assemble_with(ptxas, ptx, &["-arch", &target_of(ptx).replace("sm_", "compute_")]).map(drop)
}

fn assemble(ptx: &str, flags: &[&str]) -> Result<Cubin, String> {
    assemble_with(tool("ptxas"), ptx, flags)
}

fn assemble_with(mut ptxas: Command, ptx: &str, flags: &[&str]) -> Result<Cubin, String> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    fs::write(folder.path().join("module.ptx"), ptx).expect("a temporary file");
    ptxas.current_dir(&folder).args(flags).args(["-v", "module.ptx", "-o", "module.cubin"]);
    let ran = ptxas.ran();
    if ran.status.success() { Ok(Cubin { folder, log: ran.stderr }) } else { Err(ran.stderr) }
}

/// Assembles `ptx` for `arch`, such as `sm_90`.
#[track_caller]
pub fn ptxas(ptx: &str, arch: &str) -> Cubin {
    match try_ptxas(ptx, arch) {
        Ok(cubin) => cubin,
        Err(complaint) => panic!("ptxas refuses the module for {arch}:\n{complaint}"),
    }
}

/// Assembles only some entries of `ptx`, which is quicker.
#[track_caller]
pub fn ptxas_entries(ptx: &str, arch: &str, entries: &[&str]) -> Cubin {
    assemble(ptx, &["-arch", arch, "--entry", &entries.join(",")]).expect("ptxas takes the module")
}

/// What `ptxas -v` says of a module, and then `nvdisasm`'s listing of its machine code, which
/// gives each instruction's line of PTX.
#[track_caller]
pub fn listing_by_line(ptx: &str, arch: &str) -> String {
    let cubin = assemble(ptx, &["-arch", arch, "-lineinfo"]).expect("ptxas takes the module");
    let mut nvdisasm = tool("nvdisasm");
    nvdisasm.args(["--print-code", "--print-line-info-ptx"]).arg(cubin.path());
    cubin.log.clone() + &nvdisasm.succeeds().stdout
}

impl Cubin {
    /// The file, which lasts as long as this value.
    pub fn path(&self) -> PathBuf {
        self.folder.path().join("module.cubin")
    }

    /// What `cuobjdump -sass` prints, with these further arguments.
    pub fn listing(&self, args: &[&str]) -> String {
        let mut cuobjdump = tool("cuobjdump");
        cuobjdump.env("NVDISASM_PATH", toolkit().join("bin"));
        cuobjdump.arg("-sass").args(args).arg(self.path()).succeeds().stdout
    }

    /// The instructions of one entry, each like `@P0 LDG.E.128.CONSTANT R4, desc[UR4][R2.64]`.
    #[track_caller]
    pub fn sass(&self, entry: &str) -> Vec<String> {
        let listing = self.listing(&["-fun", entry]);
        let instruction = |line: &str| {
            let (_address, rest) = line.trim().strip_prefix("/*")?.split_once("*/")?;
            Some(rest.split_once(';')?.0.trim().to_owned())
        };
        let instructions: Vec<String> = listing.lines().filter_map(instruction).collect();
        assert!(!instructions.is_empty(), "the module has no entry `{entry}`");
        instructions
    }

    /// The same, cut down to each instruction's name and modifiers, like `LDG.E.128.CONSTANT`.
    #[track_caller]
    pub fn opcodes(&self, entry: &str) -> Vec<String> {
        let opcode =
            |text: &String| Some(text.split(' ').find(|word| !word.starts_with('@'))?.into());
        self.sass(entry).iter().filter_map(opcode).collect()
    }
}

/// The PTX that nvcc makes of a CUDA C++ file for `arch`, with any further `flags`.
#[track_caller]
pub fn nvcc_ptx(source: &Path, arch: &str, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let ptx = folder.path().join("module.ptx");
    tool("nvcc")
        .args(["-ptx", "-arch", arch])
        .args(flags)
        .arg(source)
        .arg("-o")
        .arg(&ptx)
        .succeeds();
    fs::read_to_string(ptx).expect("nvcc wrote its output")
}

/// An instruction in `ptx` that `ptxas` is known to miscompile, which the simulator would not show.
pub fn miscompiled_instruction(ptx: &str) -> Option<&str> {
    const MISCOMPILED: &str =
        "neg.s16 neg.s32 abs.s16 sub.s16 min.s16 min.u16 max.s16 max.u16 add.s16x2";
    let is_miscompiled = |name: &str| MISCOMPILED.split(' ').any(|listed| listed == name);
    let mut statements = ptx.split([';', '\n']);
    statements.find(|statement| statement.split_whitespace().take(2).any(is_miscompiled))
}
