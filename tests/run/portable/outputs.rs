//! Structs of outputs, views and scalars as one parameter.

#![forbid(unsafe_code)]

use std::ops::{AddAssign, Mul};

use warplift::*;

use crate::harness::{Outcome, line, stream};

#[derive(Outputs)]
struct Motion<'a, T> {
    position: DisjointSlice<'a, T>,
    velocity: DisjointSlice<'a, T>,
}

#[derive(Outputs)]
struct Particles<'a, 'b, T: Copy> {
    step: T,
    forces: View<'b, T>,
    motion: Motion<'a, T>,
    history: DisjointSlice<'a, T, Rows<2>>,
}

#[derive(Outputs)]
struct Pair<'a>(DisjointSlice<'a, u32, Elements<2>>, DisjointSlice<'a, u64, Elements<2>>, u8);

trait Body {
    fn run(self);
}

impl Body for Pair<'_> {
    fn run(mut self) {
        if let Some(([row, column], PairPart(narrow, wide, added))) = self.mine() {
            (*narrow, *wide) = (row as u32, column as u64 + u64::from(added));
        }
    }
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn outputs_advance<T: Copy + AddAssign + Mul<Output = T>>(mut particles: Particles<T>) {
        let Some((index, particle)) = particles.mine() else { return };
        let MotionPart { position, velocity } = particle.motion;
        particle.history.fill(*position);
        *velocity += particle.forces[index] * particle.step;
        *position += *velocity * particle.step;
    }

    #[kernel]
    pub fn outputs_swap(mut motion: Motion<u32>) {
        if let Some((_, own)) = motion.mine() {
            std::mem::swap(own.position, own.velocity);
        }
    }

    #[kernel]
    pub fn outputs_run<B: Body>(body: B) {
        body.run();
    }
}

#[test]
fn a_nested_generic_struct_has_one_accessor() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let ramp = |scale: f32| Vec::from_iter((0..300).map(|index| index as f32 * scale));
    let [mut position, mut velocity, forces] =
        [1.0, 2.0, 4.0].map(|scale| DeviceBuffer::from_host(&stream, &ramp(scale)).unwrap());
    let mut history = NdBuffer::zeroed(&stream, [300, 2])?;
    let motion = Motion { position: position.output(), velocity: velocity.output() };
    let particles =
        Particles { step: 0.5, forces: forces.view(), motion, history: history.output().into() };
    module.outputs_advance_checked(&stream, line(5, 64, 0), particles)?;
    assert_eq!(velocity.to_host_vec(&stream)?, ramp(4.0));
    assert_eq!(position.to_host_vec(&stream)?, ramp(3.0));
    let twice = Vec::from_iter(ramp(1.0).into_iter().flat_map(|before| [before; 2]));
    assert_eq!(history.flat().to_host_vec(&stream)?, twice);
    Ok(())
}

#[test]
fn a_type_parameter_can_be_a_struct_of_outputs() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let mut rows = NdBuffer::zeroed(&stream, [2, 3])?;
    let mut columns = NdBuffer::zeroed(&stream, [2, 3])?;
    module.outputs_run_checked(
        &stream,
        LaunchConfig { block_dim: (4, 3, 1), ..line(1, 1, 0) },
        Pair(rows.output().into(), columns.output().into(), 5),
    )?;
    assert_eq!(rows.flat().to_host_vec(&stream)?, [0, 0, 0, 1, 1, 1]);
    assert_eq!(columns.flat().to_host_vec(&stream)?, [5, 6, 7, 5, 6, 7]);
    Ok(())
}

#[test]
fn its_outputs_are_ordered_across_streams() -> Outcome {
    let first = stream();
    let second = first.context().new_stream()?;
    let module = kernels::LoadedModule::new(first.context())?;
    let mut both = DeviceBuffer::from_host(&first, &[1, 2, 3, 4])?;
    for stream in [&first, &second, &second] {
        let (mut front, mut back) = both.split_at_mut(2)?;
        module.outputs_swap_checked(
            stream,
            line(1, 4, 0),
            Motion { position: front.output(), velocity: back.output() },
        )?;
    }
    assert_eq!(both.to_host_vec(&first)?, [3, 4, 1, 2]);
    Ok(())
}

#[test]
fn its_outputs_put_their_rules_on_the_launch() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let mut velocity = DeviceBuffer::zeroed(&stream, 4)?;
    let motion = Motion { position: DisjointSlice::empty(), velocity: velocity.output() };
    let plane = LaunchConfig { block_dim: (4, 2, 1), ..line(1, 1, 0) };
    let error = module.outputs_swap_checked(&stream, plane, motion).unwrap_err().to_string();
    assert!(error.contains("`velocity` has a 1-dimensional index space"), "{error}");
    Ok(())
}
