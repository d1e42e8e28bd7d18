//! Calls between Rust and CUDA C++: linked as PTX by the build, and as LTOIR by nvJitLink.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use warplift_test_support::{Project, Run, artifacts, nvidia};

use crate::{assert_has, assert_lacks, compiled, program};

/// `cargo warplift`, with NVIDIA's toolkit and the test driver.
fn warplift(project: &Project, args: &str) -> Command {
    let mut command = project.warplift(args);
    command.env("CUDA_HOME", nvidia::toolkit()).on_test_driver();
    // An older driver refuses what this nvcc writes.
    command.env("WARPLIFT_TEST_DRIVER", "new");
    command
}

/// Runs nvJitLink in a project, for sm_100. `args` are `cubin` or `ptx`, the output, and the inputs.
pub fn nvjitlink(project: &Project, args: &str) {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        let project = Project::empty("nvjitlink");
        let toolkit = nvidia::toolkit();
        project.write("jit.cpp", include_str!("projects/linking/jit.cpp"));
        let mut compiler = project.command("g++".as_ref(), "-std=c++17 jit.cpp -o jit -I");
        compiler
            .args(["include", "lib/libnvJitLink.so.13"].map(|path| toolkit.join(path)))
            .succeeds();
        project.folder.join("jit")
    });
    let mut linker = project.command(&PROGRAM, &format!("sm_100 {args}"));
    linker.env("LD_LIBRARY_PATH", nvidia::toolkit().join("lib")).succeeds();
}

#[test]
fn each_language_calls_the_other() {
    let project = Project::linking();
    let ptx = warplift(&project, "inspect").succeeds().stdout;
    nvidia::ptxas(&ptx, "sm_75");
    assert_lacks(&ptx, "c_unused");
    let ran = warplift(&project, "run").succeeds();
    assert_lacks(&ran.stderr, "warning");
    for said in ["from callers", "from callees", "the len is 3 but the index is 3", "all agree"] {
        assert_has(&ran.stdout, said);
    }

    // The same program takes its kernels from what nvJitLink makes of each side's LTOIR.
    let tool =
        |name: &str, args: &str| project.command(&nvidia::toolkit().join("bin").join(name), args);
    let program = &artifacts(&mut warplift(&project, "build"))[0].file;
    fs::copy(program, project.folder.join("program")).unwrap();
    warplift(&project, "emit-ltoir --arch sm_100 -o rust.ltoir").succeeds();
    for name in ["callees", "callers"] {
        let args = format!("-arch=sm_100 -dlto -rdc=true -ltoir -o {name}.ltoir");
        tool("nvcc", &args).arg(format!("cuda é/{name}.cu")).succeeds();
    }
    let reverse = "extern \"C\" __device__ unsigned ptx_reverse(unsigned x) { return __brev(x); }\n\
                   extern \"C\" __device__ int nowhere(int) { return 0; }";
    project.write("rest.cu", reverse);
    tool("nvcc", "-arch=sm_100 -dlto -rdc=true -ltoir rest.cu -o rest.ltoir").succeeds();
    for kind in ["cubin", "ptx"] {
        let inputs = "rust.ltoir callees.ltoir callers.ltoir rest.ltoir";
        nvjitlink(&project, &format!("{kind} all.{kind} {inputs}"));
    }
    assert_has(&tool("cuobjdump", "-symbols all.cubin").succeeds().stdout, "calls_cuda");
    let optimised = fs::read_to_string(project.folder.join("all.ptx")).unwrap();
    let is_called =
        |name| optimised.lines().any(|line| line.trim().strip_suffix(',') == Some(name));
    let inlined = ["c_widen", "c_differ", "widen", "differ", "linking_device_widen"];
    assert!(is_called("vprintf") && !inlined.into_iter().any(is_called));
    let mut run = project.command(&project.folder.join("program"), "all.ptx");
    assert_has(
        &run.on_test_driver().env("WARPLIFT_TEST_DRIVER", "sm_100").succeeds().stdout,
        "all agree",
    );
}

/// A program whose kernel gives `expression`, after these items.
fn calling(name: &str, links: &str, items: &str, expression: &str) -> Project {
    let project = Project::new(name, &format!("[package.metadata.warplift]\nlink = [{links}]"));
    project.write("src/main.rs", program(expression) + items);
    project
}

