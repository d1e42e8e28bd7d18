//! `data/matrices.cu`: nvcc's PTX for `nvcuda::wmma`, and misuses of the tensor cores.

use std::path::Path;
use std::sync::LazyLock;

use warplift_sim::ErrorKind::*;
use warplift_sim::{Device, Module, Properties};
use warplift_test_support::nvidia::nvcc_ptx;

use crate::harness::{Buffer, args, launch};

static LOADED: LazyLock<(Device, Module)> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/matrices.cu");
    let device = Device::new(Properties::default());
    let module = Module::load(&device, &nvcc_ptx(&source, "sm_90a", &[])).unwrap();
    (device, module)
});

/// A kernel's name ends in the number of elements that it computes.
#[test]
fn wmma_agrees_with_scalar_loops() {
    let (device, module) = &*LOADED;
    let sized = |name| Some((name, str::rsplit_once(name, '_')?.1.parse::<u32>().ok()?));
    let kernels: Vec<_> = module.kernel_names().filter_map(sized).collect();
    assert_eq!(kernels.len(), 9);
    for (name, sums) in kernels {
        let right = Buffer::<u32>::zeroed(device, 1);
        let kernel = module.kernel(name).unwrap();
        kernel.launch([1; 3], [32, 1, 1], 40 << 10, args![right.address]).unwrap();
        assert_eq!(right.read(), [sums], "{name}");
    }
}

#[test]
fn misuses_show() {
    let (device, module) = &*LOADED;
    let run = |how: u32, threads| {
        let out = Buffer::<f32>::zeroed(device, 128);
        launch(module, "misuse", 1, threads, args![out.address, how]).map(|()| out.read())
    };
    assert_eq!(run(0, 128).unwrap(), [16.0; 128]);
    for unfinished in [1, 2] {
        assert!(run(unfinished, 128).unwrap().iter().all(|sum| sum.is_nan()));
    }
    for (how, threads, kind, words) in [
        (0, 96, MatrixMisuse, "four warps"),
        (3, 128, MatrixMisuse, "shared memory changed"),
        (4, 128, MatrixMisuse, "no `wgmma.fence`"),
        (5, 128, IllegalAddress, "shared memory"),
        (6, 128, MatrixMisuse, "invalid metadata 0b0101"),
        (7, 128, InvalidWarpMask, "mma.sync"),
    ] {
        let error = run(how, threads).unwrap_err();
        assert!(error.kind() == kind && error.message().contains(words), "{how}: {error:?}");
    }
}
