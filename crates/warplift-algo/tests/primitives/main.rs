//! The primitives against the CPU, at lengths on either side of every boundary in their kernels.

mod linear;
mod temporaries;

use std::fmt::Debug;
use std::sync::Arc;

use warplift::prelude::*;
use warplift_algo::{Element, Primitives};

/// A stream, whose scratch memory a whole test reuses.
struct Fixture {
    stream: Arc<CudaStream>,
    primitives: Primitives,
    random: fastrand::Rng,
}

impl Fixture {
    fn new() -> Self {
        let context = CudaContext::new(0).unwrap();
        let (stream, primitives) = (context.default_stream(), Primitives::new(&context).unwrap());
        Self { stream, primitives, random: fastrand::Rng::with_seed(6) }
    }

    /// Elements with random bits.
    fn random<T: Element>(&mut self, len: usize) -> Vec<T> {
        let mut values = vec![T::zeroed(); len];
        self.random.fill(bytemuck::cast_slice_mut(&mut values));
        values
    }

    /// Operands for [`compose`].
    fn random_maps(&mut self, len: usize) -> Vec<[u32; 2]> {
        self.random(len).into_iter().map(|map| compose(IDENTITY, map)).collect()
    }

    fn upload<T: Element>(&self, values: &[T]) -> DeviceBuffer<T> {
        DeviceBuffer::from_host(&self.stream, values).unwrap()
    }

    #[track_caller]
    fn assert_holds<T: Element + Debug>(
        &self,
        buffer: &DeviceRange<T>,
        expected: &[T],
        what: &str,
    ) {
        let (got, len) = (buffer.to_host_vec(&self.stream).unwrap(), expected.len());
        assert_eq!(got.len(), len);
        let differs =
            |&at: &usize| bytemuck::bytes_of(&got[at]) != bytemuck::bytes_of(&expected[at]);
        if let Some(at) = (0..len).find(differs) {
            panic!(
                "{what} of {len}: element {at} is {:?}, and should be {:?}",
                got[at], expected[at]
            );
        }
    }
}

/// Lengths around a `tile`, with the longest early, so that later launches see stale scratch.
fn lengths(tile: usize, tiles: usize) -> [usize; 7] {
    [0, 1, tiles * tile + 37, 333, tile, tile + 1, 2 * tile - 1]
}

/// Composes maps `x * a + b`, which is associative and not commutative. `a` is kept odd.
fn compose(f: [u32; 2], g: [u32; 2]) -> [u32; 2] {
    let (a, c) = (f[0] | 1, g[0] | 1);
    [a.wrapping_mul(c), f[1].wrapping_mul(c).wrapping_add(g[1])]
}

const IDENTITY: [u32; 2] = [1, 0];

/// Every prefix combined, from the empty one to the whole.
fn prefixes<T: Copy>(values: &[T], identity: T, op: impl Fn(T, T) -> T) -> Vec<T> {
    let mut totals = vec![identity];
    values.iter().for_each(|&value| totals.push(op(totals[totals.len() - 1], value)));
    totals
}
