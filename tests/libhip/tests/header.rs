//! The calls and numbers of the runtime and of the stand-in, against AMD's own header.

use std::mem::offset_of;
use std::path::PathBuf;

use warplift_test_support::{Run, c_type, command, target_dir};

use self::headers::{hip as hip_h, shared};

#[path = "../../../crates/warplift-runtime/src/driver/gpu/headers/mod.rs"]
mod headers;

/// Functions are picked by their types, as C++ sees templates of the same names too.
const PRELUDE: &str = "#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#if HIP_VERSION_MAJOR < 6
#define hipDeviceProp_tR0000 hipDeviceProp_t
#define hipGetDevicePropertiesR0000 hipGetDeviceProperties
#else
#include <hip/hip_deprecated.h>
#endif
static_assert(hipEventDisableTiming == 2 && hipEventBlockingSync == 1 && hipDeviceScheduleSpin == 1);
static_assert(hipDeviceScheduleYield == 2 && hipDeviceScheduleBlockingSync == 4);
static_assert(hipErrorOutOfMemory == 2 && hipErrorIllegalAddress == 700 && hipErrorLaunchFailure == 719);
using CUdeviceptr = hipDeviceptr_t; using CUevent = hipEvent_t; using CUfunction = hipFunction_t;
using CUgraph = hipGraph_t; using CUgraphExec = hipGraphExec_t; using CUmodule = hipModule_t;
using CUstream = hipStream_t; using CUhostFn = hipHostFn_t; using CUlimit = hipLimit_t;
using CUfunction_attribute = hipFunction_attribute; using CUpointer_attribute = hipPointer_attribute;
using CUstreamCaptureMode = hipStreamCaptureMode; using CUstreamCaptureStatus = hipStreamCaptureStatus;
static_assert(hipErrorNotReady == 600);
const char* (*describe)(hipError_t) = hipGetErrorString;
";

/// What HIP 5.2, which is Debian 12's, lacks or numbers otherwise.
const SINCE_6: [&str; 4] =
    ["hipDeviceSetLimit", "hipLaunchHostFunc", "hipLimitStackSize", "hipMemoryTypeDevice"];

#[test]
fn calls_and_numbers_match_the_header() {
    let rocm = std::env::var_os("ROCM_PATH").map(PathBuf::from);
    let mut folders = rocm
        .into_iter()
        .chain(["/opt/rocm".into(), "/usr".into()])
        .map(|root| root.join("include"));
    let Some(include) = folders.find(|folder| folder.join("hip/hip_runtime_api.h").exists()) else {
        return eprintln!("skipped: HIP's headers are not installed, nor under ROCM_PATH");
    };
    let mut claims = Vec::new();
    let stand_ins = warplift_test_libhip::calls();
    for (names, params) in [hip_h::CALLS, shared::CALLS].concat() {
        let name = names[names.len() - 1];
        let params: Vec<_> = params.iter().map(|ty| c_type::in_cpp(ty)).collect();
        claims.push((name, format!("hipError_t (*is_{name})({}) = {name};", params.join(", "))));
        let (_, sizes) =
            stand_ins.iter().find(|call| call.0 == name).expect("the stand-in has every call");
        assert_eq!(sizes.len(), params.len(), "{name}");
        let same = params
            .iter()
            .zip(*sizes)
            .map(|(ty, size)| format!("static_assert(sizeof({ty}) == {size});"));
        claims.push((name, same.collect()));
    }
    for (names, value) in [hip_h::CONSTANTS, shared::CONSTANTS].concat() {
        let name = names[names.len() - 1];
        claims.push((name, format!("static_assert({name} == {value});")));
    }
    macro_rules! offsets {
        ($($field:ident)*) => { [$((stringify!($field), offset_of!(hip_h::hipDeviceProp_tR0000, $field))),*] };
    }
    let offsets = offsets! {
        name sharedMemPerBlock warpSize maxThreadsPerBlock maxThreadsDim maxGridSize
        multiProcessorCount maxThreadsPerMultiProcessor gcnArchName
    };
    assert_eq!(offsets, warplift_test_libhip::OFFSETS);
    claims.extend(offsets.map(|(field, at)| {
        (field, format!("static_assert(offsetof(hipDeviceProp_tR0000, {field}) == {at});"))
    }));
    let size = size_of::<hip_h::hipDeviceProp_tR0000>();
    claims.push(("", format!("static_assert(sizeof(hipDeviceProp_tR0000) == {size});")));

    let mut source = format!("{PRELUDE}{}", c_type::ALIASES);
    for (name, claim) in claims {
        let oldest = if SINCE_6.contains(&name) { 6 } else { 5 };
        source += &format!("#if HIP_VERSION_MAJOR >= {oldest}\n{claim}\n#endif\n");
    }
    let file = target_dir().join("hip-header.cpp");
    std::fs::write(&file, source).unwrap();
    command("c++").args(["-std=c++17", "-fsyntax-only", "-I"]).arg(include).arg(file).succeeds();
}
