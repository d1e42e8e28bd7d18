//! Square `bf16` products beside cuBLAS, which is loaded if the machine has it.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use libloading::Library;
use warplift::sys::{CUdeviceptr, CUstream};
use warplift::{Backend, DeviceBuffer};
use warplift_algo::gemm::{Gemm, Shape, bf16};
use warplift_bench::{Bench, Result, Work, check};

type Handle = *mut c_void;
#[rustfmt::skip]
type GemmEx = unsafe extern "C" fn(
    Handle, c_int, c_int, c_int, c_int, c_int, &f32, CUdeviceptr, c_int, c_int, CUdeviceptr, c_int, c_int,
    &f32, CUdeviceptr, c_int, c_int, c_int, c_int,
) -> c_int;

const CUDA_R_16BF: c_int = 14;
const CUBLAS_COMPUTE_32F: c_int = 68;
const CUBLAS_GEMM_DEFAULT: c_int = -1;

/// It is never unloaded, as the CUDA runtime inside it has work to do at exit.
struct Cublas(Handle, GemmEx);

fn outcome(status: c_int) -> Result {
    if status == 0 { Ok(()) } else { Err(format!("cuBLAS gave the status {status}").into()) }
}

impl Cublas {
    /// Fails with the reason why there is no cuBLAS to compare with.
    fn load(bench: &Bench) -> Result<Self> {
        let context = bench.stream.context();
        if context.backend() != Backend::Cuda {
            return Err("it needs a CUDA driver".into());
        }
        context.bind_to_thread()?;
        // SAFETY: these are the library's functions, with the signatures of `cublas_api.h`.
        unsafe {
            let library =
                Library::new("libcublas.so.13").or_else(|_| Library::new("libcublas.so.12"));
            let library = Box::leak(Box::new(library.or(Err("it is not on the library path"))?));
            let create =
                library.get::<unsafe extern "C" fn(&mut Handle) -> c_int>("cublasCreate_v2")?;
            let set_stream = library
                .get::<unsafe extern "C" fn(Handle, CUstream) -> c_int>("cublasSetStream_v2")?;
            let mut handle = null_mut();
            outcome(create(&mut handle))?;
            outcome(set_stream(handle, bench.stream.cu_stream()))?;
            Ok(Self(handle, *library.get("cublasGemmEx")?))
        }
    }

    /// Queues `c = a * bᵀ` on matrices of `side` rows of `side`.
    fn multiply(
        &self,
        side: usize,
        [a, b]: [&DeviceBuffer<bf16>; 2],
        c: &mut DeviceBuffer<bf16>,
    ) -> Result {
        assert_eq!([a.len(), b.len(), c.len()], [side * side; 3]);
        let [a, b, c] = [a, b, &*c].map(DeviceBuffer::cu_deviceptr);
        let n = side.try_into()?;
        let ty = CUDA_R_16BF;
        let (compute, algorithm) = (CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
        // SAFETY: the buffers have that size. cuBLAS is column-major, so it is asked for `b * aᵀ`.
        outcome(unsafe {
            self.1(
                self.0, 1, 0, n, n, n, &1.0, b, ty, n, a, ty, n, &0.0, c, ty, n, compute, algorithm,
            )
        })
    }
}

/// The matrices' sides: on a GPU, and when they are tiny.
const SIDES: [(usize, usize); 2] = [(4096, 72), (8192, 136)];

pub fn rows() -> Vec<String> {
    SIDES.map(|(full, _)| format!("algo::gemm {full}")).into()
}

pub fn run(bench: &Bench) -> Result {
    let (stream, context) = (&bench.stream, bench.stream.context());
    let sides =
        Vec::from_iter(rows().into_iter().zip(SIDES.map(|(full, tiny)| bench.size(tiny, full))));
    if !sides.iter().any(|(name, _)| bench.wants(name)) {
        return Ok(());
    } else if context.compute_capability()? < (8, 0) {
        bench.skip("algo::gemm", "sm_80");
        return Ok(());
    }
    let cublas = Cublas::load(bench)
        .inspect_err(|why| bench.remark(&format!("cuBLAS is left out: {why}")))
        .ok();
    let gemm = Gemm::new(context)?;
    for (name, side) in sides.into_iter().filter(|(name, _)| bench.wants(name)) {
        let [a, b] = [(); 2]
            .map(|()| bench.random(side * side, |rng| bf16::from_f32(2.0 * rng.f32() - 1.0)));
        let (left, right) = (bench.upload(&a)?, bench.upload(&b)?);
        let timed = |queue: &dyn Fn(&mut DeviceBuffer<bf16>) -> Result| -> Result<f64> {
            let mut c = DeviceBuffer::zeroed(stream, side * side)?;
            let time = bench.time(|| queue(&mut c))?;
            check(&name, &c.to_host_vec(stream)?, 0.0, |at, got| {
                let terms = a[at / side * side..][..side].iter().zip(&b[at % side * side..]);
                let sum: f64 = terms.map(|(a, b)| a.to_f64() * b.to_f64()).sum();
                // One rounding to 8 bits, and that of the partial sums.
                (got.to_f64() - sum).abs() <= sum.abs() / 256.0 + 1e-5 * side as f64
            })?;
            Ok(time)
        };
        let shape = Shape { m: side, n: side, k: side };
        let ours = timed(&|c| Ok(gemm.multiply_transposed(stream, shape, &left, &right, c)?))?;
        let theirs = cublas.as_ref().map(|lib| timed(&|c| lib.multiply(side, [&left, &right], c)));
        bench.report(&name, Work::TensorFlops(2 * side.pow(3)), ours, theirs.transpose()?);
    }
    Ok(())
}
