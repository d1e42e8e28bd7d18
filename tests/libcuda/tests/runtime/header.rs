//! The test driver's calls and numbers, and the runtime's codes, against NVIDIA's own files.

use std::fmt::Write;

use warplift_runtime::DriverError;
use warplift_test_support::nvidia;

const PRELUDE: &str = "#include <cuda.h>
#include <type_traits>
template <size_t...> struct Sizes {};
template <class... Params> Sizes<sizeof(Params)...> sizes(CUresult (*)(Params...));
static_assert(sizeof(CUmemAllocationProp) == 32 && offsetof(CUmemAllocationProp, location.id) == 12);
static_assert(sizeof(CUmemAccessDesc) == 12 && offsetof(CUmemAccessDesc, flags) == 8);
static_assert(sizeof(CUmulticastObjectProp) == 32 && offsetof(CUmulticastObjectProp, size) == 8);
";

#[test]
fn calls_and_numbers_match_cuda_h() {
    let mut source = PRELUDE.to_owned();
    for (name, sizes) in warplift_test_libcuda::calls() {
        let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let same = format!("std::is_same_v<decltype(sizes({name})), Sizes<{sizes}>>");
        writeln!(source, "static_assert({same});").unwrap();
    }
    for (name, value) in warplift_test_libcuda::header::CONSTANTS {
        writeln!(source, "static_assert({name} == {value});").unwrap();
    }
    for code in 0..1000 {
        if let Ok(name) = DriverError(code).error_name() {
            writeln!(source, "static_assert({} == {code});", name.to_str().unwrap()).unwrap();
        }
    }
    assert!(
        source.contains("CUDA_ERROR_LAUNCH_FAILED == 719") && source.contains("cuLaunchKernel")
    );
    let file = tempfile::Builder::new().suffix(".cu").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    nvidia::nvcc_ptx(file.path(), "sm_90", &["-std=c++17"]);
}

#[test]
fn the_hand_written_ptx_assembles() {
    assert!(!nvidia::ptxas(crate::fixture::PTX, "sm_75").opcodes("add").is_empty());
}
