//! Which backend a process gets, and what it is told.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;

use warplift_runtime::CudaContext;
use warplift_test_support::{command, test_driver_folder, test_hip_folder};

use crate::{Backends, fixture, passes};

const NO_GPU: &str = "warplift: no NVIDIA GPU was found; using the simulator\nSimulator\n";

/// What opening two contexts and loading kernels says on stderr, on a machine with these variables.
fn said(machine: &str, variables: &[(&str, &OsStr)]) -> String {
    let mut child = command(std::env::current_exe().unwrap());
    child.args(["--exact", "choice::follows_the_driver_and_the_variable", "--nocapture"]);
    passes(child.env(crate::CHILD, "1").emulating(machine).envs(variables.iter().copied()))
}

#[test]
fn follows_the_driver_and_the_variable() {
    if crate::is_child() {
        let opened = CudaContext::new(0).and_then(|_| CudaContext::new(0));
        return match opened.and_then(|context| fixture::load(&context)) {
            Ok(module) => eprintln!("{:?}", module.context().backend()),
            Err(error) => eprintln!("{error}"),
        };
    }
    let cases = [
        ("", "", "Cuda"),
        ("", "sim", "Simulator"),
        ("broken", "sim", "Simulator"),
        ("no-device", "", NO_GPU.trim_end()),
        ("no-device", "cuda", "CUDA_ERROR_NO_DEVICE: no NVIDIA GPU was found"),
        (
            "stub",
            "",
            "warplift: the CUDA driver that was found is the toolkit's stub; using the \
             simulator\nSimulator",
        ),
        ("broken", "", "CUDA error 998: the CUDA driver did not start: the flux is low"),
        (
            "old",
            "",
            "CUDA_ERROR_NOT_SUPPORTED: the driver is for CUDA 11.8: Warplift needs 12.0 or newer",
        ),
        (
            "sm_61",
            "",
            "CUDA_ERROR_NO_BINARY_FOR_GPU: this device is sm_61, and the kernels were built for \
             sm_75: Warplift needs sm_75 or newer",
        ),
        (
            "",
            "gpu",
            "CUDA_ERROR_INVALID_VALUE: WARPLIFT_DEVICE is \"gpu\", and must be `cuda`, `hip`, `opencl` or `sim`",
        ),
    ];
    for (machine, forced, expected) in cases {
        let said = said(machine, &[("WARPLIFT_DEVICE", forced.as_ref())]);
        assert_eq!(said.trim_end(), expected, "emulating {machine:?}, forced to {forced:?}");
    }
}

#[test]
fn the_simulator_emulates_the_gpu_that_is_named() {
    if crate::is_child() {
        let capability = CudaContext::new(0).and_then(|context| context.compute_capability());
        return eprintln!("{capability:?}");
    }
    for (name, expected) in [("sm_75", "(7, 5)"), ("100a", "(10, 0)"), ("sm_7", "one of sm_75, ")] {
        let said =
            passes(crate::child().env("WARPLIFT_DEVICE", "sim").env("WARPLIFT_SIM_ARCH", name));
        assert!(said.contains(expected), "{name}: {said}");
    }
}

#[test]
fn a_missing_library_is_no_error_but_a_bad_one_is() {
    let folder = tempfile::tempdir().unwrap();
    let path = ("LD_LIBRARY_PATH", folder.path().as_ref());
    std::fs::write(folder.path().join("libamdhip64.so.7"), [7; 4096]).unwrap();
    let on_hip = said("", &[path, ("WARPLIFT_DEVICE", "hip".as_ref())]);
    assert!(on_hip.contains("the HIP runtime did not load: "), "{on_hip}");
    let said = || said("", &[path]);

    let absent = said();
    if absent.contains("Cuda") || absent.contains("NVIDIA GPU") {
        return eprintln!("skipped: this machine has a CUDA driver of its own");
    }
    assert_eq!(absent, "warplift: no CUDA driver was found; using the simulator\nSimulator\n");

    let library = folder.path().join("libcuda.so.1");
    std::fs::write(&library, [7; 4096]).unwrap();
    assert!(said().contains("the CUDA driver did not load: "), "{}", said());

    // Any real library will do as one that lacks the driver's symbols.
    std::fs::remove_file(&library).unwrap();
    symlink(libc_path(), &library).unwrap();
    assert!(said().contains("the CUDA driver lacks `cuInit`"), "{}", said());
}

#[test]
fn the_installed_driver_comes_before_a_library_for_linking() {
    let (linking, installed) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let path = std::env::join_paths([linking.path(), installed.path()]).unwrap();
    for (folder, name, version, backend) in [
        (test_driver_folder(), "libcuda.so", 1, "cuda"),
        (test_hip_folder(), "libamdhip64.so", 7, "hip"),
    ] {
        // It loads, and is no driver.
        symlink(libc_path(), linking.path().join(name)).unwrap();
        symlink(folder.join(name), installed.path().join(format!("{name}.{version}"))).unwrap();
        let said = said("", &[("LD_LIBRARY_PATH", &path), ("WARPLIFT_DEVICE", backend.as_ref())]);
        assert!(said == "Cuda\n" || said.contains("this device is gfx942"), "{said}");
    }
}

#[test]
fn a_machine_with_an_amd_gpu_is_told_how_to_use_it() {
    let path = std::env::join_paths([test_driver_folder(), test_hip_folder()]).unwrap();
    let said = |hip: &str| {
        said("no-device", &[("LD_LIBRARY_PATH", &path), ("WARPLIFT_TEST_HIP", hip.as_ref())])
    };
    let advice = said("gfx1151");
    assert!(advice.contains("`--arch gfx1151`; using the simulator"), "{advice}");
    assert_eq!(["none", "old"].map(said), [NO_GPU; 2]);
}

fn libc_path() -> String {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let mut paths = maps.lines().filter_map(|line| line.split(' ').next_back());
    paths.find(|path| path.contains("/libc.so")).unwrap().into()
}
