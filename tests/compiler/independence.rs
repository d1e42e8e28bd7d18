//! A kernel's registers, shared memory, version of PTX and compile time depend on what it reaches.

use warplift_test_support::{Project, Run, nvidia};

/// What `ptxas` says that an entry uses, such as `24 registers, used 1 barriers, 64 bytes smem`.
fn usage<'a>(log: &'a str, entry: &str) -> &'a str {
    let (_, rest) = log.split_once(&format!("Compiling entry function '{entry}'")).unwrap();
    rest.split_once("Used ").unwrap().1.lines().next().unwrap()
}

#[test]
fn printing_and_trait_objects_cost_other_kernels_nothing() {
    let project = Project::new("compiler-neighbours", "[features]\nneighbours = []");
    project.write("src/main.rs", include_str!("programs/neighbours.rs"));
    let subjects =
        ["one_dyn_call", "takes_an_address", "prints_a_number", "tiled_through_a_pointer"];
    let inspect = |args: &str| project.warplift(&format!("inspect {args}")).succeeds().stdout;
    let log = |args: &str| nvidia::ptxas(&inspect(args), "sm_90").log;
    // The whole module is what `export` writes, and a part what the runtime loads.
    let [alone, together] = ["", "--features neighbours"].map(|features| {
        let whole = log(features);
        subjects.map(|entry| {
            let part = log(&format!("{features} --kernel {entry}"));
            [usage(&whole, entry).to_owned(), usage(&part, entry).to_owned()]
        })
    });
    assert_eq!(alone, together);
    assert!(together[3].iter().all(|usage| usage.contains("28000 bytes smem")), "{together:?}");
    let registers = |usage: &str| usage.split(' ').next().unwrap().parse::<u32>().unwrap();
    let most = |kernel: usize| together[kernel].iter().map(|usage| registers(usage)).max().unwrap();
    assert!(most(0) <= 32 && most(2) <= 72, "{together:?}");
}

#[test]
fn a_launch_has_the_driver_compile_only_its_own_kernel() {
    let kernel = |n: u32| {
        format!(
            "#[kernel] pub fn k{n}(x: &[u32]) {{ TOTAL.fetch_add(x[{n}] * {n} + STEP.get(), Relaxed); }}\n"
        )
    };
    let program = format!(
        "use std::sync::atomic::{{AtomicU32, Ordering::Relaxed}};
        use warplift::prelude::*;
        static TOTAL: AtomicU32 = AtomicU32::new(1);
        #[cuda_module] mod kernels {{
            use super::*;
            #[constant] static STEP: warplift::ConstantMemory<u32> = warplift::ConstantMemory::new(0);
            {}
        }}
        fn main() -> Result<(), Box<dyn std::error::Error>> {{
            let ctx = CudaContext::new(0)?;
            let stream = ctx.default_stream();
            let kernels = kernels::LoadedModule::new(&ctx)?;
            let x = DeviceBuffer::from_host(&stream, &[1000; 200])?;
            let one = LaunchConfig {{ grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 }};
            kernels.k7_checked(&stream, one, &x)?;
            eprintln!(\"launched\");
            kernels.set_step(&stream, &10)?;
            kernels.k150_checked(&stream, one, &x)?;
            println!(\"{{}}\", kernels.as_cuda_module().read_global::<u32>(\"TOTAL\")?);
            Ok(())
        }}",
        (0..200).map(kernel).collect::<String>()
    );
    let project = Project::new("compiler-many-kernels", "");
    project.write("src/main.rs", program);
    let ran =
        project.warplift("run").on_test_driver().env("WARPLIFT_TEST_DRIVER", "trace").succeeds();
    assert_eq!(ran.stdout, "157011\n");
    let compiled = |line: &str| line.strip_prefix("compiling ")?.split(' ').next()?.parse().ok();
    let (first_launch, _) = ran.stderr.split_once("launched").unwrap();
    let compiled: usize = first_launch.lines().filter_map::<usize, _>(compiled).sum();
    let whole = project.warplift("inspect").succeeds().stdout.len();
    println!("the driver compiled {compiled} of {whole} bytes");
    assert!((1..whole / 10).contains(&compiled), "{compiled} of {whole} bytes");
}
