//! Solves Poisson's equation in a cube by conjugate gradients, with a slab of the cube on each GPU.
//!
//! NCCL exchanges the planes between neighbouring slabs, and sums the dot products. It shares the
//! kernels' stream, so an iteration never waits for the host.
//!
//! ```text
//! poisson_ranks                             a thread for each GPU of this machine
//! poisson_ranks RANK RANKS GPU HOST:PORT    one process of many, where rank 0 listens at HOST:PORT
//! ```

#![forbid(unsafe_code)]

use std::error::Error;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::ops::Range;
use std::time::{Duration, Instant};
use std::{env, process, thread};

use cudarc::nccl::result::NcclError;
use cudarc::nccl::{Comm, Id, ReduceOp, group_end, group_start};
use warplift::prelude::*;
use warplift_cudarc::Bridge;

const SIDE: usize = 16;
const PLANE: usize = SIDE * SIDE;

/// For the square of the residual's norm.
const TOLERANCE: f64 = 1e-18;

/// How long a rank tries to reach rank 0.
const PATIENCE: Duration = Duration::from_secs(60);

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

fn nccl<T>(result: Result<T, NcclError>) -> Outcome<T> {
    Ok(result.map_err(|error| format!("NCCL failed with {:?}", error.0))?)
}

fn charge(cell: usize) -> f64 {
    (cell as f64 * 0.37).sin()
}

/// The negated seven-point Laplacian at a cell of a slab, given the planes on either side of it.
fn stencil(below: &[f64], slab: &[f64], above: &[f64], cell: usize) -> f64 {
    let mut sum = 6.0 * slab[cell];
    for stride in [1, SIDE] {
        let along = cell / stride % SIDE;
        sum -= if along > 0 { slab[cell - stride] } else { 0.0 };
        sum -= if along < SIDE - 1 { slab[cell + stride] } else { 0.0 };
    }
    sum -= if cell < PLANE { below[cell] } else { slab[cell - PLANE] };
    sum - if cell + PLANE < slab.len() { slab[cell + PLANE] } else { above[cell % PLANE] }
}

/// One GPU's part in the solution.
struct Rank {
    comm: Comm,
    bridge: Bridge,
    cells: Range<usize>,
}

impl Rank {
    /// Returns once all the ranks have joined with the same `id`.
    fn join(rank: usize, ranks: usize, gpu: usize, id: Id) -> Outcome<Self> {
        // This names a missing GPU or driver, where cudarc would panic.
        let bridge = Bridge::from_warplift(&CudaContext::new(gpu)?.new_stream()?)?;
        let comm = nccl(Comm::from_rank(bridge.cudarc().clone(), rank, ranks, id))?;
        let start = |rank| rank * SIDE / ranks * PLANE;
        Ok(Self { comm, bridge, cells: start(rank)..start(rank + 1) })
    }

    /// Replaces each rank's partial sum by the total.
    fn all_reduce(&self, sum: &mut DeviceBuffer<f64>) -> Outcome {
        self.bridge.scope(|scope| {
            nccl(self.comm.all_reduce_in_place(&mut scope.lend_mut(sum)?, &ReduceOp::Sum)).map(drop)
        })
    }

    /// Sends the slab's outer planes to its neighbours, and receives theirs. Beyond the cube's faces
    /// the halo stays zero.
    fn exchange(&self, slab: &DeviceBuffer<f64>, halos: &mut [DeviceBuffer<f64>; 2]) -> Outcome {
        let (rank, ranks) = (self.comm.rank() as i32, self.comm.world_size() as i32);
        let edges = [slab.slice(..PLANE)?, slab.slice(slab.len() - PLANE..)?];
        self.bridge.scope(|scope| {
            // Outside a group, two neighbours that both sent first would wait for each other.
            nccl(group_start())?;
            for ((edge, halo), peer) in edges.iter().zip(halos).zip([rank - 1, rank + 1]) {
                if (0..ranks).contains(&peer) {
                    nccl(self.comm.send(&scope.lend(edge)?, peer))?;
                    nccl(self.comm.recv(&mut scope.lend_mut(halo)?, peer))?;
                }
            }
            nccl(group_end()).map(drop)
        })
    }

