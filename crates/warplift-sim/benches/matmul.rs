//! Times a simulated tiled matmul on one core, against a scalar triple loop on one core.

use std::hint::black_box;
use std::time::Duration;

use cpu_time::ThreadTime;
use warplift_sim::{Device, Module};
use warplift_test_support::nvidia::nvcc_ptx;
use warplift_test_support::{Run, root, warplift};

const N: usize = 512;
const ROUNDS: usize = 9;

fn triple_loop(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    for row in 0..n {
        for column in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[row * n + k] * b[k * n + column];
            }
            c[row * n + column] = sum;
        }
    }
}

fn time(work: impl FnOnce()) -> Duration {
    let start = ThreadTime::now();
    work();
    start.elapsed()
}

/// Prints one row. `arguments` takes the addresses of the three matrices.
fn measure(title: &str, ptx: &str, kernel: &str, arguments: fn([u64; 3]) -> Vec<u64>) {
    let device = Device::default();
    device.set_host_threads(1);
    let kernel = Module::load(&device, ptx).unwrap().kernel(kernel).unwrap();
    // Small whole numbers give the same sums whether or not the arithmetic is fused.
    let [a, b, mut c] = [7, 11, 13].map(|m| (0..N * N).map(|i| (i % m) as f32).collect::<Vec<_>>());
    let addresses = [&a, &b, &c].map(|matrix| {
        let address = device.allocate(size_of_val(&matrix[..]) as u64).unwrap();
        device.write(address, bytemuck::cast_slice(matrix)).unwrap();
        address
    });
    let values: Vec<_> = arguments(addresses).into_iter().map(u64::to_le_bytes).collect();
    let sized = values.iter().zip(kernel.parameters()).map(|(bytes, p)| &bytes[..p.size]);
    let (arguments, tiles): (Vec<_>, _) = (sized.collect(), N as u32 / 16);

    let (mut plain, mut simulated) = (Duration::MAX, Duration::MAX);
    for _ in 0..ROUNDS {
        plain = plain.min(time(|| triple_loop(black_box(N), &a, &b, black_box(&mut c))));
        let launch = || kernel.launch([tiles, tiles, 1], [16, 16, 1], 0, &arguments).unwrap();
        simulated = simulated.min(time(launch));
    }
    let mut found = vec![0f32; N * N];
    device.read(addresses[2], bytemuck::cast_slice_mut(&mut found)).unwrap();
    assert!(found == c, "the simulated product is wrong");
    println!(
        "{title:<24}{plain:>14.0?}{simulated:>14.0?}{:>8.2}",
        simulated.div_duration_f64(plain)
    );
}

fn main() {
    const SIDE: u64 = N as u64;
    const AREA: u64 = SIDE * SIDE;
    let theirs = nvcc_ptx(&root().join("tests/twins/tiled_matmul.cu"), "sm_90", &["-O3"]);
    let inspect = ["inspect", "-p", "warplift-run-tests", "--test", "run"];
    let ours = warplift().args(inspect).succeeds().stdout;

    println!("A {N}x{N} tiled matmul on one core: CPU time, the best of {ROUNDS} interleaved runs");
    println!("{:<24}{:>14}{:>14}{:>8}", "PTX from", "triple loop", "simulator", "ratio");
    measure("nvcc", &theirs, "tiled_matmul", |[a, b, c]| vec![a, b, c, SIDE]);
    measure("Warplift", &ours, "basic_matmul", |[a, b, c]| {
        vec![SIDE, a, AREA, b, AREA, c, AREA, SIDE]
    });
}
