//! The calls and numbers of the runtime and of the test driver, against NVIDIA's own files.

use std::fmt::Write;
use std::mem::offset_of;

use warplift_runtime::{DriverError, sys};
use warplift_test_libcuda::header::runtime::{cuda as cuda_h, shared};
use warplift_test_support::c_type::{ALIASES, in_cpp};
use warplift_test_support::nvidia;

const PRELUDE: &str = "#include <cuda.h>
#include <type_traits>
template <size_t...> struct Sizes {};
template <class... Params> Sizes<sizeof(Params)...> sizes(CUresult (*)(Params...));
static_assert(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y == 3 && CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y == 6);
static_assert(sizeof(CUmemAllocationProp) == 32 && offsetof(CUmemAllocationProp, location.id) == 12);
static_assert(sizeof(CUmemAccessDesc) == 12 && offsetof(CUmemAccessDesc, flags) == 8);
static_assert(sizeof(CUmulticastObjectProp) == 32 && offsetof(CUmulticastObjectProp, size) == 8);
";

/// Claims that types have the size, alignment and offsets that they have in a module.
macro_rules! layouts {
    ($claims:ident, $module:ident; $($ty:ident { $($field:ident)* })*) => {$(
        $claims.push(format!("sizeof({}) == {}", stringify!($ty), size_of::<$module::$ty>()));
        $claims.push(format!("alignof({}) <= {}", stringify!($ty), align_of::<$module::$ty>()));
        $(
            let offset = offset_of!($module::$ty, $field);
            $claims.push(format!("offsetof({}) == {offset}", stringify!($ty, $field)));
        )*
    )*};
}

/// What must hold of `cuda.h` for the runtime's declarations to be right.
fn runtime_claims() -> Vec<String> {
    let mut claims = Vec::new();
    for (names, params) in [cuda_h::CALLS, shared::CALLS].concat() {
        let params = params.iter().map(|ty| in_cpp(ty)).collect::<Vec<_>>().join(", ");
        claims.push(format!("std::is_same_v<decltype({}), CUresult({params})>", names[0]));
    }
    let constants = [cuda_h::CONSTANTS, shared::CONSTANTS].concat();
    claims.extend(constants.iter().map(|(names, value)| format!("{} == {value}", names[0])));
    claims.push(format!(
        "offsetof(CUlaunchConfig, blockDimX) == {}",
        offset_of!(cuda_h::CUlaunchConfig, blockDim)
    ));
    layouts! { claims, cuda_h;
        CUdevice {} CUdeviceptr {} CUlimit {} CUstream {} CUtensorMap {}
        CUlaunchAttribute { id value }
        CUlaunchConfig { sharedMemBytes hStream attrs numAttrs }
    }
    claims
}

/// The same for the functions and numbers that ported programs use.
fn ported_claims() -> Vec<String> {
    let calls = sys::__calls().into_iter().map(|(name, params)| {
        let params = params.iter().map(|ty| in_cpp(ty)).collect::<Vec<_>>().join(", ");
        format!("std::is_same_v<decltype({name}), CUresult({params})>")
    });
    let constants = sys::__CONSTANTS
        .iter()
        .map(|(name, value)| format!("{} == {value}", name.rsplit("_enum_").next().unwrap()));
    let mut claims = Vec::from_iter(calls.chain(constants));
    layouts! { claims, sys;
        CUDA_MEMCPY2D {
            srcY srcMemoryType srcHost srcDevice srcPitch dstXInBytes dstY dstMemoryType dstHost
            dstDevice dstPitch WidthInBytes Height
        }
        CUDA_MEMCPY3D {
            srcY srcZ srcMemoryType srcHost srcDevice srcPitch srcHeight dstXInBytes dstY dstZ
            dstMemoryType dstHost dstDevice dstPitch dstHeight WidthInBytes Height Depth
        }
    }
    claims
}

#[test]
fn calls_and_numbers_match_cuda_h() {
    let mut source = format!("{PRELUDE}{ALIASES}");
    for (name, sizes) in warplift_test_libcuda::calls() {
        let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let same = format!("std::is_same_v<decltype(sizes({name})), Sizes<{sizes}>>");
        writeln!(source, "static_assert({same});").unwrap();
    }
    for (name, value) in warplift_test_libcuda::header::CONSTANTS {
        writeln!(source, "static_assert({name} == {value});").unwrap();
    }
    for claim in [runtime_claims(), ported_claims()].concat() {
        writeln!(source, "static_assert({claim});").unwrap();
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