#[test]
fn a_symbol_that_is_missing_or_differs_is_a_build_error() {
    let items = "
#[device]
unsafe extern \"C\" {
    safe fn real(x: u32) -> u32;
    #[link_name = \"short_\"]
    safe fn short(x: u8) -> u32;
    safe fn pair(x: u32) -> u32;
    safe fn boxed(x: Three) -> u32;
    safe fn sliced(x: &[u32]) -> u32;
    safe fn wide(x: u32) -> u32;
    safe fn borrowed(x: Two) -> u32;
}
#[repr(C)]
struct Two([f32; 2]);
#[repr(C)]
struct Three([u32; 3]);
#[device]
pub fn back(x: f32) -> f32 { x }";
    let calls = "real(1) + short(2) + pair(3) + boxed(Three([4; 3])) + sliced(x) + wide(5) \
                 + borrowed(Two([6.0; 2]))";
    let project = calling("mismatched", r#""a.cu", "b.ptx""#, items, calls);
    let cuda = "extern \"C\" {
        __device__ unsigned real(float x) { return x; }
        __device__ unsigned short_(signed char x) { return x; }
        __device__ unsigned pair(unsigned a, unsigned b) { return a + b; }
        __device__ unsigned boxed(uint2 x) { return x.y; }
        __device__ unsigned borrowed(const float2 &x) { return x.y; }
        __device__ float back(int);
        __global__ void k(float *out) { *out = back(1); } }";
    project.write("a.cu", cuda);
    let header = ".version 7.0\n.target sm_80\n.address_size 64\n";
    let function = |name: &str, bits: u32| {
        format!("{header}.visible .func (.param .b32 r) {name}(.param .b{bits} x) {{ ret; }}")
    };
    project.write("b.ptx", function("wide", 64));
    let errors = warplift(&project, "build").fails().stderr;
    for error in [
        "`real` does not match its definition in `a.cu`",
        "safe fn real(x: u32) -> u32;",
        "its parameter 1 is an unsigned integer of 32 bits in Rust (`u32`), and a float of 32 bits there",
        "in Rust (`u8`), and a signed integer of 8 bits there",
        "its parameters number 1 in Rust, and 2 there",
        "a struct of 12 bytes aligned to 4 in Rust (`mismatched::Three`), and a struct of 8 bytes aligned to 8",
        "is a `&[u32]`, which can't cross: pass a pointer and a length instead",
        "and a scalar carried in 64 bits there",
        "`borrowed` does not match its definition in `a.cu`",
        "`mismatched::back` does not match `back` in `a.cu`",
    ] {
        assert_has(&errors, error);
    }

    let items = "#[device] extern \"C\" { safe fn f(); #[link_name = 1] fn g(); }";
    let errors = warplift(&calling("misdeclared", "", items, "1"), "build").fails().stderr;
    assert_has(&errors, "a `safe fn` needs an `unsafe extern` block");
    assert_has(&errors, "the `link_name` of a device function is a string literal");

    let items = "
pub mod r#type { #[warplift::device] pub fn dot() {} }
pub mod other { #[warplift::device] pub fn dot() {} }
#[device] pub fn type_dot() {}";
    let errors = warplift(&calling("namesakes", "", items, "1"), "export").fails().stderr;
    assert_has(&errors, "would both be `namesakes_device_type_dot` in C++");

    let items = "#[device] unsafe extern \"C\" { safe fn f(x: u32) -> u32; }";
    let project = calling("unlinked", r#""a.ptx", "b.ptx""#, items, "f(x[0])");
    let build = |args: &str, a: &str, b: &str| {
        project.write("a.ptx", a).write("b.ptx", b);
        warplift(&project, &format!("build {args}")).fails().stderr
    };
    let f = function("f", 32);
    let errors = build("", &function("_Z1fj", 32), header);
    assert_has(&errors, "no linked file defines `f`");
    assert_has(&errors, "`a.ptx` has a C++ function of that name");
    let uses = format!("{header}.extern .func g();\n.visible .entry k() {{ call g; ret; }}");
    assert_has(&build("", &f, &uses), "`b.ptx` uses `g`, which nothing defines");
    assert_has(&build("", &f, &f), "`a.ptx` and `b.ptx` both define `f`");
    assert_has(&build("", &f, "int x;"), "can't link `b.ptx` as PTX: line 1: `int` begins no");
    let older = build("--arch sm_75", &f, header);
    assert_has(&older, "`a.ptx` is PTX for sm_80, and so can't be linked for sm_75");
    assert_has(&build("--arch gfx942", &f, header), "`f` is CUDA C++, which only NVIDIA's GPUs");
    fs::remove_file(project.folder.join("b.ptx")).unwrap();
    assert_has(&warplift(&project, "build").fails().stderr, "could not link `b.ptx`, which `");

    // Left to NVIDIA's linker, a missing symbol is no error.
    project.write("a.ptx", header).write("b.ptx", header);
    let ran = warplift(&project, "emit-ltoir --arch sm_90").succeeds();
    assert_has(&ran.stderr, "this is PTX");
    let open = fs::read_to_string(ran.stdout.trim()).unwrap();
    assert_has(&open, ".extern .func  (.param .b32 func_retval0) f\n");
    nvidia::check_separately(&open).unwrap();
    warplift(&project, "build --emit-nvvm-ir --arch sm_120").succeeds();
    assert_has(&fs::read_to_string(project.folder.join("unlinked.ll")).unwrap(), "!nvvmir.version");
}

#[test]
fn a_librarys_file_is_linked_and_an_edit_of_its_header_is_seen() {
    let project =
        Project::new("relinked", "inner = { path = \"in ner\", package = \"relinked-inner\" }");
    let table = "[package.metadata.warplift]\nlink = [\"$(add).cu\"]\nnvcc = [\"-DMORE=10\"]";
    project.write("in ner/Cargo.toml", Project::manifest("relinked-inner", "0.1.0", table));
    let library = "#[warplift::device] unsafe extern \"C\" { pub safe fn add(x: u32) -> u32; }";
    let cuda = "#include \"my step.h\"\nextern \"C\" __device__ int add(int x) { return x + STEP + MORE; }";
    project.write("in ner/src/lib.rs", library).write("in ner/$(add).cu", cuda);
    project.write("src/main.rs", program("inner::add(x[0])"));
    let header = Path::new("in ner/my step.h");
    project.write(header, "#define STEP 1");
    assert_eq!(warplift(&project, "run").succeeds().stdout, "18");
    assert!(compiled(&warplift(&project, "build").succeeds().stderr).is_empty());
    project.write(header, "#define STEP 2");
    let ran = warplift(&project, "run").succeeds();
    assert_eq!((&*ran.stdout, compiled(&ran.stderr)), ("19", vec!["relinked"]));
    project.write(header, "#error not today");
    assert_has(&warplift(&project, "build").fails().stderr, "#error not today");
}