    /// The potential in this rank's cells.
    fn solve(&self) -> Outcome<Vec<f64>> {
        let stream = self.bridge.warplift();
        let b = Vec::from_iter(self.cells.clone().map(charge));
        let (zeros, copy) =
            (|len| DeviceBuffer::zeroed(stream, len), || DeviceBuffer::from_host(stream, &b));
        let (mut x, mut ap, mut r, mut p) = (zeros(b.len())?, zeros(b.len())?, copy()?, copy()?);
        let (mut rr, mut pap, mut next) = (zeros(1)?, zeros(1)?, zeros(1)?);
        let mut halos = [zeros(PLANE)?, zeros(PLANE)?];
        r.par_iter().map(|r| r * r).sum_into(&mut rr)?;
        self.all_reduce(&mut rr)?;
        // Every rank reads the same total, and so stops after the same iteration.
        while rr.to_host_vec(stream)?[0] > TOLERANCE {
            for _ in 0..8 {
                self.exchange(&p, &mut halos)?;
                let (below, direction, above) = (halos[0].view(), p.view(), halos[1].view());
                let products = ap.par_iter_mut().enumerate().map(move |(cell, ap)| {
                    *ap = stencil(&below, &direction, &above, cell);
                    *ap * direction[cell]
                });
                products.sum_into(&mut pap)?;
                self.all_reduce(&mut pap)?;
                let (old, pap) = (rr.view(), pap.view());
                let squares =
                    (&mut x, &mut r, &p, &ap).into_par_iter().map(move |(x, r, p, ap)| {
                        *x += old[0] / pap[0] * p;
                        *r -= old[0] / pap[0] * ap;
                        *r * *r
                    });
                squares.sum_into(&mut next)?;
                self.all_reduce(&mut next)?;
                let new = next.view();
                p.par_iter_mut().zip(&r).for_each(move |(p, r)| *p = r + new[0] / old[0] * *p)?;
                std::mem::swap(&mut rr, &mut next);
            }
        }
        Ok(x.to_host_vec(stream)?)
    }
}

/// Rank 0 makes NCCL's id, and gives it to each rank that connects.
fn share_id(rank: usize, ranks: usize, address: &str) -> Outcome<Id> {
    if rank == 0 {
        let listener = TcpListener::bind(address).map_err(|why| format!("{address}: {why}"))?;
        let id = nccl(Id::new())?;
        for peer in listener.incoming().take(ranks - 1) {
            peer?.write_all(&id.internal().map(|byte| byte.to_ne_bytes()[0]))?;
        }
        return Ok(id);
    }
    let start = Instant::now();
    let mut first = loop {
        match TcpStream::connect(address) {
            Ok(first) => break first,
            Err(_) if start.elapsed() < PATIENCE => thread::sleep(Duration::from_millis(100)),
            Err(why) => return Err(format!("rank 0 is not at {address}: {why}").into()),
        }
    };
    let mut bytes = [0; 128];
    first.read_exact(&mut bytes)?;
    Ok(Id::uninit(bytes.map(|byte| byte as _)))
}

/// Compares part of the potential with what one GPU finds for the whole cube, and that with the equation.
fn check(part: &[f64], first_cell: usize, gpu: usize, who: &str) -> Outcome {
    let whole = Rank::join(0, 1, gpu, nccl(Id::new())?)?.solve()?;
    let solves = |cell| (stencil(&[0.0; PLANE], &whole, &[0.0; PLANE], cell) - charge(cell)).abs();
    assert!((0..SIDE * PLANE).all(|cell| solves(cell) < 1e-8), "the equation does not hold");
    let squares = part.iter().zip(&whole[first_cell..]).map(|(ours, one)| (ours - one).powi(2));
    let distance = squares.sum::<f64>().sqrt();
    assert!(distance < 1e-9, "the solutions are {distance:e} apart");
    println!("{who}: {} cells, within {distance:.0e} of one GPU's answer", part.len());
    Ok(())
}

pub(crate) fn in_threads() -> Outcome {
    Bridge::from_warplift(&CudaContext::new(0)?.default_stream())?;
    let (ranks, id) = (CudaContext::device_count()?.min(SIDE), nccl(Id::new())?);
    let solve = move |rank| {
        let slab = Rank::join(rank, ranks, rank, id).and_then(|rank| rank.solve());
        // The other ranks would wait for this one for ever.
        slab.unwrap_or_else(|error| {
            eprintln!("error: rank {rank}: {error}");
            process::exit(1)
        })
    };
    let threads = Vec::from_iter((0..ranks).map(|rank| thread::spawn(move || solve(rank))));
    let slabs = threads.into_iter().flat_map(|thread| thread.join().expect("no rank panics"));
    check(&Vec::from_iter(slabs), 0, 0, &format!("{ranks} ranks"))
}

pub(crate) fn as_process(rank: usize, ranks: usize, gpu: usize, address: &str) -> Outcome {
    if rank >= ranks || ranks > SIDE {
        return Err(format!("RANK must be below RANKS, which is at most {SIDE}").into());
    }
    Bridge::from_warplift(&CudaContext::new(gpu)?.default_stream())?;
    let own = Rank::join(rank, ranks, gpu, share_id(rank, ranks, address)?)?;
    check(&own.solve()?, own.cells.start, gpu, &format!("rank {rank} of {ranks}"))
}

fn main() -> Outcome {
    let usage = "usage: poisson_ranks [RANK RANKS GPU HOST:PORT]";
    let number = |word: &String| word.parse().map_err(|_| usage);
    match &Vec::from_iter(env::args().skip(1))[..] {
        [] => in_threads(),
        [rank, ranks, gpu, address] => {
            as_process(number(rank)?, number(ranks)?, number(gpu)?, address)
        }
        _ => Err(usage.into()),
    }
}
