//! `bf16` products beside cuBLAS, which is loaded if the machine has it.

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
/// By default, cuBLAS may round the parts of a split `k` to `bf16` before it adds them. Ours are `f32`s.
const CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION: c_int = 16;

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
            let set_mode =
                library.get::<unsafe extern "C" fn(Handle, c_int) -> c_int>("cublasSetMathMode")?;
            let mut handle = null_mut();
            outcome(create(&mut handle))?;
            outcome(set_stream(handle, bench.stream.cu_stream()))?;
            outcome(set_mode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION))?;
            Ok(Self(handle, *library.get("cublasGemmEx")?))
        }
    }

    /// Queues `c = a * bᵀ`.
    fn multiply(
        &self,
        Shape { m, n, k }: Shape,
        [a, b]: [&DeviceBuffer<bf16>; 2],
        c: &mut DeviceBuffer<bf16>,
    ) -> Result {
        assert_eq!([a.len(), b.len(), c.len()], [m * k, n * k, m * n]);
        let [a, b, c] = [a, b, &*c].map(DeviceBuffer::cu_deviceptr);
        let (m, n, k) = (m.try_into()?, n.try_into()?, k.try_into()?);
        let ty = CUDA_R_16BF;
        let (compute, algorithm) = (CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
        // SAFETY: the buffers have those sizes. cuBLAS is column-major, so it is asked for `b * aᵀ`.
        outcome(unsafe {
            self.1(
                self.0, 1, 0, n, m, k, &1.0, b, ty, k, a, ty, k, &0.0, c, ty, n, compute, algorithm,
            )
        })
    }
}

/// `m`, `n` and `k`: on a GPU, and when they are tiny.
const SHAPES: [[[usize; 3]; 2]; 8] = [
    [[2048, 2048, 2048], [40, 40, 40]],
    [[4096, 4096, 4096], [72, 72, 72]],
    [[8192, 8192, 8192], [136, 136, 136]],
    [[16_384, 1024, 1024], [300, 40, 72]],
    [[512, 512, 512], [24, 24, 24]],
    [[11, 3072, 768], [11, 136, 72]],
    [[1, 4096, 4096], [1, 72, 136]],
    [[256, 256, 65_536], [40, 48, 2056]],
];

pub fn rows() -> Vec<String> {
    SHAPES.map(|[[m, n, k], _]| format!("gemm {m}x{n}x{k}")).into()
}

pub fn run(bench: &Bench) -> Result {
    let stream = &bench.stream;
    let wanted =
        Vec::from_iter(rows().into_iter().zip(SHAPES).filter(|(name, _)| bench.wants(name)));
    if wanted.is_empty() {
        return Ok(());
    }
    let cublas = Cublas::load(bench)
        .inspect_err(|why| bench.remark(&format!("cuBLAS is left out: {why}")))
        .ok();
    let gemm = Gemm::new(stream.context())?;
    for (name, [full, tiny]) in wanted {
        let [m, n, k] = if bench.tiny { tiny } else { full };
        bench.reseed();
        let [a, b] =
            [m, n].map(|rows| bench.random(rows * k, |rng| bf16::from_f32(2.0 * rng.f32() - 1.0)));
        let (left, right) = (bench.upload(&a)?, bench.upload(&b)?);
        let timed = |queue: &dyn Fn(&mut DeviceBuffer<bf16>) -> Result| -> Result<f64> {
            let mut c = DeviceBuffer::zeroed(stream, m * n)?;
            let time = bench.time(|| queue(&mut c))?;
            check(&name, &c.to_host_vec(stream)?, 0.0, |at, got| {
                let terms = a[at / n * k..][..k].iter().zip(&b[at % n * k..]);
                let sum: f64 = terms.map(|(a, b)| a.to_f64() * b.to_f64()).sum();
                // One rounding to 8 bits, and that of the partial sums.
                (got.to_f64() - sum).abs() <= sum.abs() / 256.0 + 1e-5 * k as f64
            })?;
            Ok(time)
        };
        let shape = Shape { m, n, k };
        let ours = timed(&|c| Ok(gemm.multiply_transposed(stream, shape, &left, &right, c)?))?;
        let theirs = cublas.as_ref().map(|lib| timed(&|c| lib.multiply(shape, [&left, &right], c)));
        let work =
            if m == 1 { Work::Bytes(size_of_val(&*b)) } else { Work::TensorFlops(2 * m * n * k) };
        bench.report(&name, work, ours, theirs.transpose()?);
    }
    Ok(())
}
