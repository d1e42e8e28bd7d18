//! Programs with no `unsafe`: what they can do, and what their launches refuse.

#![forbid(unsafe_code)]

use super::*;

const TILE: usize = 16;

#[derive(Clone, Copy, DeviceCopy)]
#[repr(transparent)]
pub struct Weight(f32);

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    #[launch_contract(
        domain = 2,
        block = (16, 16, 1),
        requires = (a.len() == m * k, b.len() == k * n, c.len() == m * n),
    )]
    pub fn matmul(
        m: usize,
        n: usize,
        k: usize,
        a: &[f32],
        b: &[Weight],
        mut c: DisjointSlice<f32, Runtime2DIndex>,
    ) {
        static A: SharedCells<f32, { TILE * TILE }> = SharedCells::UNINIT;
        static B: SharedCells<f32, { TILE * TILE }> = SharedCells::UNINIT;
        let (x, y) = (thread::threadIdx_x() as usize, thread::threadIdx_y() as usize);
        let (row, column) = (thread::index_2d_row(), thread::index_2d_col());
        let mut sum = 0.0;
        for start in (0..k).step_by(TILE) {
            let (across, down) = (start + x, start + y);
            A.set(y * TILE + x, if row < m && across < k { a[row * k + across] } else { 0.0 });
            B.set(y * TILE + x, if down < k && column < n { b[down * n + column].0 } else { 0.0 });
            sync_threads();
            #[unroll]
            for i in 0..TILE {
                sum += A.get(y * TILE + i) * B.get(i * TILE + x);
            }
            sync_threads();
        }
        if let Some(cell) = thread::index_2d_runtime(&c).and_then(|index| c.get_mut(index)) {
            *cell = sum;
        }
    }

    #[kernel]
    pub extern "Rust" fn spelt_out(out: DisjointSlice<u32>) {
        fill(out, |_| 7);
    }

    #[kernel]
    pub fn add_halves(total: &[warplift::atomic::DeviceAtomicF32]) {
        total[0].fetch_add(0.5, warplift::atomic::AtomicOrdering::Relaxed);
    }
}

#[test]
fn tiled_matmul_matches_the_cpu() -> Outcome {
    let (m, n, k) = (19, 35, 21);
    // Small integers, so that every order of summation is exact.
    let a = Vec::from_iter((0..m * k).map(|i| (i % 7) as f32 - 3.0));
    let b = Vec::from_iter((0..k * n).map(|i| Weight((i % 5) as f32 - 2.0)));
    let product = |i: usize| (0..k).map(|j| a[i / n * k + j] * b[j * n + i % n].0).sum::<f32>();
    let expected = Vec::from_iter((0..m * n).map(product));

    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let (a, b) = (DeviceBuffer::from_host(&stream, &a)?, DeviceBuffer::from_host(&stream, &b)?);
    let mut c = DeviceBuffer::zeroed(&stream, m * n)?;
    let prepared = module.prepare_matmul(LaunchConfig2D::new((3, 2), (16, 16), 0))?;
    module.matmul(&stream, &prepared, m, n, k, &a, &b, RowWidth::new(&mut c, n as u32))?;
    assert_eq!(c.to_host_vec(&stream)?, expected);
    Ok(())
}

#[test]
fn the_default_abi_may_be_written_out() -> Outcome {
    let stream = stream();
    let mut out = DeviceBuffer::zeroed(&stream, 1)?;
    kernels::LoadedModule::new(stream.context())?.spelt_out_checked(&stream, block(1), &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [7]);
    Ok(())
}

#[test]
fn a_buffer_of_floats_lends_itself_as_atomics() -> Outcome {
    let stream = stream();
    let mut total = DeviceBuffer::from_host(&stream, &[1.0])?;
    kernels::LoadedModule::new(stream.context())?.add_halves_checked(
        &stream,
        block(8),
        total.as_atomic(),
    )?;
    assert_eq!(total.to_host_vec(&stream)?, [5.0]);
    Ok(())
}

#[test]
fn code_from_elsewhere_has_no_safe_launch() -> Outcome {
    #[cuda_module]
    mod claimed {
        #[warplift::kernel]
        pub fn impostor() {}
    }
    let stream = stream();
    let ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry impostor() { ret; }";
    let module = claimed::from_module(stream.context().load_module_from_ptx_src(ptx)?)?;
    let launch = module.impostor_checked(&stream, block(1));
    assert!(matches!(launch, Err(LaunchContractError::ForeignModule { .. })), "{launch:?}");
    Ok(())
}
