//! `emit-ltoir`: builds, and has libNVVM turn the program into what nvJitLink optimises across files.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::ptr;

use anyhow::{Context, Result, bail, ensure};
use libloading::Library;

use crate::command::arguments::Arguments;
use crate::command::cargo::Project;
use crate::command::say;
use crate::{system, toolkit};

/// For older architectures, libNVVM reads only the IR of LLVM 7.
const FIRST_MODERN: u32 = 100;

pub fn run(mut args: Arguments, output: Option<PathBuf>) -> Result<ExitCode> {
    let project = Project::find(&args)?;
    let arch = match (&args.kernels.arch[..], args.kernels.nvidia_archs().next()) {
        ([_], Some(arch)) => arch.clone(),
        _ => bail!("`emit-ltoir` needs one `--arch`, which names an NVIDIA GPU"),
    };
    let level: u32 = arch.trim_matches(|c: char| !c.is_ascii_digit()).parse()?;
    let library = (level >= FIRST_MODERN).then(toolkit::find_libnvvm).transpose()?;
    args.kernels.emit_nvvm_ir = true;
    super::with_built(&project, args, |all| {
        ensure!(
            output.is_none() || all.len() == 1,
            "several targets have kernels, and `-o` names one file"
        );
        for built in &all {
            let (extension, code) = match &library {
                Some(library) => {
                    let ir = built.interface.nvvm_ir.as_ref().context("no IR was written")?;
                    ("ltoir", compile(library, ir, &arch)?)
                }
                None => {
                    eprintln!(
                        "note: libNVVM reads Warplift's IR only for sm_{FIRST_MODERN} and up, so \
                         this is PTX, which nvJitLink links but does not optimise across"
                    );
                    let module = built.image.modules.iter().find(|module| module.is_ptx());
                    ("ptx", module.context("no PTX was written")?.code.clone())
                }
            };
            let usual = project.folder.join("ltoir").join(format!("{}.{extension}", built.name));
            let file = output.as_ref().unwrap_or(&usual);
            file.parent().map(system::create_folder).transpose()?;
            system::write(file, code)?;
            say(file.display());
            super::warn_of_printing(&built.interface);
        }

        Ok(())
    })
}

/// libNVVM's handle of a program.
type Program = *mut c_void;

fn compile(path: &Path, ir: &str, arch: &str) -> Result<Vec<u8>> {
    let options = [&arch.replace("sm_", "-arch=compute_"), "-gen-lto"].map(CString::new);
    let options = options.into_iter().collect::<Result<Vec<_>, _>>()?;
    let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    // SAFETY: each type repeats a declaration of `nvvm.h`. The program lives until it is destroyed,
    // and each buffer has the size that libNVVM gave for it.
    unsafe {
        type Call<T> = unsafe extern "C" fn(Program, *mut T) -> c_int;
        type Step = unsafe extern "C" fn(Program, c_int, *const *const c_char) -> c_int;
        type Add = unsafe extern "C" fn(Program, *const u8, usize, *const c_char) -> c_int;
        type Handle = unsafe extern "C" fn(*mut Program) -> c_int;
        let library = Library::new(path).with_context(|| system::could_not("load", path))?;
        let mut program = ptr::null_mut();
        ensure!(
            library.get::<Handle>("nvvmCreateProgram")?(&mut program) == 0,
            "libNVVM won't start"
        );
        let read = |name: &str| -> Result<Vec<u8>> {
            let mut size = 0;
            library.get::<Call<usize>>(&format!("{name}Size"))?(program, &mut size);
            let mut bytes = vec![0; size];
            library.get::<Call<u8>>(name)?(program, bytes.as_mut_ptr());
            Ok(bytes)
        };
        let add = library.get::<Add>("nvvmAddModuleToProgram")?;
        let mut status = add(program, ir.as_ptr(), ir.len(), c"rust".as_ptr());
        // `nvvmVerifyProgram` would refuse plain intrinsics that this compiles, such as `fabs`.
        if status == 0 {
            let compile = library.get::<Step>("nvvmCompileProgram")?;
            status = compile(program, options.len() as _, options.as_ptr());
        }
        let (log, code) = (read("nvvmGetProgramLog")?, read("nvvmGetCompiledResult")?);
        library.get::<Handle>("nvvmDestroyProgram")?(&mut program);
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        ensure!(
            status == 0,
            "`{}` does not take this program for {arch} (error {status}). It can be linked as PTX \
             instead, which an `--arch` below sm_{FIRST_MODERN} gives\n{}",
            path.display(),
            log.trim_end()
        );
        Ok(code)
    }
}
