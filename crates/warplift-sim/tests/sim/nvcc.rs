//! `data/programs.cu`, optimised and not: libdevice, CUB, virtual calls and the driver's functions.

use std::sync::{Arc, LazyLock, Mutex};

use warplift_sim::ErrorKind::*;
use warplift_sim::{Device, Module, Properties};

use crate::harness::{Buffer, args, floats, launch, load_cuda, random};

struct Build {
    device: Device,
    module: Module,
    printed: Arc<Mutex<Vec<u8>>>,
}

static BUILDS: LazyLock<[Build; 2]> = LazyLock::new(|| {
    ["-lineinfo", "-G"].map(|flag| {
        let printed = Arc::new(Mutex::new(Vec::new()));
        let sink = printed.clone();
        let device = Device::with_printer(Properties::default(), move |text| {
            sink.lock().unwrap().extend(text)
        });
        Build { module: load_cuda(&device, "tests/data/programs.cu", &[flag]), device, printed }
    })
});

#[test]
fn every_instruction_is_known() {
    for Build { module, .. } in &*BUILDS {
        for name in module.kernel_names() {
            assert_eq!(module.kernel(name).unwrap().unsupported(), []);
        }
    }
}

macro_rules! maths {
    ($kernel:ident, $float:ident) => {
        #[test]
        fn $kernel() {
            let functions: [fn($float) -> $float; 13] = [
                $float::sin,
                |x| (x * 1e9).cos(),
                $float::tan,
                $float::exp,
                |x| x.abs().ln(),
                |x| x.abs().powf(3.7),
                $float::tanh,
                |x| x.atan2(0.3),
                $float::cbrt,
                |x| x * 100.0 % 0.7,
                |x| x.hypot(2.0),
                $float::asin,
                |x| (x * 50.0).round(),
            ];
            let inputs: Vec<$float> = floats(1, 256).into_iter().map($float::from).collect();
            for Build { device, module, .. } in &*BUILDS {
                let (input, output) =
                    (Buffer::new(device, &inputs), Buffer::<$float>::zeroed(device, 13 * 256));
                launch(module, stringify!($kernel), 1, 256, args![input.address, output.address])
                    .unwrap();
                for (index, found) in output.read().into_iter().enumerate() {
                    let expected = functions[index / 256](inputs[index % 256]);
                    // CUDA documents at most 4 ULP for these, and the host's have their own error.
                    let ulps = found.to_bits().abs_diff(expected.to_bits());
                    assert!(ulps <= 5, "function {} gave {found}, not {expected}", index / 256);
                }
            }
        }
    };
}
maths!(maths32, f32);
maths!(maths64, f64);

#[test]
fn integers_of_128_bits() {
    let wide = |(a, b): (u64, u64)| (u128::from(a) << 64 | u128::from(b)) >> (b % 100);
    let inputs: Vec<u128> = random(1).zip(random(2)).map(wide).take(128).collect();
    let expected = inputs.chunks(2).map(|pair| {
        let (a, b) = (pair[0], pair[1]);
        let sum = a.wrapping_mul(b).wrapping_add(a / b).wrapping_sub((a % b) << (b & 127));
        sum.wrapping_add((a as i128 >> (a & 127)) as u128)
    });
    for Build { device, module, .. } in &*BUILDS {
        let (input, output) = (Buffer::new(device, &inputs), Buffer::<u128>::zeroed(device, 64));
        launch(module, "wide", 1, 64, args![input.address, output.address]).unwrap();
        assert_eq!(output.read(), expected.clone().collect::<Vec<_>>());
    }
}

#[test]
fn cub_sorts_and_scans() {
    let keys: Vec<u32> = random(3).take(512).map(|bits| bits as u32).collect();
    let mut expected = keys.clone();
    expected.sort();
    (1..512).for_each(|i| expected[i] = expected[i].wrapping_add(expected[i - 1]));
    for Build { device, module, .. } in &*BUILDS {
        let keys = Buffer::new(device, &keys);
        launch(module, "sort_and_scan", 1, 128, args![keys.address]).unwrap();
        assert_eq!(keys.read(), expected);
    }
}

#[test]
fn virtual_calls_and_the_heap() {
    for Build { device, module, .. } in &*BUILDS {
        let output = Buffer::<u64>::zeroed(device, 10);
        launch(module, "trees", 1, 10, args![output.address]).unwrap();
        assert_eq!(output.read(), [0, 100, 101, 202, 303, 504, 805, 1306, 2107, 3408]);

        launch(module, "heap", 1, 4, args![output.address, 3u64 << 20]).unwrap();
        assert_eq!(
            output.read()[..4].iter().map(|&at| at != 0).collect::<Vec<_>>(),
            [true, true, false, false]
        );
        for then_read in [1u8, 0] {
            let error =
                launch(module, "release", 1, 1, args![output.address, then_read]).unwrap_err();
            assert!(error.kind() == IllegalAddress && error.message().contains("freed"), "{error}");
        }
    }
}

#[test]
fn printf_and_assert() {
    for Build { module, printed, .. } in &*BUILDS {
        launch(module, "print", 1, 1, args![7i32]).unwrap();
        assert_eq!(
            String::from_utf8_lossy(&printed.lock().unwrap()),
            "-7     7|ff   |+07 010 -1099511627776 -1 abc %\n\
             1.500000 1.23e+04 1e-05 100 1E+20 -003.142 2    7 0x1.8p-1 inf\n"
        );
        let error = launch(module, "check", 1, 64, args![40i32]).unwrap_err();
        assert_eq!((error.kind(), error.place().unwrap().thread), (AssertionFailed, [40, 0, 0]));
        assert!(error.message().contains("assertion `threadIdx.x < n` failed"), "{error}");
    }
}
