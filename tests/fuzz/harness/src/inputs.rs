//! A launch's inputs: random, but often small or at the edge of some type.

use std::array;

use fastrand::Rng;
use warplift::DeviceCopy;

use crate::{BLOCKS, THREADS};

/// The inputs of one thread alone.
#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(C)]
#[expect(missing_docs, reason = "their types say it all")]
pub struct Own {
    pub wide: [u128; 2],
    pub integers: [u64; 8],
    pub doubles: [f64; 4],
    pub singles: [f32; 4],
}

#[derive(Clone)]
pub struct Inputs {
    pub own: Vec<Own>,
    pub n: [usize; 4],
    pub words: Vec<u32>,
    pub bytes: Vec<u8>,
    pub reals: Vec<f32>,
    pub long: Vec<u32>,
    /// The length of each thread's `out`.
    pub out_len: usize,
}

impl Own {
    pub(crate) fn random(rng: &mut Rng) -> Self {
        Self {
            wide: array::from_fn(|_| integer(rng)),
            integers: array::from_fn(|_| integer(rng) as u64),
            doubles: array::from_fn(|_| float(rng)),
            singles: array::from_fn(|_| float(rng) as f32),
        }
    }
}

impl Inputs {
    pub fn random(rng: &mut Rng) -> Self {
        Self {
            own: (0..BLOCKS * THREADS).map(|_| Own::random(rng)).collect(),
            n: array::from_fn(|_| rng.usize(..=9)),
            words: (0..rng.usize(1..=24)).map(|_| integer(rng) as u32).collect(),
            bytes: (0..rng.usize(1..=24)).map(|_| integer(rng) as u8).collect(),
            reals: (0..rng.usize(1..=24)).map(|_| float(rng) as f32).collect(),
            long: (0..4096).map(|_| rng.u32(..)).collect(),
            out_len: rng.usize(2..=5),
        }
    }
}

fn integer(rng: &mut Rng) -> u128 {
    let near = |rng: &mut Rng, edge: u128| edge.wrapping_add_signed(rng.i128(-2..=1));
    let (width, any_bit) = (8 << rng.u32(..5), rng.u32(..128));
    match rng.u32(..12) {
        0..=1 => rng.u128(..20),
        2 => rng.i128(-20..0) as u128,
        3 => near(rng, 1 << (width - 1)),
        4 => near(rng, 1u128.unbounded_shl(width)),
        5 => near(rng, 1 << any_bit),
        6..=7 => rng.u128(..) >> any_bit,
        _ => rng.u128(..),
    }
}

/// Never a signalling NaN, for which `min` and `max` may differ.
fn float(rng: &mut Rng) -> f64 {
    const EDGES: [f64; 8] = [0.0, 0.5, 1.0, f64::INFINITY, f64::NAN, f64::MAX, 5e-324, 1e-45];
    let size = match rng.u32(..10) {
        0 => EDGES[rng.usize(..EDGES.len())],
        1..=2 => f64::from(rng.u32(..600)) / 2.0,
        3..=4 => integer(rng) as f64,
        5 => f64::from_bits(rng.u64(..f64::INFINITY.to_bits())),
        6 => f32::from_bits(rng.u32(..f32::INFINITY.to_bits())).into(),
        _ => rng.f64() * f64::from(1 << rng.u32(..20)),
    };
    if rng.bool() { size } else { -size }
}
