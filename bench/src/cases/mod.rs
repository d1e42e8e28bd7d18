//! Runs each kernel and its twin on the same data, checks both, and times both.

mod elements;
mod grids;
mod rows;

use std::fmt::Debug;

use warplift::prelude::*;

use crate::{Bench, Result, Work, check, launch_cost};

/// Makes the data for the kernel of the given name, then checks and times it and its twin.
type Case = fn(&Bench, &str) -> Result;

const CASES: &[(&str, Case)] = &[
    ("saxpy", elements::saxpy),
    ("matmul_naive", grids::matmul),
    ("matmul_tiled", grids::matmul),
    ("matmul_registers", grids::matmul),
    ("transpose", grids::transpose),
    ("stencil", grids::stencil),
    ("convolution", grids::convolution),
    ("reduction", rows::reduction),
    ("scan", rows::scan),
    ("histogram", rows::histogram),
    ("softmax", rows::softmax),
    ("layer_norm", rows::layer_norm),
    ("nbody", elements::nbody),
    ("black_scholes", elements::black_scholes),
    ("spmv", elements::spmv),
    ("sha256", elements::sha256),
    ("mandelbrot", grids::mandelbrot),
];

/// The names of the rows that [`run_kernels`] can print.
pub fn kernel_rows() -> Vec<String> {
    CASES.iter().map(|(name, _)| *name).chain(["launch"]).map(String::from).collect()
}

/// Prints a row for each kernel that the filter names, and the cost of a launch.
pub fn run_kernels(bench: &Bench) -> Result {
    for (name, case) in CASES.iter().filter(|(name, _)| bench.wants(name)) {
        case(bench, name)?;
    }
    if bench.wants("launch") { launch_cost::run(bench) } else { Ok(()) }
}

type Launched = std::result::Result<(), LaunchContractError>;

/// A comparison of a kernel with its CUDA C++ twin.
struct Comparison<'a, T> {
    name: &'a str,
    work: Work,
    config: LaunchConfig,
    /// What the output holds before a launch.
    start: Vec<T>,
    /// The fraction of elements that may differ from the CPU's.
    tolerance: f64,
}

impl<'a, T: DeviceCopy + Debug + Default> Comparison<'a, T> {
    /// The output starts as `len` zeros.
    fn new(name: &'a str, work: Work, config: impl Into<LaunchConfig>, len: usize) -> Self {
        Self { name, work, config: config.into(), start: vec![T::default(); len], tolerance: 0.0 }
    }

    /// `ours` launches the Rust kernel, `twin` gives the twin's arguments, and `is_ok` judges an
    /// element of the output.
    fn run(
        self,
        bench: &Bench,
        ours: &dyn Fn(LaunchConfig, &mut DeviceBuffer<T>) -> Launched,
        twin: &dyn Fn(&DeviceBuffer<T>) -> Vec<u64>,
        is_ok: &dyn Fn(usize, T) -> bool,
    ) -> Result {
        let Self { name, config, .. } = self;
        let side = |side: &str, launch: &dyn Fn(&mut DeviceBuffer<T>) -> Result| {
            let mut out = bench.upload(&self.start)?;
            launch(&mut out)?;
            let got = out.to_host_vec(&bench.stream)?;
            check(&format!("{name} in {side}"), &got, self.tolerance, is_ok)?;
            bench.time(|| launch(&mut out))
        };
        let function = bench.twins.get(name, config)?;
        let ours = side("Rust", &|out| Ok(ours(config, out)?))?;
        let theirs = side("CUDA C++", &|out| function.launch(&bench.stream, &twin(out)))?;
        bench.report(name, self.work, ours, Some(theirs));
        Ok(())
    }
}

/// A thread for each of `len` elements, in blocks of 256.
fn line(len: usize) -> LaunchConfig {
    LaunchConfig::for_num_elems(len as u32)
}

/// Whether `got` is the sum of `terms`, in any order.
fn is_sum(got: f32, terms: impl IntoIterator<Item = f32>) -> bool {
    let add = |(sum, scale), term: f32| (sum + f64::from(term), scale + f64::from(term.abs()));
    let (sum, scale) = terms.into_iter().fold((0.0, 0.0), add);
    crate::is_close(got, sum, scale)
}

/// The kernels of one file of `kernels/`.
macro_rules! module {
    ($bench:ident, $file:ident) => {
        $crate::kernels::$file::device::LoadedModule::new($bench.stream.context())?
    };
}
use module;
