//! `data/cooperation.cu`: grids, clusters, barriers and copies, as NVIDIA's headers write them.

use std::sync::LazyLock;

use warplift_sim::ErrorKind::*;
use warplift_sim::{Device, Module, Shape, TensorAxis, TensorMap};

use crate::harness::{Buffer, args, launch, load_cuda, random};

static BUILD: LazyLock<(Device, Module)> = LazyLock::new(|| {
    let device = Device::default();
    (device.clone(), load_cuda(&device, "tests/data/cooperation.cu", &[]))
});

fn words() -> Vec<u32> {
    random(1).take(512).map(|bits| bits as u32 >> 2).collect()
}

#[test]
fn each_group_reverses_its_values() {
    let (device, module) = &*BUILD;
    for (name, group) in [("reverse_grid", 512), ("reverse_clusters", 256), ("reverse_blocks", 64)]
    {
        let values = Buffer::new(device, &words());
        let kernel = module.kernel(name).unwrap();
        assert_eq!(kernel.unsupported(), []);
        let mut shape = Shape::new([8, 1, 1], [64, 1, 1], 0);
        shape.cooperative = group == 512;
        kernel.launch_as(&shape, args![values.address]).unwrap();
        let mut expected: Vec<_> = words().iter().map(|word| word + 1).collect();
        expected.chunks_mut(group).for_each(<[_]>::reverse);
        assert_eq!(values.read(), expected, "{name}");
    }
}

#[test]
fn a_launch_must_suit_its_groups() {
    let (device, module) = &*BUILD;
    let values = Buffer::new(device, &words());
    for (name, blocks, cluster, cooperative, kind) in [
        ("reverse_grid", 8, None, false, Trap),
        ("reverse_grid", 132 * 32 + 1, None, true, GridTooLarge),
        ("reverse_clusters", 6, None, false, InvalidCluster),
        ("reverse_clusters", 8, Some([2, 1, 1]), false, InvalidCluster),
        ("reverse_blocks", 16, Some([16, 1, 1]), false, InvalidCluster),
        ("reverse_blocks", 8, Some([0, 1, 1]), false, InvalidCluster),
    ] {
        let mut shape = Shape::new([blocks, 1, 1], [64, 1, 1], 0);
        (shape.cluster, shape.cooperative) = (cluster, cooperative);
        let outcome = module.kernel(name).unwrap().launch_as(&shape, args![values.address]);
        assert_eq!(outcome.unwrap_err().kind(), kind, "{name} as {shape:?}");
    }
}

#[test]
fn swizzled_tiles_are_transposed() {
    let (device, module) = &*BUILD;
    let (uint32, tf32) = (2, 11);
    // To nearest, with ties to even, at ten bits of fraction.
    let rounded = |word: u32| ((f64::from(word) / 8192.0).round_ties_even() * 8192.0) as u32;
    for (data_type, convert) in [(uint32, (|word| word) as fn(u32) -> u32), (tf32, rounded)] {
        let (input, values) = (words(), Buffer::new(device, &words()));
        let axis = |size, tile| TensorAxis { size, stride: 256, tile, step: 1 };
        let (address, axes) = (values.address, vec![axis(64, 32), axis(8, 8)]);
        let map = TensorMap {
            data_type,
            address,
            axes,
            interleave: 0,
            swizzle: 3,
            promotion: 0,
            fill: 0,
        };
        launch(module, "transpose_tiles", 2, 64, args![map.encode().unwrap()]).unwrap();
        let source = |at: usize| at % 32 / 4 * 64 + at % 64 / 32 * 32 + at / 64 * 4 + at % 4;
        let expected: Vec<_> = (0..512).map(|at| convert(input[source(at)])).collect();
        assert_eq!(values.read(), expected);
    }
}
